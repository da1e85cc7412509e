"""Allocations and deployments. The scheduler makes them; an admin can only act on them."""

from django.contrib import admin
from django.urls import reverse

from schedweb.control.actions import allocations, deployments
from schedweb.control.admin.changes import ServiceAdmin
from schedweb.control.admin.columns import list_url, short_id
from schedweb.control.admin.rows import Links, of_same_job
from schedweb.control.models import Allocation, Deployment, Evaluation, Job, Node


@admin.register(Allocation)
class AllocationAdmin(ServiceAdmin[Allocation]):
    list_display = [
        short_id("allocation_id"),
        *("name", "cluster", "node_name", "version", "desired", "status", "modified_at"),
    ]
    list_filter = ["cluster", "desired", "status"]
    search_fields = ["name", "node_name", "^allocation_id"]
    row_actions = allocations.ACTIONS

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
    row_actions = deployments.ACTIONS

    def links(self, row: Deployment) -> Links:
        return {"Job": of_same_job(row, Job), "Allocations": of_same_job(row, Allocation)}
