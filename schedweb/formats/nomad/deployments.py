"""Nomad's deployments, in and out."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

import msgspec

from schedweb.domain.deployment import Deployment, DeploymentStatus, Progress
from schedweb.domain.job import Job, JobKey, UpdatePolicy
from schedweb.formats.nomad.wire import (
    Amount,
    Document,
    Wire,
    nanoseconds,
    read_each,
    seconds,
    timestamp,
)

# Nomad's other states, such as "initializing" and "pending", come before or between these.
_STATUSES: dict[str, DeploymentStatus] = {
    "paused": "paused",
    "successful": "successful",
    "failed": "failed",
    "cancelled": "cancelled",
}
_DESCRIPTIONS = {
    "running": "Deployment is running",
    "paused": "Deployment is paused",
    "successful": "Deployment completed successfully",
}


class _Progress(Wire):
    DesiredTotal: Amount = 0
    DesiredCanaries: Amount = 0
    Promoted: bool = False
    PlacedAllocs: int = 0
    HealthyAllocs: int = 0
    UnhealthyAllocs: int = 0
    RequireProgressBy: datetime | None = None


class _Deployment(Wire):
    ID: str
    JobID: str
    Status: str
    Namespace: str = "default"
    JobVersion: Amount = 0
    StatusDescription: str | None = None
    CreateTime: int = 0
    TaskGroups: dict[str, _Progress] | None = None


def read_deployments(documents: Iterable[msgspec.Raw]) -> list[Deployment]:
    return read_each(documents, "deployment", _Deployment, _deployment)


def _deployment(document: _Deployment) -> Deployment:
    status = _STATUSES.get(document.Status, "running")
    return Deployment(
        id=document.ID,
        job=JobKey(document.Namespace, document.JobID),
        version=document.JobVersion,
        created_at=document.CreateTime / 1e9,
        groups={name: _progress(group) for name, group in (document.TaskGroups or {}).items()},
        status=status,
        reason="" if status in _DESCRIPTIONS else document.StatusDescription or "",
    )


def _progress(group: _Progress) -> Progress:
    return Progress(
        desired=group.DesiredTotal,
        desired_canaries=group.DesiredCanaries,
        promoted=group.Promoted,
        placed=group.PlacedAllocs,
        healthy=group.HealthyAllocs,
        unhealthy=group.UnhealthyAllocs,
        deadline=seconds(group.RequireProgressBy),
    )


def deployment_document(
    deployment: Deployment,
    job: Job | None = None,
    canaries: Mapping[str, Sequence[str]] | None = None,
) -> Document:
    """The answer to `GET /v1/deployment/:id`. `canaries` are allocation ids, by group."""
    policies = {group.name: group.update for group in job.groups} if job else {}
    return {
        "ID": deployment.id,
        "Namespace": deployment.job.namespace,
        "JobID": deployment.job.id,
        "JobVersion": deployment.version,
        "IsMultiregion": False,
        "Status": deployment.status,
        "StatusDescription": _description(deployment),
        "CreateTime": nanoseconds(deployment.created_at),
        "ModifyTime": nanoseconds(deployment.created_at),
        "TaskGroups": {
            name: _group_document(progress, policies.get(name) or UpdatePolicy())
            | {"PlacedCanaries": list((canaries or {}).get(name, ())) or None}
            for name, progress in deployment.groups.items()
        },
    }


def _description(deployment: Deployment) -> str:
    awaits_promotion = any(group.awaits_promotion for group in deployment.groups.values())
    if deployment.status == "running" and awaits_promotion:
        return "Deployment is running but requires manual promotion"
    return _DESCRIPTIONS.get(deployment.status, deployment.reason)


def _group_document(progress: Progress, update: UpdatePolicy) -> Document:
    return {
        "AutoRevert": update.auto_revert,
        "AutoPromote": update.auto_promote,
        "ProgressDeadline": nanoseconds(update.progress_deadline),
        "RequireProgressBy": timestamp(progress.deadline),
        "Promoted": progress.promoted,
        "DesiredCanaries": progress.desired_canaries,
        "DesiredTotal": progress.desired,
        "PlacedAllocs": progress.placed,
        "HealthyAllocs": progress.healthy,
        "UnhealthyAllocs": progress.unhealthy,
    }
