"""What happens when time passes."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from schedweb.domain.deployment import Deployment
from schedweb.domain.job import Job, JobKey
from schedweb.domain.node import Node
from schedweb.domain.queue import SWEEP_INTERVAL, WOKEN, Trigger, Waiting
from schedweb.domain.reservation import Reservation
from schedweb.engine.evaluation import gangs
from schedweb.engine.lifecycle import deployments, drains, launches, reservations
from schedweb.engine.lifecycle.waking import wake
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot

Timed = Node | Job | Deployment | Reservation | Waiting | None


def tick(snapshot: Snapshot, now: float) -> Change:
    """Everything that has fallen due."""
    change = drains.advance(snapshot, now)
    for deployment in snapshot.deployments.values():
        if any(time <= now for time in _times(deployment)):
            change.absorb(deployments.advance(snapshot.apply(change), deployment.job, now))
    for job in snapshot.jobs.values():
        if job.next_launch is not None and job.next_launch <= now:
            change.absorb(launches.launch_due(snapshot, job, now))
    for reservation in snapshot.reservations.values():
        if any(time <= now for time in _times(reservation)):
            change.absorb(reservations.end(snapshot, reservation, "expired"))
    for key, entry in snapshot.waiting.items():
        if entry.gang_deadline is not None and entry.gang_deadline <= now:
            change.absorb(_time_out_gang(snapshot, key))
        elif entry.tried_at + SWEEP_INTERVAL <= now and key not in change.waiting:
            change.put(wake(entry))
    return change


def next_due(snapshot: Snapshot, now: float | None = None) -> float | None:
    """When `tick` next has something to do. Work that it woke at `now` waits a whole turn."""
    s = snapshot
    timed = (s.nodes.draining, s.jobs.values(), s.deployments.values(), s.reservations.values())
    times = [
        time for kind in (*timed, s.waiting.values()) for each in kind for time in _times(each)
    ]
    return min(
        (now + SWEEP_INTERVAL if now is not None and t <= now else t for t in times), default=None
    )


def first_timer(change: Change) -> float | None:
    """The earliest time that a change asks to be reminded of."""
    kinds: Iterable[Iterable[Timed]] = (
        change.nodes.values(),
        change.jobs.values(),
        change.deployments.values(),
        change.reservations.values(),
        change.waiting.values(),
    )
    return min((time for kind in kinds for each in kind for time in _times(each)), default=None)


def _times(timed: Timed) -> Iterator[float]:
    times: list[float | None] = []
    match timed:
        case Job():
            times = [timed.next_launch]
        case Node() if timed.drain:
            times = [timed.drain.deadline]
        case Deployment() if timed.status == "running":
            times = [progress.deadline for progress in timed.groups.values()]
        case Reservation() if not timed.finished and not timed.gang:
            times = [timed.expires_at]
        case Waiting():
            times = [timed.tried_at + SWEEP_INTERVAL, timed.gang_deadline]
    return (time for time in times if time is not None)


def _time_out_gang(snapshot: Snapshot, key: JobKey) -> Change:
    """A hard gang gives up. A soft one goes on as an ordinary job, and takes what fits."""
    job, change = snapshot.job(key), gangs.released(snapshot, key, "expired")
    entry = snapshot.waiting[key]
    if job.gang and job.gang.style == "hard" and gangs.is_gathering(job):
        change.put(replace(job, gang_state="failed"))
        change.waiting[key] = None
    else:
        # It keeps its age, so it is first to the room that its placeholders held.
        change.put(replace(job, gang_state="started"), Trigger(key, WOKEN, job.priority))
        change.put(replace(entry, gang_deadline=None, gang_could_fit=False))
    return change
