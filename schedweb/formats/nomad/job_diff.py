"""The difference between two jobs, in the form that `nomad job plan` and `job history` print.

It walks the jobs' documents and knows only a few names of their schema, so that no field is missed.
A changed block shows its unchanged fields too; a job, group or task does not.
"""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec

from schedweb.domain.job import Job
from schedweb.engine.record import Record, Updates
from schedweb.formats.nomad.wire import Document

# Set by the server, or counted through the groups, which inherit them.
_NOT_COMPARED = frozenset(
    ("ID", "Status", "StatusDescription", "Stable", "Version", "SubmitTime", "VersionTag")
) | {"CreateIndex", "ModifyIndex", "JobModifyIndex", "Update", "Reschedule", "Migrate"}
_MAPS = ("Meta", "Env", "CanaryMeta", "TaggedAddresses", "GetterOptions", "GetterHeaders")
_IDENTIFIERS = ("Name", "DestPath", "GetterSource", "Attribute", "DestinationName")
_TITLES = {
    "Affinities": "Affinity",
    "Identities": "Identity",
    "ScalingPolicies": "Scaling",
    "DynamicPorts": "Dynamic Port",
    "ReservedPorts": "Static Port",
}

_Pair = tuple[Document | None, Document | None]


def job_diff(old: Document | None, new: Document) -> Document:
    groups = [_group(*pair) for pair in _by_name(old, new, "TaskGroups")]
    own = _part(old, new, _NOT_COMPARED | {"TaskGroups"}, groups)
    return own | {"ID": new["ID"], "TaskGroups": groups}


def annotate(diff: Document, record: Record, old: Job | None, new: Job) -> Document:
    """Add to a diff what its plan would do about each change."""
    updates = {group.name: group.updates for group in record.groups}
    for group in diff["TaskGroups"]:
        name = group["Name"]
        before, after = old.group(name) if old else None, new.group(name)
        group["Updates"] = _updates(updates.get(name, Updates()))
        for field in group["Fields"]:
            if field["Name"] == "Count":
                grows = int(field["New"] or 0) > int(field["Old"] or 0)
                field["Annotations"] = ["forces create" if grows else "forces destroy"]
        in_place = before and after and before.fingerprint == after.fingerprint
        effects = {
            "Added": "forces create",
            "Deleted": "forces destroy",
            "Edited": "forces in-place update" if in_place else "forces create/destroy update",
        }
        for task in group["Tasks"]:
            task["Annotations"] = [effects[task["Type"]]] if task["Type"] in effects else None
    # The change may lie wholly in what the caller is not shown.
    return diff | {"Type": "Edited"} if old and old.version != new.version else diff


def _updates(updates: Updates) -> dict[str, int]:
    counts = {
        "create": updates.place,
        "canary": updates.canary,
        "create/destroy update": updates.destructive,
        "in-place update": updates.in_place,
        "migrate": updates.migrate,
        "destroy": updates.stop,
        "ignore": updates.ignore,
    }
    return {word: count for word, count in counts.items() if count}


def _group(old: Document | None, new: Document | None) -> Document:
    tasks = [
        _part(*pair, frozenset(("Name", "RestartPolicy")) - _restarts(pair, old, new), [])
        | {"Name": _name(pair)}
        for pair in _by_name(old, new, "Tasks")
    ]
    own = _part(old, new, frozenset(("Name", "Tasks")), tasks)
    return own | {"Name": _name((old, new)), "Tasks": tasks}


def _restarts(tasks: _Pair, *groups: Document | None) -> set[str]:
    """A task's restart policy is worth showing only where it is not its group's."""
    pairs = zip(tasks, groups, strict=True)
    own = any(t and g and t.get("RestartPolicy") != g.get("RestartPolicy") for t, g in pairs)
    return {"RestartPolicy"} if own else set()


def _by_name(old: Document | None, new: Document | None, key: str) -> list[_Pair]:
    olds, news = ({p["Name"]: p for p in (side or {}).get(key) or ()} for side in (old, new))
    return [(olds.get(name), news.get(name)) for name in sorted(olds.keys() | news.keys())]


def _name(pair: _Pair) -> str:
    return str((pair[0] or pair[1] or {})["Name"])


