"""Resilience sweeps, which run in the background."""

from msgspec import Struct
from msgspec.structs import asdict
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.advice.outages import Interruption
from schedweb.advice.resilience.sweep import Concentration, Loss, OrderedLoss
from schedweb.api.answers import filled
from schedweb.api.fields import Body, Text
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control import models
from schedweb.control.access import Ability
from schedweb.control.services import sweeps


class SweepQuestion(Body):
    attribute = Text(
        200, default="node", help_text="node, rack, datacenter, or any attribute such as meta.zone."
    )


class Sweep(Struct):
    """`safe` is null until that is known. The indexes differ if the cluster changed meanwhile."""

    id: int
    attribute: str
    status: str
    cause: str
    safe: bool | None
    summary: str
    tried: int
    total: int
    harmful: int
    user: str
    created_at: float
    first_index: int
    last_index: int

    @classmethod
    def of(cls, row: models.Sweep) -> "Sweep":
        found = row.findings
        state = row.pk, found.attribute, row.status, row.cause, row.safe, found.summary
        origin = row.username, row.created_at, row.first_index, row.last_index
        return cls(*state, found.tried, found.total, found.harmful, *origin)


class SweepFindings(Sweep):
    """The losses come worst first. Each loses its nodes in one instant.

    `order_dependent` has the domains that strand other work if their nodes fail one after another.
    """

    losses: list[Loss]
    concentrated_count: int
    concentrated: list[Concentration]
    nodes_without: int
    order_dependent_count: int
    order_dependent: list[OrderedLoss]
    orders_cut_short: int
    outage_count: int
    outages: list[Interruption]

    @classmethod
    def of(cls, row: models.Sweep) -> "SweepFindings":
        return filled(cls, row.findings, **asdict(Sweep.of(row)))


class SweepList(ClusterView):
    writing = Ability.READ

    @documented("sweep_list", list[Sweep])
    def get(self, request: Request) -> Response:
        """List the resilience sweeps, newest first."""
        return self.page(sweeps.sweeps_of(self.cluster), Sweep.of)

    @documented("sweep_start", Sweep, status=202, body=SweepQuestion, budgeted=True)
    def post(self, request: Request) -> Response:
        """Start losing each node, rack or datacenter in turn, on a copy.

        If the same sweep is under way already, the answer is that one.
        """
        started = sweeps.sweep_start(**self.caller, **SweepQuestion.read(request.data))
        return Response(Sweep.of(started), 202)


class SweepDetail(ClusterView):
    @documented("sweep_get", SweepFindings)
    def get(self, request: Request, id: int) -> Response:
        """Read a sweep's progress, and what it has found so far."""
        return Response(SweepFindings.of(sweeps.sweep_get(self.cluster, id)))


class SweepCancel(ClusterView):
    writing = Ability.READ

    @documented("sweep_cancel", Sweep)
    def post(self, request: Request, id: int) -> Response:
        """Cancel a sweep. Viewers may cancel only their own."""
        return Response(Sweep.of(sweeps.sweep_cancel(**self.caller, id=id)))
