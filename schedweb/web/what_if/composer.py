"""The list of changes on the page. All its state is in the form, so it needs no script."""

from collections.abc import Iterable, Sequence
from itertools import islice

from django.http import QueryDict
from msgspec.structs import asdict

from schedweb.advice.what_if.changes import Step
from schedweb.advice.what_if.play import MAX_CHANGES
from schedweb.domain.errors import Refused
from schedweb.engine.state.snapshot import Snapshot
from schedweb.web.what_if.forms import FORMS, ChangeForm, Values

MOST_SUGGESTIONS = 2000

_COLUMNS = {
    "nodes": "${node.unique.name}",
    "racks": "${meta.rack}",
    "datacenters": "${node.datacenter}",
    "pools": "${node.pool}",
    "classes": "${node.class}",
}


def forms_for(steps: Sequence[Step], snapshot: Snapshot) -> list[ChangeForm]:
    kinds = (FORMS[str(step.__struct_config__.tag)] for step in steps)
    pairs = zip(kinds, steps, strict=True)
    return _unbound([(form, form.written(step)) for form, step in pairs], snapshot)


def posted_forms(data: QueryDict) -> list[ChangeForm]:
    kinds = [kind for kind in data.getlist("kind") if kind in FORMS]
    _check_length(kinds)
    return [FORMS[kind](data, prefix=_prefix(at)) for at, kind in enumerate(kinds)]


def rearranged(data: QueryDict, snapshot: Snapshot) -> list[ChangeForm]:
    """With the change added, removed or moved up that the pressed button names, and no errors."""
    typed = [(type(form), {f.name: f.value() for f in form}) for form in posted_forms(data)]
    positions = {str(at): at for at in range(len(typed))}
    if data.get("add") in FORMS and len(typed) < MAX_CHANGES:
        typed.append((FORMS[str(data["add"])], {}))
    elif (at := positions.get(data.get("remove", ""))) is not None:
        del typed[at]
    elif at := positions.get(data.get("earlier", "")):
        typed.insert(at - 1, typed.pop(at))
    return _unbound(typed, snapshot)


def suggestions(snapshot: Snapshot) -> dict[str, list[str]]:
    known: dict[str, Iterable[str | None]] = {
        **{name: snapshot.nodes.column(target).values for name, target in _COLUMNS.items()},
        "jobs": {key.id for key, job in snapshot.jobs.items() if not job.stopped},
        "namespaces": {key.namespace for key in snapshot.jobs},
        "reservations": (name for name, each in snapshot.reservations.items() if not each.gang),
    }
    return {
        k: sorted(islice(filter(None, values), MOST_SUGGESTIONS)) for k, values in known.items()
    }


def _unbound(typed: list[tuple[type[ChangeForm], Values]], snapshot: Snapshot) -> list[ChangeForm]:
    _check_length(typed)
    settings = asdict(snapshot.policy)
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
