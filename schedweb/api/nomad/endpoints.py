"""What every route shares: tokens, roles, blocking queries, headers and plain-text errors."""

from collections.abc import Callable, Generator
from itertools import islice

import msgspec
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse

from schedweb.api.authentication import bearer_secret
from schedweb.api.errors import denial_of
from schedweb.api.nomad.calls import Call
from schedweb.api.nomad.pages import Page
from schedweb.control import access
from schedweb.control.access import Ability, Forbidden
from schedweb.control.models import User
from schedweb.control.services.tokens import token_authenticate
from schedweb.domain.errors import Refused
from schedweb.hcl.durations import parse_duration

MAX_WAIT_SECONDS = 30.0

Handler = Callable[..., object]  # takes a Call and the parts of the path; gives what becomes JSON
View = Callable[..., HttpResponseBase]
Lines = Generator[bytes, None, None]

_encode = msgspec.json.Encoder().encode


def endpoint(
    *,
    get: Handler | None = None,
    put: Handler | None = None,
    delete: Handler | None = None,
    ability: Ability = Ability.READ,
    by_namespace: bool = False,
) -> View:
    """`put` also answers POST. `ability` is needed to get in; a service then asks for its own.

    Without `by_namespace`, it refuses a caller who has only some of the cluster's namespaces.
    """
    offered = {"GET": get, "HEAD": get, "PUT": put, "POST": put, "DELETE": delete}
    handlers = {method: handler for method, handler in offered.items() if handler}

    def respond(call: Call, **parts: str) -> HttpResponseBase:
        handler = handlers[call.request.method or ""]
        if handler is get:
            _block(call)
        return _answer(handler(call, **parts), call.index)

    return _guarded(respond, list(handlers), ability, by_namespace)


def stream_endpoint(get: Callable[[Call], Lines]) -> View:
    """`get` may refuse until it first yields, which it must do at once and with no bytes."""

    def respond(call: Call) -> StreamingHttpResponse:
        lines = get(call)
        next(lines)
        unbuffered = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}  # for proxies
        return StreamingHttpResponse(lines, "application/json", headers=unbuffered)

    return _guarded(respond, ["GET"], Ability.READ, by_namespace=True)


def _guarded(respond: View, methods: list[str], ability: Ability, by_namespace: bool) -> View:
    def view(request: HttpRequest, **parts: str) -> HttpResponseBase:
        if request.method not in methods:
            allowed = ", ".join(methods)
            return _plain(405, f"Invalid method: this route takes {allowed}.", {"Allow": allowed})
        try:
            return respond(Call(request, lambda: _user(request, ability), by_namespace), **parts)
        except Exception as error:
            if not (denial := denial_of(error)):
                raise
            return _plain(denial.status, denial.message, denial.headers)

    return view


def not_served(request: HttpRequest) -> HttpResponse:
    why = ": it runs no tasks" if request.path_info.startswith("/v1/client/") else ""
    return _plain(404, f"schedweb does not serve {request.path_info}{why}.")


def _user(request: HttpRequest, ability: Ability) -> User:
    """A browser's session does not count here, which is why these routes need no CSRF check."""
    secret = request.META.get("HTTP_X_NOMAD_TOKEN") or bearer_secret(request)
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


def _answer(result: object, index: int) -> HttpResponseBase:
    headers = {"X-Nomad-Index": index, "X-Nomad-KnownLeader": "true", "X-Nomad-LastContact": 0}
    if not isinstance(result, Page):
        return HttpResponse(_encode(result), "application/json", headers=headers)
    headers |= {"X-Nomad-NextToken": result.next_token} if result.next_token else {}
    first = list(islice(result.parts, 2))
    if len(first) == 1:
        return HttpResponse(first[0], "application/json", headers=headers)
    return StreamingHttpResponse(_joined(first, result), "application/json", headers=headers)


def _joined(first: list[bytes], page: Page) -> Lines:
    """A generator, unlike `chain`, closes the query if the client leaves."""
    yield from first
    yield from page.parts


def _plain(status: int, message: str, headers: dict[str, str] | None = None) -> HttpResponse:
    text = message.encode(errors="replace")
    return HttpResponse(text, "text/plain; charset=utf-8", status, headers=headers)
