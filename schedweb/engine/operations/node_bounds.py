"""A lower bound on the nodes to add for the waiting work."""

from collections import Counter, defaultdict
from math import ceil

from schedweb.domain.allocation import Resources
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.engine.evaluation.reserving import GROUP
from schedweb.engine.operations.queries import nodes_that_may_gain_room, waiting_context
from schedweb.engine.placement.fit import feasible_nodes
from schedweb.engine.placement.rules.distinct_hosts import DistinctHosts
from schedweb.engine.state.arrays import ALL
from schedweb.engine.state.occupancy import amounts
from schedweb.engine.state.snapshot import Snapshot


def nodes_needed(before: Snapshot, oversized: Snapshot, model: Node) -> int:
    """`oversized` is `before` with more than enough nodes like `model`, after scheduling.

    What waits fits no old node, so unless room could be freed on one it must all go to new ones.
    """
    added = [node.id for node in oversized.nodes if not before.nodes.get(node.id)]
    may_gain_room, room, bound = nodes_that_may_gain_room(before), _room_on(model), 1
    items: list[Resources] = []
    for (key, group), placed in _resources_by_group(oversized, added).items():
        job, context = before.jobs.get(key), waiting_context(before, key, group)
        if job and job.is_system:
            room -= Counter(amounts(placed[0]) if len(placed) == len(added) else {})
        elif context and not (feasible_nodes(context) & may_gain_room).any():
            items += placed
            if any(DistinctHosts().judge(context, ALL)):
                bound = max(bound, len(placed))
    return max(bound, _bins(room, items))


def _resources_by_group(
    snapshot: Snapshot, node_ids: list[str]
) -> dict[tuple[JobKey, str], list[Resources]]:
    """What each group has on those nodes. An allocation inside a hold counts as the hold."""
    found = defaultdict(list)
    for allocations, holds in map(snapshot.occupancy, node_ids):
        for allocation in allocations:
            if not allocation.hold_id:
                found[allocation.job, allocation.group].append(allocation.resources)
        for reservation, hold in holds:
            found[JobKey.of_reservation(reservation), GROUP].append(hold.resources)
    return found


def _room_on(node: Node) -> Counter[str]:
    """Keyed like `amounts`, without the resources that cannot be added up."""
    return Counter(
        cpu=node.cpu - node.reserved_cpu,
        memory=node.memory - node.reserved_memory,
        disk=node.disk - node.reserved_disk,
        cores=len(node.cores),
        devices=sum(len(group.ids) for group in node.devices),
    )


def _bins(room: Counter[str], items: list[Resources]) -> int:
    """Each resource gives two bounds: its total, and how many of the large items share a node."""
    bounds, sizes = [0], [amounts(item) for item in items]
    for name, available in (+room).items():
        by_size = Counter(size for each in sizes if (size := each.get(name)))
        bounds.append(ceil(sum(size * number for size, number in by_size.items()) / available))
        as_large = 0
        for size, number in sorted(by_size.items(), reverse=True):
            as_large += number
            bounds.append(ceil(as_large / max(available // size, 1)))
    return max(bounds)
