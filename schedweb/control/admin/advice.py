"""Questions that were asked of copies of a cluster."""

from django.contrib import admin
from django.urls import reverse

from schedweb.control.admin.changes import Action, ServiceAdmin
from schedweb.control.admin.rows import Links
from schedweb.control.models import Sweep, WhatIf
from schedweb.control.services import sweeps, what_ifs


@admin.register(WhatIf)
class WhatIfAdmin(ServiceAdmin[WhatIf]):
    list_display = ["title", "cluster", "user", "asked_at", "safe", "summary"]
    list_filter = ["cluster", "safe"]
    list_select_related = ["cluster", "user"]
    search_fields = ["title", "user__username"]
    offered = [
        Action(
            "delete",
            "Delete",
            lambda user, row, _: what_ifs.what_if_delete(cluster=row.cluster, user=user, row=row),
            "Links to its answer stop working.",
        )
    ]

    def links(self, row: WhatIf) -> Links:
        return {"View on site": reverse("what-if-answer", args=[row.cluster.name, row.what_if_id])}


@admin.register(Sweep)
class SweepAdmin(ServiceAdmin[Sweep]):
    list_display = ["target", "cluster", "username", "status", "created_at", "cause"]
    list_filter = ["cluster", "status"]
    search_fields = ["target", "username"]
    offered = [
        Action(
            "cancel",
            "Cancel",
            lambda user, row, _: sweeps.sweep_cancel(cluster=row.cluster, user=user, id=row.pk),
            suits=lambda row: not row.is_finished,
        )
    ]

    def links(self, row: Sweep) -> Links:
        return {"View on site": reverse("sweep", args=[row.cluster.name, row.pk])}
