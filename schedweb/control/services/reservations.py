"""Holding room, and letting it go."""

from schedweb.control import models
from schedweb.control.access import Actor
from schedweb.control.write.transaction import Outcome, perform
from schedweb.domain.job import JobKey
from schedweb.domain.reservation import Reservation
from schedweb.engine import Change, Snapshot, reservations


def reservation_create(
    *, cluster: models.Cluster, user: Actor, reservation: Reservation
) -> Outcome:
    def create(snapshot: Snapshot, now: float) -> Change:
        change = reservations.create(snapshot, reservation, now)
        # A finished reservation's name may be used again, but its message must not carry over.
        earlier = models.Reservation.objects.filter(cluster=cluster, name=reservation.name)
        earlier.filter(phase__in=("succeeded", "failed")).delete()
        return change

    return perform(cluster, user, create, "reservation.create", reservation.key)


def reservation_release(*, cluster: models.Cluster, user: Actor, name: str) -> Outcome:
    key = JobKey.of_reservation(name)
    return perform(
        cluster, user, lambda s, _: reservations.release(s, name), "reservation.release", key
    )
