"""Every node's verdict, and why not this one: as an evaluation saw it, or as things stand now."""

from typing import Literal

from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.answers import without
from schedweb.api.fields import Query, Text, Whole, Word
from schedweb.api.openapi import documented
from schedweb.api.routes.jobs import JobView, WhichJob
from schedweb.api.views import ClusterView
from schedweb.control.selectors.engine_types import Record
from schedweb.control.selectors.evaluations import evaluation_get, evaluation_record
from schedweb.control.selectors.node_checks import job_node_checks
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import NotFound
from schedweb.explain.report import find_group
from schedweb.explain.verdicts import NodeVerdict, NodeVerdicts
from schedweb.explain.why_not import WhyNot, why_not
from schedweb.formats.evaluation import verdict_document

RankedNode = without(NodeVerdict, "RankedNode", "verdicts")


class WhichGroup(Query):
    group = Text(required=False, help_text="By default the first that fell short, or the first.")


class WhichNodes(WhichGroup):
    show = Word(Literal["all", "fitting", "failing", "placed"], default="all")
    search = Text(default="", help_text="Part of a node's name or id.")
    step = Whole(required=False, help_text="A funnel step's index: the nodes that it dropped.")
    sort = Text(default="rank", help_text='rank, node, score or failures. A "-" first reverses it.')


class WhichNode(WhichGroup):
    node = Text(help_text="Its name or id.")


class WhichJobNodes(WhichJob, WhichNodes):
    pass


class WhichJobNode(WhichJob, WhichNode):
    pass


class EvaluationNodes(ClusterView):
    @documented("evaluation_nodes", list[RankedNode], query=WhichNodes)  # type: ignore[valid-type]
    def get(self, request: Request, id: str) -> Response:
        """List every node as an evaluation judged it, best first."""
        return _nodes(self, _recorded(self, id))


class EvaluationWhyNot(ClusterView):
    @documented("evaluation_why_not", WhyNot, query=WhichNode)
    def get(self, request: Request, id: str) -> Response:
        """Say why an evaluation did or did not choose one node."""
        return _why_not(self, _recorded(self, id))


class JobNodes(JobView):
    @documented("job_nodes", list[RankedNode], query=WhichJobNodes, budgeted=True)  # type: ignore[valid-type]
    def get(self, request: Request) -> Response:
        """Judge every node for one more allocation, as things stand now.

        For a system job, this gives the reason of each node that lacks it.
        """
        return _nodes(self, _checked_now(self))


class JobWhyNot(JobView):
    @documented("job_why_not", WhyNot, query=WhichJobNode, budgeted=True)
    def get(self, request: Request) -> Response:
        """Say whether one node could take one more allocation now, and if not, why."""
        return _why_not(self, _checked_now(self))


def _recorded(view: ClusterView, evaluation_id: str) -> Record:
    row = evaluation_get(view.cluster, evaluation_id)
    if record := evaluation_record(row):
        return record
    raise NotFound(f"This evaluation is {row.status}, and has no record of a decision.")


def _checked_now(view: JobView) -> Record:
    return job_node_checks(**view.caller, job=snapshot_of(view.cluster).job(view.key))


def _nodes(view: ClusterView, record: Record) -> Response:
    which = WhichNodes.read(view.request.query_params)
    group = find_group(record, which.pop("group", None))
    return view.page(NodeVerdicts(record, group, **which), verdict_document)


def _why_not(view: ClusterView, record: Record) -> Response:
    which = WhichNode.read(view.request.query_params)
    return Response(why_not(record, find_group(record, which.get("group")), which["node"]))
