"""Clusters and mirrors."""

from typing import Any

from django import forms
from django.contrib import admin
from django.urls import reverse

from schedweb.control.admin.changes import Action, Done, ServiceAdmin
from schedweb.control.admin.columns import list_url
from schedweb.control.admin.rows import Links
from schedweb.control.forms import originals
from schedweb.control.forms.clusters import NameForm, NewClusterForm, SettingsForm
from schedweb.control.forms.conflicts import Original
from schedweb.control.forms.mirrors import EditMirrorForm, NewMirrorForm
from schedweb.control.forms.nodes import InventoryForm
from schedweb.control.models import AuditEntry, Cluster, Evaluation, Job, Mirror, Node, User
from schedweb.control.services import clusters, mirrors, nodes

_DELETION = "Its nodes, jobs, allocations and history go with it. This cannot be undone."


def _import(user: User, cluster: Cluster, form: InventoryForm) -> None:
    # This action shows no preview, so it must not stop work.
    nodes.nodes_import(cluster=cluster, user=user, inventory=form.inventory(), may_stop=False)


@admin.register(Cluster)
class ClusterAdmin(ServiceAdmin[Cluster]):
    list_display = ["name", "mode", "strategy", "is_default", "index", "created_at"]
    list_filter = ["mode"]
    search_fields = ["name"]
    ordering = ["name"]
    add_form, edit_form = NewClusterForm, SettingsForm
    offered = [
        Action(
            "import",
            "Import an inventory",
            _import,
            "A known node changes only in what the file states."
            " To see a preview, import on the Nodes page.",
            InventoryForm,
            suits=lambda row: not row.is_mirror,
        ),
        Action(
            "fork",
            "Fork",
            lambda user, row, form: clusters.cluster_fork(
                cluster=row, user=user, **form.cleaned_data
            ),
            "Its present state is copied into a new simulated cluster of this name.",
            NameForm,
        ),
        Action(
            "delete",
            "Delete",
            lambda user, row, _: clusters.cluster_delete(cluster=row, user=user),
            _DELETION,
        ),
    ]

    def strategy(self, row: Cluster) -> str:
        return row.policy.strategy

    def links(self, row: Cluster) -> Links:
        return {
            "View on site": reverse("overview", args=[row.name]),
            "Nodes": list_url(Node, cluster__id__exact=row.pk),
            "Jobs": list_url(Job, cluster__id__exact=row.pk),
            "Evaluations": list_url(Evaluation, cluster__id__exact=row.pk),
            "History": list_url(AuditEntry, cluster_name=row.name),
        }

    def add(self, user: User, form: NewClusterForm) -> Done:
        settings = dict(form.cleaned_data)
        name = settings.pop("name")
        return Done(clusters.cluster_create(user=user, name=name, settings=settings))

    def fill(self, form: SettingsForm, row: Cluster) -> None:
        form.fill(row, configure=True, administer=True)

    def edit(self, user: User, row: Cluster, form: SettingsForm) -> Done:
        return Done(clusters.cluster_update(cluster=row, user=user, settings=form.changes()))


@admin.register(Mirror)
class MirrorAdmin(ServiceAdmin[Mirror]):
    list_display = ["cluster", "address", "region", "succeeded_at", "failed_at", "failure"]
    list_filter = ["skip_verify"]
    search_fields = ["cluster__name", "address"]
    secrets = ("sealed_token", "cursor")
    add_form, edit_form = NewMirrorForm, EditMirrorForm
    offered = [
        Action(
            "refresh",
            "Refresh now",
            lambda user, row, _: mirrors.mirror_request_refresh(cluster=row.cluster, user=user),
        ),
        Action(
            "delete",
            "Delete with its cluster",
            lambda user, row, _: clusters.cluster_delete(cluster=row.cluster, user=user),
            f"{_DELETION} Nomad is not touched.",
        ),
    ]

    def facts(self, row: Mirror) -> list[tuple[str, object, str]]:
        return [*super().facts(row), ("token", "stored" if row.has_token else None, "")]

    def links(self, row: Mirror) -> Links:
        return {"View on site": reverse("overview", args=[row.cluster.name])}

    def add(self, user: User, form: NewMirrorForm) -> Done:
        name = form.cleaned_data["name"]
        return Done(mirrors.mirror_create(user=user, name=name, **_reading(form)))

    def fill(self, form: forms.Form, row: Mirror) -> None:
        form.initial = dict(originals.of_mirror(row.cluster).values)

    def original(self, row: Mirror, form: forms.Form) -> Original:
        return originals.of_mirror(row.cluster)

    def edit(self, user: User, row: Mirror, form: EditMirrorForm) -> Done:
        changed = mirrors.mirror_configure(
            cluster=row.cluster, user=user, keep_token=form.keeps_token, **_reading(form)
        )
        forgotten = row.has_token and not changed.has_token
        return Done(changed, warnings=["Its token is forgotten."] if forgotten else [])


def _reading(form: NewMirrorForm | EditMirrorForm) -> dict[str, Any]:
    return {"connection": form.connection(), "interval": form.cleaned_data["interval"]}
