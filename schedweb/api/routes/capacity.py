"""How much more fits, which nodes to add or remove, and what to buy. Nothing is changed."""

import msgspec
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.advice.capacity.growth import Growth
from schedweb.advice.capacity.headroom import Headroom
from schedweb.advice.capacity.removable import Removable
from schedweb.advice.forecast.answer import Forecast, ForecastQuestion
from schedweb.advice.margin import Margin
from schedweb.advice.selection import Selection
from schedweb.advice.shapes import Shape
from schedweb.api.fields import Query, Text
from schedweb.api.openapi import documented
from schedweb.api.routes.submissions import JOB_BODY, SubmissionView
from schedweb.api.routes.what_if_changes import DerivedBody
from schedweb.api.views import ClusterView
from schedweb.control.access import Ability
from schedweb.control.services import capacity
from schedweb.domain.job import JobKey


class WhichGroup(Query):
    group = Text(default="", help_text="It may be left out for a job with one group.")


class WhichJobsGroup(WhichGroup):
    job = Text()
    namespace = Text(default="default")


class GrowthQuestion(DerivedBody):
    """Give `like`, or `cpu` and `memory`; or nothing, to compare the cluster's own shapes."""

    question = Shape


class KeptMargin(DerivedBody):
    """Room that the remaining nodes must have."""

    question = Margin


class RemovalQuestion(DerivedBody):
    """Only the nodes that match every part that is given are considered."""

    question = Selection

    margin = KeptMargin(required=False)


class ForecastBody(DerivedBody):
    """Room for growth, and then for the loss of any one rack, datacenter or the like."""

    question = ForecastQuestion

    shapes = Text(
        max_length=None,
        allow_blank=True,
        default="",
        help_text="An inventory of what can be bought, as CSV or HCL. Default: the cluster's own.",
    )


class CapacityHeadroom(SubmissionView):
    writing = Ability.READ

    @documented("capacity_headroom", Headroom, query=WhichJobsGroup, budgeted=True)
    def get(self, request: Request) -> Response:
        """Count how many more allocations of a group fit."""
        asked = WhichJobsGroup.read(request.query_params)
        key = JobKey(asked["namespace"], asked["job"])
        return Response(capacity.capacity_headroom(**self.caller, job=key, group=asked["group"]))

    @documented(
        "capacity_headroom_of_file", Headroom, body=JOB_BODY, query=WhichGroup, budgeted=True
    )
    def post(self, request: Request) -> Response:
        """Count the same for a job file, without submitting it."""
        job, asked = self.submission().job, WhichGroup.read(request.query_params)
        return Response(capacity.capacity_headroom(**self.caller, job=job, **asked))


class CapacityGrowth(ClusterView):
    writing = Ability.READ

    @documented("capacity_growth", Growth, body=GrowthQuestion, budgeted=True)
    def post(self, request: Request) -> Response:
        """Find how many nodes of a shape clear the waiting queue."""
        given = GrowthQuestion.read(request.data)
        shape = msgspec.convert(given, Shape) if given else None
        return Response(capacity.capacity_growth(**self.caller, shape=shape))


class CapacityRemovable(ClusterView):
    writing = Ability.READ

    @documented("capacity_removable", Removable, body=RemovalQuestion, budgeted=True)
    def post(self, request: Request) -> Response:
        """Find nodes that could all go together, with everything still placed."""
        given = RemovalQuestion.read(request.data)
        margin = msgspec.convert(given.pop("margin", {}), Margin)
        among = msgspec.convert(given, Selection) if given else None
        return Response(capacity.capacity_removable(**self.caller, among=among, margin=margin))


class CapacityForecast(ClusterView):
    writing = Ability.READ

    @documented("capacity_forecast", Forecast, body=ForecastBody, budgeted=True)
    def post(self, request: Request) -> Response:
        """Find what to buy and its price, with today's cost and when each pool fills."""
        given = ForecastBody.read(request.data)
        shapes, asked = given.pop("shapes"), msgspec.convert(given, ForecastQuestion)
        return Response(capacity.capacity_forecast(**self.caller, asked=asked, shapes=shapes))
