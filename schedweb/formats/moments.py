"""A moment as people and URLs write it."""

import re
from datetime import UTC, datetime

from schedweb.domain.errors import Refused

_SECONDS = re.compile(r"[0-9]{1,12}(\.[0-9]{1,20})?")


def read_moment(text: str) -> float:
    """Seconds since 1970, or a date and time in ISO 8601, which is UTC unless it has an offset."""
    text = text.strip()
    if _SECONDS.fullmatch(text):
        return float(text)
    try:
        moment = datetime.fromisoformat(text.removesuffix(" UTC"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise Refused(
            f'"{text[:80]}" is not a moment. Give seconds since 1970, or a time in UTC such as'
            " 2027-01-15T02:14."
        ) from None


def moment_text(at: float) -> str:
    """What `read_moment` reads as exactly that moment."""
    return repr(float(at)).removesuffix(".0")
