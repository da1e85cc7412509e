"""What a placement rests on that was not checked, and where Nomad would do otherwise."""

from collections.abc import Callable, Iterator

from schedweb.domain.job import Group, Job
from schedweb.engine.placement.rules import RULES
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


SOURCES: tuple[Source, ...] = ()
