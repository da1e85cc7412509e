"""A plan as it is handed back to be applied, and checking that it still holds."""

from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from schedweb.advice.backlog import lacking
from schedweb.advice.fork import Fork
from schedweb.advice.moves.spreads import misplaced
from schedweb.advice.moves.steps import MAX_MOVES, Step, apply_moves, pinned
from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.job import JobKey
from schedweb.domain.value import Value
from schedweb.engine import Snapshot
from schedweb.explain.words import job_name


class ProposedMove(Value, frozen=True, kw_only=True):
    job: str
    namespace: str = "default"
    allocation_id: str
    to_id: str


class Proposal(Value, frozen=True, kw_only=True):
    """The moves, and what they promise: to place so many, or to leave so many out of place."""

    job: str = ""
    namespace: str = "default"
    reservation: str = ""
    places: Annotated[int, Meta(ge=0)] = 0
    left: Annotated[int, Meta(ge=0)] | None = None
    attribute: str = ""
    moves: Annotated[tuple[ProposedMove, ...], Meta(min_length=1, max_length=MAX_MOVES)]

    @classmethod
    def of(
        cls,
        key: JobKey,
        steps: Iterable[Step],
        places: int = 0,
        left: int | None = None,
        attribute: str = "",
    ) -> "Proposal":
        moves = tuple(
            ProposedMove(job=a.job.id, namespace=a.job.namespace, allocation_id=a.id, to_id=to)
            for a, to in steps
        )
        if key.is_reservation:
            return cls(reservation=key.id, places=places, moves=moves)
        namespace, job = key
        return cls(
            job=job, namespace=namespace, places=places, left=left, attribute=attribute, moves=moves
        )

    @property
    def key(self) -> JobKey:
        return subject_key(self.job, self.namespace, self.reservation)


def subject_key(job: str, namespace: str, reservation: str) -> JobKey:
    return JobKey.of_reservation(reservation) if reservation else JobKey(namespace, job)


def checked_steps(
    snapshot: Snapshot, proposal: Proposal, now: float, deadline: float | None = None
) -> list[Step]:
    """Raises Conflict unless every move is allowed on this snapshot, and the promise is kept."""
    if not proposal.places and proposal.left is None:
        raise Refused('A plan promises something: give its "places" or its "left".')
    try:
        steps = [_step(snapshot, move) for move in proposal.moves]
        _check_promise(
            proposal, snapshot, apply_moves(Fork(snapshot, now, deadline), steps).snapshot
        )
    except Refused as refusal:
        raise Conflict(f"The plan no longer holds, so nothing was moved. {refusal}") from None
    return steps


def _step(snapshot: Snapshot, move: ProposedMove) -> Step:
    key = JobKey(move.namespace, move.job)
    allocation = snapshot.allocations_of(key).get(move.allocation_id)
    if allocation is None:
        raise Refused(f"Allocation {move.allocation_id[:8]} of {job_name(key)} has gone.")
    if reason := pinned(snapshot, allocation):
        raise Refused(f"{allocation.name} may not move: {reason}.")
    return Step(allocation, move.to_id)


def _check_promise(proposal: Proposal, before: Snapshot, after: Snapshot) -> None:
    key, name = proposal.key, job_name(proposal.key)
    places = lacking(before, key).total() - lacking(after, key).total()
    if proposal.places and places < proposal.places:
        raise Refused(f"It would place {max(places, 0):,} of {name}, not {proposal.places:,}.")
    if proposal.left is None:
        return
    was, left = (misplaced(each, each.job(key), proposal.attribute) for each in (before, after))
    if not was:
        raise Refused(f"{name} has nothing out of place now.")
    if left > proposal.left:
        raise Refused(f"It would leave {left:,} of {name} out of place, not {proposal.left:,}.")
