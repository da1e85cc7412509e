"""What waits, and what has happened."""

from typing import Literal

from django_filters import NumberFilter
from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.answers import filled
from schedweb.api.fields import Query, Word
from schedweb.api.filters import Exact, Filters, JobFilters, Search
from schedweb.api.openapi import documented
from schedweb.api.views import ApiView, ClusterView
from schedweb.control import models
from schedweb.control.access import Ability
from schedweb.control.selectors.engine_types import Record
from schedweb.control.selectors.queue import QueueEntry, State, queue_entries
from schedweb.control.selectors.shortfalls import records_of_today
from schedweb.explain.summary import summary
from schedweb.explain.waiting import wakes_on

Kind = Literal["job", "gang", "reservation"]


class QueuedWork(Struct):
    """`until` ends a delay or a back-off. `why` is what it lacked at the time `as_of`: now, or
    else at the evaluation `last_attempt`. `standing` is empty unless fair share is on.
    """

    name: str
    namespace: str
    kind: Kind
    state: State
    priority: int
    since: float
    until: float | None
    attempts: int
    why: str
    as_of: float | None
    wakes_on: str
    standing: str
    evaluation: str
    last_attempt: str | None

    @classmethod
    def of(cls, entry: QueueEntry, today: Record | None) -> "QueuedWork":
        return filled(
            cls,
            entry,
            name=entry.key.id,
            namespace="" if entry.key.is_reservation else entry.key.namespace,
            why=summary(today) if today else entry.why,
            wakes_on=wakes_on(entry.waiting, today) if entry.waiting else "",
            as_of=today.decided_at if today else entry.as_of,
            evaluation=entry.evaluation.evaluation_id,
            last_attempt=entry.waiting.evaluation_id if entry.waiting else None,
        )


class Event(Struct):
    """Something that happened `count` times."""

    type: Literal["Normal", "Warning"]
    reason: str
    object: str
    message: str
    count: int
    first_at: float
    last_at: float
    job: str | None
    namespace: str | None
    node_id: str | None
    reservation: str | None
    allocation: str | None
    evaluation: str | None

    @classmethod
    def of(cls, row: models.Event) -> "Event":
        return filled(
            cls,
            row,
            job=row.job_id,
            namespace=row.namespace or None,
            allocation=row.allocation_id,
            evaluation=row.evaluation_id or None,
        )


class AuditEntry(Struct):
    """`user` is null for the command line and for the scheduler itself."""

    at: float
    user: str | None
    cluster: str | None
    action: str
    target: str
    detail: str

    @classmethod
    def of(cls, row: models.AuditEntry) -> "AuditEntry":
        return filled(cls, row, user=row.username or None, cluster=row.cluster_name or None)


class WhichQueued(Query):
    kind = Word(Kind, required=False)
    state = Word(State, required=False)


class EventFilters(JobFilters):
    allocation = Exact("allocation_id")
    since = NumberFilter("last_at", "gte", help_text="Seconds since 1970.")
    search = Search("object", "message")

    class Meta:
        model = models.Event
        fields = ["type", "reason", "object", "node_id", "reservation"]


class AuditFilters(Filters):
    user = Exact("username")
    cluster = Exact("cluster_name")
    since = NumberFilter("at", "gte", help_text="Seconds since 1970.")
    search = Search("target", "detail")

    class Meta:
        model = models.AuditEntry
        fields = ["action", "target"]


class Queue(ClusterView):
    @documented("queue_list", list[QueuedWork], query=WhichQueued)
    def get(self, request: Request) -> Response:
        """List the jobs, gangs and reservations that wait, in the order of service."""
        wanted = WhichQueued.read(request.query_params).items()
        entries = queue_entries(self.cluster)
        chosen = [e for e in entries if all(getattr(e, key) == word for key, word in wanted)]
        return self.page_at_once(chosen, self._queued)

    def _queued(self, entries: list[QueueEntry]) -> list[QueuedWork]:
        today = records_of_today(self.cluster, [entry.key for entry in entries if entry.waiting])
        return [QueuedWork.of(entry, today.get(entry.key)) for entry in entries]


class EventList(ClusterView):
    filterset_class = EventFilters

    @documented("event_list", list[Event])
    def get(self, request: Request) -> Response:
        """List events, the latest first."""
        return self.page(self.rows(models.Event).order_by("-last_at", "-pk"), Event.of)


class AuditTrail(ApiView):
    reading = Ability.ADMINISTER
    filterset_class = AuditFilters

    @documented("audit_list", list[AuditEntry])
    def get(self, request: Request) -> Response:
        """List who changed what, the latest first."""
        return self.page(models.AuditEntry.objects.order_by("-pk"), AuditEntry.of)
