"""Allocations: where they are, why there, and what a machine should be running."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Q, QuerySet
from django_filters import BooleanFilter
from msgspec import Struct
from msgspec.structs import asdict
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.answers import Receipt, filled
from schedweb.api.fields import Body, Text
from schedweb.api.filters import Exact, JobFilters
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control import access, models
from schedweb.control.access import Ability
from schedweb.control.models.scoping import same_reader
from schedweb.control.selectors.allocation_history import allocation_history
from schedweb.control.selectors.allocations import allocation_get, node_get
from schedweb.control.selectors.incarnations import current_allocations
from schedweb.control.selectors.jobs import job_versions
from schedweb.control.selectors.rows import rows_at
from schedweb.control.services import allocations
from schedweb.control.services.allocation_reports import NomadRecord, nomad_record
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.allocation import ENDED, Desired, Resources, Status, VictimClass
from schedweb.domain.job import Job, JobKey
from schedweb.explain.preemption import Preemption
from schedweb.explain.ranking import Placement
from schedweb.formats.nomad.job_documents import without_secrets
from schedweb.jobspec import job_document


class Allocation(Struct):
    """`reason` says why it is no longer wanted. `previous` and `next` are allocations' ids."""

    id: str
    name: str
    job: str
    namespace: str
    group: str
    index: int
    version: int
    node: str
    node_id: str
    desired: Desired
    status: Status
    reason: str
    healthy: bool | None
    canary: bool
    priority: int
    victim_class: VictimClass
    resources: Resources
    created_at: float
    ended_at: float | None
    unknown_since: float | None
    reschedule_at: float | None
    evaluation: str | None
    deployment: str | None
    reservation: str | None
    previous: str | None
    next: str | None
    evicted_by: str | None

    @classmethod
    def of(cls, row: models.Allocation) -> "Allocation":
        value = row.value
        return filled(
            Allocation,
            value,
            job=value.job.id,
            namespace=value.job.namespace,
            node=row.node_name,
            evaluation=value.evaluation_id or None,
            deployment=value.deployment_id or None,
            reservation=value.reservation or None,
            previous=value.previous_id or None,
            next=value.next_id or None,
            evicted_by=value.evicted_by or None,
        )


class ExplainedAllocation(Allocation):
    """`made_room` is the eviction that placing it took; `evicted` is the one that removed it.

    In a mirror, `nomad` has the scores that Nomad kept, and the events of its tasks.
    """

    why_here: Placement | None = None
    made_room: Preemption | None = None
    evicted: Preemption | None = None
    nomad: NomadRecord | None = None


class Work(Allocation):
    """`definition` is the job in Nomad's JSON, at this version and with this group alone."""

    definition: dict[str, Any] | None


class AllocationFilters(JobFilters):
    node = Exact("node_name", "A node's name.")
    evaluation = Exact("evaluation_id", "The id of the evaluation that placed them.")
    live = BooleanFilter(method="keep_live", help_text="Wanted, and not ended.")

    class Meta:
        model = models.Allocation
        fields = ["group", "node_id", "desired", "status"]

    def keep_live(self, rows: QuerySet[Any], name: str, live: bool) -> QuerySet[Any]:
        is_live = Q(desired="run") & ~Q(status__in=ENDED)
        return rows.filter(is_live if live else ~is_live)


class Destination(Body):
    node_id = Text()


class AllocationList(ClusterView):
    filterset_class = AllocationFilters

    @documented("allocation_list", list[Allocation])
    def get(self, request: Request) -> Response:
        """List allocations, ended ones too, oldest first."""
        rows = self.filter_queryset(self.rows(models.Allocation))
        if request.query_params.get("job"):
            rows = current_allocations(rows)
        if not any(map(request.query_params.get, ("job", "node_id"))):
            # Always true. It makes SQLite use the one index that visits the rows in their order.
            rows = rows.filter(modify_index__gte=0)
        keys = sorted(rows.values_list("pk", flat=True))  # one pass both counts and pages
        everything = same_reader(rows)
        return self.page_at_once(keys, lambda page: map(Allocation.of, rows_at(everything, page)))


class AllocationDetail(ClusterView):
    @documented("allocation_get", ExplainedAllocation)
    def get(self, request: Request, id: str) -> Response:
        """Read an allocation, with why it is where it is and any eviction that it had a part in."""
        row = allocation_get(self.cluster, id)
        history = allocation_history(self.cluster, row)
        return Response(
            ExplainedAllocation(
                **asdict(Allocation.of(row)),
                why_here=history.placement,
                made_room=history.made_room,
                evicted=history.eviction,
                nomad=nomad_record(self.cluster, self.user, row),
            )
        )


class AllocationStop(ClusterView):
    @documented("allocation_stop", Receipt)
    def post(self, request: Request, id: str) -> Response:
        """Stop an allocation, so that its job replaces it."""
        return Response(Receipt.of(allocations.allocation_stop(**self.caller, allocation_id=id)))


class AllocationMove(ClusterView):
    @documented("allocation_move", Receipt, body=Destination)
    def post(self, request: Request, id: str) -> Response:
        """Replace an allocation by one on a given node, if every rule allows it."""
        move = (id, Destination.read(request.data)["node_id"])
        return Response(Receipt.of(allocations.allocations_move(**self.caller, moves=[move])))


class NodeWork(ClusterView):
    reading = Ability.READ_WORK

    @documented("node_work", list[Work])
    def get(self, request: Request, id: str) -> Response:
        """List what a machine has to run or stop.

        Start those that are desired to run, stop the others, and report each one's status.
        """
        access.require_node(self.user, self.cluster, id)
        on_node = self.rows(models.Allocation).filter(node_id=node_get(self.cluster, id).node_id)
        return self.page_at_once(on_node.exclude(status__in=ENDED).order_by("pk"), self._work)

    def _work(self, rows: list[models.Allocation]) -> Iterator[Work]:
        jobs = {at: self._job(*at) for at in {(row.key, row.version) for row in rows}}
        for row in rows:
            job = jobs[row.key, row.version]
            definition = self._definition(job, row.group) if job else None
            yield Work(**asdict(Allocation.of(row)), definition=definition)

    def _job(self, key: JobKey, version: int) -> Job | None:
        newest = snapshot_of(self.cluster).jobs.get(key)
        if newest is None or newest.version == version:
            return newest
        older = job_versions(self.cluster, key).filter(version=version).first()
        return older.value if older else None

    def _definition(self, job: Job, group: str) -> dict[str, Any]:
        document = job_document(job)
        document["TaskGroups"] = [g for g in document["TaskGroups"] or () if g["Name"] == group]
        runs_it = access.can(self.user, Ability.REPORT, self.cluster)  # and so needs its config
        return document if runs_it else without_secrets(document)
