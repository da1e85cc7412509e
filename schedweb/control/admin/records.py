"""What was decided and what happened. Nobody can change it."""

from django.contrib import admin
from django.urls import reverse

from schedweb.control import models
from schedweb.control.admin.columns import list_url, short_id
from schedweb.control.admin.rows import Links, RowAdmin


def _explanation(cluster: models.Cluster, evaluation_id: str) -> Links:
    if not evaluation_id:
        return {}
    return {"Explanation": reverse("evaluation", args=[cluster.name, evaluation_id])}


@admin.register(models.Evaluation)
class EvaluationAdmin(RowAdmin[models.Evaluation]):
    list_display = [
        short_id("evaluation_id"),
        *("job_id", "cluster", "trigger", "status", "created_at", "summary"),
    ]
    list_filter = ["cluster", "status", "fits", "trigger"]
    search_fields = ["job_id", "^evaluation_id"]

    def links(self, row: models.Evaluation) -> Links:
        placed = {"cluster__id__exact": row.cluster_id, "evaluation_id": row.evaluation_id}
        links = {"Allocations": list_url(models.Allocation, **placed)}
        return _explanation(row.cluster, row.evaluation_id) | links


@admin.register(models.DecisionRecord)
class DecisionRecordAdmin(RowAdmin[models.DecisionRecord]):
    list_display = ["evaluation_id", "cluster"]
    list_filter = ["cluster"]
    search_fields = ["^evaluation_id"]

    def links(self, row: models.DecisionRecord) -> Links:
        return _explanation(row.cluster, row.evaluation_id)


@admin.register(models.Blob)
class BlobAdmin(RowAdmin[models.Blob]):
    list_display = ["digest", "cluster"]
    list_filter = ["cluster"]
    search_fields = ["^digest"]


@admin.register(models.Waiting)
class WaitingAdmin(RowAdmin[models.Waiting]):
    list_display = ["job_id", "namespace", "cluster", "priority", "since"]
    list_filter = ["cluster"]
    search_fields = ["job_id"]
    ordering = ["-priority", "since"]

    def links(self, row: models.Waiting) -> Links:
        return _explanation(row.cluster, row.evaluation_id)


@admin.register(models.Event)
class EventAdmin(RowAdmin[models.Event]):
    list_display = ["last_at", "cluster", "type", "reason", "object", "message", "count"]
    list_filter = ["cluster", "type", "reason"]
    search_fields = ["object", "message"]
    ordering = ["-last_at"]

    def links(self, row: models.Event) -> Links:
        return _explanation(row.cluster, row.evaluation_id)


@admin.register(models.AuditEntry)
class AuditEntryAdmin(RowAdmin[models.AuditEntry]):
    list_display = ["at", "username", "cluster_name", "action", "target", "detail"]
    list_filter = ["action", "cluster_name"]
    search_fields = ["username", "target", "detail"]


@admin.register(models.TimelineEntry)
class TimelineEntryAdmin(RowAdmin[models.TimelineEntry]):
    list_display = ["kind", "object", "cluster", "at", "username", "summary"]
    list_filter = ["cluster", "type"]
    search_fields = ["object", "summary"]


@admin.register(models.Sample)
class SampleAdmin(RowAdmin[models.Sample]):
    list_display = ["name", "namespace", "cluster", "at", "missing"]
    list_filter = ["cluster"]
    search_fields = ["name"]


@admin.register(models.JournalEntry)
class JournalEntryAdmin(RowAdmin[models.JournalEntry]):
    list_display = ["index", "cluster", "at", "username", "action", "target", "kinds"]
    list_filter = ["cluster"]
    search_fields = ["username", "target"]


@admin.register(models.Checkpoint)
class CheckpointAdmin(RowAdmin[models.Checkpoint]):
    list_display = ["index", "cluster", "at", "weight"]
    list_filter = ["cluster"]


@admin.register(models.JournalText)
class JournalTextAdmin(RowAdmin[models.JournalText]):
    list_display = ["digest", "cluster", "last_index"]
    list_filter = ["cluster"]
    search_fields = ["^digest"]


@admin.register(models.Tombstone)
class TombstoneAdmin(RowAdmin[models.Tombstone]):
    list_display = ["name", "kind", "cluster", "modify_index", "modified_at"]
    list_filter = ["cluster", "kind"]
    search_fields = ["name"]


@admin.register(models.Submission)
class SubmissionAdmin(RowAdmin[models.Submission]):
    list_display = ["__str__", "created_at"]
    secrets = ("sealed_answer",)


@admin.register(models.ProcessHeartbeat)
class ProcessHeartbeatAdmin(RowAdmin[models.ProcessHeartbeat]):
    list_display = ["__str__", "at"]


@admin.register(models.WebServer)
class WebServerAdmin(RowAdmin[models.WebServer]):
    list_display = ["name", "listening_since", "heard_until"]
