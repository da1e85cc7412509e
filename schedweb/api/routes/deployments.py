"""Deployments: reading, promoting, pausing and failing them."""

from typing import Any

from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import ListField

from schedweb.api.answers import Receipt, filled, without
from schedweb.api.fields import Body, Flag, Text
from schedweb.api.filters import JobFilters
from schedweb.api.openapi import documented
from schedweb.api.views import ClusterView
from schedweb.control import models
from schedweb.control.selectors.jobs import deployment_get
from schedweb.control.services import deployments
from schedweb.domain import deployment as domain


class Deployment(without(domain.Deployment, "DeploymentFields")):  # type: ignore[misc]
    """`reason` says why it failed or was cancelled."""

    job: str
    namespace: str

    @classmethod
    def of(cls, row: models.Deployment) -> "Deployment":
        return filled(cls, row.value, job=row.job_id, namespace=row.namespace)


class DeploymentFilters(JobFilters):
    class Meta:
        model = models.Deployment
        fields = ["status"]


class Promotion(Body):
    groups = ListField(
        child=Text(), required=False, allow_empty=False, help_text="By default, all."
    )


class Pause(Body):
    paused = Flag(default=True, help_text="False resumes it.")


class DeploymentList(ClusterView):
    filterset_class = DeploymentFilters

    @documented("deployment_list", list[Deployment])
    def get(self, request: Request) -> Response:
        """List deployments, newest first."""
        return self.page(self.rows(models.Deployment).order_by("-pk"), Deployment.of)


class DeploymentDetail(ClusterView):
    @documented("deployment_get", Deployment)
    def get(self, request: Request, id: str) -> Response:
        """Read a deployment."""
        return Response(Deployment.of(deployment_get(self.cluster, id)))


class SteeringView(ClusterView):
    def about(self, id: str) -> dict[str, Any]:
        return {**self.caller, "key": deployment_get(self.cluster, id).key, "deployment_id": id}


class DeploymentPromote(SteeringView):
    @documented("deployment_promote", Receipt, body=Promotion)
    def post(self, request: Request, id: str) -> Response:
        """Promote the canaries."""
        given = Promotion.read(request.data)
        return Response(Receipt.of(deployments.deployment_promote(**self.about(id), **given)))


class DeploymentPause(SteeringView):
    @documented("deployment_pause", Receipt, body=Pause)
    def post(self, request: Request, id: str) -> Response:
        """Pause a deployment, or resume it."""
        given = Pause.read(request.data)
        return Response(Receipt.of(deployments.deployment_pause(**self.about(id), **given)))


class DeploymentFail(SteeringView):
    @documented("deployment_fail", Receipt)
    def post(self, request: Request, id: str) -> Response:
        """Fail a deployment.

        With auto_revert, the job goes back to its last stable version.
        """
        return Response(Receipt.of(deployments.deployment_fail(**self.about(id))))
