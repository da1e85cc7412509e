"""Changing a job that is already there: stop, scale, revert, evaluate, dispatch and launch."""

from schedweb.api.nomad.calls import Call, Whole, read_part, receipt
from schedweb.api.nomad.submissions import enforce_index
from schedweb.control import access
from schedweb.control.access import Ability
from schedweb.control.selectors.evaluations import evaluations_of
from schedweb.control.selectors.jobs import job_get
from schedweb.control.services import jobs, launches
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.write.transaction import Outcome, cluster_lock
from schedweb.domain.errors import NotFound, Refused
from schedweb.formats.nomad.wire import Document, Wire


class _Scale(Wire):
    Count: Whole
    Target: Document = {}
    JobModifyIndex: Whole = 0


class _Target(Wire):
    Group: str = ""


class _Revert(Wire):
    JobVersion: Whole = 0
    EnforcePriorVersion: Whole | None = None


class _Evaluate(Wire):
    EvalOptions: Document = {}


class _EvalOptions(Wire):
    ForceReschedule: bool = False


class _Dispatch(Wire):
    Meta: dict[str, str] = {}
    Payload: bytes = b""
    IdPrefixTemplate: str = ""
    Priority: Whole = 0


def stop(call: Call, job_id: str) -> Document:
    """As in Nomad, a job that is already gone is no error, so that a script can run twice."""
    service, cluster = jobs.job_purge if call.flag("purge") else jobs.job_stop, call.cluster
    try:
        return _changed(service(cluster=cluster, user=call.user, key=call.key(job_id)))
    except NotFound:
        return {"Index": call.index, "EvalID": "", "EvalCreateIndex": 0, "JobModifyIndex": 0}


def scale(call: Call, job_id: str) -> Document:
    access.require_somewhere(call.user, Ability.OPERATE)
    sent, key = call.body(_Scale), call.key(job_id)
    group = read_part(sent.Target, _Target).Group
    with cluster_lock(call.cluster) as cluster:  # so that the index still holds at the write
        if sent.JobModifyIndex:
            enforce_index(call, snapshot_of(cluster).job(key), sent.JobModifyIndex)
        outcome = jobs.job_scale(
            cluster=cluster, user=call.user, key=key, group=group, count=sent.Count, strict=True
        )
    return _changed(outcome)


def revert(call: Call, job_id: str) -> Document:
    sent = call.body(_Revert)
    outcome = jobs.job_revert(
        **call.caller,
        key=call.key(job_id),
        version=sent.JobVersion,
        expected_version=sent.EnforcePriorVersion,
    )
    return _changed(outcome)


def evaluate(call: Call, job_id: str) -> Document:
    force = read_part(call.body(_Evaluate).EvalOptions, _EvalOptions).ForceReschedule
    outcome = jobs.job_evaluate(**call.caller, key=call.key(job_id), force_reschedule=force)
    return receipt(outcome)


def dispatch(call: Call, job_id: str) -> Document:
    sent = call.body(_Dispatch)
    if sent.IdPrefixTemplate or sent.Priority:
        raise Refused("A dispatch here takes no id prefix or priority.")
    outcome = launches.job_dispatch(
        **call.caller,
        key=call.key(job_id),
        meta=sent.Meta,
        payload=sent.Payload,
        idempotency_token=call.text("idempotency_token"),
    )
    child = outcome.job
    made = outcome.index if outcome.change else job_get(call.cluster, child.key).create_index
    return receipt(outcome) | {"DispatchedJobID": child.id, "JobCreateIndex": made}


def launch(call: Call, job_id: str) -> Document:
    outcome = launches.job_launch(
        **call.caller, key=call.key(job_id), idempotency_token=call.text("idempotency_token")
    )
    if outcome.change:
        return receipt(outcome)
    # Clients learn of the child only through this evaluation, and `nomad` goes on to watch it.
    evaluation = evaluations_of(call.cluster, outcome.job.key).last()
    return receipt(outcome) | {
        "EvalID": evaluation.evaluation_id if evaluation else "",
        "EvalCreateIndex": evaluation.create_index if evaluation else 0,
    }


def _changed(outcome: Outcome) -> Document:
    """`JobModifyIndex` is this write's, even where it found the job as it should be."""
    return receipt(outcome) | {"JobModifyIndex": outcome.index, "Warnings": ""}
