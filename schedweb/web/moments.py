"""Pages as of a past moment, which `?at=` names and their links keep."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.http import HttpRequest
from django.urls import resolve, reverse

from schedweb.control import clock
from schedweb.control.models import Cluster
from schedweb.formats.moments import moment_text

PARAMETER = "at"

# Users' text cannot match these, since templates escape its quotes and angle brackets.
_GET_FORM = r'<form\b(?![^>]*\b(?:method="post"|data-present))[^>]*>'
_ADDRESS = r'(?<!data-present)( (?:href|action|formaction|hx-get|data-names|data-values)=")([^"]*)'
_LEADS_ON = re.compile(f"{_GET_FORM}|{_ADDRESS}")
_HAS_MOMENT = re.compile(rf"[?&;]{PARAMETER}=")

_shown: ContextVar[float | None] = ContextVar("shown", default=None)


def page_time() -> float:
    """The time from which a page counts `5m ago`: its moment, or else now."""
    at = _shown.get()
    return clock.now() if at is None else at


@contextmanager
def showing(cluster: Cluster) -> Iterator[None]:
    token = _shown.set(cluster.past.at if cluster.past else None)
    try:
        yield
    finally:
        _shown.reset(token)


def shows_past(path: str) -> bool:
    """Whether the page at that path can show a past moment."""
    return getattr(resolve(path).func, "shows_past", False)


def without_moment(request: HttpRequest) -> str:
    query = request.GET.copy()
    query.pop(PARAMETER, None)
    path = request.get_full_path().partition("?")[0]
    return f"{path}?{query.urlencode()}" if query else path


def at_moment(url: str, at: float, joint: str = "&") -> str:
    address, mark, fragment = url.partition("#")
    joint = joint if "?" in address else "?"
    return f"{address}{joint}{PARAMETER}={moment_text(at)}{mark}{fragment}"


def in_moment(url: str, cluster: Cluster) -> str:
    """The URL of a page as of the cluster's moment, if it has one."""
    return at_moment(url, cluster.past.at) if cluster.past else url


def keep_moment(html: str, cluster: Cluster | None) -> str:
    """Give a past cluster's moment to every link and form that stays within the cluster.

    It is done to the finished page, so that no template can forget it. An element that is to lead
    to the present has `data-present` just before its address.
    """
    if cluster is None or cluster.past is None:
        return html
    at, within = cluster.past.at, (reverse("overview", args=[cluster.name]), "?")

    def linked(found: re.Match[str]) -> str:
        attribute, url = found.groups()
        if attribute is None:  # a form, whose fields make the whole query
            return f'{found[0]}<input type="hidden" name="{PARAMETER}" value="{moment_text(at)}">'
        if not url.startswith(within) or _HAS_MOMENT.search(url):
            return found[0]
        return attribute + at_moment(url, at, "&amp;")

    return _LEADS_ON.sub(linked, html)
