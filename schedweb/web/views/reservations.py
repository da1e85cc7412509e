"""Reservations: the list, one with its explanation, making one and releasing it."""

from typing import NamedTuple, get_args

from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.control import clock
from schedweb.control.access import Ability
from schedweb.control.actions.allocations import Release
from schedweb.control.actions.base import offered
from schedweb.control.forms.reservations import ReservationForm
from schedweb.control.models import Cluster, Reservation
from schedweb.control.selectors.allocations import reservation_get
from schedweb.control.selectors.evaluations import evaluation_latest
from schedweb.control.selectors.reservations import reservation_message
from schedweb.control.selectors.timeline import Selection, in_brief, timeline_of
from schedweb.control.services.reservations import reservation_create
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain import reservation as domain
from schedweb.web.actions import Done, Prompt, ask, perform, posted
from schedweb.web.export import iso_time
from schedweb.web.pages import Request, cluster_page, show
from schedweb.web.tables import Column, Filter, Table
from schedweb.web.views.decisions import explained

SHOWN_HOLDS = 12


class Listed(NamedTuple):
    reservation: domain.Reservation
    message: str


RESERVATIONS = Table[Listed](
    "reservations",
    "reservations/row.html",
    [
        Column("Reservation", "reservation.name"),
        Column("Phase", "reservation.phase"),
        Column("Held", style="num"),
        Column("Each", style="wide-only"),
        Column("Message"),
        Column("Expires", style="num wide-only"),
    ],
    csv={
        "name": lambda row: row.reservation.name,
        "phase": lambda row: row.reservation.phase,
        "count": lambda row: row.reservation.count,
        "held": lambda row: len(row.reservation.holds),
        "cpu (MHz)": lambda row: row.reservation.cpu,
        "memory (MB)": lambda row: row.reservation.memory,
        "message": lambda row: row.message,
        "expires": lambda row: iso_time(row.reservation.expires_at),
        "used": lambda row: row.reservation.used,
    },
)


@cluster_page()
def reservation_list(request: Request, cluster: Cluster) -> HttpResponseBase:
    phase = Filter.of(request, "phase", "Phase", get_args(domain.Phase))
    rows = Reservation.objects.filter(cluster=cluster).order_by("-created_at", "name")
    rows = rows.filter(phase=phase.value) if phase.value else rows
    snapshot = snapshot_of(cluster)
    listed = [Listed(row.value, reservation_message(row, snapshot)) for row in rows]
    listing = RESERVATIONS.of_list(
        request, listed, lambda row: f"{row.reservation.name} {row.message}", [phase]
    )
    return show(request, "reservations/list.html", {"reservations": listing})


@cluster_page()
def reservation_page(request: Request, cluster: Cluster, name: str) -> HttpResponseBase:
    row, nodes = reservation_get(cluster, name), snapshot_of(cluster).nodes
    reservation = row.value
    latest = evaluation_latest(cluster, reservation.key)
    context = {
        "reservation": reservation,
        "offered": offered([Release], row),
        "held_on": [nodes.get(hold.node_id) for hold in reservation.holds[:SHOWN_HOLDS]],
        "events": in_brief(
            cluster, request.user, timeline_of(cluster, reservation.key, Selection()), 5
        ),
        **(explained(request, cluster, latest) if latest else {}),
    }
    return show(request, "reservations/reservation.html", context)


@cluster_page(Ability.OPERATE)
def create(request: Request, cluster: Cluster) -> HttpResponseBase:
    def go(form: ReservationForm) -> Done:
        wanted = form.reservation(clock.now())
        reservation_create(cluster=cluster, user=request.user, reservation=wanted)
        page = reverse("reservation", args=[cluster.name, wanted.name])
        return Done(f"Made the reservation {wanted.name}.", page)

    back = reverse("reservations", args=[cluster.name])
    prompt = Prompt("New reservation", "Reserve", back, template="reservations/new.html")
    return ask(request, prompt, ReservationForm(posted(request)), go)


@cluster_page(Ability.OPERATE)
def release(request: Request, cluster: Cluster, name: str) -> HttpResponseBase:
    back = reverse("reservation", args=[cluster.name, name])
    return perform(request, Release(reservation_get(cluster, name)), back)
