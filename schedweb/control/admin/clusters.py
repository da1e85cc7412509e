"""Clusters and mirrors."""

from django import forms
from django.contrib import admin
from django.urls import reverse

from schedweb.control.actions.clusters import (
    Delete,
    DeleteMirror,
    Fork,
    ImportInventory,
    RefreshMirror,
)
from schedweb.control.admin.changes import Done, ServiceAdmin
from schedweb.control.admin.columns import list_url
from schedweb.control.admin.rows import Links
from schedweb.control.forms import originals
from schedweb.control.forms.clusters import NewClusterForm, SettingsForm
from schedweb.control.forms.conflicts import Original
from schedweb.control.forms.mirrors import EditMirrorForm, NewMirrorForm
from schedweb.control.models import AuditEntry, Cluster, Evaluation, Job, Mirror, Node, User
from schedweb.control.services import clusters


@admin.register(Cluster)
class ClusterAdmin(ServiceAdmin[Cluster]):
    list_display = ["name", "mode", "strategy", "is_default", "index", "created_at"]
    list_filter = ["mode"]
    search_fields = ["name"]
    ordering = ["name"]
    add_form, edit_form = NewClusterForm, SettingsForm
    row_actions = [ImportInventory, Fork, Delete]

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
    secrets = ("sealed_token", "sealed_http_auth", "cursor")
    add_form, edit_form = NewMirrorForm, EditMirrorForm
    row_actions = [RefreshMirror, DeleteMirror]

    def facts(self, row: Mirror) -> list[tuple[str, object, str]]:
        return [*super().facts(row), ("token", "stored" if row.has_token else None, "")]

    def links(self, row: Mirror) -> Links:
        return {"View on site": reverse("overview", args=[row.cluster.name])}

    def add(self, user: User, form: NewMirrorForm) -> Done:
        return Done(form.create(user))

    def fill(self, form: forms.Form, row: Mirror) -> None:
        form.initial = dict(originals.of_mirror(row.cluster).values)

    def original(self, row: Mirror, form: forms.Form) -> Original:
        return originals.of_mirror(row.cluster)

    def edit(self, user: User, row: Mirror, form: EditMirrorForm) -> Done:
        changed = form.save(user, row.cluster)
        forgotten = row.has_token and not changed.has_token
        return Done(changed, warnings=["Its token is forgotten."] if forgotten else [])
