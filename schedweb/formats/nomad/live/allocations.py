"""The step that reads allocations. Only those that changed, or whose job did, are converted."""

import re
from collections import defaultdict
from contextlib import suppress
from datetime import datetime

import msgspec
from msgspec.structs import replace

from schedweb.domain.allocation import ENDED, Allocation
from schedweb.domain.job import Job, JobKey
from schedweb.engine import Change
from schedweb.formats.nomad.allocations import read_allocations
from schedweb.formats.nomad.client import Forbidden, Missing, ServerError
from schedweb.formats.nomad.live import deployments, jobs, nodes
from schedweb.formats.nomad.live.reader import Entry, Listing, Reader, check_names
from schedweb.formats.nomad.live.succession import AllocationEntry, successors
from schedweb.formats.nomad.wire import seconds
from schedweb.formats.problems import Unreadable

GONE = "Nomad no longer lists this allocation"
MAX_FILTERED_JOBS = 50
_PLAIN_ID = re.compile(r"[\w./-]{1,200}", re.ASCII)  # it needs no escaping in a filter
_QUERY = {"namespace": "*", "resources": "true", "task_states": "false"}


class _Evaluation(Entry):
    TriggeredBy: str = ""
    WaitUntil: datetime | None = None


def read(reader: Reader) -> None:
    cursor = reader.cursor
    job_ids = _jobs_to_list(reader)
    if job_ids is None:
        is_settled = not (_changed_jobs(reader) or cursor.retry_jobs)
        if is_settled and reader.is_unchanged("allocations", cursor.allocations, namespace="*"):
            return
        listing = reader.listing("allocations", AllocationEntry, **_QUERY)
    elif job_ids:
        pattern = "|".join(sorted(job_ids)).replace(".", "[.]")
        only = f'JobID matches "^({pattern})$"'
        listing = reader.listing("allocations", AllocationEntry, filter=only, **_QUERY)
    else:
        return
    live = [entry for entry in listing.entries if entry.is_live]
    if _refer_to_unknown(reader, live):  # Nomad moved on between the lists
        for step in (nodes, jobs, deployments):
            step.read(reader)
    _read_older_versions(reader, live + _ended_under_a_limit(reader, listing.entries))
    _apply(reader, listing, job_ids)
    if job_ids is None:
        cursor.allocations, cursor.allocations_by_job = listing.index, {}
    else:
        cursor.allocations_by_job = cursor.allocations_by_job | dict.fromkeys(
            job_ids, listing.index
        )


def _changed_jobs(reader: Reader) -> set[JobKey]:
    """An allocation takes values from its job and its deployment, so it changes with them."""
    change = reader.change
    deployed = {deployment.job for deployment in change.deployments.values()}
    return {key for key, _ in change.jobs} | change.purged_jobs | deployed


def _jobs_to_list(reader: Reader) -> set[str] | None:
    """The ids of the few jobs whose allocations can have changed, or None to list all."""
    if reader.changed_jobs is None or not reader.cursor.allocations:
        return None
    ids = {key.id for key in _changed_jobs(reader)}
    ids.update(reader.changed_jobs, reader.cursor.retry_jobs)
    return ids if len(ids) <= MAX_FILTERED_JOBS and all(map(_PLAIN_ID.fullmatch, ids)) else None


def _refer_to_unknown(reader: Reader, live: list[AllocationEntry]) -> bool:
    snapshot = reader.snapshot
    if "nodes" not in reader.unreadable and any(e.NodeID not in snapshot.nodes.row for e in live):
        return True
    return any(
        key not in snapshot.jobs or snapshot.job(key).version < version
        for key, version in {(entry.job, entry.JobVersion) for entry in live}
        if key not in reader.incomplete
    )


def _ended_under_a_limit(reader: Reader, entries: list[AllocationEntry]) -> list[AllocationEntry]:
    """Those whose volumes Nomad may still count toward a CSI plugin's limit."""
    return [
        entry
        for entry in entries
        if entry.DesiredStatus == "run" and not entry.is_live
        if (node := reader.snapshot.nodes.get(entry.NodeID))
        and any(plugin.max_volumes is not None for plugin in node.csi_plugins.values())
    ]


