"""What every route shares: tokens, roles, blocking queries, headers and plain-text errors."""

import logging
from collections.abc import Callable

import msgspec
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent
from django.db import Error as DatabaseFault
from django.http import HttpRequest, HttpResponse

from schedweb.api.nomad.calls import Call
from schedweb.api.nomad.pages import Page
from schedweb.control import access
from schedweb.control.access import Ability, Forbidden
from schedweb.control.limits import OverBudget, TooLarge, TooSlow
from schedweb.control.models import User
from schedweb.control.outages import outage_message
from schedweb.control.services.tokens import token_authenticate
from schedweb.domain.errors import Conflict, NotFound, Refused
from schedweb.hcl.durations import parse_duration
from schedweb.jobspec import JobRefused

logger = logging.getLogger(__name__)

MAX_WAIT_SECONDS = 30.0

Handler = Callable[..., object]  # takes a Call and the parts of the path; gives what becomes JSON
View = Callable[..., HttpResponse]

_STATUSES: dict[type[Exception], int] = {  # the first that matches
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    TooLarge: 413,
    RequestDataTooBig: 413,
    TooSlow: 422,
    Refused: 400,
    JobRefused: 400,
    TooManyFieldsSent: 400,
}
_encode = msgspec.json.Encoder().encode


def endpoint(
    *,
    get: Handler | None = None,
    put: Handler | None = None,
    delete: Handler | None = None,
    ability: Ability = Ability.READ,
) -> View:
    """`put` also answers POST. `ability` is needed to get in; a service then asks for its own."""
    offered = {"GET": get, "HEAD": get, "PUT": put, "POST": put, "DELETE": delete}
    handlers = {method: handler for method, handler in offered.items() if handler}

    def view(request: HttpRequest, **parts: str) -> HttpResponse:
        handler = handlers.get(request.method or "")
        if handler is None:
            allowed = ", ".join(handlers)
            return _plain(405, f"Invalid method: this route takes {allowed}.", {"Allow": allowed})
        try:
            call = Call(request, _user(request, ability))
            if handler is get:
                _block(call)
            return _answer(handler(call, **parts), call.index)
        except OverBudget as error:
            return _plain(429, str(error), {"Retry-After": str(error.retry_after)})
        except tuple(_STATUSES) as error:
            status = next(code for kind, code in _STATUSES.items() if isinstance(error, kind))
            return _plain(status, str(error))
        except DatabaseFault as error:
            if not (message := outage_message(error)):
                raise
            logger.error("The database refused a request: %s", error)
            return _plain(503, f"{message} Try again.")

    return view


def not_served(request: HttpRequest) -> HttpResponse:
    why = ": it runs no tasks" if request.path_info.startswith("/v1/client/") else ""
    return _plain(404, f"schedweb does not serve {request.path_info}{why}.")


def _user(request: HttpRequest, ability: Ability) -> User:
    """A browser's session does not count here, which is why these routes need no CSRF check."""
    scheme, _, bearer = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    secret = request.META.get("HTTP_X_NOMAD_TOKEN") or (scheme.lower() == "bearer" and bearer)
    if not secret:
        raise Forbidden("Permission denied: set NOMAD_TOKEN to a schedweb API token.")
    user = token_authenticate(secret.strip())
    if user is None:
        raise Forbidden("Permission denied: the token is unknown, revoked or expired.")
    try:
        access.require(user, ability)
    except Forbidden as refusal:
        raise Forbidden(f"Permission denied. {refusal}") from None
    return user


def _block(call: Call) -> None:
    if index := call.number("index"):
        call.wait_past(index, _wait_seconds(call.text("wait")))


def _wait_seconds(wait: str) -> float:
    nanoseconds = parse_duration(wait) if wait else 0
    if nanoseconds is None:
        raise Refused(f'The parameter wait must be a duration such as 10s, not "{wait}".')
    return min(nanoseconds / 1e9, MAX_WAIT_SECONDS) if nanoseconds > 0 else MAX_WAIT_SECONDS


def _answer(result: object, index: int) -> HttpResponse:
    headers = {"X-Nomad-Index": index, "X-Nomad-KnownLeader": "true", "X-Nomad-LastContact": 0}
    if isinstance(result, Page):
        headers |= {"X-Nomad-NextToken": result.next_token} if result.next_token else {}
        result = result.items
    return HttpResponse(_encode(result), "application/json", headers=headers)


def _plain(status: int, message: str, headers: dict[str, str] | None = None) -> HttpResponse:
    text = message.encode(errors="replace")
    return HttpResponse(text, "text/plain; charset=utf-8", status, headers=headers)
