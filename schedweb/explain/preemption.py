"""An eviction in words: what was short, who went, who stayed, and why there."""

from schedweb.domain.allocation import VictimClass
from schedweb.domain.units import Units
from schedweb.engine.record.entries import (
    AllocationSummary,
    Eviction,
    EvictionCost,
    GroupRecord,
    NoEviction,
    Record,
)
from schedweb.explain.fates import Fate, Fates
from schedweb.explain.reading import node_id, node_name
from schedweb.explain.words import (
    OutputValue,
    allocation_name,
    amounts,
    count,
    listing,
    sentence,
)

_CLASSES: dict[VictimClass, str] = {
    "ordinary": "an ordinary allocation",
    "opted-out": "an allocation that opted out",
    "originator": "an application's originator",
    "system": "a system allocation",
}
_GOES_AFTER: dict[VictimClass, str] = {
    "ordinary": "",
    "opted-out": "it opted out, so it goes only after every ordinary allocation",
    "originator": "it is its application's originator, so it goes only after everything ordinary",
    "system": "it belongs to a system job, and those go last",
}


class Resident(OutputValue, frozen=True):
    """An allocation on the node where room was made: a victim, or one that was spared."""

    allocation_id: str
    name: str
    job: str
    namespace: str
    group: str
    priority: int
    victim_class: VictimClass
    holds: dict[str, int]
    text: str  # why it went or stayed
    fate: Fate | None = None
    why: str = ""  # the text without its opening "Evicted:" or "Spared:"


class Preemption(OutputValue, frozen=True):
    allocation: str  # the one that needed the room
    group: str
    choice: int
    node: str
    node_id: str
    short: dict[str, int]
    text: str
    why_node: str
    runner_up: str | None
    victims: list[Resident]
    spared: list[Resident]  # the most notable
    spared_count: int


def preemptions(
    record: Record, group: GroupRecord, fates: Fates | None = None, units: Units = Units.JOB_FILE
) -> list[Preemption]:
    return [explain_eviction(record, group, eviction, fates, units) for eviction in group.evictions]


def preemption_at(
    record: Record,
    group: GroupRecord,
    choice: int,
    fates: Fates | None = None,
    units: Units = Units.JOB_FILE,
) -> Preemption | None:
    """The eviction that made room for one placement, if it took one."""
    found = (eviction for eviction in group.evictions if eviction.choice == choice)
    return next(
        (explain_eviction(record, group, eviction, fates, units) for eviction in found), None
    )


def preemption_of(
    record: Record, victim_id: str, fates: Fates | None = None, units: Units = Units.JOB_FILE
) -> Preemption | None:
    """The eviction in which this allocation was a victim."""
    for group in record.groups:
        for eviction in group.evictions:
            if any(victim.allocation_id == victim_id for victim in eviction.victims):
                return explain_eviction(record, group, eviction, fates, units)
    return None


def explain_eviction(
    record: Record,
    group: GroupRecord,
    eviction: Eviction,
    fates: Fates | None = None,
    units: Units = Units.JOB_FILE,
) -> Preemption:
    choice = group.choices[eviction.choice]
    name, node = (
        allocation_name(record.job, group.name, choice.index),
        node_name(record, choice.row),
    )
    second = None if choice.runner_up is None else node_name(record, choice.runner_up)
    victims = [
        _resident(
            summary,
            "Evicted",
            _why_evicted(summary, eviction, units),
            (fates or {}).get(summary.allocation_id),
        )
        for summary in eviction.victims
    ]
    return Preemption(
        allocation=name,
        group=group.name,
        choice=eviction.choice,
        node=node,
        node_id=node_id(record, choice.row),
        short=eviction.short,
        text=(
            f"{name} (priority {record.priority}) lacked {amounts(eviction.short, units)} "
            f"on {node}, and evicts {_named(eviction.victims)}."
        ),
        why_node=_why_node(eviction, node, second, units),
        runner_up=second,
        victims=victims,
        spared=[
            _resident(summary, "Spared", _why_spared(record, summary))
            for summary in eviction.spared
        ],
        spared_count=eviction.spared_count,
    )


def eviction_reason(
    record: Record, group: GroupRecord, eviction: Eviction, victim: AllocationSummary
) -> str:
    """The victim's side, in one sentence."""
    choice = group.choices[eviction.choice]
    node, evictor = (
        node_name(record, choice.row),
        allocation_name(record.job, group.name, choice.index),
    )
    return (
        f"{_name(victim)} (priority {victim.priority}) is evicted from {node} for {evictor} "
        f"(priority {record.priority}), which lacked {amounts(eviction.short)}."
    )


