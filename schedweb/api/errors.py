"""The one shape of every refusal, and the status that each kind gets."""

import logging
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from django.core.exceptions import PermissionDenied, RequestDataTooBig, SuspiciousOperation
from django.http import Http404
from msgspec import Struct
from rest_framework.exceptions import APIException, NotAuthenticated, ValidationError
from rest_framework.response import Response
from rest_framework.settings import api_settings

from schedweb.control.outages import outage_message
from schedweb.control.refusals import STATUSES, headers_of
from schedweb.control.store.history import storable
from schedweb.formats.problems import MAX_PROBLEMS, Unreadable
from schedweb.jobspec import Diagnostic, JobRefused

logger = logging.getLogger(__name__)

_STATUSES: dict[type[Exception], int] = {  # the first that matches
    **STATUSES,
    RequestDataTooBig: 413,
    JobRefused: 400,
    Http404: 404,
    PermissionDenied: 403,
    SuspiciousOperation: 400,
}


class Denial(NamedTuple):
    message: str
    status: int
    headers: dict[str, str]


class Finding(Struct):
    """An error or a warning. `field` is a place in the request; `line` is one in a file."""

    message: str
    field: str | None = None
    line: int | None = None
    column: int | None = None
    file: str | None = None

    @classmethod
    def of(cls, diagnostic: Diagnostic) -> "Finding":
        file = diagnostic.span.file if diagnostic.span else ""
        text = storable(diagnostic.text)
        return cls(text, line=diagnostic.line, column=diagnostic.column, file=file or None)


class Refusal(Struct, omit_defaults=True):
    errors: list[Finding]
    warnings: list[Finding] = []
    unset_variables: list[str] = []


def handle_exception(error: Exception, context: Mapping[str, object]) -> Response | None:
    """Returns None for an unexpected exception, which Django then answers with 500."""
    if isinstance(error, JobRefused):
        return Response(_job_refusal(error), 400)
    if isinstance(error, Unreadable):
        found = [
            Finding(storable(p.text if p.place else p.message), None, p.line, p.column)
            for p in error.problems
        ]
        return Response(Refusal(found), 400)
    if isinstance(error, ValidationError):
        return Response(Refusal(list(_findings(error.detail))[:MAX_PROBLEMS]), 400)
    if isinstance(error, APIException):
        return _framework_refusal(error)
    if denial := denial_of(error):
        return _refusal(*denial)
    return None


def denial_of(error: Exception) -> Denial | None:
    """The status and message for an expected error, in either API. None for any other."""
    if message := outage_message(error):
        logger.error("The database refused a request: %s", error)
        return Denial(message, 503, {"Retry-After": "5"})
    for kind, status in _STATUSES.items():
        if isinstance(error, kind):
            return Denial(str(error) or "This is not allowed.", status, headers_of(error))
    return None


def _refusal(message: str, status: int, headers: dict[str, str]) -> Response:
    return Response(Refusal([Finding(storable(message))]), status, headers=headers)


def _job_refusal(error: JobRefused) -> Refusal:
    return Refusal(
        [Finding.of(found) for found in error.errors],
        [Finding.of(found) for found in error.warnings],
        [variable.name for variable in error.unset_variables],
    )


def _framework_refusal(error: APIException) -> Response:
    message = str(error.detail)
    if isinstance(error, NotAuthenticated):
        message = 'Send a token in the header "Authorization: Bearer TOKEN", or sign in.'
    challenge = getattr(error, "auth_header", "")
    return _refusal(
        message, error.status_code, {"WWW-Authenticate": challenge} if challenge else {}
    )


def _findings(detail: object, field: str = "") -> Iterator[Finding]:
    """Flatten a serializer's nested errors, naming each place like `owners[0].job`."""
    if isinstance(detail, dict):
        for key, inner in detail.items():
            step = f"[{key}]" if isinstance(key, int) else f".{key}" if field else key
            yield from _findings(inner, field + step * (key != api_settings.NON_FIELD_ERRORS_KEY))
    elif isinstance(detail, list):
        for at, inner in enumerate(detail):
            yield from _findings(inner, field if isinstance(inner, str) else f"{field}[{at}]")
    else:
        message = f"{field}: {detail}" if field else str(detail)
        yield Finding(storable(message), storable(field) or None)
