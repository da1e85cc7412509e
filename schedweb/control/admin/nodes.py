"""Nodes, and the room that is reserved on them."""

from contextlib import suppress

from django import forms
from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict
from django.urls import reverse
from msgspec.structs import asdict, replace

from schedweb.control import clock
from schedweb.control.actions.allocations import Release
from schedweb.control.actions.nodes import ACTIONS
from schedweb.control.admin.changes import Done, InCluster, ServiceAdmin
from schedweb.control.admin.columns import list_url
from schedweb.control.admin.rows import Links
from schedweb.control.forms.fields import JsonObject, amount_field
from schedweb.control.forms.nodes import ShapeForm, capacity_field
from schedweb.control.forms.reservations import ReservationForm
from schedweb.control.models import Allocation, Event, Node, Reservation, User
from schedweb.control.revisions import fingerprint
from schedweb.control.selectors.allocations import node_get, reservation_get
from schedweb.control.selectors.node_plans import Rehearsal, rehearsal_of, stopped_by, stopping_text
from schedweb.control.selectors.reservations import reservation_message
from schedweb.control.services import nodes, reservations
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain import node
from schedweb.domain.errors import Refused
from schedweb.explain.words import size, speed
from schedweb.formats.inventory.quantities import SIZE, SPEED, core_count
from schedweb.formats.node_checks import check_reserve, checked


class NewNodes(InCluster, ShapeForm):
    pass


class NodeForm(forms.Form):
    name = forms.CharField()
    datacenter = forms.CharField()
    pool = forms.CharField()
    node_class = forms.CharField(label="Class", required=False)
    cpu = capacity_field(SPEED, label="CPU")
    memory = capacity_field(SIZE)
    disk = amount_field(SIZE)
    meta = JsonObject()
    attributes = JsonObject()
    drivers = JsonObject(bool, help_text="Whether each is healthy.")
    accepted = forms.CharField(widget=forms.HiddenInput, required=False)  # of what a save stops

    rehearsal: Rehearsal | None = None

    def edited(self, known: node.Node) -> node.Node:
        """Attributes follow the other fields, except those that were edited too."""
        given = self.cleaned_data
        plain = {name: given[name] for name in ("datacenter", "pool", "node_class", "disk", "meta")}
        cores = core_count(self["cpu"].value())
        machine = replace(known, **plain).resized(given["cpu"], given["memory"], cores)
        machine = machine.named(given["name"]).with_drivers(given["drivers"])
        typed = given["attributes"]
        removed = known.attributes.keys() - typed.keys()
        attributes = {key: value for key, value in machine.attributes.items() if key not in removed}
        attributes |= dict(typed.items() - known.attributes.items())
        try:
            check_reserve(machine)
            return checked(replace(machine, attributes=attributes))
        except ValueError as error:
            raise Refused(str(error)) from None


@admin.register(Node)
class NodeAdmin(ServiceAdmin[Node]):
    list_display = ["name", "cluster", "state", "datacenter", "pool", "node_class", "cpu", "memory"]
    list_filter = ["cluster", "state", "datacenter", "pool", "node_class"]
    search_fields = ["name", "^node_id"]
    ordering = ["name"]
    add_form, edit_form = NewNodes, NodeForm
    row_actions = ACTIONS

    def get_queryset(self, request: HttpRequest) -> QuerySet[Node]:
        return super().get_queryset(request).defer(None)

    def cpu(self, row: Node) -> str:
        return speed(row.value.cpu)

    def memory(self, row: Node) -> str:
        return size(row.value.memory)

    def links(self, row: Node) -> Links:
        here = {"cluster__id__exact": row.cluster_id, "node_id": row.node_id}
        return {
            "View on site": reverse("node", args=[row.cluster.name, row.node_id]),
            "Allocations": list_url(Allocation, **here),
            "Events": list_url(Event, **here),
        }

    def add(self, user: User, form: NewNodes) -> Done:
        cluster, name = form.cleaned_data["cluster"], form.cleaned_data["name"]
        added = nodes.nodes_add_numbered(
            cluster=cluster, user=user, name=name, numbered_from=form.inventory
        )
        return Done(node_get(cluster, added[0].id) if len(added) == 1 else None)

    def fill(self, form: NodeForm, row: Node) -> None:
        known = row.value
        form.initial = asdict(known) | {"cpu": f"{known.cpu} MHz", "memory": f"{known.memory} MB"}

    def prepare(self, user: User, row: Node, form: NodeForm) -> None:
        with suppress(Refused):  # `edit` refuses it too, once any conflict has been shown
            form.rehearsal = rehearsal_of(row.cluster, user, [form.edited(row.value)])

    def edit(self, user: User, row: Node, form: NodeForm) -> Done:
        machine, snapshot = form.edited(row.value), snapshot_of(row.cluster)
        if machine.name != row.name and any(other.name == machine.name for other in snapshot.nodes):
            raise Refused(f'There is already a node named "{machine.name}".')
        stopping = stopped_by(snapshot, [machine])
        effect = fingerprint(machine, [allocation.id for allocation in stopping])
        if (stopping or form.rehearsal) and form.cleaned_data["accepted"] != effect:
            assert isinstance(form.data, QueryDict)
            form.data = data = form.data.copy()
            data["accepted"] = effect
            lines = [f"This stops {stopping_text(stopping)}."] if stopping else []
            lines += form.rehearsal.lines if form.rehearsal else []
            raise Refused("\n".join([*lines, "Save again to go ahead."]))
        nodes.nodes_register(cluster=row.cluster, user=user, machines=[machine])
        return Done(node_get(row.cluster, row.node_id))


class NewReservation(InCluster, ReservationForm):
    pass


@admin.register(Reservation)
class ReservationAdmin(ServiceAdmin[Reservation]):
    list_display = ["name", "cluster", "phase", "is_placeholder", "created_at", "state_in_words"]
    list_filter = ["cluster", "phase", "is_placeholder"]
    search_fields = ["name"]
    add_form = NewReservation
    row_actions = [Release]

    @admin.display(description="message")
    def state_in_words(self, row: Reservation) -> str:
        return reservation_message(row, snapshot_of(row.cluster))

    def get_queryset(self, request: HttpRequest) -> QuerySet[Reservation]:
        return super().get_queryset(request).defer(None)

    def links(self, row: Reservation) -> Links:
        return {
            "View on site": reverse("reservation", args=[row.cluster.name, row.name]),
            "Events": list_url(Event, cluster__id__exact=row.cluster_id, reservation=row.name),
        }

    def add(self, user: User, form: NewReservation) -> Done:
        cluster = form.cleaned_data.pop("cluster")
        wanted = form.reservation(clock.now())
        reservations.reservation_create(cluster=cluster, user=user, reservation=wanted)
        return Done(reservation_get(cluster, wanted.name))
