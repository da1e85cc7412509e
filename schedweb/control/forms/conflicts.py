"""The form's side of `revisions`: carrying the token, and resolving a conflict on the same page."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from django import forms
from django.http import QueryDict

from schedweb.control import revisions
from schedweb.control.revisions import Revision, Stale, Value
from schedweb.formats.text_diff import unified_lines

FIELD = "revision"


@dataclass(frozen=True, slots=True)
class Original:
    """The stored thing that a form edits, or that a confirmation is about."""

    subject: str
    incarnation: str
    values: Mapping[str, object] = field(default_factory=dict)  # by field name, or else by label
    unshown: Mapping[str, object] = field(default_factory=dict)  # only said to have changed

    def revision(self, form: forms.BaseForm | None = None) -> Revision:
        fields = form.fields if form is not None else {}
        values = {name: _plain(fields.get(name), value) for name, value in self.values.items()}
        values |= {name: revisions.fingerprint(value) for name, value in self.unshown.items()}
        return Revision(self.subject, self.incarnation, values)


class Changed(NamedTuple):
    """A row of the table that a conflict shows."""

    label: str
    before: str = ""
    now: str = ""
    typed: str = ""  # what this user has put in its place, if anything
    lines: str = ""  # a diff, in place of `before` and `now`, for text of several lines


class FormConflict(Stale):
    """A conflict, with what to show of it."""

    changes: list[Changed]


def carry(form: forms.BaseForm, original: Original) -> None:
    """Give the form its hidden token."""
    form.fields[FIELD] = forms.CharField(
        required=False, widget=forms.HiddenInput, initial=original.revision(form).token
    )


def sent_token(data: Mapping[str, object], name: str = FIELD) -> str | None:
    """None for a post that came from no page, which is as unconditional as an API call.

    Every page's form has a CSRF field. One without a token is older than tokens, and matches none.
    """
    token = str(data.get(name, ""))
    return token if token or "csrfmiddlewaretoken" in data else None


def require_unchanged(form: forms.BaseForm, original: Original) -> None:
    """Call this on a valid form, under the lock that `original` was read under.

    On a conflict the form keeps what was typed, takes the newer value of every other field, and
    gets a new token, so that sending it again loses nobody's work.
    """
    del form.cleaned_data[FIELD]
    token, current = sent_token(form.data), original.revision(form)
    if token is None:
        return
    try:
        revisions.require(token, current)
    except Stale as stale:
        conflict = FormConflict(stale.seen, current)
        conflict.changes = _merge(form, stale, original)
        raise conflict from None


def _merge(form: forms.BaseForm, stale: Stale, original: Original) -> list[Changed]:
    assert isinstance(form.data, QueryDict)
    data, changes = form.data.copy(), []
    for name, before, now in stale.differences:
        if name in original.unshown:
            changes.append(Changed(name, now="changed"))
        elif name not in form.fields:
            changes.append(Changed(name, _text(None, before), _text(None, now)))
        else:
            bound = form[name]
            typed = before if bound.field.disabled else _plain(bound.field, bound.data)
            merged = _merged(before, now, typed)
            data.setlist(bound.html_name, _as_posted(merged))
            changes.append(_changed(bound, before, now, merged))
    data[FIELD] = stale.current.token
    form.data = data
    return changes


def _merged(before: Value, now: Value, typed: Value) -> Value:
    if isinstance(before, list) and isinstance(now, list) and isinstance(typed, list):
        added, removed = set(typed) - set(before), set(before) - set(typed)
        return sorted((set(now) | added) - removed)
    return now if typed == before else typed


def _changed(bound: forms.BoundField, before: Value, now: Value, merged: Value) -> Changed:
    label = str(bound.label)
    old, new, own = (_text(bound.field, value) for value in (before, now, merged))
    if "\n" not in old + new:
        return Changed(label, old, new, "" if merged == now else own)
    lines = "\n".join(unified_lines(old, new))
    return Changed(
        label,
        typed="" if merged == now else "Your own text. Saving it replaces this change",
        lines=lines,
    )


def _plain(of: forms.Field | None, value: object) -> Value:
    """A stored value and what a browser sends for it, untouched, come out the same."""
    value = of.prepare_value(value) if of else value
    if isinstance(of, forms.BooleanField) or isinstance(value, bool):
        return bool(value)
    if isinstance(of, forms.MultipleChoiceField | forms.ModelMultipleChoiceField):
        value = value or []
    if isinstance(value, list | tuple):
        return sorted(map(str, value))
    return "" if value is None else str(value).replace("\r\n", "\n")


def _as_posted(value: Value) -> list[str]:
    if isinstance(value, bool):
        return ["on"] if value else []
    return value if isinstance(value, list) else [value]


def _text(of: forms.Field | None, value: Value) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, list):
        labels = {str(key): str(label) for key, label in getattr(of, "choices", ())}
        return ", ".join(labels.get(each, each) for each in value) or "none"
    return value or "none"
