"""A comparison of two jobs, in the form that `nomad job plan` and `job history` print.

A changed block shows its unchanged fields too; a job, group or task does not.
"""

from collections.abc import Iterator

from schedweb.domain.job import Job
from schedweb.engine.record.entries import Record, Updates
from schedweb.formats.job_diff import IDENTIFIERS, BlockDiff, ValueDiff, compare_jobs, plain_text
from schedweb.formats.nomad.wire import Document

_TITLES = {
    "Affinities": "Affinity",
    "Identities": "Identity",
    "ScalingPolicies": "Scaling",
    "DynamicPorts": "Dynamic Port",
    "ReservedPorts": "Static Port",
}
_PARTS = ("TaskGroups", "Tasks")


def job_diff(old: Document | None, new: Document) -> Document:
    return _part(compare_jobs(old, new), "TaskGroups") | {"ID": new["ID"]}


def block_title(diff: BlockDiff) -> str:
    key = diff.field.key
    return _TITLES.get(key, key.removesuffix("s")) if diff.field.kind.endswith("blocks") else key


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


def _part(diff: BlockDiff, children: str = "") -> Document:
    """A job, group or task. `children` is the key of its groups or tasks."""
    is_named = diff.field.key in _PARTS
    fields = [f for f in _fields(diff) if f["Type"] != "None"]
    part: Document = {
        "Type": _kind(diff),
        "Fields": [f for f in fields if not (is_named and f["Name"] == "Name")],
        "Objects": list(_objects(diff)),
    }
    if children:
        own = sorted((b for b in diff.blocks if b.field.key == children), key=lambda b: b.label)
        part[children] = [_part(b, "" if is_named else "Tasks") | {"Name": b.label} for b in own]
    return part


def _objects(diff: BlockDiff) -> Iterator[Document]:
    yield from (_words(value) for value in diff.values if value.changed and _is_list(value))
    for block in diff.blocks:
        if block.changed and block.field.key not in _PARTS:
            for each in _as_nomad_pairs(block):
                parts = {"Fields": _fields(each), "Objects": list(_objects(each))}
                yield {"Type": _kind(each), "Name": block_title(each), **parts}


def _as_nomad_pairs(diff: BlockDiff) -> list[BlockDiff]:
    """Nomad shows a change to a repeatable block with no name as an addition and a deletion."""
    if diff.old and diff.new and diff.field.kind == "blocks":
        is_named = any(diff.new.get(key) for key in IDENTIFIERS)
        if not is_named:
            return [BlockDiff(diff.field, None, diff.new), BlockDiff(diff.field, diff.old, None)]
    return [diff]


def _kind(diff: BlockDiff | ValueDiff) -> str:
    if not diff.changed:
        return "None"
    return "Added" if diff.old is None else "Deleted" if diff.new is None else "Edited"


def _is_list(value: ValueDiff) -> bool:
    return isinstance(value.old or value.new, list)


def _fields(diff: BlockDiff) -> list[Document]:
    plain = (value for value in diff.values if not _is_list(value))
    return [_field(value) for value in sorted(plain, key=lambda value: value.key)]


def _field(value: ValueDiff) -> Document:
    old, new = ("" if side is None else plain_text(side) for side in (value.old, value.new))
    return {"Type": _kind(value), "Name": value.key, "Old": old, "New": new, "Annotations": None}


def _words(value: ValueDiff) -> Document:
    """A list of plain values is shown as a set, unless only its order has changed."""
    before, after = (set(map(plain_text, side or ())) for side in (value.old, value.new))
    fields = [
        _field(value._replace(old=w if w in before else None, new=w if w in after else None))
        for w in sorted(after - before) + sorted(before)
    ]
    kind = "Added" if before < after else "Deleted" if after < before else "Edited"
    shown = [_field(value)] if before == after else fields
    return {"Type": kind, "Name": value.key, "Fields": shown, "Objects": []}
