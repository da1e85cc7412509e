"""What happens when time passes."""

from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.domain.queue import SWEEP_INTERVAL, WOKEN, Trigger
from schedweb.engine.evaluation import gangs
from schedweb.engine.lifecycle import deployments, disconnects, drains, launches, reservations
from schedweb.engine.lifecycle.waking import wake
from schedweb.engine.state.change import Change
from schedweb.engine.state.kinds import DEPLOYMENTS, KINDS, NODES, RESERVATIONS
from schedweb.engine.state.snapshot import Snapshot

_TIMED = [kind for kind in KINDS if kind.timers]


def tick(snapshot: Snapshot, now: float) -> Change:
    """Everything that has fallen due."""
    change = drains.advance(snapshot, now)
    for node in snapshot.nodes.awaited:
        if node.lost_at is not None and node.lost_at <= now:
            after = snapshot.apply(change)
            change.absorb(disconnects.await_or_lose(after, after.node(node.id), now))
    for deployment in snapshot.deployments.values():
        if DEPLOYMENTS.is_due(deployment, now):
            change.absorb(deployments.advance(snapshot.apply(change), deployment.job, now))
    for job in snapshot.jobs.values():
        if job.next_launch is not None and job.next_launch <= now:
            change.absorb(launches.launch_due(snapshot, job, now))
    for reservation in snapshot.reservations.values():
        if RESERVATIONS.is_due(reservation, now):
            change.absorb(reservations.end(snapshot, reservation, "expired"))
    for key, entry in snapshot.waiting.items():
        if entry.gang_deadline is not None and entry.gang_deadline <= now:
            change.absorb(_time_out_gang(snapshot, key))
        elif entry.tried_at + SWEEP_INTERVAL <= now and key not in change.waiting:
            change.put(wake(entry))
    change.absorb(_declared_timers(snapshot, now))
    return change


def _declared_timers(snapshot: Snapshot, now: float) -> Change:
    """What is due among the kinds that say for themselves what a timer does."""
    change = Change()
    for kind in KINDS:
        if kind.when_due is None:
            continue
        for value in (each for each in snapshot.values(kind) if kind.is_due(each, now)):
            if (successor := kind.when_due(value, now)) is None:
                change.remove(kind, kind.key(value))
            else:
                change.put(successor)
    return change


def next_due(snapshot: Snapshot, now: float | None = None) -> float | None:
    """When `tick` next has something to do. What is still due at `now` waits a sweep interval."""
    timed_nodes = snapshot.nodes.draining + snapshot.nodes.awaited  # the others have no timer
    times = [
        time
        for kind in _TIMED
        for value in (timed_nodes if kind is NODES else snapshot.values(kind))
        for time in kind.times(value)
    ]
    return min(
        (now + SWEEP_INTERVAL if now is not None and t <= now else t for t in times), default=None
    )


def first_timer(change: Change) -> float | None:
    """The earliest timer of the values that a change writes."""
    times = (time for kind in _TIMED for each in change.written(kind) for time in kind.times(each))
    return min(times, default=None)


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
