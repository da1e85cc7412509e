"""Read the jobs that a Nomad cluster holds, and the text that they were submitted as."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from schedweb.domain.job import Job, Source
from schedweb.formats.nomad.wire import Document, Wire, read_each
from schedweb.jobspec import JobRefused, read_document, with_lines


class _Submission(Wire):
    Source: str | None = None
    Format: str | None = None
    VariableFlags: dict[str, str] | None = None
    Variables: str | None = None


class _Versions(Wire):
    Versions: list[msgspec.Raw] | None = None


def read_versions(data: bytes) -> list[Job]:
    """The answer to `GET /v1/job/:id/versions`."""
    (answer,) = read_each([msgspec.Raw(data)], "list of versions", _Versions, lambda read: read)
    return read_jobs(answer.Versions or ())


def read_jobs(documents: Iterable[msgspec.Raw]) -> list[Job]:
    """Whatever Nomad accepted is taken, even where our own validation would refuse it."""
    return read_each(documents, "job", Document, _job)


def _job(document: Document) -> Job:
    if "JobSummary" in document and "TaskGroups" not in document:
        raise ValueError("This is an entry of the list of jobs. Save GET /v1/job/:id instead.")
    if not (document.get("ID") or document.get("Job")):
        raise ValueError("It has no ID.")
    try:
        job = read_document(_as_written(document), lenient=True).job
    except JobRefused as refusal:
        raise ValueError(str(refusal)) from None
    job = with_status(job, str(document.get("Status")))
    # Nomad has no gangs, and has already started whatever fitted.
    return replace(job, gang_state="started") if job.gang else job


def _as_written(document: Document) -> Document:
    """Less the blanks that Nomad filled in before 1.10, or the job's own file would replace it."""
    groups = document.get("TaskGroups")
    if "VaultToken" not in document or not isinstance(groups, list):  # 1.10 dropped that field
        return document
    for group in (each for each in groups if isinstance(each, dict)):
        if group.get("Consul") == {"Namespace": "", "Cluster": "default", "Partition": ""}:
            del group["Consul"]
        networks = group.get("Networks")
        for network in networks if isinstance(networks, list) else ():
            if isinstance(network, dict) and network.get("MBits") == 0:
                del network["MBits"]
    return document


def with_status(job: Job, status: str) -> Job:
    """Nomad collects a dead batch job's allocations, so only its status says that it has run."""
    finished = status == "dead" and job.is_batch and not (job.stopped or job.is_template)
    return job if finished == job.finished else replace(job, finished=finished)


def with_submission(job: Job, data: bytes) -> Job:
    """Attach `GET /v1/job/:id/submission`. Its text can be stale, so it only adds line numbers."""
    (submission,) = read_each([msgspec.Raw(data)], "submission", _Submission, lambda read: read)
    if not submission.Source:
        return job
    source = Source(
        text=submission.Source,
        format="json" if submission.Format == "json" else "hcl",
        variables=submission.VariableFlags or {},
        var_file=submission.Variables or "",
    )
    return with_lines(replace(job, source=source))