def _read_older_versions(reader: Reader, in_use: list[AllocationEntry]) -> None:
    """Read the older versions that still run. While a rollout is held, replacements get them."""
    snapshot = reader.snapshot
    wanted = {
        (key, version)
        for key, version in {(entry.job, entry.JobVersion) for entry in in_use}
        if key in snapshot.jobs
        and version < snapshot.job(key).version
        and not snapshot.job_version(key, version)
    }
    for key in sorted({key for key, _ in wanted}):
        with reader.isolated("job versions", "/".join(key)), suppress(Missing, Forbidden):
            found = jobs.versions(reader, key)
            # Not applied to the snapshot yet, which drops a version that no allocation runs.
            reader.change.put(*(job for job in found if (key, job.version) in wanted))


def _apply(reader: Reader, listing: Listing[AllocationEntry], job_ids: set[str] | None) -> None:
    snapshot, cursor, changed_jobs = reader.snapshot, reader.cursor, _changed_jobs(reader)
    unlisted = {
        id: allocation
        for key, own in snapshot.allocations.items()
        if job_ids is None or key.id in job_ids
        for id, allocation in own.items()
    }
    by_job: dict[JobKey, dict[str, tuple[AllocationEntry, msgspec.Raw]]] = defaultdict(dict)
    to_convert: dict[JobKey, set[str]] = defaultdict(set)
    modified, retried = set(), set(cursor.retry_jobs)
    for entry, document in zip(listing.entries, listing.documents, strict=True):
        if job_ids is not None and entry.JobID not in job_ids:
            continue
        known, key = unlisted.pop(entry.ID, None), entry.job
        by_job[key][entry.ID] = entry, document
        since = cursor.allocations_by_job.get(entry.JobID, cursor.allocations)
        is_restored = listing.index < since
        if entry.ModifyIndex > since or is_restored or not since:
            modified.add(entry.ID)
        is_doubtful = key in changed_jobs or entry.JobID in retried
        if entry.ID in modified or is_doubtful or _differs(entry, known):
            to_convert[key].add(entry.ID)
    change = Change()
    due = _reschedule_times(reader, [by_job[k][id][0] for k in to_convert for id in to_convert[k]])
    for key, ids in to_convert.items():
        change.put(*_changed(reader, key, by_job[key], ids, modified, due))
    for allocation in unlisted.values():
        if listing.may_hide(allocation.id):
            reader.incomplete.add(allocation.job)
        elif (gone := _gone(allocation)) != allocation:
            change.put(gone)
    retry = {key.id for key in reader.incomplete}
    if job_ids is not None:  # these changed after the filter was made
        retry |= {key.id for key in changed_jobs} - job_ids
    if listing.unreadable:
        retry.add("")  # no filter can name this, so the whole list is read again
    cursor.retry_jobs = sorted(retry)
    reader.apply(change)


def _reschedule_times(reader: Reader, entries: list[AllocationEntry]) -> dict[str, float | None]:
    """When Nomad will replace each failed or unknown one of these, by id, if it has booked that."""
    booked = {
        entry.ID: entry.FollowupEvalID
        for entry in entries
        if entry.ClientStatus in ("failed", "unknown")
        if entry.FollowupEvalID and not entry.NextAllocation
    }
    if not booked:
        return {}
    try:
        body = reader.get("evaluations", namespace="*", status="pending").body
        pending = msgspec.json.decode(body, type=list[_Evaluation] | None) or []
    except (Missing, Forbidden, ServerError, msgspec.DecodeError):
        return {}
    waits = (one for one in pending if one.TriggeredBy != "max-disconnect-timeout")
    times = {one.ID: seconds(one.WaitUntil) for one in waits}
    return {id: times.get(followup) for id, followup in booked.items()}