def no_eviction(record: Record, group: GroupRecord) -> str:
    """Why a group that fell short evicted nobody, or nobody more."""
    why = group.no_eviction
    if why is None or not len(record.node_names):
        return ""
    useless = f"{'More eviction' if group.evictions else 'Eviction'} would not help"
    match why.reason:
        case "off":
            return f"Nothing was evicted: preemption is switched off for {record.job_type} jobs."
        case "reservation":
            return "Nothing was evicted: reservations never evict."
        case "gang":
            return "Nothing was evicted: the whole gang would still not fit."
        case "incurable":
            return f"{useless}: every node fails for a reason other than room."
    return f"{useless}: {_not_enough(why)}."


def _not_enough(why: NoEviction) -> str:
    nodes = "that node" if why.nodes == 1 else f"those {why.nodes:,} nodes"
    if not why.allocations:
        return f"there is nothing to evict on {nodes}"
    if why.max_priority < 1:
        return "no priority is far enough below this job's"
    one = why.allocations == 1
    residents = f"the {'allocation' if one else count(why.allocations, 'allocation')} on {nodes}"
    if not why.evictable:
        return f"{residents} {'has' if one else 'have'} priority above {why.max_priority}"
    if why.evictable == why.allocations:
        return f"evicting {residents} would free too little"
    return (
        f"only {why.evictable:,} of {residents} {'has' if why.evictable == 1 else 'have'} "
        f"priority {why.max_priority} or less, which would free too little"
    )


def _name(summary: AllocationSummary) -> str:
    return allocation_name(summary.job, summary.group, summary.index)


def _named(victims: list[AllocationSummary]) -> str:
    names = [_name(each) for each in victims if not each.job.is_anonymous]
    if others := len(victims) - len(names):
        return listing([*names, f"{count(others, 'allocation')} of other namespaces"])
    return listing(names, limit=3)


def _resident(
    summary: AllocationSummary, outcome: str, why: str, fate: Fate | None = None
) -> Resident:
    return Resident(
        allocation_id=summary.allocation_id,
        name=_name(summary),
        job=summary.job.id,
        namespace=summary.job.namespace,
        group=summary.group,
        priority=summary.priority,
        victim_class=summary.victim_class,
        holds=summary.holds,
        text=f"{outcome}: {why}.",
        fate=fate,
        why=sentence(why),
    )


def _why_evicted(victim: AllocationSummary, eviction: Eviction, units: Units) -> str:
    freed = amounts({rule: victim.holds.get(rule, 0) for rule in eviction.short}, units)
    why = f"it frees {freed or amounts(victim.holds, units)}"
    if victim.victim_class == "ordinary":
        return why
    return f"{why}. It is {_CLASSES[victim.victim_class]}, but all who go before it were not enough"


def _why_spared(record: Record, summary: AllocationSummary) -> str:
    match summary.spared:
        case "class":
            return f"{_GOES_AFTER[summary.victim_class]}"
        case "priority":
            gap = "not far enough" if summary.priority < record.priority else "not"
            return f"its priority, {summary.priority}, is {gap} below {record.priority}"
        case "same-job":
            return "a job does not evict its own allocations"
        case "reservation":
            return "its room would go back to a reservation"
    return "enough was freed without it"


def _why_node(eviction: Eviction, node: str, second: str | None, units: Units) -> str:
    ours, theirs = eviction.cost, eviction.runner_up_cost
    if eviction.decided_by == "system":
        return f"A system job needs {node} itself, so no other node would do."
    if second is None or theirs is None:
        return f"{node} was the only node where eviction could make room."
    if eviction.decided_by == "name":
        return f"{second} would have cost the same; {node} comes first by name."
    if eviction.decided_by == "room":
        return (
            f"Evicting as many on the runner-up, {second}, would have made room for"
            f" {count(theirs.room, 'allocation')} of this group; on {node} it does for {ours.room}."
        )
    there, here = (_cost(eviction.decided_by, cost, units) for cost in (theirs, ours))
    return f"The runner-up, {second}, would have lost {there}; {node} loses {here}."


def _cost(decided_by: str, cost: EvictionCost, units: Units) -> str:
    match decided_by:
        case "class":
            return _CLASSES[cost.victim_class]
        case "priority":
            return f"work of priority {cost.priority}"
        case "victims":
            return count(cost.victims, "allocation")
    return amounts({"cpu": cost.cpu, "memory": cost.memory}, units)
