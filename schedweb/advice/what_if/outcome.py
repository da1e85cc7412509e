"""A what-if's answer."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from schedweb.advice.fork import Fork
from schedweb.advice.orders import Order, Orders, OtherOrder, orders_note, try_orders
from schedweb.advice.outages import Interruption, nothing_runs, serving
from schedweb.advice.selection import select_nodes
from schedweb.advice.what_if import totals
from schedweb.advice.what_if.changes import LoseNodes, Step, SubmitJob, UpdateNodes
from schedweb.advice.what_if.effects import GroupEffects, group_effects
from schedweb.advice.what_if.entries import Affected, EffectDescriber
from schedweb.advice.what_if.play import play
from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.domain.units import Units
from schedweb.engine import Snapshot
from schedweb.explain.caveats import clauses, not_checked, not_known
from schedweb.explain.report import Explanation, explain
from schedweb.explain.words import OutputValue, count, listing, sentence, sentences

EXPLAINED = 10  # jobs
_OTHER_ORDER = "If the nodes fail one after another, other work can be stranded."


class WhatIfOutcome(OutputValue, frozen=True):
    """An evicted allocation is also among the moved, restarted or stranded, by how it ends up."""

    summary: str
    safe: bool  # nothing is stranded, no reservation loses room, and nothing is in `not_known`
    changes: list[str]
    notes: list[str]
    moved: list[Affected]
    evicted: list[Affected]
    stranded: list[Affected]
    restarted: list[Affected]  # replaced on the same node
    placed: list[Affected]
    stopped: list[Affected]
    before: totals.ClusterLoad
    after: totals.ClusterLoad
    groups: list[totals.GroupShift]
    nodes: list[totals.NodeShift]
    reservations: list[totals.ReservationShift]
    explanations: list[Explanation]  # in full, for the jobs with the most stranded
    other_order: OtherOrder | None = None  # of nodes that were lost in one instant
    not_known: list[str] = []  # what the answer rests on, but could not be checked
    outages: list[Interruption] = []  # groups that have nothing running for a while

    @property
    def is_in_doubt(self) -> bool:
        """Whether it is not safe only for what could not be checked."""
        loses_room = any(shift.loses_room for shift in self.reservations)
        return bool(self.not_known) and not (self.stranded or self.explanations or loses_room)


def what_if(
    baseline: Fork, steps: Sequence[Step | UpdateNodes], units: Units = Units.JOB_FILE
) -> WhatIfOutcome:
    """Raises Refused for a change that cannot be made, and OutOfTime past the fork's deadline."""
    if not steps:
        raise Refused("A what-if needs at least one change.")
    before, fork = baseline.snapshot, play(baseline, steps)
    submitted = {step.job().key for step in steps if isinstance(step, SubmitJob)}
    effects = list(group_effects(before, fork, submitted))
    describer = EffectDescriber(before, fork, units)
    staying = list(_left_on_draining_nodes(before, fork.snapshot))

    replaced = [describer.replaced(*pair) for each in effects for pair in each.replaced]
    stopped = [describer.stopped(old) for each in effects for old in each.stopped]
    stranded = [entry for each in effects for entry in _stranded(describer, each)]
    stranded += [describer.stalled(a, "the drain") for a in staying if a.job_type == "service"]
    stuck = {entry.allocation_id for entry in stranded}
    outdated = (a for a in _outdated(fork.snapshot, submitted) if a.id not in stuck)
    stranded += [describer.stalled(allocation, "the rollout") for allocation in outdated]

    lists = {
        "moved": [entry for entry in replaced if entry.node != entry.to],
        "evicted": [entry for entry in replaced + stranded + stopped if entry.cause == "evicted"],
        "stranded": stranded,
        "restarted": [entry for entry in replaced if entry.node == entry.to],
        "placed": [describer.placed(new) for each in effects for new in each.placed],
        "stopped": stopped,
    }
    reservations = list(totals.reservation_shifts(before, fork))
    losing = sum(shift.loses_room for shift in reservations)
    unplaceable = [key for key in submitted if _suits_no_node(fork, key)]
    named = Counter(entry.key for entry in stranded if not entry.key.is_anonymous)
    worst = [key for key, _ in named.most_common(EXPLAINED)]
    records = (describer.record_of(key) for key in dict.fromkeys(worst + unplaceable))
    explanations = [
        explain(r, candidates=0, placements=0, units=units) for r in records if not r.fits
    ]
    notes = list(_notes(before, fork, staying))
    other_order = None
    if together := dict(_lost_together(before, fork.snapshot, steps)):
        orders = _other_orders(baseline, fork, steps, together)
        notes.insert(0, sentences(_one_instant(together.values()), orders_note(orders)))
        other_order = orders.other
    numbers = {name: len(entries) for name, entries in lists.items()}
    summary = _summary(numbers, losing, unplaceable, fork.not_known)
    outages = [Interruption.of(before, k) for k in sorted(fork.interrupted) if serving(before, k)]
    summary = sentences(summary, nothing_runs([each.name for each in outages]))
    return WhatIfOutcome(
        summary=sentences(summary, _OTHER_ORDER if other_order else ""),
        safe=not (stranded or losing or unplaceable or fork.not_known),
        changes=list(map(str, steps)),
        notes=notes,
        **lists,
        before=totals.cluster_load(before),
        after=totals.cluster_load(fork.snapshot),
        groups=list(totals.group_shifts(before, effects)),
        nodes=list(totals.node_shifts(before, fork.snapshot)),
        reservations=reservations,
        explanations=explanations,
        other_order=other_order,
        not_known=fork.not_known,
        outages=outages,
    )


