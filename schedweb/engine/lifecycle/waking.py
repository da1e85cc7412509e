"""Which jobs a change sends back for evaluation: waiting work, and system jobs."""

from collections.abc import Collection, Iterable, Iterator

import numpy as np
from msgspec.structs import replace

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Job, JobKey
from schedweb.domain.queue import FAIR_SHARE, QUOTA, WOKEN, Trigger, Waiting, WaitingGroup
from schedweb.engine.evaluation.reconcile.system import has_had_its_run
from schedweb.engine.evaluation.reserving import reservation_context
from schedweb.engine.lifecycle import openings
from schedweb.engine.lifecycle.openings import Opened
from schedweb.engine.placement.context import PlacementContext, Request
from schedweb.engine.placement.fit import feasible_nodes, passing
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.placement.rules import RULES, rule_named
from schedweb.engine.state.arrays import Ints
from schedweb.engine.state.change import Change
from schedweb.engine.state.node_table import rows_in
from schedweb.engine.state.snapshot import Snapshot

_MOST_INDEXES = 32


def wake(entry: Waiting) -> Trigger:
    return Trigger(entry.job, WOKEN, entry.priority, backoff_until=entry.backoff_until)


def woken(before: Snapshot, after: Snapshot, change: Change, opened: Opened) -> Iterator[Trigger]:
    """The waiting work that the change may let in, but for what waits in line: see `backlog`.

    Work that the change itself parked is woken only by room that its own decision freed.
    """
    changed, freed, ended = opened
    own_ended = {allocation.job for allocation in ended}
    old, new = before.policy, after.policy
    may_evict_more = (old.preempt, old.priority_gap) != (new.preempt, new.priority_gap)
    may_evict_more |= old.shares_fairly != new.shares_fairly  # which work is in line differs
    line_moved = any(
        _is_gang_in_line(before.waiting.get(key)) and not _is_gang_in_line(entry)
        for key, entry in change.waiting.items()
    )
    some_node_opened = changed or freed or change.reservations
    # If attempts that achieve nothing could wake others, two jobs might wake each other for ever.
    only_parks = any(change.waiting.values()) and not (change.allocations or freed)

    def nodes_of_interest(entry: Waiting) -> Collection[str]:
        if entry.blocked_by and not only_parks and may_be_unblocked(entry, before, after):
            return after.nodes.row
        if "room" not in entry.cures:
            return changed
        return changed | freed | openings.newly_held_for(after, entry.job, change)

    concerns_all = some_node_opened or may_evict_more or line_moved
    keys: Iterable[JobKey] = after.waiting
    if not (may_evict_more or line_moved):
        parked = {key: None for key, entry in change.waiting.items() if entry}
        keys = after.waiting_index.others | parked
    for key in keys:
        entry = after.waiting[key]
        if not (concerns_all or entry.blocked_by):
            continue
        if key in change.waiting:
            if _stopped_too_soon(before, after, entry, change) or (
                key in own_ended and _made_room_too_late(before, after, entry, ended)
            ):
                yield wake(entry)
        elif (
            (may_evict_more and "room" in entry.cures)
            # The one that was stuck may have gone, and the next may be replaced in its own room.
            or (key in own_ended and any(group.replacing for group in entry.groups))
            or (line_moved and _is_gang_in_line(entry))
            or (not entry.in_line and could_help(after, entry, nodes_of_interest(entry), before))
        ):
            yield wake(entry)


def may_be_unblocked(entry: Waiting, before: Snapshot, after: Snapshot) -> bool:
    """Whether a rule that looks beyond one node, and turned it down, may now pass any node."""
    rules = map(rule_named, entry.blocked_by)
    return any(rule.inputs_changed(entry.job, before, after) for rule in rules)


def could_help(
    snapshot: Snapshot, entry: Waiting, node_ids: Collection[str], before: Snapshot
) -> bool:
    """Whether one of those nodes would now take something that waits."""
    if not node_ids:
        return False
    job = snapshot.jobs.get(entry.job)
    if job and job.type == "sysbatch":  # it does not follow the cluster as it grows
        node_ids = [id for id in node_ids if id in before.nodes.row]
    rows = _ready_rows(snapshot, node_ids)
    if not len(rows):
        return False
    return any(_could_take(snapshot, entry, waiting, rows) for waiting in entry.groups)


def _could_take(snapshot: Snapshot, entry: Waiting, waiting: WaitingGroup, rows: Ints) -> bool:
    if waiting.fallback or len(waiting.other_indexes) > _MOST_INDEXES:
        return True  # finding out would cost as much as the attempt
    context = context_of_waiting(snapshot, entry, waiting.name)
    if context is None:
        return False
    # An obstacle that the entry does not wait for must not keep it asleep, as its removal would
    # wake nobody. The attempt fails, and parks it again with that obstacle.
    rules = [rule for rule in RULES if rule.local or rule.name in entry.blocked_by]
    if "room" not in entry.cures:
        rules = [rule for rule in rules if "room" not in rule.cures]
    for index in (waiting.index, *waiting.other_indexes):
        context.request = Request(index)
        candidates = _uncovered(
            context, rows[feasible_nodes(context, rows)], by_newest=waiting.replacing
        )
        if not len(candidates):
            continue
        # Only the attempt itself would find a predecessor's or a victim's room.
        if waiting.replacing:
            return True
        context.proposed.lift_placeholders()
        checks = [check for rule in rules for check in rule.judge(context, candidates)]
        if passing(checks, shortages=entry.in_line or not context.may_evict).any():
            return True
    return False


