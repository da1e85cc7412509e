"""Jobs as Nomad lists and sums them up, and as those may see them who must not read secrets."""

from collections.abc import Mapping

from schedweb.domain.job import Job, Source
from schedweb.engine import Counts
from schedweb.formats.nomad.wire import Document, nanoseconds
from schedweb.jobspec.extensions import PREFIX

# By an allocation's status.
_SUMMARY_WORDS = {
    "pending": "Starting",
    "running": "Running",
    "complete": "Complete",
    "failed": "Failed",
    "lost": "Lost",
    "unknown": "Unknown",
}
# What is shown is listed, not what is hidden, so that a field that Nomad adds starts out hidden.
_PLACEMENT = ("Name", "Constraints", "Affinities", "Spreads")
_POLICIES = ("Update", "Migrate", "Reschedule", "ReschedulePolicy", "RestartPolicy", "Disconnect")
_OPEN_IN_JOB = frozenset(
    (*_PLACEMENT, *_POLICIES, "ID", "Region", "Namespace", "Type", "Priority", "AllAtOnce")
) | {
    *("Datacenters", "NodePool", "Periodic", "ParameterizedJob", "ParentID", "Dispatched", "Stop"),
    *("Status", "StatusDescription", "Stable", "Version", "SubmitTime"),
    *("CreateIndex", "ModifyIndex", "JobModifyIndex"),
}
_OPEN_IN_GROUP = frozenset((*_PLACEMENT, *_POLICIES, "Count", "Networks", "EphemeralDisk"))
_OPEN_IN_TASK = frozenset((*_PLACEMENT, *_POLICIES, "Driver", "Kind", "Lifecycle", "Resources"))


def job_stub(job: Job) -> Document:
    """An entry of `GET /v1/jobs`, less its status, summary and indexes."""
    return {
        "ID": job.id,
        "ParentID": job.parent_id,
        "Name": job.name or job.id,
        "Namespace": job.namespace,
        "Datacenters": job.datacenters,
        "NodePool": job.pool,
        "Type": job.type,
        "Priority": job.priority,
        "Periodic": job.periodic is not None,
        "ParameterizedJob": job.parameterized is not None,
        "Stop": job.stopped,
        "StatusDescription": "",
        "SubmitTime": nanoseconds(job.submitted_at),
    }


def summary_document(
    job: Job,
    groups: Mapping[str, Counts],
    allocations: Mapping[tuple[str, str], int],
    children: Mapping[str, int],
) -> Document:
    """`allocations` are counted by group and status, and `children` by their status."""
    return {
        "JobID": job.id,
        "Namespace": job.namespace,
        "Summary": {
            name: {"Queued": counts.queued}
            | {word: allocations.get((name, status), 0) for status, word in _SUMMARY_WORDS.items()}
            for name, counts in groups.items()
        },
        "Children": {s.title(): children.get(s, 0) for s in ("pending", "running", "dead")},
    }


def submission_document(job: Job, source: Source) -> Document:
    return {
        "JobID": job.id,
        "Namespace": job.namespace,
        "Version": job.version,
        "Source": source.text,
        "Format": "json" if source.format == "json" else "hcl2",
        "VariableFlags": source.variables,
        "Variables": source.var_file,
    }


def without_secrets(job: Document) -> Document:
    """Only what bears on scheduling. Config, env, templates, meta and the like become null."""
    groups = [
        _only(group, _OPEN_IN_GROUP)
        | {"Tasks": [_only(task, _OPEN_IN_TASK) for task in group.get("Tasks") or ()]}
        for group in job.get("TaskGroups") or ()
    ]
    return _only(job, _OPEN_IN_JOB) | {"TaskGroups": groups}


def _only(section: Document, shown: frozenset[str]) -> Document:
    ours = {k: v for k, v in (section.get("Meta") or {}).items() if k.startswith(PREFIX)}
    return {k: v if k in shown else None for k, v in section.items()} | {"Meta": ours or None}
