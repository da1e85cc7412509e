"""The HTTP status of each kind of refusal, which the pages and both APIs share."""

from schedweb.control.access import NotInScope
from schedweb.control.limits import Interrupted, TooCostly, TooLarge, TooMany
from schedweb.domain.errors import Conflict, NotFound, Refused

STATUSES: dict[type[Exception], int] = {  # the first that matches
    NotInScope: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    TooCostly: 422,
    Interrupted: 503,
    TooMany: 429,
    Refused: 400,
}


def status_of(refusal: Refused) -> int:
    return next(status for kind, status in STATUSES.items() if isinstance(refusal, kind))


def headers_of(refusal: Exception) -> dict[str, str]:
    return {"Retry-After": str(refusal.retry_after)} if isinstance(refusal, TooMany) else {}
