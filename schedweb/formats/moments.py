"""A moment as people and URLs write it."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from schedweb.domain.errors import Refused

LATEST_MOMENT = 253_402_300_799  # the end of the year 9999

_SECONDS = re.compile(r"[0-9]{1,12}(\.[0-9]{1,20})?")


def read_moment(text: str) -> float:
    """Seconds since 1970, or a date and time in ISO 8601, which is UTC unless it has an offset."""
    text = text.strip()
    with suppress(ValueError, OverflowError):
        if 0 <= (at := _seconds(text)) <= LATEST_MOMENT:
            return at
    raise Refused(
        f'"{text[:80]}" is not a moment. Give seconds since 1970, or a time in UTC such as'
        " 2027-01-15T02:14."
    )


def _seconds(text: str) -> float:
    if _SECONDS.fullmatch(text):
        return float(text)
    moment = datetime.fromisoformat(text.removesuffix(" UTC"))
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def moment_text(at: float) -> str:
    """What `read_moment` reads as exactly that moment."""
    return repr(float(at)).removesuffix(".0")
