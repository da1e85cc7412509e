"""A number of waves that no plan can go below."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from schedweb.advice.outages import GroupKey, serving
from schedweb.advice.waves.limits import Limits, services_among
from schedweb.domain.job import Group, Job
from schedweb.domain.node import Node
from schedweb.engine import CPU, MEMORY, Ints, Mask, Snapshot, queries
from schedweb.explain.words import count, group_name


class Bound(NamedTuple):
    waves: int
    because: str  # a clause


class SpareRoom:
    """For each set of nodes that some group is confined to, the cpu and memory that can be spared.

    Whatever the packing, a wave that takes more than that out of the set strands something.
    """

    def __init__(self, snapshot: Snapshot, exempt: Collection[GroupKey]) -> None:
        self._row = snapshot.nodes.row
        self._offered = snapshot.nodes.capacity[[CPU, MEMORY]].copy()
        for key in (key for key, job in snapshot.jobs.items() if job.type == "system"):
            for a in snapshot.allocations_of(key).values():
                if a.live and (key, a.group) not in exempt and a.node_id in self._row:
                    self._offered[:, self._row[a.node_id]] -= a.resources.cpu, a.resources.memory
        self._offered = self._offered.clip(min=0)

        ready = snapshot.nodes.mask("takes work", lambda node: node.state == "ready")
        demands: dict[bytes, Ints] = defaultdict(lambda: np.zeros(2, np.int64))
        demands[ready.tobytes()] += 0
        for job, group in _steady_groups(snapshot):
            if (job.key, group.name) not in exempt:
                # With a volume, the nodes that suit one index need not suit the next.
                has_volume = group.volumes or group.csi_volumes
                suits = ready if has_volume else queries.suitable_nodes(snapshot, job, group)
                demands[suits.tobytes()] += self._demand(snapshot, job, group, suits)
        self._sets = np.array([np.frombuffer(each, np.bool_) for each in demands])
        inside = self._sets.astype(np.float32)
        contains = (1 - inside) @ inside.T == 0
        needed = contains @ np.array(list(demands.values()))
        self.spare: Ints = (self._sets @ self._offered.T - needed).clip(min=0)

    def taken_by(self, node: Node) -> Ints:
        """What a node takes out of each set, in the shape of `spare`."""
        row = self._row[node.id]
        return np.outer(self._sets[:, row], self._offered[:, row])

    def _demand(self, snapshot: Snapshot, job: Job, group: Group, suits: Mask) -> Ints:
        own = serving(snapshot, (job.key, group.name))
        sizes = [a.resources for a in own if a.node_id in self._row and suits[self._row[a.node_id]]]
        cpu = sum(each.cpu for each in sizes if not each.cores)  # a core's MHz differ by node
        return np.array([cpu, sum(each.memory for each in sizes)])


def fewest_waves(
    snapshot: Snapshot,
    turns: Sequence[Sequence[Node]],
    limits: Limits,
    room: SpareRoom,
    max_nodes: int | None,
) -> Bound:
    """`turns` are sets of nodes that share no wave, such as racks."""
    steady = {(job.key, group.name): group for job, group in _steady_groups(snapshot)}
    each_turn = [max(_bounds(snapshot, own, limits, room, max_nodes, steady)) for own in turns]
    if len(each_turn) == 1:
        return each_turn[0]
    # An eviction in one turn can take work off the nodes of another. Where there may be one, the
    # turns' bounds add up only without the part that comes from the groups' limits.
    by_nodes = sum(max(_bounds(snapshot, own, limits, room, max_nodes, {})).waves for own in turns)
    together = _bounds(snapshot, [n for own in turns for n in own], limits, room, None, steady)
    waves = by_nodes if _may_evict(snapshot) else sum(bound.waves for bound in each_turn)
    return max(Bound(waves, f"the {len(turns):,} turns share no wave"), *together)


def _bounds(
    snapshot: Snapshot,
    nodes: Sequence[Node],
    limits: Limits,
    room: SpareRoom,
    max_nodes: int | None,
    steady: dict[GroupKey, Group],
) -> Iterator[Bound]:
    yield Bound(min(len(nodes), 1), "")
    if max_nodes and len(nodes) > max_nodes:
        yield Bound(-(-len(nodes) // max_nodes), f"a wave has at most {count(max_nodes, 'node')}")

    taken = sum((room.taken_by(node) for node in nodes), np.zeros_like(room.spare))
    by_room = int((-(-taken // room.spare.clip(min=1)))[room.spare > 0].max(initial=0))
    if by_room > 1:
        yield Bound(by_room, "the other nodes must have room for the work")

    shares: Counter[GroupKey] = Counter()
    most = {key: max(g.count - limits.minimum(snapshot, key), 1) for key, g in steady.items()}
    for node in nodes:
        for key, number in services_among(snapshot.occupancy(node.id).allocations).items():
            if key in most:
                shares[key] += min(number, most[key])
    others = np.ones(len(snapshot.nodes), np.bool_)
    others[[snapshot.nodes.row[node.id] for node in nodes]] = False
    for key, number in shares.items():
        waves, name, job = -(-number // most[key]), group_name(*key), snapshot.job(key[0])
        because = f"{name} may lose only {most[key]:,} at a time"
        if key not in limits.accepted and _needs_a_new_host(snapshot, job, steady[key], others):
            yield Bound(waves + 1, f"{because}, and at first has no patched node to move to")
        elif waves > 1:
            yield Bound(waves, because)


def _needs_a_new_host(snapshot: Snapshot, job: Job, group: Group, others: Mask) -> bool:
    """Whether each allocation that moves takes a node to itself, and none of `others` will do."""
    rules = (*job.constraints, *group.constraints)
    values = {each.value for each in rules if each.operator == "distinct_hosts"}
    if not values or values - {"", "true"} or group.volumes or group.csi_volumes:
        return False
    return not (queries.suitable_nodes(snapshot, job, group) & others).any()


def _may_evict(snapshot: Snapshot) -> bool:
    evictors = [
        job.priority for job in snapshot.jobs.values() if job.type in snapshot.policy.preempt
    ]
    highest = max(evictors, default=0) - snapshot.policy.priority_gap
    return any(j.type == "service" and j.priority <= highest for j in snapshot.jobs.values())


def _steady_groups(snapshot: Snapshot) -> Iterator[tuple[Job, Group]]:
    """The service groups that no rollout is about to move or resize."""
    for key, job in snapshot.jobs.items():
        own = snapshot.allocations_of(key).values()
        if job.type == "service" and all(a.version == job.version for a in own if a.live):
            yield from ((job, group) for group in job.groups)
