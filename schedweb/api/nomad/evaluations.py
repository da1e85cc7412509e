"""Evaluations. Those of reservations are left out, since Nomad has no such thing."""

import time
from collections.abc import Iterator, Sequence
from functools import lru_cache

from django.db.models import QuerySet

from schedweb.api.nomad.calls import Call, indexes
from schedweb.api.nomad.pages import Page, in_namespace, page_of, with_prefix
from schedweb.control.models import Evaluation
from schedweb.control.selectors.engine_types import Aliases
from schedweb.control.selectors.evaluations import evaluation_get, evaluation_record, evaluations_of
from schedweb.control.store.history import load_record
from schedweb.domain.errors import NotFound
from schedweb.formats.nomad.metrics import failed_groups
from schedweb.formats.nomad.plans import desired_updates
from schedweb.formats.nomad.wire import Document, nanoseconds, timestamp

LINGER_SECONDS = 0.1


def rows_of(call: Call) -> QuerySet[Evaluation]:
    return in_namespace(call, Evaluation).exclude(job_type="reservation")


def row_of(call: Call, evaluation_id: str) -> Evaluation:
    row = evaluation_get(call.cluster, evaluation_id)
    if row.key.is_reservation:
        raise NotFound(f'Evaluation "{evaluation_id}" is of a reservation, not a job.')
    return row


def listed(call: Call) -> Page:
    wanted = {"status": call.text("status"), "job_id": call.text("job")}
    rows = rows_of(call).filter(**{field: value for field, value in wanted.items() if value})
    return page_of(call, with_prefix(rows, "evaluation_id", call.text("prefix")), _documents)


def of_job(call: Call, job_id: str) -> Page:
    return page_of(call, evaluations_of(call.cluster, call.key(job_id)), _documents)


def read(call: Call, evaluation_id: str) -> Document:
    row = _decided_if_soon(call, evaluation_id)
    document = document_of(row)
    if call.flag("related"):
        linked = evaluations_of(call.cluster, row.key).filter(
            evaluation_id__in=(row.previous_id, row.blocked_id)
        )
        document["RelatedEvals"] = [_stub(other) for other in linked]
        if row.status == "complete" and (record := evaluation_record(row)):
            document["PlanAnnotations"] = {"DesiredTGUpdates": desired_updates(record)}
    return document


def _decided_if_soon(call: Call, evaluation_id: str) -> Evaluation:
    """The nomad command sleeps for a second after each "pending", and most take milliseconds."""
    row, until = row_of(call, evaluation_id), time.monotonic() + LINGER_SECONDS
    while row.status == "pending" and row.due_at is None and (left := until - time.monotonic()) > 0:
        if not call.wait_past(call.index, left):
            break
        row = row_of(call, evaluation_id)
    return row


def _documents(rows: Sequence[Evaluation]) -> Iterator[tuple[Evaluation, Document]]:
    return ((row, document_of(row)) for row in rows)


def document_of(row: Evaluation) -> Document:
    """The record is read only for one that fell short."""
    attempt = row.evaluation_id if row.decided_at is not None else row.previous_id
    fell_short = row.status == "blocked" or (row.status == "complete" and not row.fits)
    if fell_short and attempt:
        return _stub(row) | _shortfall(row.cluster_id, attempt, row.modify_index, row.aliases)
    return _stub(row) | {"FailedTGAllocs": None, "QueuedAllocations": None}


@lru_cache(maxsize=2048)
def _shortfall(
    cluster_id: int, evaluation_id: str, index: int, aliases: Aliases | None
) -> Document:
    """`index` tells apart the attempts of a blocked evaluation, which share its id."""
    record = load_record(cluster_id, evaluation_id, aliases)
    return {
        "FailedTGAllocs": failed_groups(record) if record else None,
        "QueuedAllocations": {g.name: g.unplaced for g in record.groups} if record else None,
    }


def _stub(row: Evaluation) -> Document:
    return indexes(row) | {
        "ID": row.evaluation_id,
        "Namespace": row.namespace,
        "JobID": row.job_id,
        "Type": row.job_type,
        "Priority": row.priority,
        "TriggeredBy": row.trigger,
        "Status": row.status,
        "StatusDescription": row.cause or row.summary,
        "DeploymentID": row.deployment_id,
        "NodeID": "",
        "WaitUntil": None if row.due_at is None else timestamp(row.due_at),
        "PreviousEval": row.previous_id,
        "BlockedEval": row.blocked_id,
        "NextEval": "",
        "CreateTime": nanoseconds(row.created_at),
        "ModifyTime": nanoseconds(row.modified_at),
    }