def _lost_together(
    before: Snapshot, after: Snapshot, steps: Sequence[Step | UpdateNodes]
) -> Iterator[tuple[int, list[Node]]]:
    """Each change that loses several nodes that were up: its number, and those nodes."""
    down = {node.id for node in before.nodes if node.status == "down"}
    for number, step in enumerate(steps, 1):
        if isinstance(step, LoseNodes):
            named = select_nodes(after, step)  # which may include nodes that were added later
            lost = [node for node in named if node.status == "down" and node.id not in down]
            down.update(node.id for node in lost)
            if lost[1:]:
                yield number, lost


def _other_orders(
    baseline: Fork, fork: Fork, steps: Sequence[Step | UpdateNodes], together: dict[int, list[Node]]
) -> Orders:
    def in_order(start: Fork, orders: list[Order]) -> Fork:
        return play(start, steps, dict(zip(together, orders, strict=True)))

    return try_orders(baseline, fork, list(together.values()), in_order)


def _one_instant(losses: Collection[list[Node]]) -> str:
    first, *others = losses
    which = "The nodes of each loss" if others else f"The {len(first):,} nodes"
    return f"{which} are lost in one instant."


def _stranded(describer: EffectDescriber, effects: GroupEffects) -> Iterator[Affected]:
    yield from map(describer.displaced, effects.displaced)
    yield from describer.never_placed(effects)


def _left_on_draining_nodes(before: Snapshot, after: Snapshot) -> Iterator[Allocation]:
    """The allocations that keep a drain with no deadline from ending."""
    for node in after.nodes.draining:
        if node != before.nodes.get(node.id):
            yield from (a for a in after.occupancy(node.id).allocations if a.job_type != "system")


def _outdated(after: Snapshot, submitted: Collection[JobKey]) -> Iterator[Allocation]:
    for key in sorted(after.waiting.keys() & submitted):
        own = sorted(after.allocations_of(key).values(), key=lambda a: (a.group, a.index))
        yield from (a for a in own if a.live and a.version != after.job(key).version)


def _suits_no_node(fork: Fork, key: JobKey) -> bool:
    """A system job that no node suits strands nothing, but must not be reported as safe."""
    record = fork.last_record(key)
    return record is not None and not record.fits and key not in fork.snapshot.waiting


def _summary(
    numbers: dict[str, int], losing: int, unplaceable: list[JobKey], doubts: list[str]
) -> str:
    happened = [f"{number:,} {word}" for word, number in numbers.items() if number]
    parts = [f"Allocations: {', '.join(happened)}." if happened else "No allocation is affected."]
    if doubts:
        question = "more is stranded" if numbers["stranded"] else "anything is stranded"
        parts.append(not_known(doubts, question))
    elif happened and not numbers["stranded"]:
        parts.append("Nothing is stranded.")
    if losing:
        parts.append(f"{count(losing, 'reservation')} would lose room.")
    if unplaceable:
        parts.append(sentence(f"no node suits {listing([key.id for key in unplaceable])}"))
    return " ".join(parts)


def _notes(before: Snapshot, fork: Fork, staying: list[Allocation]) -> Iterator[str]:
    if unchecked := clauses(fork.caveats, "not-checked"):
        yield not_checked(unchecked)
    yield from map(sentence, clauses(fork.caveats, "warning"))
    overdue = [fork.history[id] for id in fork.overdue if id in fork.history]
    if late := sum(allocation.job_type == "service" for allocation in overdue):
        yield (
            f"The drain stalls for lack of room, and leaves {count(late, 'service allocation')}"
            " to be stopped at its deadline."
        )
    if batch := sum(allocation.job_type != "service" for allocation in staying):
        yield f"With no deadline, the drain waits for {count(batch, 'batch allocation')} to finish."
    if waiting := totals.cluster_load(before).waiting:
        yield f"Work that waits for room already ({waiting:,} in all) is not counted as stranded."
