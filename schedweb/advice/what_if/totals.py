"""A cluster, its jobs and its nodes in numbers, before and after."""

from collections.abc import Iterable, Iterator

from schedweb.advice.fork import Fork
from schedweb.advice.what_if.effects import GroupEffects
from schedweb.domain.job import JobKey
from schedweb.engine import Snapshot, evaluate, queries
from schedweb.explain.summary import summary
from schedweb.explain.words import OutputValue


class Load(OutputValue, frozen=True):
    """What is in use, reservations included, and what there is."""

    allocations: int
    cpu_used: int
    cpu: int
    memory_used: int
    memory: int


class ClusterLoad(Load, frozen=True):
    """The cpu and memory are those of the ready nodes."""

    ready_nodes: int
    waiting: int  # allocations and holds that wait for room


class NodeLoad(Load, frozen=True):
    state: str


class NodeShift(OutputValue, frozen=True):
    node: str
    node_id: str
    before: NodeLoad | None  # None for an added node
    after: NodeLoad


class GroupShift(OutputValue, frozen=True):
    job: str
    namespace: str
    group: str
    before: int  # running
    after: int
    stranded: int

    @property
    def key(self) -> JobKey:
        return JobKey(self.namespace, self.job)


class ReservationShift(OutputValue, frozen=True):
    reservation: str
    wanted: int
    before: int  # holds
    after: int
    explanation: str

    @property
    def loses_room(self) -> bool:
        return self.after < self.before


def cluster_load(snapshot: Snapshot) -> ClusterLoad:
    nodes = snapshot.nodes
    present = (a for node_id in nodes.row for a in snapshot.occupancy(node_id).allocations)
    return ClusterLoad(
        sum(allocation.status != "unknown" for allocation in present),
        *queries.cpu_and_memory(snapshot, nodes.ready),
        ready_nodes=int(nodes.ready.sum()),
        waiting=sum(group.count for entry in snapshot.waiting.values() for group in entry.groups),
    )


def node_shifts(before: Snapshot, after: Snapshot) -> Iterator[NodeShift]:
    for node in after.nodes:
        earlier = before.nodes.get(node.id)
        if earlier is node and before.occupancy(node.id) is after.occupancy(node.id):
            continue
        was, becomes = _node_load(before, node.id) if earlier else None, _node_load(after, node.id)
        if was != becomes:
            yield NodeShift(node.name, node.id, was, becomes)


def group_shifts(before: Snapshot, effects: Iterable[GroupEffects]) -> Iterator[GroupShift]:
    for each in effects:
        gained = len(each.placed) - len(each.stopped) - len(each.displaced)
        if gained or each.short:
            own = before.allocations_of(each.job).values()
            running = sum(a.is_serving and a.group == each.group for a in own)
            namespace, job = each.job
            yield GroupShift(job, namespace, each.group, running, running + gained, each.short)


def reservation_shifts(before: Snapshot, fork: Fork) -> Iterator[ReservationShift]:
    """Those whose holds moved, were lost or found room. Holds that owners used count as held."""
    for name, after in sorted(fork.snapshot.reservations.items()):
        earlier = before.reservations.get(name)
        if earlier and not after.gang and earlier.holds != after.holds:
            record = evaluate(fork.snapshot, after.key, fork.now).record
            was, becomes = (each.count - each.missing for each in (earlier, after))
            yield ReservationShift(name, after.count, was, becomes, summary(record))


def _node_load(snapshot: Snapshot, node_id: str) -> NodeLoad:
    nodes, row = snapshot.nodes, snapshot.nodes.row[node_id]
    return NodeLoad(
        len(snapshot.occupancy(node_id).allocations),
        *queries.cpu_and_memory(snapshot, [row]),
        state=nodes[row].state,
    )
