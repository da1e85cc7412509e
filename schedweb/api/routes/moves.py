"""Plans that move allocations, and applying one."""

import msgspec
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ListField

from schedweb.advice.moves.proposals import Proposal, subject_key
from schedweb.advice.moves.rebalance import SpreadPlan
from schedweb.advice.moves.room import RoomPlan
from schedweb.advice.moves.steps import MAX_MOVES
from schedweb.api.answers import Receipt
from schedweb.api.fields import Body, Text, Values, Whole
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control.access import Ability
from schedweb.control.services import moves
from schedweb.domain.job import JobKey


class _OfJob(Body):
    job = Text()
    namespace = Text(default="default")


class RoomQuestion(_OfJob):
    """Give `job` or `reservation`."""

    job = Text(required=False)
    reservation = Text(required=False)

    def validate(self, given: Values) -> Values:
        if ("job" in given) == ("reservation" in given):
            raise ValidationError({"job": 'Give either this or "reservation".'})
        return given


class SpreadQuestion(_OfJob):
    attribute = Text(
        default="", help_text="Aim at an even spread over this, in place of the job's own."
    )


class MoveToMake(_OfJob):
    allocation_id = Text()
    to_id = Text(help_text="A node's id.")


class PlanToApply(RoomQuestion):
    """A plan's `proposal`, as it was given."""

    places = Whole(required=False, help_text="How many waiting allocations it must place.")
    left = Whole(required=False, help_text="Or how many it may leave out of place.")
    attribute = Text(required=False)
    moves = ListField(child=MoveToMake(), min_length=1, max_length=MAX_MOVES)


class MakeRoom(ClusterView):
    writing = Ability.READ

    @documented("moves_make_room", RoomPlan, body=RoomQuestion, budgeted=True)
    def post(self, request: Request) -> Response:
        """Plan moves that open holes for a job, gang or reservation that waits."""
        asked = RoomQuestion.read(request.data)
        key = subject_key(asked.get("job", ""), asked["namespace"], asked.get("reservation", ""))
        return Response(moves.moves_make_room(**self.caller, key=key))


class Rebalance(ClusterView):
    writing = Ability.READ

    @documented("moves_rebalance", SpreadPlan, body=SpreadQuestion, budgeted=True)
    def post(self, request: Request) -> Response:
        """Plan moves that restore a job's spread."""
        asked = SpreadQuestion.read(request.data)
        key, attribute = JobKey(asked["namespace"], asked["job"]), asked["attribute"]
        return Response(moves.moves_rebalance(**self.caller, key=key, attribute=attribute))


class MovesApply(ClusterView):
    @documented("moves_apply", Receipt, body=PlanToApply, budgeted=True)
    def post(self, request: Request) -> Response:
        """Apply a plan, all or none.

        It is checked again first, and answered with 409 if it would no longer do what it promised.
        """
        proposal = msgspec.convert(PlanToApply.read(request.data), Proposal)
        return Response(Receipt.of(moves.moves_apply(**self.caller, proposal=proposal)))
