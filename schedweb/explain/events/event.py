"""One line of a cluster's timeline."""

from typing import Literal

from schedweb.domain.job import JobKey
from schedweb.explain.words import OutputValue, job_name

EventType = Literal["Normal", "Warning"]

MAX_MESSAGE_BYTES = 1024
MAX_SINGLE_EVENTS = 20  # more things of one kind than this, in one change, share an event
_CUT = "…"


class Event(OutputValue, frozen=True):
    type: EventType
    reason: str
    object: str
    message: str
    job: JobKey | None = None
    node_id: str = ""
    allocation_id: str = ""
    reservation: str = ""
    evaluation_id: str = ""
    at: float | None = None  # when it happened, if that was before it was noticed
    subjects: int = 1  # how many nodes or allocations share it
    node_ids: tuple[str, ...] = ()  # of the nodes that share it
    namespace: str = ""  # whose it is, if it is about no job


def about(
    key: JobKey,
    type: EventType,
    reason: str,
    message: str,
    *,
    node_id: str = "",
    allocation_id: str = "",
    evaluation_id: str = "",
    at: float | None = None,
    subjects: int = 1,
) -> Event:
    """An event about a job or a reservation."""
    kind = "reservation" if key.is_reservation else "job"
    return Event(
        type,
        reason,
        f"{kind}/{job_name(key)}",
        capped(message),
        job=None if key.is_reservation else key,
        node_id=node_id,
        allocation_id=allocation_id,
        reservation=key.id if key.is_reservation else "",
        evaluation_id=evaluation_id,
        at=at,
        subjects=subjects,
    )


def capped(message: str) -> str:
    data = message.encode()
    if len(data) <= MAX_MESSAGE_BYTES:
        return message
    return data[: MAX_MESSAGE_BYTES - len(_CUT.encode())].decode(errors="ignore") + _CUT
