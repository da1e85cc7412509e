"""Changing things from a page: at the press of a button, or after a form that asks first.

Either way, a form that is sent twice is acted on once.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponseNotAllowed, HttpResponseRedirect
from django.http.response import HttpResponseBase
from django.urls import reverse

from schedweb.control.actions.base import Action
from schedweb.control.forms import conflicts
from schedweb.control.forms.conflicts import FormConflict, Original
from schedweb.control.models import Cluster
from schedweb.control.refusals import status_of
from schedweb.control.services.idempotency import Answer, once
from schedweb.control.write.transaction import Outcome, cluster_lock
from schedweb.domain.errors import Refused
from schedweb.web.pages import Request, show

F = TypeVar("F", bound=forms.BaseForm)

PROMPT = "components/prompt.html"


class Done(NamedTuple):
    message: str
    url: str  # where to go next


@dataclass(frozen=True, slots=True)
class Prompt:
    """The words of a page that asks before it acts."""

    title: str
    button: str
    back: str
    effects: Sequence[str] = ()  # what going ahead will do, a sentence each
    danger: bool = False
    template: str = PROMPT
    preview: str = ""  # the URL of what it would come to, which is sent the form's values


def act(request: HttpRequest, back: str, action: Callable[[], Done]) -> HttpResponseBase:
    """Do what a button asked. A refusal becomes a message on the page at `back`."""
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    try:
        return _finish(request, action)
    except Refused as refusal:
        messages.error(request, str(refusal))
        return HttpResponseRedirect(back)


def ask(
    request: Request,
    prompt: Prompt,
    form: F,
    action: Callable[[F], Done],
    context: Mapping[str, object] | None = None,
    *,
    editing: Callable[[Cluster], Original | None] | None = None,
) -> HttpResponseBase:
    """Show the form, and act once it is valid. A refusal shows on it, with all that was typed.

    `editing` reads what the form changes. If that has changed meanwhile, the user is asked again.
    """

    def go() -> Done:
        if not (cluster and editing and original):
            return action(form)
        with cluster_lock(cluster) as locked:
            if current := editing(locked):
                conflicts.require_unchanged(form, current)
            return action(form)

    cluster = request.layout.cluster
    original = editing(cluster) if cluster and editing else None
    if original:
        conflicts.carry(form, original)
    shown = {"prompt": prompt, "form": form, **(context or {})}
    status = 400 if form.is_bound else 200
    if form.is_valid():
        try:
            return _finish(request, go)
        except Refused as refusal:
            form.add_error(None, forms.ValidationError(str(refusal).splitlines()))
            status = status_of(refusal)
            if isinstance(refusal, FormConflict):
                shown["conflict"] = refusal
    return show(request, prompt.template, shown, status)


def perform(
    request: Request,
    action: Action[Any],
    back: str,
    *,
    then: str = "",
    form: forms.Form | None = None,
    preview: str = "",
    template: str = PROMPT,
    context: Mapping[str, object] | None = None,
) -> HttpResponseBase:
    """The view of a declared action. It leads to what the action made, or `then`, or `back`."""

    def go(valid: forms.Form) -> Done:
        message, made = action.run(request.user, valid)
        if isinstance(made, Cluster):
            return Done(message, reverse("overview", args=[made.name]))
        return Done(message, outcome_url(action.cluster, made) if made else then or back)

    if not (effects := action.effects()):
        return act(request, back, lambda: go(forms.Form()))
    button, danger = action.button or action.title, action.is_dangerous
    prompt = Prompt(action.question(), button, back, effects, danger, template, preview)
    form = form or action.form(posted(request))
    return ask(request, prompt, form, go, context, editing=action.original)


def outcome_url(cluster: Cluster, outcome: Outcome) -> str:
    """The page that shows the result of a change to a job."""
    if outcome.evaluation_id:
        return reverse("evaluation", args=[cluster.name, outcome.evaluation_id])
    return reverse("job", args=[cluster.name, outcome.job.key])


def posted(request: HttpRequest) -> Mapping[str, object] | None:
    """The data to bind a form to: none until it is posted."""
    return request.POST if request.method == "POST" else None


def _finish(request: HttpRequest, action: Callable[[], Done]) -> HttpResponseBase:
    def answer() -> Answer:
        done = action()
        return Answer(done.url, [(messages.SUCCESS, done.message)])

    return HttpResponseRedirect(once(request, answer).url)
