"""Questions about where a group's allocations could go. None of them changes anything."""

from collections import Counter
from collections.abc import Iterator, Mapping
from copy import copy
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import (
    MAX_ALLOCATIONS,
    Affinity,
    Constraint,
    Group,
    Job,
    JobKey,
    VolumeRequest,
)
from schedweb.engine.evaluation import gangs
from schedweb.engine.evaluation.decision import new_record
from schedweb.engine.lifecycle import waking
from schedweb.engine.operations.moves import successor_of
from schedweb.engine.placement import misses
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.decision_context import DecisionContext
from schedweb.engine.placement.fit import Fit, feasible_nodes, passing
from schedweb.engine.placement.placer import Placer
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.placement.rules import RULES, judge, rule_of
from schedweb.engine.placement.rules.base import RoomRule
from schedweb.engine.placement.rules.capacity import Capacity
from schedweb.engine.placement.rules.constraints import unmet
from schedweb.engine.placement.rules.csi_volumes import CsiVolumes
from schedweb.engine.placement.rules.datacenter import matches
from schedweb.engine.placement.rules.devices import DeviceModels
from schedweb.engine.placement.rules.drivers import Drivers
from schedweb.engine.placement.rules.networks import Networks
from schedweb.engine.placement.rules.readiness import Readiness
from schedweb.engine.placement.rules.volumes import SingleWriter, Volumes
from schedweb.engine.placement.volume_use import is_exclusive
from schedweb.engine.record.entries import Check, GroupRecord, Record
from schedweb.engine.state.arrays import ALL, Ints, Mask
from schedweb.engine.state.node_table import NodeTable
from schedweb.engine.state.occupancy import CPU, MEMORY
from schedweb.engine.state.snapshot import Snapshot

_FEATURE_RULES = (Drivers(), Volumes(), CsiVolumes(), Networks(), DeviceModels())


class Demand(NamedTuple):
    """How much of one resource an allocation needs, beside what each node has when empty."""

    resource: str
    needed: int
    capacity: Ints
    line: int | None


class ExtraAllocations(NamedTuple):
    """How many more allocations of a group fit."""

    running: int
    by_row: Counter[int]  # with nobody evicted
    by_evicting: int  # besides those
    capped: bool  # counting stopped at the most that a job may have
    demand: dict[str, int]
    failure: Record | None  # of the first that did not fit without evicting


def group_context(snapshot: Snapshot, job: Job, group: Group) -> PlacementContext:
    return PlacementContext(ProposedUsage(snapshot, job), group)


def group_contexts(snapshot: Snapshot, job: Job) -> Iterator[PlacementContext]:
    proposed = ProposedUsage(snapshot, job)
    return (PlacementContext(proposed, group) for group in job.groups)


def waiting_context(snapshot: Snapshot, key: JobKey, name: str) -> PlacementContext | None:
    """The context for placing the first allocation, or hold, that a waiting group lacks."""
    entry = snapshot.waiting.get(key)
    waiting = next((group for group in entry.groups if group.name == name), None) if entry else None
    context = waking.context_of_waiting(snapshot, entry, name) if entry else None
    if waiting is None or context is None:
        return None
    context.request = Request(waiting.index)
    for old in snapshot.allocations_of(key).values() if waiting.replacing else ():
        if old.live and (old.group, old.index) == (name, waiting.index) and not old.canary:
            context.proposed.release(old)
    return context


def without_placeholders(snapshot: Snapshot, key: JobKey) -> Snapshot:
    """The cluster once a gang has given up the room that it holds."""
    return snapshot.apply(gangs.released(snapshot, key, "used"))


def suitable_nodes(snapshot: Snapshot, job: Job, group: Group) -> Mask:
    """The nodes that suit a group, whatever runs on them."""
    return feasible_nodes(group_context(snapshot, job, group))


def nodes_lacking_only_room(context: PlacementContext) -> Mask:
    """The nodes that pass every rule but those about free room."""
    return passing(judge(context), shortages=False)


def nodes_with_room(snapshot: Snapshot, job: Job, group: Group) -> tuple[Mask, bool]:
    """The nodes with room for one more, and whether each node's verdict is independent.

    If it is not, a rule that looks beyond the node may still turn some of them down.
    """
    fit = Fit(group_context(snapshot, job, group))
    fit.judge()
    return fit.with_room(), fit.allowed() is None


def record_without_room(
    snapshot: Snapshot, job: Job, lacking: Mapping[str, int], now: float
) -> Record:
    """The counts and verdicts that an evaluation would record for groups that fit on no node.

    `lacking` has the number of allocations that each of them is short of.
    """
    groups = []
    for context in group_contexts(snapshot, job):
        group = context.group
        if short := lacking.get(group.name):
            checks = judge(context)
            record = GroupRecord(group.name, group.count, group.count - short, short)
            record.demand, record.failure = context.demand, checks
            record.kept_out = misses.kept_out(context, passing(checks, shortages=False))
            groups.append(record)
    return new_record(snapshot, job, groups, now)


