"""Taking over a cluster that comes without its queue: from a folder, or from Nomad."""

from collections.abc import Iterator

from msgspec.structs import replace

from schedweb.domain.allocation import Allocation, victim_class
from schedweb.domain.job import Job
from schedweb.domain.queue import Trigger
from schedweb.domain.reservation import Reservation
from schedweb.engine.lifecycle.disconnects import await_or_lose
from schedweb.engine.lifecycle.jobs import upcoming_launch
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot

REASON = "import"


def take_over(snapshot: Snapshot, now: float) -> Change:
    """Ask for the evaluations that would change something, and schedule periodic launches."""
    change = Change()
    for job in snapshot.jobs.values():
        if job.next_launch is None and (launch := upcoming_launch(job, now)):
            change.put(replace(job, next_launch=launch))
        change.put(*_protected(snapshot, job), *_needed_triggers(snapshot, job, now))
    for node in snapshot.nodes:
        if node.status == "disconnected" and node.lost_at is None:
            change.absorb(await_or_lose(snapshot, node, now))
    for reservation in snapshot.reservations.values():
        if reservation.missing and not reservation.gang:
            outcome = evaluate(snapshot, reservation.key, now).change
            if reservation.key not in snapshot.waiting or _holds_more(snapshot, outcome):
                change.put(Trigger(reservation.key, REASON, reservation.priority))
    return change


def _protected(snapshot: Snapshot, job: Job) -> Iterator[Allocation]:
    """A mirror's allocations are not protected by `schedweb_*` keys. Here they are."""
    for allocation in snapshot.allocations_of(job.key).values():
        version = snapshot.job_version(job.key, allocation.version) or job
        if allocation.live and (group := version.group(allocation.group)):
            protection = victim_class(version, group, allocation.index)
            if allocation.victim_class == "ordinary" != protection:
                yield replace(allocation, victim_class=protection)


def _needed_triggers(snapshot: Snapshot, job: Job, now: float) -> Iterator[Trigger]:
    outcome = evaluate(snapshot, job.key, now).change
    if outcome.allocations or outcome.deployments or _holds_more(snapshot, outcome):
        yield Trigger(job.key, REASON, job.priority)
    for failed in snapshot.allocations_of(job.key).values():
        if failed.reschedule_at is not None:
            yield Trigger(job.key, "alloc-reschedule", job.priority, failed.reschedule_at)


def _holds_more(snapshot: Snapshot, change: Change) -> bool:
    def holds(reservation: Reservation | None) -> int:
        return len(reservation.holds) if reservation else 0

    before = snapshot.reservations
    return any(holds(new) > holds(before.get(name)) for name, new in change.reservations.items())
