"""What would make a job, gang or reservation fit."""

from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.advice.fixes.fix import Fixes
from schedweb.api.openapi import documented
from schedweb.api.routes.submissions import JOB_BODY, SubmissionView
from schedweb.api.views import ClusterView
from schedweb.control.access import Ability
from schedweb.control.selectors.evaluations import evaluation_get
from schedweb.control.services import fixes


class EvaluationFixes(ClusterView):
    @documented("evaluation_fixes", Fixes, budgeted=True)
    def get(self, request: Request, id: str) -> Response:
        """Find fixes for what an evaluation left short, on today's cluster.

        Only a role that may read job sources is given `hcl`, `diff` and `variables`.
        """
        evaluation = evaluation_get(self.cluster, id)
        return Response(fixes.evaluation_fixes(**self.caller, evaluation=evaluation))


class PlanFixes(SubmissionView):
    writing = Ability.READ

    @documented("plan_fixes", Fixes, body=JOB_BODY, budgeted=True)
    def post(self, request: Request) -> Response:
        """Find fixes for a job that has not been submitted, and store nothing."""
        return Response(fixes.job_fixes(**self.caller, job=self.submission().job))
