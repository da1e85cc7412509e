"""The differences that docs/scheduling.md lists, and how each is recognised.

Each condition asks for evidence of its cause in Nomad's own state, and for the exact way in which
the two then differ, so that it does not also excuse a fault of schedweb's.
"""

from conformance.lockstep.divergence import Divergence
from conformance.lockstep.known_differences.evidence import is_same_job
from conformance.lockstep.known_differences.groups import OF_A_GROUP
from conformance.lockstep.known_differences.jobs import OF_THE_JOB
from conformance.lockstep.known_differences.statuses import OF_THE_STATUS


def explanation(d: Divergence) -> str | None:
    """Name a listed difference, provided that every part of the divergence is due to one."""
    if whole := next((name for name, holds in OF_THE_JOB.items() if holds(d)), None):
        return whole
    if not is_same_job(d):
        return None
    causes = [
        next((name for name, holds in OF_A_GROUP.items() if holds(d, group)), None)
        for group in d.groups()
    ]
    if d.ours.deployment != d.theirs.deployment:
        causes.append(next((name for name, holds in OF_THE_STATUS.items() if holds(d)), None))
    return causes[0] if all(causes) else None
