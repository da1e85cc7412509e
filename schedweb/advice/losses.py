"""What a cluster would lack without some of its nodes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from schedweb.advice.fork import Fork
from schedweb.advice.what_if.changes import loss
from schedweb.advice.what_if.effects import shortfalls
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.engine import GROUP, Snapshot, lost, why_unreplaced
from schedweb.explain.summary import group_summary, summary
from schedweb.explain.words import OutputValue, duration, group_name, job_name

Lacking = Mapping[tuple[JobKey, str], int]  # by job and group


class Shortage(OutputValue, frozen=True):
    """A group that lacks allocations, or a reservation that lacks holds."""

    job: str
    namespace: str
    group: str
    is_reservation: bool
    priority: int
    short: int
    running: int
    explanation: str

    @classmethod
    def of(cls, fork: Fork, key: JobKey, group: str, short: int) -> "Shortage":
        """The job or reservation must be in the fork's snapshot."""
        snapshot, why = fork.snapshot, _why(fork, key, group)
        if key.is_reservation:
            held = snapshot.reservations[key.id]
            return cls(key.id, "", "", True, held.priority, short, len(held.holds), why)
        own = snapshot.allocations_of(key).values()
        running = sum(a.is_serving and a.group == group for a in own)
        priority = snapshot.job(key).priority
        return cls(key.id, key.namespace, group, False, priority, short, running, why)

    @property
    def key(self) -> JobKey:
        if self.is_reservation:
            return JobKey.of_reservation(self.job)
        return JobKey(self.namespace, self.job)

    @property
    def name(self) -> str:
        return group_name(self.key, self.group)

    @property
    def text(self) -> str:
        """The explanation, led by a name where it has none, as a reservation's has not."""
        is_named = self.explanation.startswith((f"{self.name}: ", f"{job_name(self.key)}: "))
        return self.explanation if is_named else f"{self.name}: {self.explanation}"


def losing(baseline: Fork, nodes: Iterable[Node]) -> Fork:
    """The cluster after those nodes have gone down together and the scheduler has reacted."""
    fork = baseline.branch()
    fork.apply(loss(fork, nodes))
    fork.run()
    return fork


def retiring(baseline: Fork, nodes: Iterable[Node]) -> Fork:
    """Like `losing`, but the nodes go on purpose, so no `disconnect` block waits for them."""
    fork = baseline.branch()
    change = loss(fork, nodes)
    change.put(*[lost(a, fork.now) for a in change.allocations.values() if a.status == "unknown"])
    fork.apply(change)
    fork.run()
    return fork


def losing_in_order(baseline: Fork, nodes: Iterable[Node]) -> Fork:
    """Like `losing`, but the scheduler deals with each loss before the next."""
    fork = baseline.branch()
    for node in nodes:
        fork.apply(loss(fork, [node]))
        fork.run()
    return fork


def shortages(before: Snapshot, fork: Fork) -> list[Shortage]:
    """What is lacking that was not before, the most first."""
    return worst_shortages(fork, shortfalls_with_holds(before, fork))


def worst_shortages(fork: Fork, lacking: Lacking, most: int | None = None) -> list[Shortage]:
    """Explain those that lack most. An explanation costs far more than its number."""

    def worst_first(group: tuple[JobKey, str]) -> tuple[int, int, str]:
        key, snapshot = group[0], fork.snapshot
        subject = snapshot.reservations[key.id] if key.is_reservation else snapshot.job(key)
        return -lacking[group], -subject.priority, group_name(*group)

    worst = sorted(lacking, key=worst_first)[:most]
    return [Shortage.of(fork, *group, lacking[group]) for group in worst]


def shortfalls_with_holds(before: Snapshot, fork: Fork) -> dict[tuple[JobKey, str], int]:
    """The numbers of `shortages`, which cost less than its explanations."""
    is_awaited = any(allocation.status == "unknown" for allocation in fork.history.values())
    if not (fork.snapshot.waiting or fork.unevaluated or is_awaited):
        return {}
    return shortfalls(before, fork) | dict(_holds_lost(before, fork.snapshot))


def _holds_lost(before: Snapshot, after: Snapshot) -> Iterator[tuple[tuple[JobKey, str], int]]:
    for name, now in after.reservations.items():
        then = before.reservations.get(name)
        if then and not now.gang and now.missing > then.missing:
            yield (now.key, GROUP), now.missing - then.missing


def why_awaited(snapshot: Snapshot, allocation: Allocation) -> str:
    """Why nothing takes over from an allocation on a silent node, if room is not the cause."""
    wait = why_unreplaced(snapshot, allocation) if allocation.status == "unknown" else None
    if wait is None:
        return ""
    if wait.cause == "replace":
        return "Its disconnect block has replace = false, so it waits for its own node."
    because = "its reschedule policy allows no replacement"
    if wait.cause == "volume":
        because = f"no replacement can claim its volume {wait.volume}"
    waits = f"Its disconnect block waits {duration(wait.lost_after)} for its node"
    return f"{waits}. Until then {because}."


def _why(fork: Fork, key: JobKey, name: str) -> str:
    silent = (a for a in fork.history.values() if a.status == "unknown")
    own = (a for a in silent if (a.job, a.group) == (key, name) and a.is_current)
    if waits := next(filter(None, (why_awaited(fork.snapshot, each) for each in own)), ""):
        return waits
    record = fork.last_record(key)
    if record is None:
        return ""
    group = next((group for group in record.groups if group.name == name), None)
    return group_summary(record, group) if group and not record.gang else summary(record)


def short_by_name(found: Iterable[Shortage]) -> dict[str, int]:
    """Other namespaces' groups share a name, and are added up."""
    totals: Counter[str] = Counter()
    for each in found:
        totals[each.name] += each.short
    return dict(totals)
