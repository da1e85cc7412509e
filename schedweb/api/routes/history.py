"""What changed, and what made a job short."""

from typing import Literal

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.advice.origins.values import Basis, Link, LinkKind, NodeName
from schedweb.advice.origins.wording import origin_text
from schedweb.api.answers import filled
from schedweb.api.fields import Moment, Query, Text, Word
from schedweb.api.openapi import documented
from schedweb.api.routes.jobs import JobView, WhichJob
from schedweb.api.views import ClusterView
from schedweb.control.models import TimelineEntry
from schedweb.control.models.timeline import MANY_NODES
from schedweb.control.selectors.jobs import job_get
from schedweb.control.selectors.timeline import Item, Selection, timeline, with_differences
from schedweb.control.services.origins import origins_of

EntryType = Literal["Normal", "Warning"]


class ChangedField(Struct):
    """A side is empty where the field was not set."""

    field: str
    before: str
    after: str


class HistoryEntry(Struct):
    """Something that happened `at`, to the `object` of that name, in the write with that `index`.

    `user` is null for the scheduler, the command line and a mirror. The retries of work that goes
    on waiting are one entry, with their `count` and the time of the last.
    """

    at: float
    index: int
    kind: str
    object: str
    summary: str
    type: EntryType
    user: str | None
    differences: list[ChangedField]
    count: int
    last_at: float
    job: str | None
    namespace: str | None
    reservation: str | None
    node_id: str | None
    allocation: str | None
    evaluation: str | None

    @classmethod
    def of(cls, item: Item) -> "HistoryEntry":
        row, key = item.entry, item.entry.key
        job = key if key and not key.is_reservation else None
        return filled(
            cls,
            row,
            summary=item.text,
            user=row.username or None,
            differences=[ChangedField(*each) for each in item.differences],
            job=job.id if job else None,
            namespace=None if key and not job else row.namespace or None,
            reservation=key.id if key and not job else None,
            node_id=None if row.node_id == MANY_NODES else row.node_id,
            allocation=row.allocation_id or None,
            evaluation=row.evaluation_id or None,
        )


class WhichEntries(Query):
    since = Moment(required=False)
    until = Moment(required=False)
    job = Text(required=False, help_text="A job's id.")
    namespace = Text(required=False)
    node = Text(required=False, help_text="A node's name or id.")
    type = Word(EntryType, required=False)
    kind = Text(required=False)
    search = Text(required=False, help_text="Text to look for, in any case.")


class History(ClusterView):
    @documented("history_list", list[HistoryEntry], query=WhichEntries)
    def get(self, request: Request) -> Response:
        """List what changed, the latest first. Both `since` and `until` are included.

        Only a role that may read job sources is given the fields of a job that may hold secrets.
        """
        selection = Selection(**WhichEntries.read(request.query_params))

        def present(rows: list[TimelineEntry]) -> list[HistoryEntry]:
            items = with_differences(self.cluster, self.user, list(map(Item, rows)), selection.node)
            return list(map(HistoryEntry.of, items))

        return self.page_at_once(timeline(self.cluster, selection), present)


class CauseLink(Struct):
    """One change, which cost the job `count` allocations. The history has it from `seen_at` on.

    `job`, `version` and `priority` are of the job that acted: for an eviction, the evictor.
    `names` are the changed fields of nodes or settings, or the reservation or volume.
    """

    kind: LinkKind
    at: float
    seen_at: float
    user: str | None
    count: int
    job: str | None
    namespace: str | None
    version: int | None
    priority: int | None
    nodes: list[NodeName]
    names: list[str]

    @classmethod
    def of(cls, link: Link) -> "CauseLink":
        namespace, job = link.job or (None, None)
        return filled(cls, link, user=link.user or None, job=job, namespace=namespace)


class Cause(Struct):
    """`changes` made the job short, oldest first, and `obstacles` keep it from the room it needs.

    `basis` is "change" if deciding again confirms that the first change did it, "several" if no
    single one did, "before-history" if it was short when the history began, and "unknown" if no
    cause was found. It is null, like `since`, for a job that lacks nothing.
    """

    missing: int = 0
    since: float | None = None
    basis: Basis | None = None
    summary: str = ""
    changes: list[CauseLink] = []
    obstacles: list[CauseLink] = []


class JobCause(JobView):
    @documented("job_cause", Cause, query=WhichJob, budgeted=True)
    def get(self, request: Request) -> Response:
        """Say since when the job is short, and because of which changes."""
        job_get(self.cluster, self.key)
        origin = origins_of(**self.caller, keys=[self.key]).get(self.key)
        if origin is None:
            return Response(Cause())
        cause = filled(
            Cause,
            origin,
            summary=origin_text(origin),
            changes=list(map(CauseLink.of, origin.changes)),
            obstacles=list(map(CauseLink.of, origin.obstacles)),
        )
        return Response(cause)
