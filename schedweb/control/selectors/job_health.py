"""Each job's condition. Nomad's status is too coarse: 1 allocation out of 3 is "running"."""

from collections.abc import Collection
from dataclasses import dataclass

from schedweb.control.models import Cluster
from schedweb.control.selectors.jobs import JobSummary, job_summaries, job_summary
from schedweb.domain.job import Job, JobKey

TROUBLES = ("stuck", "failed", "evicted", "degraded")
CONDITIONS = (
    *TROUBLES,
    *("scheduling", "deploying", "paused", "starting", "running"),
    *("periodic", "parameterized", "complete", "idle", "stopped"),
)
_OF_ROLLOUT = {"running": "deploying", "paused": "paused", "failed": "degraded"}


@dataclass(frozen=True, slots=True)
class JobHealth:
    """A job with the one word that the pages and the API use for how it is doing."""

    job: Job
    summary: JobSummary
    condition: str  # one of CONDITIONS

    @property
    def placed(self) -> int:
        return self.summary.placed

    @property
    def is_troubled(self) -> bool:
        return self.condition in TROUBLES

    @property
    def urgency(self) -> tuple[int, int]:
        """A sort key that puts the jobs that most need attention first."""
        return CONDITIONS.index(self.condition), -self.job.priority * self.is_troubled


def job_healths(cluster: Cluster, keys: Collection[JobKey] | None = None) -> list[JobHealth]:
    return [_job_health(summary) for summary in job_summaries(cluster, keys)]


def job_health_of(cluster: Cluster, key: JobKey) -> JobHealth:
    return _job_health(job_summary(cluster, key))


def _job_health(summary: JobSummary) -> JobHealth:
    return JobHealth(summary.job, summary, condition_of(summary))


def condition_of(summary: JobSummary) -> str:
    """One of CONDITIONS."""
    job = summary.job
    if job.stopped:
        return "stopped"
    if job.is_template:
        return "parameterized" if job.parameterized else "periodic"
    if job.gang_state == "failed":
        return "failed"
    if job.finished and not summary.wanted:
        return "complete"
    has_no_node = job.is_system and not summary.wanted and any(g.count for g in job.groups)
    if summary.placed == summary.wanted and not (summary.queued or has_no_node):
        return _when_whole(summary)
    if not summary.waiting and not _failures(summary):
        if _is_on_course(summary):
            return "deploying"
        if summary.evaluating:
            return "scheduling"
    is_running = summary.placed or summary.canaries
    if not is_running and _failures(summary) and summary.status == "dead":
        return "failed"
    if any(counts.evicted for counts in summary.groups.values()):
        return "evicted"
    return "degraded" if is_running else "stuck"


def _is_on_course(summary: JobSummary) -> bool:
    """Whether all that a short job lacks is what its running deployment has yet to add."""
    rollout = summary.rollout
    if summary.job.is_system or not rollout or rollout.status != "running":
        return False
    short = [name for name, counts in summary.groups.items() if counts.placed < counts.wanted]
    parts = [rollout.groups.get(name) for name in short]
    return all(part and (part.awaits_promotion or summary.evaluating) for part in parts)


def _when_whole(summary: JobSummary) -> str:
    groups = summary.groups.values()
    if summary.rollout and summary.rollout.status in _OF_ROLLOUT:
        return _OF_ROLLOUT[summary.rollout.status]
    if any(counts.starting for counts in groups):
        return "starting"
    if any(counts.running for counts in groups):
        return "running"
    return "complete" if summary.placed else "idle"


def _failures(summary: JobSummary) -> int:
    return sum(counts.failed + counts.exited for counts in summary.groups.values())
