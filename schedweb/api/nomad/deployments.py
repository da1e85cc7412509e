"""Deployments: reading, promoting, failing and pausing them."""

from collections import defaultdict
from typing import Any

from django.db.models import QuerySet

from schedweb.api.nomad.calls import Call, indexes, receipt
from schedweb.api.nomad.pages import Page, in_namespace, page_of, with_prefix
from schedweb.control.models import Deployment
from schedweb.control.selectors.jobs import deployment_get, job_version_get
from schedweb.control.services import deployments
from schedweb.control.write.transaction import Outcome
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.job import Job
from schedweb.formats.nomad.deployments import deployment_document
from schedweb.formats.nomad.wire import Document, Wire, nanoseconds


class _Promote(Wire):
    All: bool = False
    Groups: list[str] = []


class _Pause(Wire):
    Pause: bool = False


def listed(call: Call) -> Page:
    rows = with_prefix(in_namespace(call, Deployment), "deployment_id", call.text("prefix"))
    return _page(call, rows)


def of_job(call: Call, job_id: str) -> Page:
    return _page(call, _rows_of_job(call, job_id))


def latest(call: Call, job_id: str) -> Document | None:
    row = _rows_of_job(call, job_id).order_by("version", "pk").last()
    return document_of(call, row) if row else None


def read(call: Call, deployment_id: str) -> Document:
    return document_of(call, deployment_get(call.cluster, deployment_id))


def promote(call: Call, deployment_id: str) -> Document:
    sent = call.body(_Promote)
    if not sent.All and not sent.Groups:
        raise Refused("Name the Groups to promote, or set All.")
    groups = None if sent.All else sent.Groups
    return _changed(deployments.deployment_promote(**_about(call, deployment_id), groups=groups))


def fail(call: Call, deployment_id: str) -> Document:
    row = deployment_get(call.cluster, deployment_id)
    outcome = deployments.deployment_fail(**call.caller, key=row.key, deployment_id=deployment_id)
    stable = outcome.snapshot.stable_jobs.get(row.key)
    reverted = stable.version if stable and outcome.job.version > row.version else None
    return _changed(outcome) | {"RevertedJobVersion": reverted}


def pause(call: Call, deployment_id: str) -> Document:
    about = _about(call, deployment_id)
    return _changed(deployments.deployment_pause(**about, paused=call.body(_Pause).Pause))


def _about(call: Call, deployment_id: str) -> dict[str, Any]:
    key = deployment_get(call.cluster, deployment_id).key
    return {**call.caller, "key": key, "deployment_id": deployment_id}


def _rows_of_job(call: Call, job_id: str) -> QuerySet[Deployment]:
    key = call.key(job_id)
    return Deployment.objects.filter(cluster=call.cluster, namespace=key.namespace, job_id=key.id)


def _page(call: Call, rows: QuerySet[Deployment]) -> Page:
    return page_of(call, rows, lambda batch: ((row, document_of(call, row)) for row in batch))


def document_of(call: Call, row: Deployment) -> Document:
    canaries = defaultdict(list)
    if any(group.desired_canaries for group in row.value.groups.values()):
        for allocation in call.snapshot.allocations_of(row.key).values():
            if allocation.canary and allocation.deployment_id == row.deployment_id:
                canaries[allocation.group].append(allocation.id)
    document = deployment_document(row.value, _job_of(call, row), canaries)
    return document | indexes(row) | {"ModifyTime": nanoseconds(row.modified_at)}


def _job_of(call: Call, row: Deployment) -> Job | None:
    newest = call.snapshot.jobs.get(row.key)
    if newest and newest.version == row.version:
        return newest
    try:
        return job_version_get(call.cluster, row.key, row.version).value
    except NotFound:
        return None  # that version has been pruned


def _changed(outcome: Outcome) -> Document:
    return receipt(outcome) | {"DeploymentModifyIndex": outcome.index}
