"""Reservations that end unused, or lose their room. A gang's placeholders get no events."""

from collections.abc import Iterator

from schedweb.engine import Change, Snapshot
from schedweb.explain.events.event import Event, about
from schedweb.explain.words import count


def events(before: Snapshot, change: Change) -> Iterator[Event]:
    for name, new in change.reservations.items():
        old = before.reservations.get(name)
        if old is None or new.gang:
            continue
        freed = f"freeing {count(len(old.holds), 'hold')}" if old.holds else "with no room held"
        lost = len(old.holds) + old.used - len(new.holds) - new.used
        if new.reason == "expired":
            yield about(new.key, "Warning", "Expired", f"Expired, {freed}.")
        elif new.reason == "released":
            yield about(new.key, "Normal", "ReservationReleased", f"Released, {freed}.")
        elif lost > 0 and not new.finished:
            message = f"Lost {count(lost, 'hold')} to a change of nodes, and is placed again."
            yield about(new.key, "Warning", "ReservationLost", message)