def nodes_that_may_gain_room(snapshot: Snapshot) -> Mask:
    """The nodes where placing waiting work could free room, so that no lower bound holds there.

    A rollout stops predecessors, a gang gives up placeholders, and an owner takes held room.
    """
    found, row_of = np.zeros(len(snapshot.nodes), np.bool_), snapshot.nodes.row
    for key, entry in snapshot.waiting.items():
        job = snapshot.jobs.get(key)
        if job is None:
            continue
        own, reservations = snapshot.allocations_of(key).values(), snapshot.reservations.values()
        freed = [a.node_id for a in own if a.live and (a.version != job.version or a.canary)]
        held = (r for r in reservations if r.gang == key or r.is_owned_by(job))
        freed += [hold.node_id for reservation in held for hold in reservation.holds]
        found[[row_of[id] for id in freed if id in row_of]] = True
        if freed or entry.gang_deadline is not None:
            for group in job.groups:
                found |= suitable_nodes(snapshot, job, group)
    return found


def move_destinations(snapshot: Snapshot, allocation: Allocation, now: float) -> Ints:
    """The rows of the other nodes that would take it, in the scheduler's order of preference."""
    record = GroupRecord(allocation.group)
    Placer(successor_of(snapshot, allocation), record, DecisionContext(now, allocation.id)).look()
    assert record.ranking is not None
    rows, own = record.ranking.rows, snapshot.nodes.row[allocation.node_id]
    others: Ints = rows[rows != own]
    return others


def no_node_meets(nodes: NodeTable, test: Constraint | Affinity) -> bool:
    return bool(unmet(nodes, test)[0].all())


def unknown_datacenters(nodes: NodeTable, job: Job) -> list[str]:
    """The job's datacenter patterns that match no node."""
    known = [name for name in nodes.column("${node.datacenter}").values if name]
    return [each for each in job.datacenters if not any(matches(each, name) for name in known)]


def missing_features(context: PlacementContext) -> Iterator[Check]:
    """The checks of drivers, volumes, networks and device models that every node fails."""
    checks = (check for rule in _FEATURE_RULES for check in rule.judge(context, ALL))
    return (check for check in checks if check.failed.all())


def is_shortage(check: Check) -> bool:
    """Whether the check is about free room, which an eviction can cure."""
    return rule_of(check).stage == "shortage"


def nodes_worth_copying(checks: list[Check]) -> Mask:
    """The nodes of which a new, ready and empty copy might pass those checks."""
    return passing([check for check in checks if not _is_cured_by_a_new_node(check)])


def _is_cured_by_a_new_node(check: Check) -> bool:
    rule = rule_of(check)
    if isinstance(rule, Readiness):
        return True
    if isinstance(rule, SingleWriter):
        return False  # a copy has none of the node's dynamic volumes
    return isinstance(rule, RoomRule) and (rule.local or "unique." in check.subject)


def cpu_and_memory(snapshot: Snapshot, rows: Mask | list[int]) -> tuple[int, int, int, int]:
    """The cpu used and in all, then the memory used and in all, summed over those nodes."""
    used, capacity = (
        each[:, rows].sum(axis=1) for each in (snapshot.used, snapshot.nodes.capacity)
    )
    return int(used[CPU]), int(capacity[CPU]), int(used[MEMORY]), int(capacity[MEMORY])


def demands(context: PlacementContext) -> list[Demand]:
    """Of cores, cpu, memory and disk, those that the group asks for."""
    return [
        Demand(rule.name, needed, context.nodes.capacity[rule.dimension], rule.line(context))
        for rule in RULES
        if isinstance(rule, Capacity) and (needed := rule.needed(context))
    ]


def extra_allocations(
    snapshot: Snapshot, job: Job, group: Group, now: float, deadline: float | None
) -> ExtraAllocations:
    """Place one after another until the scheduler finds no node. The job need not be submitted."""
    snapshot = without_placeholders(snapshot, job.key)
    context, record = group_context(snapshot, job, group), GroupRecord(group.name)
    placer = Placer(context, record, DecisionContext(now, job.key, deadline=deadline))
    running, requests = int(context.own().sum()), _further_requests(snapshot, job, group)
    placer.may_evict = False
    placed = _place_until_full(placer, requests)
    by_row = Counter(choice.row for choice in record.choices)
    failure = new_record(snapshot, job, [copy(record)], now) if record.failure else None
    placer.may_evict = context.may_evict
    by_evicting = _place_until_full(placer, requests[placed:]) if placer.may_evict else 0
    capped = placed == len(requests)
    return ExtraAllocations(running, by_row, by_evicting, capped, context.demand, failure)


def _further_requests(snapshot: Snapshot, job: Job, group: Group) -> list[Request]:
    """As many as the job may still have. Their indexes matter to a volume that is `per_alloc`."""
    own = snapshot.allocations_of(job.key).values()
    taken = {a.index for a in own if a.live and a.group == group.name}
    others = sum(each.count for each in job.groups) - group.count
    free = (index for index in count() if index not in taken)
    most = 1 if sole_volume(group) else MAX_ALLOCATIONS - others
    return list(map(Request, islice(free, max(most - len(taken), 0))))


def sole_volume(group: Group) -> VolumeRequest | None:
    """A CSI volume that keeps the group's count at 1, as no two allocations can share it."""
    return next((r for r in group.csi_volumes if is_exclusive(r) and not r.per_alloc), None)


def _place_until_full(placer: Placer, requests: list[Request]) -> int:
    failures = (done for done, request in enumerate(requests) if placer.place(request) is None)
    return next(failures, len(requests))
