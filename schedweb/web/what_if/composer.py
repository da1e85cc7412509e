"""The list of changes on the page. All its state is in the form or the URL: it needs no script."""

from collections.abc import Sequence
from urllib.parse import urlencode

import msgspec
from django.http import QueryDict
from django.urls import reverse
from msgspec.structs import asdict

from schedweb.advice.what_if.changes import Step
from schedweb.advice.what_if.play import MAX_CHANGES
from schedweb.control.models import Cluster
from schedweb.domain.errors import Refused
from schedweb.domain.policy import Policy
from schedweb.web.what_if.forms import FORMS, ChangeForm, Values


def forms_for(steps: Sequence[Step], policy: Policy) -> list[ChangeForm]:
    kinds = (FORMS[str(step.__struct_config__.tag)] for step in steps)
    pairs = zip(kinds, steps, strict=True)
    return _unbound([(form, form.written(step)) for form, step in pairs], policy)


def posted_forms(data: QueryDict) -> list[ChangeForm]:
    kinds = [kind for kind in data.getlist("kind") if kind in FORMS]
    _check_length(kinds)
    return [FORMS[kind](data, prefix=_prefix(at)) for at, kind in enumerate(kinds)]


def rearranged(data: QueryDict, policy: Policy) -> list[ChangeForm]:
    """The posted forms, unbound, after the pressed button has added, removed or moved a change."""
    typed = [(type(form), {f.name: f.value() for f in form}) for form in posted_forms(data)]
    positions = {str(at): at for at in range(len(typed))}
    if data.get("add") in FORMS and len(typed) < MAX_CHANGES:
        typed.append((FORMS[str(data["add"])], {}))
    elif (at := positions.get(data.get("remove", ""))) is not None:
        del typed[at]
    elif at := positions.get(data.get("earlier", "")):
        typed.insert(at - 1, typed.pop(at))
    return _unbound(typed, policy)


def _unbound(typed: list[tuple[type[ChangeForm], Values]], policy: Policy) -> list[ChangeForm]:
    _check_length(typed)
    settings = asdict(policy)
    return [
        form(
            prefix=_prefix(at),
            initial=settings | {k: v for k, v in values.items() if v is not None},
        )
        for at, (form, values) in enumerate(typed)
    ]


def _check_length(changes: Sequence[object]) -> None:
    if len(changes) > MAX_CHANGES:
        raise Refused(f"A what-if has at most {MAX_CHANGES} changes, not {len(changes):,}.")


def _prefix(position: int) -> str:
    return f"change{position + 1}"


def what_if_url(cluster: Cluster, steps: Sequence[Step]) -> str:
    query = urlencode({"changes": msgspec.json.encode(steps)})
    return f"{reverse('what-if', args=[cluster.name])}?{query}"


def steps_in_url(text: str) -> list[Step]:
    try:
        return msgspec.json.decode(text.encode(errors="replace"), type=list[Step])
    except (msgspec.DecodeError, RecursionError) as error:
        raise Refused(f"The changes in this link cannot be read: {error}.") from None
