"""Where Nomad's scheduler differs from ours, for decisions that predict Nomad."""

from collections.abc import Iterator

from msgspec.structs import replace

from schedweb.domain.job import Job
from schedweb.engine.evaluation.decision import Decision
from schedweb.engine.record.entries import Caveat, GroupRecord
from schedweb.engine.state.snapshot import Snapshot


def without_extensions(job: Job) -> Job:
    """The job as Nomad reads it, to which the `schedweb_*` keys mean nothing."""
    if not _ignored_keys(job):
        return job
    groups = tuple(replace(group, originator=False, preemptible=True) for group in job.groups)
    return replace(job, gang=None, groups=groups)


def caveats(snapshot: Snapshot, job: Job, decision: Decision) -> Iterator[Caveat]:
    """Warnings of what Nomad does otherwise, and the cases in which that cannot be predicted."""
    for key, consequence in _ignored_keys(job).items():
        yield Caveat(f"Nomad ignores {key}, so {job.id} {consequence}", "warning")
    for group in decision.record.groups:
        if number := group.stopped_for_update:
            nodes = "1 node" if number == 1 else f"{number:,} nodes"
            text = f"Nomad stops {job.id} on {nodes} where its update does not fit"
            yield Caveat(f"{text}, and then nothing of it runs there", "warning", group.name)
        if group.fits and group.placed < group.wanted and _has_failed(snapshot, job, group.name):
            text = f"some of {job.id} has failed, and running the same job does not replace that"
            yield Caveat(text, "warning", group.name)
        for text in _unpredictable(snapshot, job, decision, group):
            yield Caveat(text, group=group.name)


def _has_failed(snapshot: Snapshot, job: Job, group: str) -> bool:
    own = (a for a in snapshot.allocations_of(job.key).values() if a.is_current)
    return any((a.group, a.version, a.status) == (group, job.version, "failed") for a in own)


def _ignored_keys(job: Job) -> dict[str, str]:
    ignored = {}
    if job.gang:
        ignored["schedweb_gang"] = "starts whatever fits, and not all or none"
    if any(group.originator for group in job.groups):
        ignored["schedweb_originator"] = "has no allocation that is evicted late"
    if not all(group.preemptible for group in job.groups):
        ignored["schedweb_preemptible"] = "is evicted like any other job"
    return ignored


def _unpredictable(
    snapshot: Snapshot, job: Job, decision: Decision, record: GroupRecord
) -> Iterator[str]:
    own, group = snapshot.allocations_of(job.key), job.group(record.name)
    placed = [each for each in decision.placements if each.group == record.name]
    if any(each.short.get("cores") for each in record.evictions):
        yield f"Nomad does not evict to free cores, which {job.id} needs"
    if any(each.version != job.version for each in placed):
        yield f"Nomad may bring {job.id} back in its newest version, whose rollout is held"
    ended = (own.get(each.previous_id) for each in placed if each.canary)
    if any(old and old.canary and old.version == job.version and old.ended for old in ended):
        yield f"Nomad may not replace a canary of {job.id}"
    if group and job.type == "system" and not group.update and record.updates.destructive:
        yield f"Nomad may never roll out {job.id}, a system job with max_parallel = 0"
    deployment = snapshot.deployments.get(job.key)
    is_held = deployment and deployment.version == job.version and record.placed < record.wanted
    if deployment and is_held and deployment.status in ("failed", "paused") and record.fits:
        state = "has failed" if deployment.status == "failed" else "is paused"
        yield f"the deployment of this version of {job.id} {state}, so Nomad adds nothing to it"
