"""Reading jobs: lists, summaries, versions and sources."""

from collections.abc import Iterator, Sequence
from functools import partial

from schedweb.api.nomad.calls import Call, indexes
from schedweb.api.nomad.pages import Page, in_namespace, page_of, with_prefix
from schedweb.control import access, models
from schedweb.control.access import Ability
from schedweb.control.models import Cluster, User
from schedweb.control.questions import PLAN, question
from schedweb.control.selectors.children import child_statuses
from schedweb.control.selectors.job_totals import allocation_counts, newest_version_indexes
from schedweb.control.selectors.jobs import (
    job_get,
    job_summaries,
    job_summary,
    job_version_get,
    job_versions,
)
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.job import Job
from schedweb.formats.nomad.job_diff import job_diff
from schedweb.formats.nomad.job_documents import (
    job_stub,
    submission_document,
    summary_document,
    without_secrets,
)
from schedweb.formats.nomad.wire import Document
from schedweb.jobspec import job_document


def shown(call: Call, job: Job) -> Document:
    return _as_seen_by(call.user, call.cluster, job)


def _as_seen_by(user: User, cluster: Cluster, job: Job) -> Document:
    """A job's document, as far as the user may see it."""
    document = job_document(job) | {"Region": cluster.name}
    return (
        document
        if access.can_see_sources(user, cluster, job.namespace)
        else without_secrets(document)
    )


@question(PLAN)
def differences(
    *, cluster: Cluster, user: User, pairs: Sequence[tuple[Job | None, Job]]
) -> list[Document]:
    seen = partial(_as_seen_by, user, cluster)
    return [job_diff(seen(old) if old else None, seen(new)) for old, new in pairs]


def listed(call: Call) -> Page:
    def unlisted(row: models.Job) -> Document:
        job = call.snapshot.jobs.get(row.key)
        document = shown(call, job) if job else {}
        return {k: v for k, v in document.items() if k != "Status" and not k.endswith("Index")}

    rows = with_prefix(in_namespace(call, models.Job), "job_id", call.text("prefix"))
    return page_of(call, rows, lambda batch: _stubs(call, batch), unlisted)


def read(call: Call, job_id: str) -> Document:
    return document_of(call, job_get(call.cluster, call.key(job_id)))


def document_of(call: Call, row: models.Job) -> Document:
    return _version_documents(call, row, [job_version_get(call.cluster, row.key, row.version)])[0]


def summary(call: Call, job_id: str) -> Document:
    for _, stub in _stubs(call, [job_get(call.cluster, call.key(job_id))]):
        return dict(stub["JobSummary"])
    raise NotFound(f'Job "{job_id}" has just been purged.')


def versions(call: Call, job_id: str) -> Document:
    """Newest first. A diff is from the version before, or from `diff_version`."""
    row = job_get(call.cluster, call.key(job_id))
    kept, base = list(job_versions(call.cluster, row.key)), call.number("diff_version")
    if call.text("diff_tag"):
        raise Refused("schedweb does not tag versions. Give a version's number instead.")
    olds = kept[1:] if base is None else [job_version_get(call.cluster, row.key, base)] * len(kept)
    compared = zip(olds, kept, strict=False) if call.flag("diffs") else ()
    pairs = [(old.value, new.value) for old, new in compared]
    return {
        "Versions": _version_documents(call, row, kept),
        "Diffs": differences(**call.caller, pairs=pairs) if pairs else None,
    }


def submission(call: Call, job_id: str) -> Document:
    access.require_somewhere(call.user, Ability.READ_SOURCES)
    access.require_job(call.cluster, call.key(job_id))
    access.require(call.user, Ability.READ_SOURCES, call.cluster, call.namespace)
    version = call.number("version")
    if version is None:
        raise Refused("The parameter version is required.")
    job = job_version_get(call.cluster, call.key(job_id), version).value
    if job.source is None:
        raise NotFound(f'Version {version} of job "{job.id}" was submitted without its source.')
    return submission_document(job, job.source)


def scale_status(call: Call, job_id: str) -> Document:
    row = job_get(call.cluster, call.key(job_id))
    job = call.snapshot.job(row.key)
    live = [a for a in call.snapshot.allocations_of(row.key).values() if a.live]
    groups = {
        group.name: {
            "Desired": group.count,
            "Placed": len(own := [a for a in live if a.group == group.name]),
            "Running": sum(a.status == "running" for a in own),
            "Healthy": sum(a.healthy is True for a in own),
            "Unhealthy": sum(a.healthy is False for a in own),
            "Events": None,
        }
        for group in job.groups
    }
    return {
        "JobID": job.id,
        "Namespace": job.namespace,
        "JobStopped": job.stopped,
        "JobCreateIndex": row.create_index,
        "JobModifyIndex": modify_index(call, job),
        "TaskGroups": groups,
    }


def modify_index(call: Call, job: Job | None) -> int:
    """Nomad's `JobModifyIndex`: that of the write which made this version, or 0 for no job."""
    return job_version_get(call.cluster, job.key, job.version).create_index if job else 0


def _version_documents(
    call: Call, row: models.Job, kept: list[models.JobVersion]
) -> list[Document]:
    common = {"Status": job_summary(call.cluster, row.key).status, "CreateIndex": row.create_index}
    return [
        shown(call, version.value)
        | common
        | {"ModifyIndex": version.modify_index, "JobModifyIndex": version.create_index}
        for version in kept
    ]


def _stubs(call: Call, rows: Sequence[models.Job]) -> Iterator[tuple[models.Job, Document]]:
    by_key, pks, with_meta = {r.key: r for r in rows}, [r.pk for r in rows], call.flag("meta")
    indexes_of_versions, counts = newest_version_indexes(pks), allocation_counts(pks)
    children = child_statuses(call.snapshot, by_key)
    for found in job_summaries(call.cluster, by_key):
        job, row = found.job, by_key[found.job.key]
        summed = summary_document(job, found.groups, counts[row.pk], children[job.key])
        state = {
            "Status": found.status,
            "JobSummary": summed | indexes(row),
            "JobModifyIndex": indexes_of_versions.get(row.pk, 0),
            "Meta": shown(call, job)["Meta"] if with_meta else None,
        }
        yield row, job_stub(job) | indexes(row) | state
