"""Reservations, which hold room for jobs that are submitted later."""

from functools import partial

import msgspec
from django_filters import BooleanFilter
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ListField

from schedweb.api.answers import filled, without
from schedweb.api.fields import Body, Expiring, Flag, Labels, Text, Whole, Word
from schedweb.api.filters import Filters, Search
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control import models
from schedweb.control.selectors.allocations import reservation_get
from schedweb.control.selectors.engine_types import Snapshot
from schedweb.control.selectors.reservations import reservation_message
from schedweb.control.services import reservations
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain import reservation as domain
from schedweb.domain.allocation import Resources
from schedweb.domain.job import MAX_ALLOCATIONS
from schedweb.domain.operators import OPERATORS

MAX_ITEMS = 100  # in each of a reservation's lists


class Hold(Struct):
    id: str
    node: str
    node_id: str
    resources: Resources


class Reservation(without(domain.Reservation, "ReservationFields")):  # type: ignore[misc]
    """`message` says how it stands, and `reason` why it finished. `evaluation` is the last attempt.

    `gang` is the job whose placeholders these are, if any.
    """

    message: str
    evaluation: str | None
    gang: str | None
    holds: list[Hold]

    @classmethod
    def of(cls, row: models.Reservation, snapshot: Snapshot) -> "Reservation":
        value = row.value
        return filled(
            cls,
            value,
            message=reservation_message(row, snapshot),
            evaluation=row.evaluation_id or None,
            gang=value.gang.id if value.gang else None,
            holds=[filled(Hold, h, node=_name(snapshot, h.node_id)) for h in value.holds],
        )


def _name(snapshot: Snapshot, node_id: str) -> str:
    node = snapshot.nodes.get(node_id)
    return node.name if node else node_id


def _several(child: Body | Text, about: str = "", *, allow_empty: bool = True) -> ListField:
    return ListField(
        child=child, required=False, allow_empty=allow_empty, max_length=MAX_ITEMS, help_text=about
    )


class NewConstraint(Body):
    attribute = Text(required=False, allow_blank=True, help_text="Such as ${meta.rack}.")
    operator = Word(OPERATORS, default="=")
    value = Text(required=False, allow_blank=True)


class NewAffinity(NewConstraint):
    attribute = Text()
    weight = Whole(-100, 100, default=50)


class NewDevice(Body):
    name = Text(help_text="type, vendor/type or vendor/type/model.")
    count = Whole(1, default=1)
    constraints = _several(NewConstraint())
    affinities = _several(NewAffinity())


class NewOwner(Body):
    """A job owns the reservation if all of this matches it."""

    job = Text(default="*", help_text="A glob.")
    namespace = Text(default="*", help_text="A glob.")
    meta = Labels(child=Text(allow_blank=True), required=False)


class NewReservation(Expiring):
    """`count` pieces of room, each of this size."""

    name = Text(128)
    count = Whole(1, MAX_ALLOCATIONS, default=1)
    cpu = Whole(default=0)
    memory = Whole(default=0)
    disk = Whole(default=0)
    devices = _several(NewDevice())
    datacenters = _several(Text(), "Globs. By default, all.", allow_empty=False)
    pool = Text(default="default")
    constraints = _several(NewConstraint())
    distinct_hosts = Flag(default=False)
    owners = _several(NewOwner(), "Who may use it. With none, it only keeps the room free.")
    allocate_once = Flag(default=True, help_text="The first allocation to use a piece ends it.")
    priority = Whole(1, 100, default=50, help_text="Its place in the queue. It evicts nothing.")


class ReservationFilters(Filters):
    placeholder = BooleanFilter("is_placeholder", help_text="Held by a waiting gang.")
    search = Search("name")

    class Meta:
        model = models.Reservation
        fields = ["phase"]


class ReservationView(ClusterView):
    def reservation(self, name: str) -> Reservation:
        return Reservation.of(reservation_get(self.cluster, name), snapshot_of(self.cluster))


class ReservationList(ReservationView):
    filterset_class = ReservationFilters

    @documented("reservation_list", list[Reservation])
    def get(self, request: Request) -> Response:
        """List reservations, finished ones too, by name."""
        present = partial(Reservation.of, snapshot=snapshot_of(self.cluster))
        return self.page(self.rows(models.Reservation).order_by("name"), present)

    @documented("reservation_create", Reservation, status=201, body=NewReservation)
    def post(self, request: Request) -> Response:
        """Ask for room to be held.

        It is pending until its evaluation has placed all of it.
        """
        wanted = msgspec.convert(NewReservation.read(request.data), domain.Reservation)
        outcome = reservations.reservation_create(**self.caller, reservation=wanted)
        answer = self.reservation(wanted.name)
        answer.evaluation = answer.evaluation or outcome.evaluation_id
        return Response(answer, 201)


class ReservationDetail(ReservationView):
    @documented("reservation_get", Reservation)
    def get(self, request: Request, name: str) -> Response:
        """Read a reservation."""
        return Response(self.reservation(name))

    @documented("reservation_release", Reservation)
    def delete(self, request: Request, name: str) -> Response:
        """Give up a reservation's room.

        Owners that have used it stay where they are.
        """
        reservations.reservation_release(**self.caller, name=name)
        return Response(self.reservation(name))