def _part(
    old: Document | None, new: Document | None, skipped: frozenset[str], children: list[Document]
) -> Document:
    """A job, group or task, with only the fields that changed."""
    sides = [{k: v for k, v in (side or {}).items() if k not in skipped} for side in (old, new)]
    fields, objects = _changed(_fields(*sides)), _changed(_objects(*sides))
    kind = _kind(old, new, bool(fields or objects or _changed(children)))
    return {"Type": kind, "Fields": fields, "Objects": objects}


def _object(name: str, old: Document | None, new: Document | None) -> Document:
    fields, objects = _fields(old or {}, new or {}), _changed(_objects(old or {}, new or {}))
    kind = _kind(old, new, bool(_changed(fields) or objects))
    return {"Type": kind, "Name": name, "Fields": fields, "Objects": objects}


def _kind(old: object, new: object, differs: bool) -> str:
    if (old is None) != (new is None):
        return "Added" if old is None else "Deleted"
    return "Edited" if differs else "None"


def _changed(diffs: Iterator[Document] | list[Document]) -> list[Document]:
    return [diff for diff in diffs if diff["Type"] != "None"]


def _fields(old: Document, new: Document) -> list[Document]:
    olds, news = _plain_values(old), _plain_values(new)
    names = sorted(olds.keys() | news.keys())
    return [_field(name, olds.get(name), news.get(name)) for name in names]


def _field(name: str, old: str | None, new: str | None) -> Document:
    kind = _kind(old, new, old != new)
    return {"Type": kind, "Name": name, "Old": old or "", "New": new or "", "Annotations": None}


def _plain_values(section: Document) -> dict[str, str | None]:
    """An empty text counts as no value, except in a map, where the key alone says something."""
    values: dict[str, str | None] = {}
    for name, value in section.items():
        if name in _MAPS and isinstance(value, dict):
            values |= {f"{name}[{key}]": _text(item) for key, item in value.items()}
        elif isinstance(value, str | int | float):
            values[name] = _text(value) or None
    return values


def _objects(old: Document, new: Document) -> Iterator[Document]:
    for name in dict.fromkeys((*old, *new)):
        before, after = old.get(name), new.get(name)
        sample = before or after
        if name in _MAPS or sample == [] or not isinstance(sample, dict | list):
            continue
        if name in ("Config", "Policy", "Header"):  # their keys are the author's own
            yield _object(name, _flat(before), _flat(after))
        elif name == "Volumes":
            yield from _blocks("Volume", *(list((side or {}).values()) for side in (before, after)))
        elif isinstance(sample, dict):
            yield _object(name, before, after)
        elif isinstance(sample[0], dict):
            yield from _blocks(_TITLES.get(name, name.removesuffix("s")), before or [], after or [])
        else:
            yield _words(name, before or [], after or [])


def _blocks(title: str, olds: list[Document], news: list[Document]) -> Iterator[Document]:
    """Blocks with the same name are compared. Any other is the same, or is added or deleted."""
    before, after = _identified(olds), _identified(news)
    for identity in dict.fromkeys((*after, *before)):
        yield _object(title, before.get(identity), after.get(identity))


def _identified(blocks: list[Document]) -> dict[tuple[bytes, int], Document]:
    seen: Counter[bytes] = Counter()
    identified = {}
    for block in blocks:
        name = next((block[key] for key in _IDENTIFIERS if block.get(key)), block)
        identity = msgspec.json.encode(name, order="sorted")
        seen[identity] += 1
        identified[identity, seen[identity]] = block
    return identified


def _words(name: str, olds: list[Any], news: list[Any]) -> Document:
    """A list of plain values, which is compared as a set."""
    before, after = set(map(_text, olds)), set(map(_text, news))
    fields = [
        _field(name, word if word in before else None, word if word in after else None)
        for word in sorted(after - before) + sorted(before)
    ]
    kind = "Added" if before < after else "Deleted" if after < before else "Edited"
    kind = "None" if before == after else kind
    return {"Type": kind, "Name": name, "Fields": fields, "Objects": []}


def _flat(tree: Document | None) -> Document | None:
    """`{"args": ["a"]}` as `{"args[0]": "a"}`."""

    def leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from leaves(f"{name}[{key}]", item)
        else:
            yield name, _text(value)

    return dict(leaf for item in tree.items() for leaf in leaves(*item)) if tree else None


def _text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