def system_jobs_concerned(before: Snapshot, after: Snapshot, change: Change) -> Iterator[Trigger]:
    """The system jobs that a changed node lacks, or has while it has left their scope."""
    rows = _ready_rows(after, openings.changed_and_ready(before, change))
    moved = {
        allocation.job
        for id, new in change.nodes.items()
        if (old := before.nodes.get(id))
        and (old.pool, old.datacenter) != (new.pool, new.datacenter)
        for allocation in after.occupancy(id).allocations
    }
    if not len(rows) and not moved:
        return
    for job in after.jobs.values():
        if (
            job.type == "system"
            and not job.stopped
            and (job.key in moved or _is_lacking(after, job, rows))
        ):
            yield Trigger(job.key, "node-update", job.priority)


def system_jobs_relieved(before: Snapshot, after: Snapshot, change: Change) -> Iterator[Trigger]:
    """The waiting system and sysbatch jobs that lacked a node which has changed or gone."""
    if not after.waiting or not (change.nodes or change.removed_nodes):
        return
    rows = _ready_rows(before, [*change.nodes, *change.removed_nodes])
    for key in after.waiting_index.others if len(rows) else ():
        job = before.jobs.get(key)
        if job and job.is_system and _is_lacking(before, job, rows, by_newest=True):
            yield wake(after.waiting[key])


def _is_gang_in_line(entry: Waiting | None) -> bool:
    return entry is not None and entry.gang_could_fit


def _is_lacking(snapshot: Snapshot, job: Job, rows: Ints, *, by_newest: bool = False) -> bool:
    proposed = ProposedUsage(snapshot, job)
    contexts = (PlacementContext(proposed, group) for group in job.groups if group.count)
    return any(feasible_nodes(c, _uncovered(c, rows, by_newest=by_newest)).any() for c in contexts)


def _uncovered(context: PlacementContext, rows: Ints, *, by_newest: bool) -> Ints:
    """Those rows that lack the system group: in every version, or `by_newest` in the newest."""
    job, group = context.job, context.group
    if not job.is_system:
        return rows
    if job.is_batch:  # its finished allocations are no longer among their nodes' own
        present: Iterable[Allocation] = context.proposed.snapshot.allocations_of(job.key).values()
    else:
        present = (a for row in rows.tolist() for a in context.proposed.occupancy(row).allocations)
    covered = {
        a.node_id
        for a in present
        if (a.job, a.group) == (job.key, group.name)
        if (a.live and (a.version == job.version or not by_newest))
        or (a.is_current and has_had_its_run(a, group.fingerprint))
    }
    return rows[~np.isin(rows, rows_in(context.nodes.row, covered))]


def context_of_waiting(
    snapshot: Snapshot, entry: Waiting, group_name: str
) -> PlacementContext | None:
    if entry.job.is_reservation:
        reservation = snapshot.reservations.get(entry.job.id)
        return reservation_context(snapshot, reservation) if reservation else None
    job = snapshot.jobs.get(entry.job)
    group = job.group(group_name) if job else None
    return PlacementContext(ProposedUsage(snapshot, job), group) if job and group else None


def _ready_rows(snapshot: Snapshot, node_ids: Collection[str]) -> Ints:
    row_of = snapshot.nodes.row
    rows = np.array([row_of[id] for id in node_ids if id in row_of], np.int64)
    return rows[snapshot.nodes.ready[rows]]


def _stopped_too_soon(before: Snapshot, after: Snapshot, entry: Waiting, change: Change) -> bool:
    """Whether what stopped the decision that parked it is gone already."""
    if FAIR_SHARE in entry.blocked_by and not entry.in_line:
        return True  # only work in line takes turns
    if QUOTA not in entry.blocked_by or not change.allocations:
        return False
    # Its victims, and the placeholders that gave way to it, may have been its own namespace's.
    displaces = change.reservations or any(a.evicted_by for a in change.allocations.values())
    return bool(displaces) and could_help(after, entry, after.nodes.row, before)


def _made_room_too_late(
    before: Snapshot, after: Snapshot, entry: Waiting, ended: list[Allocation]
) -> bool:
    """Groups are placed in order, so one may fall short before another's update frees room.

    A group's own updates count too if it has CSI volumes, as they are released only afterwards.
    """
    job = after.jobs.get(entry.job)
    for waiting in entry.groups:
        group = job.group(waiting.name) if job else None
        in_time = "" if group and group.csi_volumes else waiting.name
        others = {a.node_id for a in ended if a.job == entry.job and a.group != in_time}
        node_ids = after.nodes.row if others and entry.blocked_by else others
        if could_help(after, replace(entry, groups=(waiting,)), node_ids, before):
            return True
    return False
