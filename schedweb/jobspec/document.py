"""Between a Job and the parts of Nomad's JSON that a server, not the author, sets."""

import base64
import binascii

import msgspec
from msgspec.structs import replace

from schedweb.domain.job import Constraint, Job
from schedweb.jobspec.schema.fields import SECOND
from schedweb.jobspec.schema.jobs import JOB, SERVER_FIELDS
from schedweb.jobspec.section import Document, Section, published

_BLANK_SERVER_FIELDS = {
    field.key: {"string": "", "number": 0, "bool": False}.get(field.kind) for field in SERVER_FIELDS
} | {"Payload": None}


def job_document(job: Job) -> Document:
    """The job in Nomad's JSON, as it stands now. `Status` and the indexes are left blank."""
    written = msgspec.json.decode(job.document or "{}")
    counts = {group.name: group.count for group in job.groups}
    for group in written.get("TaskGroups", ()):
        group["Count"] = counts.get(group["Name"], group["Count"])
        if own := job.group(group["Name"]):
            _drop_unimplied(group, own.constraints)
            for task, own_task in zip(group.get("Tasks", ()), own.tasks, strict=False):
                _drop_unimplied(task, own_task.constraints)
    if job.periodic is None:
        written.pop("Periodic", None)
    if job.parameterized is None and not job.dispatched:
        written.pop("ParameterizedJob", None)
    return with_server_fields(written) | {
        "ID": job.id,
        "Name": job.name or job.id,
        "Namespace": job.namespace,
        "Type": job.type,
        "NodePool": job.pool,
        "Priority": job.priority,
        "Meta": dict(job.meta) or None,
        "Version": job.version,
        "Stop": job.stopped,
        "Stable": job.stable,
        "SubmitTime": round(job.submitted_at * 1_000_000) * 1000,
        "ParentID": job.parent_id,
        "Dispatched": job.dispatched,
        "DispatchIdempotencyToken": job.idempotency_token or None,
        "Payload": base64.b64encode(job.payload).decode() or None,
    }


def _drop_unimplied(owner: Document, constraints: tuple[Constraint, ...]) -> None:
    """The document has all that today's Nomad implies, and an older server implies less."""
    attributes = {constraint.attribute for constraint in constraints}
    kept = [
        each
        for each in owner.pop("Constraints", None) or ()
        if not each.get("LTarget", "").startswith("${attr.") or each["LTarget"] in attributes
    ]
    owner["Constraints"] = kept or None


def with_server_fields(job: Document) -> Document:
    return published(JOB, _BLANK_SERVER_FIELDS | job)


def take_server_fields(job: Section) -> Document:
    return {key: job.pop(key, blank) for key, blank in _BLANK_SERVER_FIELDS.items()}


def as_held(job: Job, held: Document) -> Job:
    """The job with what its server had recorded. A dispatched child launches nothing itself."""
    return replace(
        job,
        version=held["Version"],
        stopped=held["Stop"],
        stable=held["Stable"],
        submitted_at=held["SubmitTime"] / SECOND,
        parent_id=held["ParentID"],
        dispatched=held["Dispatched"],
        payload=_payload(held["Payload"]),
        parameterized=None if held["Dispatched"] else job.parameterized,
    )


def _payload(text: str | None) -> bytes:
    try:
        return base64.b64decode((text or "").encode())
    except binascii.Error:
        return b""
