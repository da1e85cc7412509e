"""The events of what Nomad did, or had done to it, dated by its own times."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Job, JobKey
from schedweb.engine import Snapshot
from schedweb.explain.events.event import MAX_SINGLE_EVENTS, Event, about
from schedweb.explain.events.jobs import node_name
from schedweb.explain.words import allocation_name, count, job_name, listing


class JobHistory(NamedTuple):
    """What became of one job's name between two refreshes."""

    key: JobKey
    before: Job | None  # at the earlier refresh
    is_removed: bool  # Nomad no longer has `before`
    submissions: list[float]  # of a job that was purged before any refresh saw it
    ends: list[float]  # the stops of a job that Nomad no longer has, and last its purge
    versions: list[Job]  # the new ones of the job that it has now, oldest first


def job_events(history: JobHistory) -> Iterator[Event]:
    key, previous, name = history.key, history.before, job_name(history.key)
    for at in history.submissions:
        yield about(key, "Normal", "JobSubmitted", f"{name} was submitted.", at=at)
    # The stop that `before` already shows has had its event.
    ends = [at for at in history.ends if previous is None or at > previous.submitted_at]
    for at in ends[:-1]:
        yield about(key, "Normal", "JobStopped", f"{name} was stopped.", at=at)
    if ends:
        yield about(key, "Normal", "JobPurged", f"{name} was purged.", at=ends[-1])
    elif previous and history.is_removed:
        yield from _removal(previous)
    if history.is_removed:
        previous = None
    for job in history.versions:
        reason, message = _what_made(job, previous)
        # Older releases of Nomad leave the time as it was when they stop a job.
        is_dated = job.submitted_at > (previous.submitted_at if previous else 0)
        yield about(key, "Normal", reason, message, at=job.submitted_at if is_dated else None)
        previous = job


def _removal(job: Job) -> Iterator[Event]:
    """Nomad keeps no record of collecting a dead job, or of purging one that only launches."""
    if not (job.parent_id and job.finished):
        message = f"{job_name(job.key)} is no longer listed. It was purged, or Nomad collected it."
        yield about(job.key, "Normal", "JobRemoved", message)


def _what_made(job: Job, previous: Job | None) -> tuple[str, str]:
    name, version = job_name(job.key), f"version {job.version}"
    if job.stopped:
        return "JobStopped", f"{name} was stopped, as {version}."
    if previous is None and job.parent_id:
        return "JobLaunched", f"{name} was launched."
    if previous and not previous.stopped and previous.version == job.version - 1:
        scaled = [
            f"{group.name} from {old.count:,} to {group.count:,}"
            for group in job.groups
            if (old := previous.group(group.name)) and old.count != group.count
        ]
        if scaled and previous.fingerprint == job.fingerprint:
            return "JobScaled", f"{name} was scaled, as {version}: {listing(scaled)}."
    return "JobSubmitted", f"{name} was submitted, as {version}."


def evictions(
    snapshot: Snapshot, victims: Sequence[Allocation], evictors: Mapping[str, Allocation]
) -> Iterator[Event]:
    """`evictors` has the allocations that they made way for, by id, where those are known."""

    def when(victim: Allocation) -> float:
        """A victim's own time moves on when its node stops it."""
        evictor = evictors.get(victim.evicted_by)
        return evictor.created_at if evictor else victim.evicted_at or 0

    if len(victims) <= MAX_SINGLE_EVENTS:
        for each in victims:
            name = allocation_name(each.job, each.group, each.index)
            node, evictor = node_name(snapshot, each.node_id), evictors.get(each.evicted_by)
            message = (
                f"{name} (priority {each.priority}) was evicted from {node} "
                f"for {_evictor(evictor)}."
            )
            yield about(
                each.job,
                "Warning",
                "Preempted",
                message,
                at=when(each),
                node_id=each.node_id,
                allocation_id=each.id,
            )
        return
    times: dict[tuple[JobKey, str], list[float]] = defaultdict(list)
    for each in victims:
        times[each.job, _evictor(evictors.get(each.evicted_by))].append(when(each))
    for (key, winner), own in times.items():
        message = f"{job_name(key)}: {count(len(own), 'allocation')} evicted for {winner}."
        yield about(key, "Warning", "Preempted", message, at=max(own), subjects=len(own))


def _evictor(allocation: Allocation | None) -> str:
    if allocation is None:
        return "an allocation that Nomad does not list"
    return f"{job_name(allocation.job)} (priority {allocation.priority})"
