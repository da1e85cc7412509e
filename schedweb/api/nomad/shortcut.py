"""Middleware that takes /v1 straight to its views.

Sessions, CSRF, messages and the content security policy are for browsers. These routes use none of
them, and they would be a third of the cost of polling an evaluation.
"""

from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from django.urls import resolve

Respond = Callable[[HttpRequest], HttpResponse]


def skip_browser_middleware(get_response: Respond) -> Respond:
    def respond(request: HttpRequest) -> HttpResponse:
        if not request.path_info.startswith("/v1/"):
            return get_response(request)
        request.get_host()  # refuses a host that is not allowed
        match = resolve(request.path_info)
        response: HttpResponse = match.func(request, **match.kwargs)
        response["Content-Length"] = len(response.content)
        return response

    return respond
