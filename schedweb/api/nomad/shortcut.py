"""Middleware that takes /v1 straight to its views.

Sessions, CSRF, messages and the content security policy are for browsers. These routes use none of
them, and they would be a third of the cost of polling an evaluation.
"""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.urls import resolve

Respond = Callable[[HttpRequest], HttpResponseBase]


def skip_browser_middleware(get_response: Respond) -> Respond:
    def respond(request: HttpRequest) -> HttpResponseBase:
        if not request.path_info.startswith("/v1/"):
            return get_response(request)
        request.get_host()  # refuses a host that is not allowed
        match = resolve(request.path_info)
        response: HttpResponseBase = match.func(request, **match.kwargs)
        if isinstance(response, HttpResponse):
            response["Content-Length"] = len(response.content)
        return response

    return respond
