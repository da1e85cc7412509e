"""Telling a database that cannot work just now from a request or evaluation that is at fault."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import InterfaceError, InternalError, OperationalError

_AWAY = "it is busy or down"
_CAUSES = {  # by PostgreSQL's SQLSTATE, or the name of SQLite's result code
    "53100": "its disk is full",
    "25006": "it is read-only",
    "25P03": _AWAY,  # this process paused too long, and its transaction was ended
    "SQLITE_FULL": "its disk is full",
    "SQLITE_IOERR": "its disk is full or failing",
    "SQLITE_READONLY": "it is read-only",
}
_TOO_BIG = "54"  # the class of SQLSTATE for a statement that would fail again on any day

log = logging.getLogger(__name__)


def outage_message(error: BaseException | None) -> str | None:
    """What to tell a user, or None if trying again later would not help."""
    if not isinstance(error, OperationalError | InterfaceError | InternalError):
        return None
    code = _code(error.__cause__)
    cause = next((cause for start, cause in _CAUSES.items() if code.startswith(start)), None)
    if cause is None and (isinstance(error, InternalError) or code.startswith(_TOO_BIG)):
        return None
    return f"The database cannot do this now: {cause or _AWAY}."


def is_outage(error: BaseException | None) -> bool:
    return outage_message(error) is not None


@contextmanager
def outage_tolerated() -> Iterator[None]:
    """Leave the block at an outage, with one line in the log rather than a traceback."""
    try:
        yield
    except Exception as error:
        if not (message := outage_message(error)):
            raise
        log.error("%s (%s)", message, str(error).partition("\n")[0])


def _code(driver_error: BaseException | None) -> str:
    sqlite_name = getattr(driver_error, "sqlite_errorname", "")
    return getattr(driver_error, "sqlstate", None) or sqlite_name
