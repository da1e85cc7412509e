"""Routes that are sent a job: parse, validate, plan and register."""

from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace

from schedweb.api.nomad import jobs
from schedweb.api.nomad.calls import Call, Whole, read_part, receipt
from schedweb.control import access, limits, questions
from schedweb.control.access import Ability
from schedweb.control.models import Cluster, User
from schedweb.control.services.jobs import job_plan, job_submit
from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.job import Job
from schedweb.explain.headline import impact
from schedweb.explain.summary import group_summary
from schedweb.formats.nomad.job_diff import annotate
from schedweb.formats.nomad.plans import plan_document
from schedweb.formats.nomad.wire import Document, Wire
from schedweb.jobspec import (
    Diagnostic,
    JobRefused,
    Reading,
    canonicalize,
    job_source,
    parse_job,
    read_document,
    with_lines,
)


class _Text(Wire):
    JobHCL: str = ""
    Variables: str = ""
    Canonicalize: bool = False


class _Submission(Wire):
    Source: str = ""
    VariableFlags: dict[str, str] = {}
    Variables: str = ""


class _Request(Wire):
    Job: Document = {}
    Submission: Document = {}
    Region: str = ""
    Namespace: str = ""
    Diff: bool = False
    EnforceIndex: bool = False
    JobModifyIndex: Whole = 0
    PreserveCounts: bool = False
    PreserveResources: bool = False


class _Heading(Wire):
    Region: str = ""


def parse(call: Call) -> Document:
    sent = call.body(_Text, limits.JOB_BODY)
    if not sent.JobHCL:
        raise Refused("The body needs JobHCL, the text of a job file.")
    source = job_source(sent.JobHCL, var_files=[sent.Variables])
    parsed = questions.call(call.user, parse_job, source)
    if parsed.document is None:
        raise JobRefused(parsed.diagnostics)
    return canonicalize(parsed.document) if sent.Canonicalize else parsed.document


def validate(call: Call) -> Document:
    """An invalid job gets status 200, with its errors in the body."""
    sent = call.body(_Request, limits.JOB_BODY)
    try:
        errors, warnings = "", questions.call(call.user, _reader(call, sent)).warnings
    except JobRefused as refusal:
        errors, warnings = str(refusal), refusal.warnings
    return {
        "ValidationErrors": errors.splitlines() or None,
        "Error": errors,
        "Warnings": _warnings(warnings),
        "DriverConfigValidated": True,  # or the nomad command says that it could not connect
    }


def plan(call: Call, job_id: str) -> Document:
    sent = call.body(_Request, limits.JOB_BODY)
    read = _reader(call, sent, job_id)
    document, current = _planned(**call.caller, read=read, with_diff=sent.Diff)
    return document | {"JobModifyIndex": jobs.modify_index(call, current)}


@questions.question(questions.PLAN)
def _planned(
    *, cluster: Cluster, user: User, read: Callable[[], Reading], with_diff: bool
) -> tuple[Document, Job | None]:
    """The plan, and the stored job that it would replace."""
    reading = read()
    run = job_plan(cluster=cluster, user=user, job=reading.job)
    key, record = reading.job.key, run.decision.record
    current = run.current
    submitted = next(job for job in run.decision.change.jobs.values() if job.key == key)
    document = plan_document(run.decision, submitted)
    diff = None
    if with_diff:
        (diff,) = jobs.differences(cluster=cluster, user=user, pairs=[(current, submitted)])
    troubled = (g for g in record.groups if g.failure is not None or g.displaced)
    shortfalls = [group_summary(record, group) for group in troubled]
    if record.stranded:
        shortfalls.append(impact(record).text)
    document |= {
        "Diff": diff and annotate(diff, record, current, submitted),
        "Index": run.index,
        "Warnings": _warnings(reading.warnings, shortfalls),
    }
    return document, current


def register(call: Call, job_id: str | None = None) -> Document:
    access.require_somewhere(call.user, Ability.OPERATE)
    sent = call.body(_Request, limits.JOB_BODY)
    if sent.PreserveResources:
        raise Refused("schedweb does not support -preserve-resources.")
    reading = _reader(call, sent, job_id)()
    job, notes = _with_source(reading.job, read_part(sent.Submission, _Submission))
    expected = None
    if sent.EnforceIndex or sent.PreserveCounts:
        current = call.snapshot.jobs.get(job.key)
        if sent.EnforceIndex:
            expected = enforce_index(call, current, sent.JobModifyIndex)
        if sent.PreserveCounts and current:
            job = _with_counts_of(current, job)
    outcome = job_submit(cluster=call.cluster, user=call.user, job=job, expected_version=expected)
    index = outcome.index if outcome.made_version else jobs.modify_index(call, outcome.job)
    return receipt(outcome) | {
        "JobModifyIndex": index,
        "Warnings": _warnings(reading.warnings, notes),
    }


def enforce_index(call: Call, current: Job | None, wanted: int) -> int:
    """Return the version that the write expects. The nomad command matches the error's text."""
    found = jobs.modify_index(call, current)
    if found == wanted:
        return current.version if current else -1
    cause = f"job exists with conflicting job modify index: {found}"
    if not found or not wanted:
        cause = "job already exists" if found else "job does not exist"
    raise Conflict(f"Enforcing job modify index {wanted}: {cause}")


def _reader(call: Call, sent: _Request, job_id: str | None = None) -> Callable[[], Reading]:
    """A function that reads the job, here or in a question process.

    The URL's region and namespace override the body's, which override the job's.
    """
    if not sent.Job:
        raise Refused("The body needs Job, a job in Nomad's JSON.")
    call.region = call.region or sent.Region or read_part(sent.Job, _Heading).Region
    document, namespace = sent.Job, call.text("namespace")
    if namespace := namespace or (sent.Namespace if sent.Namespace != "default" else ""):
        others = {name: value for name, value in document.items() if name.lower() != "namespace"}
        document = others | {"Namespace": namespace}
    return partial(_read, document, job_id, call.cluster.policy.priority_limit)


def _read(document: Document, job_id: str | None, max_priority: int) -> Reading:
    reading = read_document(document, max_priority=max_priority)
    if job_id not in (None, reading.job.id):
        raise Refused(f'The path names job "{job_id}", but the body has "{reading.job.id}".')
    return reading


def _with_source(job: Job, sent: _Submission) -> tuple[Job, list[str]]:
    """A text that cannot be kept is only a warning, since the job itself is sound."""
    if not sent.Source:
        return job, []
    try:
        source = job_source(sent.Source, variables=sent.VariableFlags, var_files=[sent.Variables])
    except JobRefused as refusal:
        return job, [f"The job's source is not kept: {refusal}"]
    return with_lines(replace(job, source=source)), []


def _with_counts_of(current: Job, job: Job) -> Job:
    groups = (replace(g, count=(current.group(g.name) or g).count) for g in job.groups)
    return replace(job, groups=tuple(groups))


def _warnings(found: Iterable[Diagnostic], more: Iterable[str] = ()) -> str:
    return "\n".join(f"* {text}" for text in (*(warning.text for warning in found), *more))
