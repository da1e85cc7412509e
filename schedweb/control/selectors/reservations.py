"""A reservation's status in words, and which allocations used it."""

from schedweb.control.models import Allocation, Reservation
from schedweb.control.store.history import load_record
from schedweb.domain.units import Units
from schedweb.engine import Snapshot
from schedweb.explain.headline import headline
from schedweb.explain.words import count, job_name, listing, sentences


def reservation_message(row: Reservation, snapshot: Snapshot) -> str:
    """The stored message is the last attempt's, and holds may have been used or lost since."""
    reservation = row.value
    holds, used = reservation.holds, reservation.used
    if reservation.finished:
        ending = {"expired": "Expired", "released": "Released"}.get(reservation.reason, "Ended")
        if not reservation.allocate_once:  # its holds are never used up, so none is counted
            return f"{ending}."
        return f"{ending}, with {used:,} of {reservation.count:,} used."
    if reservation.gang:
        return f"Held for the waiting gang {job_name(reservation.gang)}."
    is_as_last_tried = reservation.missing and not used and reservation.key in snapshot.waiting
    if is_as_last_tried or not reservation.attempts:
        return row.message
    nodes = (snapshot.nodes.get(id) for id in dict.fromkeys(hold.node_id for hold in holds))
    names = listing([node.name for node in nodes if node], limit=3)
    return sentences(
        f"{len(holds):,} of {reservation.count:,} held{', on ' if names else ''}{names}.",
        f"Owners have used {count(used, 'hold')}." if used else "",
        _shortage(row) if reservation.missing else "",
    )


def used_an_earlier_reservation(allocation: Allocation) -> bool:
    """Whether the name of the reservation whose room it took has gone to another since."""
    name = allocation.value.reservation
    namesakes = Reservation.objects.filter(cluster=allocation.cluster_id, name=name)
    return bool(name) and namesakes.filter(create_index__gt=allocation.create_index).exists()


def _shortage(row: Reservation) -> str:
    record = load_record(row.cluster_id, row.evaluation_id, row.aliases)
    return headline(record, Units.PAGE) if record else ""
