"""Adding, editing, deleting and acting on rows, each by way of a service."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

from django import forms
from django.contrib import messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME, AdminForm
from django.core.exceptions import BadRequest, PermissionDenied
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.decorators import method_decorator
from django.views.decorators.debug import sensitive_post_parameters

from schedweb.control.admin.columns import list_url, row_url
from schedweb.control.admin.rows import MAX_KEY_DIGITS, M, RowAdmin
from schedweb.control.models import Cluster, User
from schedweb.control.models.clusters import StampedRow
from schedweb.domain.errors import Refused
from schedweb.jobspec import JobRefused

MAX_SELECTED = 500
_MOST_REFUSALS_SHOWN = 10


class Done(NamedTuple):
    row: Model | None = None
    secret: str = ""  # shown in this one answer, and never kept in a session or a message
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class Action:
    """Something to do to each chosen row. With an `effect` or a `form`, it asks first."""

    name: str
    title: str
    run: Callable[[User, Any, Any], object]  # takes the user, the row and the valid form
    effect: str = ""
    form: type[forms.Form] = forms.Form
    suits: Callable[[Any], object] = lambda row: True  # whether a row's page offers it


class InCluster(forms.Form):
    cluster = forms.ModelChoiceField(Cluster.objects.exclude(mode="mirror"), empty_label=None)
    field_order = ["cluster"]


class ServiceAdmin(RowAdmin[M]):
    """A subclass that names a form implements the method that takes it."""

    add_form: ClassVar[type[forms.Form] | None] = None
    edit_form: ClassVar[type[forms.Form] | None] = None
    offered: ClassVar[Sequence[Action]] = ()  # the one named "delete" is also the row's delete view

    def add(self, user: User, form: Any) -> Done:
        raise NotImplementedError

    def fill(self, form: Any, row: M) -> None:
        """Start the edit form from the row."""
        raise NotImplementedError

    def edit(self, user: User, row: M, form: Any) -> Done:
        raise NotImplementedError

    def is_frozen(self, row: M) -> bool:
        """What a mirror has read from Nomad cannot be changed."""
        return isinstance(row, StampedRow) and row.cluster.is_mirror

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.add_form is not None

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        def entry(action: Action) -> Callable[..., HttpResponse]:
            return lambda _, request, rows: self._act(request, action, rows)

        return {each.name: (entry(each), each.name, each.title) for each in self.offered}

    def response_action(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        chosen = request.POST.getlist(ACTION_CHECKBOX_NAME)
        if not all(id.isascii() and id.isdigit() and len(id) <= MAX_KEY_DIGITS for id in chosen):
            raise BadRequest("A row is chosen by its number.")
        return super().response_action(request, *args, **kwargs)

    @method_decorator(sensitive_post_parameters())
    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: dict[str, Any] | None = None,
    ) -> HttpResponse:
        if object_id is not None:
            return self._edit(request, self.row_or_404(request, object_id))
        if self.add_form is None:
            raise PermissionDenied
        form = _bound(self.add_form, request, request.method == "POST")
        form.initial = request.GET.dict()
        if done := _attempt(form, lambda: self.add(_user(request), form)):
            return self._finish(request, "Added", done)
        title = f"Add {self.opts.verbose_name}"
        return self.page(request, "row", title, _status(form), **_shown(form))

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        for action in self.offered:
            if action.name == "delete":
                rows = self.get_queryset(request).filter(pk=self.row_or_404(request, object_id).pk)
                return self._act(request, action, rows)
        raise PermissionDenied

    def _edit(self, request: HttpRequest, row: M) -> HttpResponse:
        frozen = self.is_frozen(row)
        buttons = [action for action in self.offered if not frozen and action.suits(row)]
        if self.edit_form is None or frozen:
            if request.method == "POST":
                raise PermissionDenied
            return self.row_page(request, row, buttons=buttons)
        form = _bound(self.edit_form, request, request.method == "POST")
        self.fill(form, row)
        if done := _attempt(form, lambda: self.edit(_user(request), row, form)):
            return self._finish(request, "Saved", done)
        return self.row_page(request, row, _status(form), buttons=buttons, **_shown(form))

    def _finish(self, request: HttpRequest, verb: str, done: Done) -> HttpResponse:
        what = f'the {self.opts.verbose_name} "{done.row}"' if done.row else "them"
        messages.success(request, f"{verb} {what}.")
        for warning in done.warnings:
            messages.warning(request, warning)
        if done.secret:
            secret = done.secret
            shown = request.build_absolute_uri(secret) if secret.startswith("/") else secret
            return self.page(request, "secret", str(done.row), secret=shown)
        return HttpResponseRedirect(row_url(done.row) if done.row else list_url(self.model))

    def _act(self, request: HttpRequest, action: Action, chosen: QuerySet[M]) -> HttpResponse:
        rows = list(chosen[: MAX_SELECTED + 1])
        if len(rows) > MAX_SELECTED:
            messages.error(request, f"Choose at most {MAX_SELECTED} at once. Nothing was changed.")
            return self._back(request)
        asks = bool(action.effect or action.form.base_fields)
        form = _bound(action.form, request, "post" in request.POST or not asks)
        if not form.is_valid():
            asked = {"action": action, "rows": rows, **_shown(form)}
            return self.page(request, "action", action.title, _status(form), **asked)
        refusals = []
        for row in rows:  # each in a transaction of its own, so that one refusal undoes no other
            try:
                action.run(_user(request), row, form)
            except Refused as refusal:
                refusals.append(f'"{row}" was left as it is. {refusal}')
        if count := len(rows) - len(refusals):
            noun = self.opts.verbose_name if count == 1 else self.opts.verbose_name_plural
            messages.success(request, f"{action.title}: done for {count} {noun}.")
        for text in refusals[:_MOST_REFUSALS_SHOWN]:
            messages.error(request, text)
        if unsaid := len(refusals[_MOST_REFUSALS_SHOWN:]):
            messages.error(request, f"So were {unsaid} more.")
        return self._back(request)

    def _back(self, request: HttpRequest) -> HttpResponse:
        """To the list, with the filters that it had."""
        everything = list_url(self.model)
        filtered = request.path == everything
        return HttpResponseRedirect(request.get_full_path() if filtered else everything)


def _user(request: HttpRequest) -> User:
    assert isinstance(request.user, User)
    return request.user


def _bound(form: type[forms.Form], request: HttpRequest, sent: bool) -> forms.Form:
    return form(request.POST, request.FILES) if sent else form()


def _attempt(form: forms.Form, service: Callable[[], Done]) -> Done | None:
    """A refusal shows on the form, which keeps what was typed."""
    try:
        return service() if form.is_valid() else None
    except (Refused, JobRefused) as refusal:
        form.add_error(None, forms.ValidationError(str(refusal).splitlines()))
        return None


def _status(form: forms.Form) -> int:
    return 400 if form.errors else 200


def _shown(form: forms.Form) -> dict[str, object]:
    fieldsets: Any = [(None, {"fields": list(form.fields)})]
    return {"form": form, "fieldsets": AdminForm(form, fieldsets, {})}  # type: ignore[arg-type]
