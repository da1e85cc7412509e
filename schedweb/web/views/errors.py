"""The pages for requests that go wrong."""

import sys

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.loader import render_to_string

from schedweb.control.outages import outage_message
from schedweb.web.pages import problem

RETRY_SECONDS = 10


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    return bare_problem(
        400, "The request is too large or malformed, or names a host that is not allowed."
    )


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponseBase:
    return problem(request, 403, str(exception) or "Your role does not allow this.")


def not_found(request: HttpRequest, exception: Exception) -> HttpResponseBase:
    return problem(request, 404, "There is no page at this address.")


def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return bare_problem(
        403,
        "The form has expired or came from another site, so nothing was changed."
        " Go back, reload the page and send it again.",
    )


def server_error(request: HttpRequest) -> HttpResponse:
    if (outage := outage_message(sys.exception())) is None:
        return bare_problem(500, "This is a fault in schedweb. The server's log has the details.")
    response = bare_problem(503, outage)
    response["Retry-After"] = RETRY_SECONDS
    return response


def bare_problem(status: int, message: str) -> HttpResponse:
    """A page that needs neither the session nor the database."""
    text = render_to_string("errors/bare.html", {"status": status, "message": message})
    return HttpResponse(text, status=status)
