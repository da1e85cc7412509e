"""What an event says to a reader of some namespaces, if its stored words may name other work."""

from schedweb.domain.job import JobKey
from schedweb.explain.words import job_name

# These speak only of their own job, volume or namespace, and of nodes. No other words are shown.
ABOUT_OWN_JOB = frozenset(
    {
        *("JobSubmitted", "JobScaled", "JobLaunched", "JobStopped", "JobPurged", "JobRemoved"),
        *("DeploymentPromoted", "DeploymentSuccessful", "DeploymentFailed"),
        *("DeploymentCancelled", "DeploymentPaused", "DeploymentResumed"),
        *("AllocationFailed", "AllocationLost", "GangTimedOut", "Scheduled", "WaitEnded"),
        *("AllocationStopped", "VolumeAdded", "VolumeChanged", "VolumeRemoved"),
        *("NamespaceAdded", "NamespaceChanged", "NamespaceRemoved"),
    }
)
_INSTEAD = {
    "Preempted": "evicted for work of higher priority",
    "FailedScheduling": "not all of it found a place",
}


def plain_message(reason: str, key: JobKey) -> str:
    return (
        f"{job_name(key)}: {_INSTEAD.get(reason, 'the details take a role in the whole cluster')}."
    )
