"""Volumes. They are added and changed by a cluster's import of an inventory."""

from django.contrib import admin
from django.urls import reverse

from schedweb.control.actions.volumes import Remove
from schedweb.control.admin.changes import ServiceAdmin
from schedweb.control.admin.rows import Links
from schedweb.control.models import Volume


@admin.register(Volume)
class VolumeAdmin(ServiceAdmin[Volume]):
    list_display = ["source", "cluster", "namespace", "type", "plugin", "modified_at"]
    list_filter = ["cluster", "type"]
    search_fields = ["source", "volume_id", "plugin"]
    row_actions = [Remove]

    def links(self, row: Volume) -> Links:
        page = reverse("volume", args=[row.cluster.name, row.namespace, row.volume_id])
        return {"View on site": page}
