"""Adding, editing, deleting and acting on rows, each by way of a service."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, NamedTuple

from django import forms
from django.contrib import messages
from django.contrib.admin.helpers import ACTION_CHECKBOX_NAME, AdminForm
from django.core.exceptions import BadRequest, PermissionDenied
from django.db import transaction
from django.db.models import Model, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.decorators import method_decorator
from django.views.decorators.debug import sensitive_post_parameters

from schedweb.control import revisions
from schedweb.control.actions.base import Action, offered
from schedweb.control.admin.columns import list_url, row_url
from schedweb.control.admin.rows import MAX_KEY_DIGITS, M, RowAdmin
from schedweb.control.forms import conflicts
from schedweb.control.forms.conflicts import FormConflict, Original
from schedweb.control.models import Cluster, User
from schedweb.control.models.clusters import ClusterRow, StampedRow
from schedweb.control.services.idempotency import Answer, once
from schedweb.control.write.transaction import cluster_lock, refuse_mirror
from schedweb.domain.errors import NotFound, Refused
from schedweb.jobspec import JobRefused

MAX_SELECTED = 500
_MOST_DESCRIBED = 20
_MOST_REFUSALS_SHOWN = 10

AnyAction = type[Action[Any]]


class Done(NamedTuple):
    row: Model | None = None
    secret: str = ""  # shown in this one answer, and never kept in a session or a message
    warnings: Sequence[str] = ()


class InCluster(forms.Form):
    cluster = forms.ModelChoiceField(Cluster.objects.exclude(mode="mirror"), empty_label=None)
    field_order = ["cluster"]


class ServiceAdmin(RowAdmin[M]):
    """An admin that can change rows. With `add_form` implement `add`; with `edit_form`, `edit`."""

    add_form: ClassVar[type[forms.Form] | None] = None
    edit_form: ClassVar[type[forms.Form] | None] = None
    row_actions: ClassVar[Sequence[AnyAction]] = ()

    def add(self, user: User, form: Any) -> Done:
        raise NotImplementedError

    def fill(self, form: Any, row: M) -> None:
        """Start the edit form from the row."""
        raise NotImplementedError

    def original(self, row: M, form: Any) -> Original:
        """What the filled form has read. A save is refused if that has changed since."""
        values = {name: value for name, value in form.initial.items() if name in form.fields}
        return Original(f'The {self.opts.verbose_name} "{row}"', str(row.pk), values)

    def prepare(self, user: User, row: M, form: Any) -> None:
        """Do the slow part of an edit, before any lock is taken."""

    def edit(self, user: User, row: M, form: Any) -> Done:
        raise NotImplementedError

    @contextmanager
    def locked(self, row: M) -> Iterator[M]:
        """The row as it is now, which nobody else changes meanwhile."""
        cluster = row if isinstance(row, Cluster) else getattr(row, "cluster", None)
        rows = self.model._default_manager.filter(pk=row.pk)
        with cluster_lock(cluster) if cluster else transaction.atomic():
            if (present := (rows if cluster else rows.select_for_update()).first()) is None:
                raise NotFound(f'The {self.opts.verbose_name} "{row}" has been deleted.')
            yield present

    def is_frozen(self, row: M) -> bool:
        """What a mirror has read from Nomad cannot be changed."""
        return isinstance(row, StampedRow) and row.cluster.is_mirror

    def has_add_permission(self, request: HttpRequest) -> bool:
        return self.add_form is not None

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        def entry(action: AnyAction) -> Callable[..., HttpResponse]:
            return lambda _, request, rows: self._act(request, action, rows)

        return {each.name: (entry(each), each.name, each.title) for each in self.row_actions}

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
        if form.is_valid():
            try:
                return self._finish(request, "Added", lambda: self.add(_user(request), form))
            except (Refused, JobRefused) as refusal:
                _refuse(form, refusal)
        title = f"Add {self.opts.verbose_name}"
        return self.page(request, "row", title, _status(form), **_shown(form))

    def delete_view(
        self, request: HttpRequest, object_id: str, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        for action in self.row_actions:
            if action.name == "delete":
                rows = self.get_queryset(request).filter(pk=self.row_or_404(request, object_id).pk)
                return self._act(request, action, rows)
        raise PermissionDenied

    def _edit(self, request: HttpRequest, row: M) -> HttpResponse:
        frozen = self.is_frozen(row)
        buttons = {} if frozen else offered(self.row_actions, row)
        if self.edit_form is None or frozen:
            if request.method == "POST":
                raise PermissionDenied
            return self.row_page(request, row, buttons=buttons)
        form = _bound(self.edit_form, request, request.method == "POST")
        self.fill(form, row)
        conflicts.carry(form, self.original(row, form))
        conflict = None
        if form.is_valid():
            try:
                return self._finish(request, "Saved", lambda: self._save(_user(request), row, form))
            except (Refused, JobRefused) as refusal:
                _refuse(form, refusal)
                conflict = refusal if isinstance(refusal, FormConflict) else None
        status = 409 if conflict else _status(form)
        return self.row_page(
            request, row, status, buttons=buttons, conflict=conflict, **_shown(form)
        )

    def _save(self, user: User, row: M, form: forms.Form) -> Done:
        self.prepare(user, row, form)
        with self.locked(row) as present:
            fresh = type(form)()
            self.fill(fresh, present)
            conflicts.require_unchanged(form, self.original(present, fresh))
            return self.edit(user, present, form)

    def _finish(self, request: HttpRequest, verb: str, service: Callable[[], Done]) -> HttpResponse:
        def go() -> Answer:
            done = service()
            what = f'the {self.opts.verbose_name} "{done.row}"' if done.row else "them"
            said = [(messages.SUCCESS, f"{verb} {what}.")]
            said += [(messages.WARNING, warning) for warning in done.warnings]
            return Answer(
                row_url(done.row) if done.row else list_url(self.model), said, done.secret
            )

        answer = once(request, go)
        if secret := answer.secret:
            shown = request.build_absolute_uri(secret) if secret.startswith("/") else secret
            return self.page(request, "secret", f"New {self.opts.verbose_name}", secret=shown)
        return HttpResponseRedirect(answer.url)

    def _act(self, request: HttpRequest, action: AnyAction, chosen: QuerySet[M]) -> HttpResponse:
        rows = list(chosen[: MAX_SELECTED + 1])
        if len(rows) > MAX_SELECTED:
            messages.error(request, f"Choose at most {MAX_SELECTED} at once. Nothing was changed.")
            return self._back(request)
        described = [(row, self._effects(action(row))) for row in rows[:_MOST_DESCRIBED]]
        asks = any(effects for _, effects in described)
        form = _bound(action.form, request, "post" in request.POST or not asks)
        if rows and not form.is_valid():
            asked = {
                "name": action.name,
                "rows": rows,
                "described": described,
                "undescribed": len(rows) - len(described),
                "revisions": _revisions(request, action, rows),
                **_shown(form),
            }
            return self.page(request, "action", action.title, _status(form), **asked)
        try:
            once(request, lambda: self._run(request, action, rows, form))
        except Refused as refusal:
            messages.error(request, str(refusal))
        return self._back(request)

    def _effects(self, action: Action[M]) -> list[str]:
        try:
            if (effects := action.effects()) and self.is_frozen(action.row):
                refuse_mirror(action.cluster)
        except Refused as refusal:
            return [str(refusal)]
        return effects

    def _run(
        self, request: HttpRequest, action: AnyAction, rows: list[M], form: forms.Form
    ) -> Answer:
        refusals, said = [], []
        for row in rows:  # each in a transaction of its own, so that one refusal undoes no other
            try:
                token = conflicts.sent_token(request.POST, _revision_field(row))
                if token is not None and _original(action(row)):
                    with self.locked(row) as present:
                        if original := _original(action(present)):
                            revisions.require(token, original.revision())
                        action(present).run(_user(request), form)
                else:
                    action(row).run(_user(request), form)
            except Refused as refusal:
                refusals.append(f'"{row}" was left as it is. {refusal}')
        if count := len(rows) - len(refusals):
            noun = self.opts.verbose_name if count == 1 else self.opts.verbose_name_plural
            said.append((messages.SUCCESS, f"{action.title}: done for {count} {noun}."))
        said += [(messages.ERROR, text) for text in refusals[:_MOST_REFUSALS_SHOWN]]
        if unsaid := len(refusals[_MOST_REFUSALS_SHOWN:]):
            said.append((messages.ERROR, f"So were {unsaid} more."))
        if not rows:
            said.append((messages.ERROR, "What was chosen has been deleted. Nothing was changed."))
        return Answer(messages=said)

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


def _refuse(form: forms.Form, refusal: Exception) -> None:
    """A refusal shows on the form, which keeps what was typed."""
    form.add_error(None, forms.ValidationError(str(refusal).splitlines()))


def _revision_field(row: Model) -> str:
    return f"{conflicts.FIELD}-{row.pk}"


def _revisions(request: HttpRequest, action: AnyAction, rows: Sequence[Model]) -> dict[str, str]:
    """A token for each row. A form that is shown again for an error keeps those that it had."""
    tokens = {}
    for row in rows:
        with suppress(Refused):  # it has just been deleted, which acting on it will say
            if original := _original(action(row)):
                name = _revision_field(row)
                tokens[name] = request.POST.get(name) or original.revision().token
    return tokens


def _original(action: Action[Any]) -> Original | None:
    """Users and their tokens belong to no cluster, and are not checked for changes."""
    is_in_cluster = isinstance(action.row, Cluster | ClusterRow)
    return action.original(action.cluster) if is_in_cluster else None


def _status(form: forms.Form) -> int:
    return 400 if form.errors else 200


def _shown(form: forms.Form) -> dict[str, object]:
    fieldsets: Any = [(None, {"fields": list(form.fields)})]
    return {"form": form, "fieldsets": AdminForm(form, fieldsets, {})}  # type: ignore[arg-type]
