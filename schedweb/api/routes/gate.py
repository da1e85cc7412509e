"""Job files planned together, as for a pull request."""

import json

import msgspec
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ListField

from schedweb.advice.gate.report import MAX_FILES, Detail, FailOn, GateOptions, GateReport
from schedweb.api.fields import Body, Duration, Flag, Text, Values, Word
from schedweb.api.openapi import documented
from schedweb.api.routes.submissions import JobText, source_of
from schedweb.api.views import ClusterView
from schedweb.control import limits
from schedweb.control.access import Ability
from schedweb.control.services.gate import SentFile, gate_ask
from schedweb.domain.job import JobType
from schedweb.domain.policy import Strategy


class GateFile(JobText):
    """Give `hcl` or `job`."""

    expected_version = revision = None  # type: ignore[assignment]
    name = Text(4096, help_text="What the answer calls it, such as its path.")
    overrides = Flag(default=False, help_text="It may follow another file of the same job.")


class GateQuestion(Body):
    files = ListField(child=GateFile(), max_length=MAX_FILES, help_text="Planned in this order.")
    fail_on = Word(FailOn, required=False, help_text="By default, short.")
    list_unfiled = Flag(required=False, help_text="List the jobs that are in none of the files.")
    ignore_jobs = ListField(
        child=Text(), max_length=2 * MAX_FILES, required=False, help_text="Patterns not to list."
    )
    fix_seconds = Duration(allow_zero=True, required=False, help_text="For each file that fails.")
    strategy = Word(Strategy, required=False, help_text="In place of the cluster's own.")
    preempt = ListField(child=Word(JobType), required=False, help_text="Types that may evict too.")
    detail = Word(Detail, required=False, help_text="Add each file's `detail` or `evaluation`.")
    with_secrets = Flag(required=False, help_text="Show every change. Not for a viewer.")

    def validate(self, given: Values) -> Values:
        files = [
            SentFile(
                each["name"],
                json.loads(each["job"]) if "job" in each else source_of(each),
                each["overrides"],
            )
            for each in given.pop("files")
        ]
        return {"files": files, "options": msgspec.convert(given, GateOptions)}


class Gate(ClusterView):
    writing = Ability.READ
    body_limit = limits.JOB_BODY

    @documented("gate_ask", GateReport, body=GateQuestion, budgeted=True)
    def post(self, request: Request) -> Response:
        """Plan job files together, and say whether they pass. Nothing is stored.

        A file that cannot be read is reported as such, and the others are still planned.
        """
        return Response(gate_ask(**self.caller, **GateQuestion.read(request.data)))
