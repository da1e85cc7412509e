"""Jobs: submitting, reading, scaling and stopping them."""

import base64
import binascii
from typing import Any

from msgspec import Struct
from rest_framework.exceptions import ValidationError
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.errors import Finding
from schedweb.api.fields import Body, Flag, Labels, Query, Text, Values, Whole
from schedweb.api.filters import Exact, Filters, Search
from schedweb.api.openapi import documented
from schedweb.api.routes.job_answers import Job, WholeJob, whole_job
from schedweb.api.routes.submissions import JOB_BODY, SubmissionView
from schedweb.api.views import ClusterView
from schedweb.control import access, models
from schedweb.control.selectors.evaluations import evaluation_latest
from schedweb.control.selectors.jobs import job_summaries, job_summary
from schedweb.control.services import jobs, launches
from schedweb.control.write.transaction import Outcome
from schedweb.domain.job import MAX_ALLOCATIONS, JobKey


class Accepted(Struct):
    """`evaluation` is null if there is nothing to place, as for a periodic job. `version` is null
    after a purge.
    """

    job: str
    namespace: str
    version: int | None
    evaluation: str | None
    warnings: list[Finding]


def accepted(outcome: Outcome, warnings: list[Finding] | None = None) -> Response:
    assert outcome.subject is not None
    key, job = outcome.subject, outcome.snapshot.jobs.get(outcome.subject)
    version, evaluation = job.version if job else None, outcome.evaluation_id or None
    return Response(Accepted(key.id, key.namespace, version, evaluation, warnings or []), 202)


class WhichJob(Query):
    namespace = Text(default="default")
    id = Text(required=False, help_text='For an id that a path cannot carry: put "-" in the path.')


class JobView(ClusterView):
    """A view below `jobs/<job>/`."""

    key: JobKey

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        in_path, which = self.kwargs.pop("job"), WhichJob.read(request.query_params)
        self.key = JobKey(which["namespace"], which.get("id", in_path))


class JobListFilters(Filters):
    parent = Exact("parent_id", "The id of the job that launched them.")
    search = Search("job_id", "name")

    class Meta:
        model = models.Job
        fields = ["namespace", "type", "stopped"]


class Scaling(Body):
    group = Text()
    count = Whole(0, MAX_ALLOCATIONS)


class Reevaluation(Body):
    force_reschedule = Flag(default=False, help_text="Replace failed allocations at once.")


class Launch(Body):
    idempotency_token = Text(
        launches.MAX_TOKEN_LENGTH,
        required=False,
        help_text="While a child has this token, a retry answers with that child and starts none.",
    )


class WhichParent(WhichJob):
    idempotency_token = Text(
        launches.MAX_TOKEN_LENGTH, required=False, help_text="In place of the body's field."
    )


def _idempotency_token(request: Request, body: Values) -> str:
    tokens = {
        each.get("idempotency_token", "") for each in (body, WhichParent.read(request.query_params))
    } - {""}
    if len(tokens) > 1:
        raise ValidationError({"idempotency_token": "The URL and the body give different ones."})
    return next(iter(tokens), "")


class Dispatch(Launch):
    meta = Labels(child=Text(None, allow_blank=True), default=dict)
    payload = Text(None, required=False, allow_blank=True, help_text="As text.")
    payload_base64 = Text(None, required=False, allow_blank=True, help_text="Or as base64.")

    def validate(self, given: Values) -> Values:
        if "payload_base64" not in given:
            return given | {"payload": given.get("payload", "").encode()}
        if "payload" in given:
            raise ValidationError({"payload": "Give this or payload_base64, not both."})
        try:
            payload = base64.b64decode(given["payload_base64"].encode(), validate=True)
        except binascii.Error:
            raise ValidationError({"payload_base64": "This is not base64."}) from None
        return given | {"payload": payload}


class JobList(SubmissionView):
    filterset_class = JobListFilters

    @documented("job_list", list[Job])
    def get(self, request: Request) -> Response:
        """List the jobs, by id."""
        return self.page_at_once(
            self.rows(models.Job).order_by("job_id", "namespace"),
            lambda rows: map(Job.of, job_summaries(self.cluster, [row.key for row in rows])),
        )

    @documented("job_submit", Accepted, status=202, body=JOB_BODY)
    def post(self, request: Request) -> Response:
        """Submit a job, or a new version of one.

        A file that is refused gets every error with its line and column, and nothing is stored.
        """
        job, warnings, expected = self.submission()
        outcome = jobs.job_submit(
            **self.caller, job=job, expected_version=expected, revision=self.given.get("revision")
        )
        return accepted(outcome, warnings)


class JobDetail(JobView):
    @documented("job_get", WholeJob, query=WhichJob)
    def get(self, request: Request) -> Response:
        """Read a job, and how it stands."""
        summary, latest = (
            job_summary(self.cluster, self.key),
            evaluation_latest(self.cluster, self.key),
        )
        return Response(
            whole_job(
                summary,
                latest,
                sees_sources=access.can_see_sources(self.user, self.cluster, self.key.namespace),
            )
        )

    @documented("job_purge", Accepted, status=202, query=WhichJob)
    def delete(self, request: Request) -> Response:
        """Stop a job, and forget it with all its versions."""
        return accepted(jobs.job_purge(**self.caller, key=self.key))


class JobStop(JobView):
    @documented("job_stop", Accepted, status=202, query=WhichJob)
    def post(self, request: Request) -> Response:
        """Stop a job, and keep its versions."""
        return accepted(jobs.job_stop(**self.caller, key=self.key))


class JobScale(JobView):
    @documented("job_scale", Accepted, status=202, body=Scaling, query=WhichJob)
    def post(self, request: Request) -> Response:
        """Set a group's count."""
        return accepted(jobs.job_scale(**self.caller, key=self.key, **Scaling.read(request.data)))


class JobEvaluate(JobView):
    @documented("job_evaluate", Accepted, status=202, body=Reevaluation, query=WhichJob)
    def post(self, request: Request) -> Response:
        """Evaluate a job again."""
        given = Reevaluation.read(request.data)
        return accepted(jobs.job_evaluate(**self.caller, key=self.key, **given))


class JobDispatch(JobView):
    @documented("job_dispatch", Accepted, status=202, body=Dispatch, query=WhichParent)
    def post(self, request: Request) -> Response:
        """Dispatch a parameterized job.

        The answer is about the child. A retry with its idempotency token has no evaluation.
        """
        body = Dispatch.read(request.data)
        outcome = launches.job_dispatch(
            **self.caller,
            key=self.key,
            meta=body["meta"],
            payload=body["payload"],
            idempotency_token=_idempotency_token(request, body),
            strict=True,
        )
        return accepted(outcome)


class JobLaunch(JobView):
    @documented("job_launch", Accepted, status=202, body=Launch, query=WhichParent)
    def post(self, request: Request) -> Response:
        """Launch a periodic job now.

        The answer is about the child. A retry with its idempotency token has no evaluation.
        """
        token = _idempotency_token(request, Launch.read(request.data))
        return accepted(launches.job_launch(**self.caller, key=self.key, idempotency_token=token))
