"""Questions that were asked of copies of a cluster."""

from django.contrib import admin
from django.urls import reverse

from schedweb.control.actions.clusters import CancelSweep, DeleteRunbook, DeleteWhatIf
from schedweb.control.admin.changes import ServiceAdmin
from schedweb.control.admin.rows import Links
from schedweb.control.models import Runbook, Sweep, WhatIf


@admin.register(WhatIf)
class WhatIfAdmin(ServiceAdmin[WhatIf]):
    list_display = ["title", "cluster", "user", "asked_at", "safe", "summary"]
    list_filter = ["cluster", "safe"]
    list_select_related = ["cluster", "user"]
    search_fields = ["title", "user__username"]
    row_actions = [DeleteWhatIf]

    def links(self, row: WhatIf) -> Links:
        return {"View on site": reverse("what-if-answer", args=[row.cluster.name, row.what_if_id])}


@admin.register(Sweep)
class SweepAdmin(ServiceAdmin[Sweep]):
    list_display = ["target", "cluster", "username", "status", "created_at", "cause"]
    list_filter = ["cluster", "status"]
    search_fields = ["target", "username"]
    row_actions = [CancelSweep]

    def links(self, row: Sweep) -> Links:
        return {"View on site": reverse("sweep", args=[row.cluster.name, row.pk])}


@admin.register(Runbook)
class RunbookAdmin(ServiceAdmin[Runbook]):
    list_display = ["title", "cluster", "username", "created_at", "finished_at"]
    list_filter = ["cluster"]
    search_fields = ["title", "username"]
    row_actions = [DeleteRunbook]

    def links(self, row: Runbook) -> Links:
        return {"View on site": reverse("runbook", args=[row.cluster.name, row.runbook_id])}
