"""Middleware that answers probes and /v1 early, and turns a request away before it is read."""

import re
from collections.abc import Callable

from django.contrib.auth.decorators import login_not_required
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    HttpResponseNotAllowed,
    JsonResponse,
)
from django.template.response import SimpleTemplateResponse
from django.urls import resolve
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from schedweb.api.authentication import bearer_secret
from schedweb.control import access, limits
from schedweb.control.access import Ability
from schedweb.control.selectors.health import readiness
from schedweb.web.views.errors import bare_problem

Respond = Callable[[HttpRequest], HttpResponseBase]

FROM_MACHINE = re.compile(r"/api/v1/clusters/[^/]+/(?:nodes|allocations)/[^/]+/(heartbeat|status)/")

_METHODS = ("GET", "HEAD", "POST")


def guard_pages(get_response: Respond) -> Respond:
    """The APIs have methods and limits of their own, route by route."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        if request.path_info.startswith("/api/v1/"):
            return get_response(request)
        if request.method not in _METHODS:
            return HttpResponseNotAllowed(_METHODS)
        if "\0" in request.path_info.replace("~00", "\0"):  # PostgreSQL would fail on it
            return bare_problem(400, "No name holds a NUL character, but this address does.")
        try:
            if request.method == "POST":
                limits.check_body(request, _body_limit(request))
        except limits.TooLarge as refusal:
            return bare_problem(413, str(refusal))
        return get_response(request)

    return respond


def _body_limit(request: HttpRequest) -> int:
    """The most that this visitor has any reason to send."""
    if access.can(request.user, Ability.OPERATE):
        return limits.INVENTORY_BODY
    return limits.JOB_BODY if access.can(request.user, Ability.READ) else limits.SMALL_BODY


@login_not_required
@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """Say that the server is up; with `?ready`, also whether it can schedule."""
    if "ready" not in request.GET:
        return JsonResponse({"status": "ok"})
    checks = readiness()
    ready = all(checks.values())
    answer = {"status": "ok" if ready else "unavailable", **checks}
    return JsonResponse(answer, status=200 if ready else 503)


def answer_probes(get_response: Respond) -> Respond:
    """Middleware. A probe comes straight to the process, by any address and without TLS."""

    def respond(request: HttpRequest) -> HttpResponseBase:
        if request.path_info != "/healthz":
            return get_response(request)
        response = healthz(request)
        response["Content-Length"] = len(response.content)
        return response

    return respond


def skip_browser_middleware(get_response: Respond) -> Respond:
    """Take /v1, and a machine's reports that come with a token, straight to their views.

    Sessions, CSRF, messages and the content security policy are for browsers. These routes use none
    of them, and they would be a third of the cost of a heartbeat or of polling an evaluation.
    """

    def respond(request: HttpRequest) -> HttpResponseBase:
        path = request.path_info
        if not (
            path.startswith("/v1/") or (FROM_MACHINE.fullmatch(path) and bearer_secret(request))
        ):
            return get_response(request)
        request.get_host()  # refuses a host that is not allowed
        match = resolve(request.path_info)
        response: HttpResponseBase = match.func(request, **match.kwargs)
        if isinstance(response, SimpleTemplateResponse):  # as DRF's are
            response.render()
        if isinstance(response, HttpResponse):
            response["Content-Length"] = len(response.content)
        return response

    return respond
