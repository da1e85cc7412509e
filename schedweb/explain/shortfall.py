"""Why a group is short other than for want of a node, and in a mirror what Nomad says of it."""

from schedweb.engine.record.entries import GroupRecord, ShortfallCause
from schedweb.explain.words import OutputValue, count, instant, listing, sentences

_CAUSES: dict[ShortfallCause, str] = {
    "no-node": "",
    "pending": "The scheduler has yet to evaluate it.",
    "disagreement": "We disagree with Nomad, so no plan or what-if places it.",
    "deployment-failed": (
        "Its deployment has failed, so no more is placed until a new version is run."
    ),
    "deployment-paused": "Its deployment is paused, so no more is placed until that is resumed.",
    "unknown": "Some of it is on a disconnected node, and nothing runs in its place.",
    "failed": "Some of it has failed or exited, and has not been replaced.",
    "evicted": "Some of it was evicted, and has not been replaced.",
    "not-replaced": "Nomad has not placed the rest, and has no evaluation that is due.",
}


class NomadReport(OutputValue, frozen=True):
    """Nomad's side of a group that is short."""

    cause: ShortfallCause
    text: str  # the cause, and the room that we find
    reason: str  # Nomad's own, for its last attempt that failed
    evaluation_id: str  # Nomad's, of that attempt
    room: int  # for how many more we find room
    disagrees: bool


def nomad_report(group: GroupRecord) -> NomadReport | None:
    if (short := group.shortfall) is None:
        return None
    room = f"schedweb finds room for {count(short.room, 'allocation')}." if short.room else ""
    text = sentences(room, _CAUSES[short.cause])
    disagrees = short.cause == "disagreement"
    return NomadReport(short.cause, text, short.reason, short.evaluation_id, short.room, disagrees)


def shortfall_text(group: GroupRecord) -> str:
    report = nomad_report(group)
    if report is None:
        return _left_out(group)
    return sentences(f"Nomad's reason: {report.reason}." if report.reason else "", report.text)


def _left_out(group: GroupRecord) -> str:
    clauses = []
    if failed := group.failed:
        clauses.append(f"{failed:,} {'has' if failed == 1 else 'have'} failed")
    if silent := group.disconnected:
        where = "is on a disconnected node" if silent == 1 else "are on disconnected nodes"
        clauses.append(f"{silent:,} {where}")
    if not clauses:
        return ""
    if group.reschedule_at is None:
        return f"{listing(clauses)}, and no replacement is due."
    return f"{listing(clauses)}; the next try is at {instant(group.reschedule_at)}."
