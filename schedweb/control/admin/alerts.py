"""Alerts and their messages, to read. They are changed on a cluster's Alerts page."""

from django.contrib import admin
from django.urls import reverse

from schedweb.control import models
from schedweb.control.admin.rows import Links, RowAdmin


@admin.register(models.Channel)
class ChannelAdmin(RowAdmin[models.Channel]):
    list_display = ["name", "cluster", "service", "delivered_at", "failure"]
    list_filter = ["cluster"]
    search_fields = ["name"]
    secrets = ("sealed_url",)

    def links(self, row: models.Channel) -> Links:
        return {"View on site": reverse("alert-channels", args=[row.cluster.name])}


for model, shown in (
    (models.Alert, ["summary", "cluster", "kind", "raised_at", "resolved_at"]),
    (models.Silence, ["comment", "cluster", "kind", "object", "username", "expires_at"]),
    (models.Incident, ["heading", "channel", "started_at", "ended_at"]),
    (models.Delivery, ["title", "channel", "status", "attempts", "created_at", "failure"]),
    (models.AlertWatch, ["cluster", "looked_at", "sweep_failure"]),
):
    related = [name for name in shown if name in ("cluster", "channel")]
    admin.site.register(model, RowAdmin, list_display=shown, list_select_related=related)
