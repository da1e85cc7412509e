"""Evaluations and dry runs: what was decided, and why."""

from msgspec import Struct, defstruct
from msgspec.structs import asdict, fields
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.answers import filled, without
from schedweb.api.errors import Finding
from schedweb.api.filters import Exact, JobFilters
from schedweb.api.openapi import documented
from schedweb.api.routes.submissions import JOB_BODY, SubmissionView
from schedweb.api.views import ClusterView
from schedweb.control import models
from schedweb.control.access import Ability
from schedweb.control.models.evaluations import EvaluationStatus
from schedweb.control.questions import PLAN, question
from schedweb.control.selectors import evaluations
from schedweb.control.selectors.incarnations import current_evaluations
from schedweb.control.services import jobs
from schedweb.domain.job import Job
from schedweb.explain.caveats import clauses
from schedweb.explain.headline import Impact
from schedweb.explain.preemption import Preemption, Resident
from schedweb.explain.report import GangReport, GroupReport
from schedweb.explain.words import sentence
from schedweb.formats.evaluation import evaluation_document, unrecorded_document


class Evaluation(Struct):
    """Pending until it is committed, then complete even if it fell short. What is left waits as
    the evaluation `blocked`. A reservation's has the type "reservation", and its name as `job`.
    """

    id: str
    job: str
    namespace: str
    type: str
    version: int | None
    priority: int
    trigger: str
    status: EvaluationStatus
    cause: str
    fits: bool | None
    wanted: int
    placed: int
    evictions: int
    summary: str
    created_at: float
    due_at: float | None
    decided_at: float | None
    seconds: float | None
    previous: str | None
    blocked: str | None
    deployment: str | None

    @classmethod
    def of(cls, row: models.Evaluation) -> "Evaluation":
        return filled(
            Evaluation,
            row,
            id=row.evaluation_id,
            job=row.job_id,
            namespace="" if row.key.is_reservation else row.namespace,
            type=row.job_type,
            fits=None if row.fits is None else bool(row.fits),
            previous=row.previous_id or None,
            blocked=row.blocked_id or None,
            deployment=row.deployment_id or None,
        )


GroupOutcome = without(GroupReport, "GroupOutcome", "placements", "preemptions")
Eviction = without(Preemption, "Eviction", "node", "node_id", "victims")


class Scored(Struct):
    node: str
    node_id: str
    score: float
    scores: dict[str, float]


class Choice(Scored):
    allocation: str
    group: str
    index: int
    decided_by: str
    runner_up: Scored | None
    text: str


class Victim(Resident, frozen=True, kw_only=True):
    node: str
    node_id: str
    reason: str
    account: Eviction  # type: ignore[valid-type]


class Decided(Struct, kw_only=True):
    """What `formats.evaluation` writes."""

    status: EvaluationStatus
    summary: str
    groups: list[GroupOutcome]  # type: ignore[valid-type]
    placements: list[Choice]
    preemptions: list[Victim]
    strategy: str = ""
    nodes: int = 0
    gang: GangReport | None = None
    impact: Impact = Impact()
    not_known: list[str] = []
    not_checked: list[str] = []
    disagrees: bool = False


class Plan(Decided, kw_only=True):
    """An evaluation document for a decision that was not stored."""

    job: str
    namespace: str
    type: str
    version: int
    priority: int
    decided_at: float
    fits: bool
    warnings: list[Finding]


EvaluationDocument = defstruct(
    "EvaluationDocument",
    [(field.name, field.type) for field in fields(Evaluation)] + [("outdated", bool)],
    bases=(Decided,),
    kw_only=True,
    namespace={"__doc__": "`outdated` says that the cluster has changed since it was decided."},
)


class EvaluationFilters(JobFilters):
    type = Exact("job_type", 'A job\'s type, or "reservation".')

    class Meta:
        model = models.Evaluation
        fields = ["status", "trigger", "fits"]


class EvaluationList(ClusterView):
    filterset_class = EvaluationFilters

    @documented("evaluation_list", list[Evaluation])
    def get(self, request: Request) -> Response:
        """List evaluations, newest first."""
        rows = evaluations.evaluations_of(self.cluster)
        if request.query_params.get("job"):
            rows = current_evaluations(rows)
        return self.page(rows, Evaluation.of)


class EvaluationDetail(ClusterView):
    @documented("evaluation_get", EvaluationDocument)
    def get(self, request: Request, id: str) -> Response:
        """Read an evaluation with its explanation.

        The lists are empty while it is pending.
        """
        row = evaluations.evaluation_get(self.cluster, id)
        document = unrecorded_document(row.status)
        if record := evaluations.evaluation_record(row):
            fates = evaluations.record_fates(self.cluster, record)
            document = evaluation_document(record, status=row.status, fates=fates)
        known = asdict(Evaluation.of(row))
        recorded = {key: value for key, value in document.items() if known.get(key) in (None, "")}
        outdated = evaluations.evaluation_is_outdated(self.cluster, row)
        return Response(known | recorded | {"outdated": outdated})


class JobPlan(SubmissionView):
    writing = Ability.READ

    @documented("evaluation_plan", Plan, body=JOB_BODY, budgeted=True)
    def post(self, request: Request) -> Response:
        """Explain what submitting a job would do, and store nothing."""
        job, warnings, _ = self.submission()
        return Response(_plan_document(**self.caller, job=job, warnings=warnings))


@question(PLAN)
def _plan_document(
    *, cluster: models.Cluster, user: models.User, job: Job, warnings: list[Finding]
) -> dict[str, object]:
    run = jobs.job_plan(cluster=cluster, user=user, job=job, with_fates=True)
    document = evaluation_document(run.decision.record, fates=run.fates)
    cautions = clauses(run.decision.record.caveats, "warning")
    return document | {"warnings": [*warnings, *(Finding(sentence(each)) for each in cautions)]}
