"""Allocations and deployments. The scheduler makes them; an admin can only steer them."""

from collections.abc import Callable

from django.contrib import admin
from django.urls import reverse

from schedweb.control.admin.changes import Action, ServiceAdmin
from schedweb.control.admin.columns import list_url, short_id
from schedweb.control.admin.rows import Links, of_same_job
from schedweb.control.models import Allocation, Deployment, Evaluation, Job, Node
from schedweb.control.services import allocations, deployments


def _on_allocation(service: Callable[..., object], **fixed: object) -> Callable[..., object]:
    return lambda user, row, _: service(
        cluster=row.cluster, user=user, allocation_id=row.allocation_id, **fixed
    )


def _on_deployment(service: Callable[..., object], **fixed: object) -> Callable[..., object]:
    return lambda user, row, _: service(
        cluster=row.cluster, user=user, key=row.key, deployment_id=row.deployment_id, **fixed
    )


def _is_live(row: Allocation) -> bool:
    return row.value.live


def _is_active(row: Deployment) -> bool:
    return row.value.active


@admin.register(Allocation)
class AllocationAdmin(ServiceAdmin[Allocation]):
    list_display = [
        short_id("allocation_id"),
        *("name", "cluster", "node_name", "version", "desired", "status", "modified_at"),
    ]
    list_filter = ["cluster", "desired", "status"]
    search_fields = ["name", "node_name", "^allocation_id"]
    offered = [
        Action(
            "stop",
            "Stop",
            _on_allocation(allocations.allocation_stop),
            "Its job replaces it.",
            suits=_is_live,
        ),
        Action(
            "fail",
            "Mark failed",
            _on_allocation(allocations.allocation_report, status="failed"),
            "Its job's reschedule policy says what follows.",
            suits=_is_live,
        ),
        Action(
            "complete",
            "Mark complete",
            _on_allocation(allocations.allocation_report, status="complete"),
            "It counts as having finished its work.",
            suits=_is_live,
        ),
    ]

    def links(self, row: Allocation) -> Links:
        here = {"cluster__id__exact": row.cluster_id}
        return {
            "View on site": reverse("allocation", args=[row.cluster.name, row.allocation_id]),
            "Job": of_same_job(row, Job),
            "Node": list_url(Node, **here, node_id=row.node_id),
            "Evaluation": list_url(Evaluation, **here, evaluation_id=row.evaluation_id),
        }


@admin.register(Deployment)
class DeploymentAdmin(ServiceAdmin[Deployment]):
    list_display = [
        short_id("deployment_id"),
        *("job_id", "version", "cluster", "status", "created_at"),
    ]
    list_filter = ["cluster", "status"]
    search_fields = ["job_id", "^deployment_id"]
    offered = [
        Action(
            "promote", "Promote", _on_deployment(deployments.deployment_promote), suits=_is_active
        ),
        Action(
            "pause",
            "Pause",
            _on_deployment(deployments.deployment_pause, paused=True),
            suits=lambda row: row.status == "running",
        ),
        Action(
            "resume",
            "Resume",
            _on_deployment(deployments.deployment_pause, paused=False),
            suits=lambda row: row.status == "paused",
        ),
        Action(
            "fail",
            "Fail",
            _on_deployment(deployments.deployment_fail),
            "With auto_revert, the job goes back to its last stable version.",
            suits=_is_active,
        ),
    ]

    def links(self, row: Deployment) -> Links:
        return {"Job": of_same_job(row, Job), "Allocations": of_same_job(row, Allocation)}
