"""Maintenance waves, and the runbooks that carry plans out on a mirror's Nomad."""

from math import inf

import msgspec
from msgspec import Struct
from msgspec.structs import asdict
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.advice.moves.proposals import Proposal
from schedweb.advice.runbooks.progress import RunbookProgress
from schedweb.advice.runbooks.script import script
from schedweb.advice.waves.plan import WavePlan
from schedweb.advice.waves.question import Maintenance
from schedweb.api.fields import Body, Text, Values
from schedweb.api.openapi import documented
from schedweb.api.routes.moves import PlanToApply
from schedweb.api.routes.what_if_changes import DerivedBody
from schedweb.api.views import ClusterView
from schedweb.control import models
from schedweb.control.access import Ability
from schedweb.control.services import runbooks, waves


class WavesQuestion(DerivedBody):
    """The nodes to patch are those that match every part that is given, or all of them."""

    question = Maintenance


class FixToMake(Body):
    evaluation = Text()
    change = Text(help_text="The `change` of one of its fixes.")


class RunbookSubject(Body):
    """Give one of these."""

    waves = WavesQuestion(required=False)
    moves = PlanToApply(required=False)
    fix = FixToMake(required=False)

    def validate(self, given: Values) -> Values:
        if len(given) != 1:
            raise ValidationError({"waves": 'Give one of this, "moves" and "fix".'})
        return given


class Runbook(Struct):
    id: str
    title: str
    user: str
    created_at: float
    finished_at: float | None

    @classmethod
    def of(cls, row: models.Runbook) -> "Runbook":
        return cls(row.runbook_id, row.title, row.username, row.created_at, row.finished_at)


class RunbookScript(Runbook):
    """`notes` say what its steering affects."""

    summary: str
    notes: list[str]
    script: str

    @classmethod
    def of(cls, row: models.Runbook) -> "RunbookScript":
        plan, listed = row.plan, asdict(Runbook.of(row))
        return cls(**listed, summary=plan.summary, notes=list(plan.notes), script=script(plan))


class Waves(ClusterView):
    writing = Ability.READ

    @documented("waves_plan", WavePlan, body=WavesQuestion, budgeted=True)
    def post(self, request: Request) -> Response:
        """Plan waves in which to drain nodes for maintenance."""
        maintenance = msgspec.convert(WavesQuestion.read(request.data), Maintenance)
        return Response(waves.waves_plan(**self.caller, maintenance=maintenance))


class RunbookList(ClusterView):
    @documented("runbook_list", list[Runbook])
    def get(self, request: Request) -> Response:
        """List a mirror's runbooks, newest first."""
        return self.page(runbooks.runbooks_of(**self.caller), Runbook.of)

    @documented("runbook_create", RunbookScript, status=201, body=RunbookSubject, budgeted=True)
    def post(self, request: Request) -> Response:
        """Make a script of nomad commands for waves, a plan of moves or a fix.

        Only a mirror has runbooks. Nothing is sent to its Nomad.
        """
        subject = _subject(RunbookSubject.read(request.data))
        row = runbooks.runbook_create(**self.caller, subject=subject)
        return Response(RunbookScript.of(row), 201)


class RunbookDetail(ClusterView):
    @documented("runbook_get", RunbookScript)
    def get(self, request: Request, id: str) -> Response:
        """Read a runbook, with its script."""
        return Response(RunbookScript.of(runbooks.runbook_get(**self.caller, id=id)))

    @documented("runbook_delete", status=204)
    def delete(self, request: Request, id: str) -> Response:
        """Stop following a runbook. A script that is running goes on."""
        runbooks.runbook_delete(**self.caller, row=runbooks.runbook_get(**self.caller, id=id))
        return Response(status=204)


class RunbookFollow(ClusterView):
    @documented("runbook_progress", RunbookProgress, budgeted=True)
    def get(self, request: Request, id: str) -> Response:
        """See which steps are done, and whether the rest is still safe."""
        row = runbooks.runbook_get(**self.caller, id=id)
        return Response(runbooks.runbook_follow(**self.caller, row=row, seconds=inf))


def _subject(given: Values) -> runbooks.Subject:
    if "waves" in given:
        return msgspec.convert(given["waves"], Maintenance)
    if "moves" in given:
        return msgspec.convert(given["moves"], Proposal)
    return runbooks.ChosenFix(**given["fix"])
