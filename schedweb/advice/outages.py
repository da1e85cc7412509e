"""Groups that would have nothing running for a while, whether or not they find a place again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.engine import Snapshot
from schedweb.explain.words import OTHERS_WORK, OutputValue, group_name, listing

GroupKey = tuple[JobKey, str]

_LONG_RUNNING = ("service", "system")


class Interruption(OutputValue, frozen=True):
    """A group whose running allocations all stop before any other has started."""

    job: str
    namespace: str
    group: str
    allocations: int  # that it has today
    domain: str = ""  # in a sweep, whose loss does it

    @classmethod
    def of(cls, before: Snapshot, key: GroupKey, domain: str = "") -> "Interruption":
        (namespace, job), group = key
        return cls(job, namespace, group, len(serving(before, key)), domain)

    @property
    def key(self) -> JobKey:
        return JobKey(self.namespace, self.job)

    @property
    def name(self) -> str:
        return group_name(self.key, self.group)


def serving(snapshot: Snapshot, key: GroupKey) -> list[Allocation]:
    """A group's allocations that are wanted and on a node that is heard from, less canaries."""
    job, group = key
    own = snapshot.allocations_of(job).values()
    return [a for a in own if a.group == group and a.is_serving and not a.canary]


def interrupted_by(
    changed: Iterable[Allocation], before: Snapshot, after: Snapshot
) -> Iterator[GroupKey]:
    """The groups that are still wanted, and of which nothing runs through one change."""
    ended = (a for a in changed if a.job_type in _LONG_RUNNING and not a.is_serving)
    for key, name in {(a.job, a.group) for a in ended}:
        own, now = before.allocations_of(key).values(), after.allocations_of(key)
        ran = (a for a in own if a.group == name and a.is_serving)
        runs_on = (a.id in now and now[a.id].is_serving for a in ran)
        if next(runs_on, None) is False and not any(runs_on) and _is_wanted(after, key, name):
            yield key, name


def wholly_within(snapshot: Snapshot, target: str) -> dict[str, list[GroupKey]]:
    """By a value of that attribute, the groups that run only on nodes which have it."""
    places: dict[GroupKey, set[str | None]] = defaultdict(set)
    for own in snapshot.allocations.values():
        for a in own.values():
            if a.job_type in _LONG_RUNNING and a.is_serving:
                node = snapshot.nodes.get(a.node_id)
                places[a.job, a.group].add(node.lookup(target) if node else None)
    found = defaultdict(list)
    for key, (value, *others) in places.items():
        if value and not others:
            found[value].append(key)
    return found


def nothing_runs(names: list[str]) -> str:
    if OTHERS_WORK in names:
        own = [name for name in names if name != OTHERS_WORK]
        names = [f"Some of {OTHERS_WORK}", *own]
    verb = "has" if len(names) == 1 else "have"
    return f"{listing(names, limit=3)} {verb} nothing running for a while." if names else ""


def _is_wanted(snapshot: Snapshot, key: JobKey, name: str) -> bool:
    job = snapshot.jobs.get(key)
    group = job.group(name) if job and not job.stopped else None
    return bool(group and group.count)
