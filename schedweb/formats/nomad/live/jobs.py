"""The step that reads jobs. The list lacks their groups, so each changed one is fetched."""

from contextlib import suppress
from functools import partial
from urllib.parse import quote

import msgspec

from schedweb.domain.job import MAX_ALLOCATIONS, MAX_PRIORITY, Job, JobKey
from schedweb.engine import Change
from schedweb.formats.nomad.client import Forbidden, Missing, ServerError
from schedweb.formats.nomad.jobs import read_jobs, read_versions, with_status, with_submission
from schedweb.formats.nomad.live.reader import JobEntry, Reader, check_names
from schedweb.formats.problems import Unreadable
from schedweb.jobspec.decode.limits import MAX_NAME_LENGTH


def read(reader: Reader) -> None:
    listing, cursor = reader.listing("jobs", JobEntry, namespace="*"), reader.cursor
    listed = {entry.key: entry for entry in listing.entries}
    reader.listed_jobs = listing.entries
    reader.finished = {key for key, entry in listed.items() if entry.Status == "dead"}
    known = reader.snapshot.jobs
    unlisted = known.keys() - listed.keys()
    change = Change(purged_jobs={key for key in unlisted if not listing.may_hide(key.id)})
    changed = [
        entry
        for key, entry in listed.items()
        if key not in known or cursor.jobs.get(entry.name) != (entry.CreateIndex, entry.ModifyIndex)
    ]
    unread = {entry.key for entry in changed} | (unlisted - change.purged_jobs)
    indexes = dict(cursor.jobs)
    for entry, fetched in reader.fetch_each("jobs", changed, partial(_fetch, reader), _name):
        if fetched is None:
            continue
        job, index = fetched
        unread.remove(job.key)
        reader.note_index("jobs", index)
        before = known.get(job.key)
        created_before, _ = indexes.get(entry.name, (entry.CreateIndex, 0))
        # A job that was purged and run again starts its versions afresh.
        if before and (created_before != entry.CreateIndex or job.version < before.version):
            change.purged_jobs.add(job.key)
        if job != before or job.key in change.purged_jobs:
            change.put(job)
        indexes[entry.name] = (entry.CreateIndex, entry.ModifyIndex)
    for key in sorted(listed.keys() & known.keys() - {entry.key for entry in changed}):
        if (job := with_status(known[key], listed[key].Status)) is not known[key]:
            change.put(job)
    if change.purged_jobs or any(key not in known for key, _ in change.jobs):
        cursor.deployments = 0  # what the token can see may have changed
    reader.apply(change)
    reader.incomplete |= unread
    names = map("/".join, reader.snapshot.jobs)
    cursor.jobs = {name: indexes[name] for name in names if name in indexes}


def versions(reader: Reader, key: JobKey) -> list[Job]:
    """The versions that Nomad keeps of a job."""
    body = reader.get(f"{_route(key)}/versions", namespace=key.namespace).body
    return [_checked(job, key) for job in read_versions(body)]


def _name(entry: JobEntry) -> str:
    return entry.name


def _route(key: JobKey) -> str:
    return f"job/{quote(key.id, safe='')}"


def _fetch(reader: Reader, entry: JobEntry) -> tuple[Job, int] | None:
    """The job and its index, or None if the token may only list it. The access step says so."""
    key = entry.key
    check_names(*key)
    if len(key.id) > MAX_NAME_LENGTH:
        raise Unreadable(f"Its id is longer than {MAX_NAME_LENGTH} characters.")
    # Nomad takes the end of an id such as "a/summary" for a route, but not if a route follows it.
    is_ambiguous = "/" in key.id and key.id.rpartition("/")[2].isalpha()
    route = f"{_route(key)}/versions" if is_ambiguous else _route(key)
    try:
        answer = reader.get_listed(route, entry, namespace=key.namespace)
    except Forbidden:
        return None
    found = read_versions(answer.body) if is_ambiguous else read_jobs([msgspec.Raw(answer.body)])
    if not found:
        raise Unreadable("Nomad has no version of it.")
    job = _checked(max(found, key=lambda job: job.version), key)
    if is_ambiguous:
        job = with_status(job, entry.Status)
    with suppress(Missing, Forbidden, ServerError, Unreadable):  # a job need not have a source
        query = {"namespace": key.namespace, "version": str(job.version)}
        job = with_submission(job, reader.get(f"{_route(key)}/submission", **query).body)
    return job, answer.index


def _checked(job: Job, key: JobKey) -> Job:
    if job.key != key:
        raise Unreadable("Nomad answered with another job.")
    if not job.groups:
        raise Unreadable("It has no group that can be read.")
    if sum(abs(group.count) for group in job.groups) > MAX_ALLOCATIONS:
        raise Unreadable(f"Its counts add up to over {MAX_ALLOCATIONS:,}.")
    check_names(job.name, job.parent_id, *(group.name for group in job.groups))
    if not (0 <= job.priority <= MAX_PRIORITY and 0 <= job.version < 2**63):
        raise Unreadable("Its priority or version is out of range.")
    return job
