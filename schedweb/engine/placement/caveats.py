"""What a placement rests on that was not checked, and where Nomad would do otherwise."""

from collections.abc import Callable, Iterator

from schedweb.domain.job import Group, Job
from schedweb.engine.placement.rules import RULES
from schedweb.engine.placement.server_caveats import of_server
from schedweb.engine.record.entries import Caveat
from schedweb.engine.state.snapshot import Snapshot

Source = Callable[[Snapshot, Job, Group], Iterator[Caveat]]


def of_cluster(snapshot: Snapshot) -> list[Caveat]:
    """What could not be read of a mirror's Nomad. It bears on every answer."""
    policy = snapshot.policy
    return list(map(Caveat, policy.unseen)) if policy.predicts_nomad else []


def of_group(snapshot: Snapshot, job: Job, group: Group) -> list[Caveat]:
    """What bears on any new allocation of the group."""
    sources = (*SOURCES, *(rule.caveats for rule in RULES))
    return [caveat for source in sources for caveat in source(snapshot, job, group)]


def _unmodelled(snapshot: Snapshot, job: Job, group: Group) -> Iterator[Caveat]:
    namespace = snapshot.namespaces.get(job.namespace)
    if namespace and namespace.nomad_quota and snapshot.policy.predicts_nomad:
        quota = f"the quota {namespace.nomad_quota} of namespace {job.namespace}"
        yield Caveat(f"{job.id} is under {quota}, and quotas are not modelled")
    if job.multiregion:
        yield Caveat(f"{job.id} is a multiregion job, which is not modelled")
    if any(task.numa for task in group.tasks):
        yield Caveat(f"{job.id} requires NUMA affinity, which is not modelled")


SOURCES: tuple[Source, ...] = (_unmodelled, of_server)