def _changed(
    reader: Reader,
    key: JobKey,
    own: dict[str, tuple[AllocationEntry, msgspec.Raw]],
    ids: set[str],
    modified: set[str],
    due: dict[str, float | None],
) -> list[Allocation]:
    """Those of one job's allocations that must be stored, given the `ids` that may have changed."""
    known, job = reader.snapshot.allocations_of(key), reader.snapshot.jobs.get(key)
    next_ids = successors(entry for entry, _ in own.values())
    previous_ids = {later: earlier for earlier, later in next_ids.items()}
    # Where Nomad makes no link, it modifies only one of the two.
    relatives = {
        links[id] for links in (previous_ids, next_ids) for id in ids & modified & links.keys()
    }
    modified |= relatives
    listed = [pair for id, pair in own.items() if id in ids or id in relatives]

    def linked(one: Allocation) -> Allocation:
        old = known.get(one.id, one)  # it remembers what Nomad has since collected or overwritten
        next_id = next_ids.get(one.id) or (one.next_id if one.live else old.next_id)
        return replace(
            one,
            previous_id=previous_ids.get(one.id) or old.previous_id,
            next_id=next_id,
            reschedule_at=due.get(one.id),
            evicted_at=one.evicted_at and (old.evicted_at or one.evicted_at),
            unknown_since=one.unknown_since and (old.unknown_since or one.unknown_since),
            retired=one.retired and (bool(next_id) or not _is_still_evicted(one, job)),
        )

    converted = [linked(one) for one in _convert(reader, key, listed)]
    is_on_unread_node = "nodes" in reader.unreadable and any(
        one.live and one.node_id not in reader.cursor.nodes for one in converted
    )
    if len(converted) < len(listed) or is_on_unread_node:
        reader.incomplete.add(key)
    # A snapshot drops history, so a finished allocation is stored only when Nomad modifies it.
    return [
        one
        for one in converted
        if one != known.get(one.id)
        if one.id in known or one.id in modified or not one.is_history
    ]


def _is_still_evicted(allocation: Allocation, job: Job | None) -> bool:
    """Whether it was evicted from a job that has wanted its place filled ever since."""
    group = job and job.group(allocation.group)
    if allocation.desired != "evict" or not job or not group or job.stopped or job.finished:
        return False
    return allocation.index < group.count


def _differs(entry: AllocationEntry, known: Allocation | None) -> bool:
    """A restored Nomad, or a token that sees more, changes a list without raising an index."""
    if known is None:
        return entry.DesiredStatus == "run" or entry.ClientStatus not in ENDED
    listed = (entry.DesiredStatus, entry.ClientStatus, entry.JobVersion)
    return listed != (known.desired, known.status, known.version)


def _convert(
    reader: Reader, key: JobKey, listed: list[tuple[AllocationEntry, msgspec.Raw]]
) -> list[Allocation]:
    """The readable ones among some allocations of one job."""
    snapshot = reader.snapshot
    numbers = {entry.JobVersion for entry, _ in listed}
    versions = [snapshot.job_version(key, n) or reader.change.jobs.get((key, n)) for n in numbers]
    context = list(filter(None, [*versions, snapshot.jobs.get(key)]))
    deployed = list(filter(None, [snapshot.deployments.get(key)]))

    def convert(documents: list[msgspec.Raw]) -> list[Allocation]:
        found = [one.allocation for one in read_allocations(documents, context, deployed)]
        check_names(*key, *{n for a in found for n in (a.id, a.group, a.node_id, a.evaluation_id)})
        return found

    with suppress(Unreadable):
        return convert([document for _, document in listed])
    readable = []
    for entry, document in listed:
        with reader.isolated("allocations", f"{entry.ID} of {entry.JobID}"):
            readable += convert([document])
    return readable


def _gone(allocation: Allocation) -> Allocation:
    if allocation.ended:
        return replace(allocation, retired=True)
    return replace(allocation, desired="stop", status="complete", reason=GONE, retired=True)
