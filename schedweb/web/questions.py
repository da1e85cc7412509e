"""Pages that ask for advice with a form whose values are in the URL."""

from collections.abc import Callable, Mapping

from django import forms
from django.http.response import HttpResponseBase

from schedweb.control.refusals import status_of
from schedweb.domain.errors import Refused
from schedweb.web.pages import Request, show, with_retry

Context = Mapping[str, object]


def answered(
    request: Request,
    template: str,
    form: forms.Form,
    answer: Callable[[], Context],
    context: Context,
) -> HttpResponseBase:
    """A refusal shows on the form, with all that was typed."""
    try:
        found = answer() if form.is_valid() else {}
    except Refused as refusal:
        form.add_error(None, str(refusal))
        page = show(request, template, {"form": form, **context}, status_of(refusal))
        return with_retry(page, refusal)
    return show(request, template, {"form": form, **context, **found}, 400 if form.errors else 200)
