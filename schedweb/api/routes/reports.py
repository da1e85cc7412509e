"""Status reports and heartbeats from machines."""

from typing import Literal

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.answers import Receipt
from schedweb.api.fields import Body, Flag, Word
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control.access import Ability
from schedweb.control.selectors.engine_types import Report
from schedweb.control.services import allocations, heartbeats, nodes


class NodeReport(Body):
    status = Word(Literal["ready", "down", "disconnected"])


class AllocationReport(Body):
    status = Word(Report)
    healthy = Flag(
        required=False, allow_null=True, help_text="Running counts as healthy unless this is false."
    )


class Heartbeat(Struct):
    """`ttl` is the seconds within which the next is due, or null if the cluster asks for none."""

    ttl: float | None


class ReportView(ClusterView):
    writing = Ability.REPORT


class NodeStatus(ReportView):
    @documented("node_set_status", Receipt, body=NodeReport)
    def post(self, request: Request, id: str) -> Response:
        """Mark a node ready or down, or as silent: then `disconnect` blocks apply."""
        report = NodeReport.read(request.data)
        outcome = nodes.node_set_status(**self.caller, node_id=id, **report)
        return Response(Receipt.of(outcome))


class NodeHeartbeat(ReportView):
    @documented("node_heartbeat", Heartbeat)
    def post(self, request: Request, id: str) -> Response:
        """Say that a node is alive.

        A node is watched from its first heartbeat, and one that was down becomes ready.
        """
        ttl = heartbeats.node_heartbeat(**self.caller, node_id=id)
        return Response(Heartbeat(ttl))


class AllocationStatus(ReportView):
    @documented("allocation_report", Receipt, body=AllocationReport)
    def post(self, request: Request, id: str) -> Response:
        """Report that an allocation runs, has failed or is complete.

        A report about one that has already ended changes nothing.
        """
        report = AllocationReport.read(request.data)
        outcome = allocations.allocation_report(**self.caller, allocation_id=id, **report)
        return Response(Receipt.of(outcome))
