"""The events of an evaluation: placed or not, who was evicted, which reservations were used."""

from collections import Counter
from collections.abc import Iterator

from schedweb.engine import Decision, Snapshot
from schedweb.explain.events.event import MAX_SINGLE_EVENTS, Event, about
from schedweb.explain.preemption import eviction_reason
from schedweb.explain.reading import node_id
from schedweb.explain.summary import summary
from schedweb.explain.words import count, job_name


def events(before: Snapshot, decision: Decision) -> Iterator[Event]:
    record, id = decision.record, decision.evaluation_id
    if not record.fits:
        yield failed_scheduling(decision)
    elif any(group.choices for group in record.groups):
        yield about(record.job, "Normal", "Scheduled", summary(record), evaluation_id=id)
    yield from _evictions(decision)
    yield from _reservations_used(before, decision)


def failed_scheduling(decision: Decision) -> Event:
    message, id = summary(decision.record), decision.evaluation_id
    return about(decision.job, "Warning", "FailedScheduling", message, evaluation_id=id)


def _evictions(decision: Decision) -> Iterator[Event]:
    record, id = decision.record, decision.evaluation_id
    taken = [(g, e, victim) for g in record.groups for e in g.evictions for victim in e.victims]
    if len(taken) > MAX_SINGLE_EVENTS:
        for key, number in Counter(victim.job for _, _, victim in taken).items():
            message = (
                f"{job_name(key)}: {count(number, 'allocation')} evicted "
                f"for {job_name(record.job)} (priority {record.priority})."
            )
            yield about(key, "Warning", "Preempted", message, evaluation_id=id, subjects=number)
        return
    for group, eviction, victim in taken:
        yield about(
            victim.job,
            "Warning",
            "Preempted",
            eviction_reason(record, group, eviction, victim),
            node_id=node_id(record, group.choices[eviction.choice].row),
            allocation_id=victim.allocation_id,
            evaluation_id=id,
        )


def _reservations_used(before: Snapshot, decision: Decision) -> Iterator[Event]:
    if not before.reservations:
        return
    for name, number in Counter(a.reservation for a in decision.placements).items():
        reservation = before.reservations.get(name)
        if reservation and not reservation.gang:
            message = f"Used by {count(number, 'allocation')} of {job_name(decision.job)}."
            id = decision.evaluation_id
            yield about(reservation.key, "Normal", "ReservationUsed", message, evaluation_id=id)
