"""What Nomad's own scheduler has said of a job that it has not wholly placed."""

from schedweb.domain.value import Value


class Verdict(Value, frozen=True, omit_defaults=True):
    """Read from the job's summary, and from the evaluations of its present version."""

    reasons: dict[str, str] = {}  # by group, why the last attempt that failed found no node
    evaluation_id: str = ""  # of that attempt
    queued: dict[str, int] = {}  # by group
    since: float | None = None  # when the first of its latest failures in a row was made
    stands: bool = False  # Nomad has not got past that failure
    is_pending: bool = False  # Nomad has yet to run an evaluation that is due


class Refusal(Value, frozen=True):
    """Nomad's failure to place groups for which we find room."""

    fingerprint: str  # of the job that it failed to place
    reasons: dict[str, str]  # by group
    # Set while the room is so new that Nomad may not have tried it. After that, we disagree.
    grace_until: float | None = None
