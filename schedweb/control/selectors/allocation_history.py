"""An allocation's history: why it went where it did, who evicted it, and what came after."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from schedweb.control.models import Allocation, Cluster
from schedweb.control.selectors.evaluations import record_get, victim_fates
from schedweb.domain.errors import NotFound
from schedweb.domain.units import Units
from schedweb.engine.record.entries import GroupRecord, Record
from schedweb.explain.fates import Fates
from schedweb.explain.preemption import Preemption, preemption_at, preemption_of
from schedweb.explain.ranking import Placement, why_here


@dataclass(frozen=True, slots=True)
class AllocationHistory:
    """The decisions that placed and evicted an allocation, and the allocations related to it."""

    placement: Placement | None  # None if its record has gone, or it was moved or imported
    made_room: Preemption | None
    eviction: Preemption | None  # its own
    previous: Allocation | None
    next: Allocation | None
    evictor: Allocation | None


def allocation_history(
    cluster: Cluster, row: Allocation, units: Units = Units.JOB_FILE
) -> AllocationHistory:
    own = row.value
    ids = (own.previous_id, own.next_id, own.evicted_by)
    found = Allocation.objects.filter(cluster=cluster, allocation_id__in=ids)
    relatives = {each.allocation_id: each for each in found}
    placement = made_room = eviction = None
    record = record_get(cluster, own.evaluation_id)
    group = next((g for g in record.groups if g.name == own.group), None) if record else None
    if record and group and own.choice is not None and own.choice < len(group.choices):
        placement = why_here(record, group, own.choice)
        made_room = _with_fates(
            cluster, partial(preemption_at, record, group, own.choice, units=units)
        )
    if evicting := record_get(cluster, own.evicted_in):
        eviction = _with_fates(cluster, partial(preemption_of, evicting, own.id, units=units))
    return AllocationHistory(placement, made_room, eviction, *map(relatives.get, ids))


def allocation_placed(
    cluster: Cluster, evaluation_id: str, record: Record, group: GroupRecord, choice: int
) -> Allocation:
    """The allocation that one of a record's choices made."""
    if choice < len(group.choices):
        node_id = record.node_ids[group.choices[choice].row]
        own = Allocation.objects.filter(cluster=cluster, evaluation_id=evaluation_id)
        for row in own.filter(node_id=node_id, group=group.name):
            if row.value.choice == choice:
                return row
    raise NotFound("That allocation is no longer kept, or was never made.")


def _with_fates(
    cluster: Cluster, describe: Callable[[Fates], Preemption | None]
) -> Preemption | None:
    """Look up only this eviction's victims, of the thousands that a record may have."""
    bare = describe({})
    return bare and describe(victim_fates(cluster, [each.allocation_id for each in bare.victims]))
