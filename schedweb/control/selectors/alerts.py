"""A cluster's alerts, silences, channels and outbox."""

from typing import NamedTuple

from django.db.models import Case, Count, Q, QuerySet, Value, When

from schedweb.advice.selection import target_of
from schedweb.control import clock
from schedweb.control.models import Alert, AlertWatch, Channel, Cluster, Delivery, Silence, Sweep
from schedweb.domain.errors import NotFound

STATES = {
    "firing": Q(raised_at__isnull=False, resolved_at=None),
    "pending": Q(raised_at=None, resolved_at=None),
    "resolved": Q(raised_at__isnull=False, resolved_at__isnull=False),
}
_MAX_ID = 2**63 - 1


def alerts_of(cluster: Cluster, *states: str) -> QuerySet[Alert]:
    """In the order of `STATES`, and newest first. A spell too short to be raised is in none."""
    rank = Case(*(When(state, then=at) for at, state in enumerate(STATES.values())))
    wanted = Q(*(STATES[state] for state in states or STATES), _connector=Q.OR)
    return Alert.objects.filter(wanted, cluster=cluster).order_by(rank, "-since", "-pk")


def silences_of(cluster: Cluster) -> QuerySet[Silence]:
    """Those in force, the last to end first."""
    own = Silence.objects.filter(cluster=cluster, expires_at__gt=clock.now())
    return own.order_by("-expires_at", "pk")


def silenced_until(alert: Alert, silences: list[Silence]) -> float | None:
    matching = (each.expires_at for each in silences if each.matches(alert))
    return max(matching, default=None) if alert.resolved_at is None else None


def silence_get(cluster: Cluster, id: int) -> Silence:
    if id <= _MAX_ID and (silence := silences_of(cluster).filter(pk=id).first()):
        return silence
    raise NotFound(f"No silence with the id {id} is in force.")


def channels_of(cluster: Cluster) -> QuerySet[Channel]:
    """Each with `waiting`, the number of its messages that have yet to be sent."""
    if cluster.scope:  # they are the cluster's, and their messages name any job
        return Channel.objects.none().annotate(waiting=Value(0))
    waiting = Count("delivery", filter=Q(delivery__status="pending"))
    return Channel.objects.filter(cluster=cluster).annotate(waiting=waiting).order_by("name")


def channel_get(cluster: Cluster, name: str) -> Channel:
    if name.isprintable() and (channel := channels_of(cluster).filter(name=name).first()):
        return channel
    raise NotFound(f'There is no channel named "{name}".')


def deliveries_of(cluster: Cluster) -> QuerySet[Delivery]:
    own = Delivery.objects.filter(channel__cluster=cluster)
    return own.select_related("channel").order_by("-pk")


def delivery_get(cluster: Cluster, id: int) -> Delivery:
    if id <= _MAX_ID and (delivery := deliveries_of(cluster).filter(pk=id).first()):
        return delivery
    raise NotFound(f"There is no message {id}.")


class DailySweeps(NamedTuple):
    attributes: list[str]
    next_at: float | None
    failure: str
    newest: list[Sweep]  # for each attribute that has one


def daily_sweeps_of(cluster: Cluster) -> DailySweeps:
    watch = AlertWatch.objects.filter(cluster=cluster).first()
    if watch is None or not watch.sweep_attributes:
        return DailySweeps([], None, "", [])
    own = Sweep.objects.filter(cluster=cluster).order_by("pk")
    newest = (own.filter(target=target_of(each)).last() for each in watch.sweep_attributes)
    next_at = max(watch.sweep_due_at, clock.now())
    return DailySweeps(
        watch.sweep_attributes, next_at, watch.sweep_failure, [*filter(None, newest)]
    )
