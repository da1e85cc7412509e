"""What differs between two versions of a job, in the job file's names and units."""

import hashlib
import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from msgspec import Struct

from schedweb.domain.job import Job, Source
from schedweb.explain.words import count
from schedweb.formats.job_diff import BlockDiff, ValueDiff, compare_jobs, plain_text
from schedweb.formats.nomad.job_diff import block_title
from schedweb.formats.nomad.job_documents import without_secrets
from schedweb.formats.text_diff import unified_lines
from schedweb.hcl.durations import duration_text
from schedweb.jobspec import job_document

JOB_FILE = "job file"
_VARIABLE_FILE = "variable file"
_EXPOSED_CHECK = re.compile(r'"Expose":\s*true')
_CHECK_PORT = re.compile(r"\bsvc_.+_ck_[0-9a-f]{6}\b")  # its suffix differs between us and Nomad


class FieldChange(Struct, frozen=True):
    """`field`, `before` and `after` are in the job file's names and units.

    `path`, `old` and `new` say the same as Nomad's JSON does. A block that is added or deleted has
    an entry with no values, and then one for each field that is not at its default.
    """

    field: str
    before: str
    after: str
    kind: Literal["added", "deleted", "edited"]
    path: list[str]
    old: str
    new: str


class TextChange(NamedTuple):
    name: str  # JOB_FILE, "variables", "variable file", a companion file's path, or a field
    lines: list[str]  # the hunks of a unified diff


class JobChanges(NamedTuple):
    fields: list[FieldChange]
    texts: list[TextChange]
    replaced: list[str]  # the groups whose allocations cannot be updated in place
    hidden: bool  # there are more changes, in fields that may hold secrets


def unified_diff(texts: list[TextChange], old_name: str, new_name: str) -> str:
    """All the texts as one diff. Each but the job file has its own name after the version's."""
    lines = []
    for name, hunks in texts:
        which = "" if name == JOB_FILE else f": {name}"
        lines += [f"--- {old_name}{which}", f"+++ {new_name}{which}", *hunks]
    return "".join(f"{line}\n" for line in lines)


def job_changes(old: Job, new: Job, *, sees_sources: bool) -> JobChanges:
    """Without `sees_sources`, no text, and only the fields that cannot hold a secret."""
    documents = job_document(old), job_document(new)
    every = list(_changes(compare_jobs(*documents), [], []))
    replaced = [
        group.name
        for group in new.groups
        if (earlier := old.group(group.name)) and earlier.fingerprint != group.fingerprint
    ]
    if sees_sources:
        return JobChanges(every, _text_changes(old, new, every), replaced, hidden=False)
    shown = list(_changes(compare_jobs(*map(without_secrets, documents)), [], []))
    return JobChanges(shown, [], replaced, hidden=len(every) > len(shown))


def differences_from_file(written: Job, held: Job) -> list[FieldChange]:
    """From a job as its file has it to the job that a server holds, less what Nomad adds itself."""
    found = _changes(compare_jobs(job_document(written), job_document(held)), [], [])
    exposes = _EXPOSED_CHECK.search(written.document) is not None
    return [change for change in found if not _is_added_by_nomad(change, exposes=exposes)]


def _is_added_by_nomad(change: FieldChange, *, exposes: bool) -> bool:
    """An upstream's empty gateway block, a task's least scale, an exposed check's path and port."""
    *parents, key = change.path
    if exposes and any(map(_CHECK_PORT.search, (change.field, change.old))):
        return True
    is_least = key == "Min" and change.new == "0" and any("Scaling" in each for each in parents)
    is_implied = key == "MeshGateway" or is_least or (exposes and "Expose" in change.path)
    return is_implied and change.kind == "added"


def _changes(diff: BlockDiff, names: list[str], path: list[str]) -> Iterator[FieldChange]:
    is_whole = diff.old is None or diff.new is None
    for value in diff.values:
        if value.changed and not (is_whole and _goes_without_saying(diff, value)):
            old, new = ("" if side is None else plain_text(side) for side in (value.old, value.new))
            before, after = _written(value, value.old), _written(value, value.new)
            field = " / ".join([*names, value.name])
            yield FieldChange(field, before, after, _kind(value), [*path, value.key], old, new)
    for block in (block for block in diff.blocks if block.changed):
        name = f'{block.field.name} "{block.label}"' if block.label else block.field.name
        is_part = block.field.key in ("TaskGroups", "Tasks")
        title = f"{block.field.name} {block.label}" if is_part else block_title(block)
        inner = list(_changes(block, [*names, name], [*path, title]))
        # Inside an added or deleted block, those without a label are mostly filled-in defaults.
        if _kind(block) != "edited" and (block.label or not (is_whole or inner)):
            field = " / ".join([*names, name])
            yield FieldChange(field, "", "", _kind(block), [*path, title], "", "")
        yield from inner


def _goes_without_saying(block: BlockDiff, value: ValueDiff) -> bool:
    """Whether it is a default, or the block's label."""
    field, given = value.field, value.new if value.old is None else value.old
    if field is None:
        return False
    default = field.zero if field.default is None else field.default
    return bool(given == default) or (field.syntax == "json" and given == block.label)


def _kind(diff: ValueDiff | BlockDiff) -> Literal["added", "deleted", "edited"]:
    return "added" if diff.old is None else "deleted" if diff.new is None else "edited"


def _written(value: ValueDiff, side: object) -> str:
    """A text of several lines is only measured here, since a diff of its lines follows."""
    if side is None:
        return ""
    if isinstance(side, str):
        return count(len(side.splitlines()), "line") if _is_long(side) else side or '""'
    if value.field and value.field.kind == "duration" and isinstance(side, int):
        return duration_text(side)
    if isinstance(side, list):
        return f"[{', '.join(map(_quoted, side))}]"
    return plain_text(side)


def _quoted(item: object) -> str:
    return f'"{item}"' if isinstance(item, str) else plain_text(item)


def _is_long(text: str) -> bool:
    return "\n" in text


def _text_changes(old: Job, new: Job, fields: list[FieldChange]) -> list[TextChange]:
    """Of all that was handed in. If either job came without that, of its long values."""
    if old.source and new.source:
        pairs = list(_texts(old.source, new.source))
    else:
        pairs = [
            (each.field, each.old, each.new) for each in fields if _is_long(each.old + each.new)
        ]
    found = (TextChange(name, list(unified_lines(a, b))) for name, a, b in pairs if a != b)
    # Browsers change the line ends of a job file, but those of a companion file reach the task.
    return [
        TextChange(name, lines or ["\\ Only its line ends differ."])
        for name, lines in found
        if lines or name not in (JOB_FILE, _VARIABLE_FILE)
    ]


def _texts(old: Source, new: Source) -> Iterator[tuple[str, str, str]]:
    yield JOB_FILE, old.text, new.text
    yield _VARIABLE_FILE, old.var_file, new.var_file
    yield "variables", _assignments(old), _assignments(new)
    for path in sorted(old.files | new.files):
        if (before := old.files.get(path)) != (after := new.files.get(path)):
            yield path, _file_text(before), _file_text(after)


def _assignments(source: Source) -> str:
    return "\n".join(f"{name} = {value}" for name, value in sorted(source.variables.items()))


def _file_text(data: bytes | None) -> str:
    if data is None:
        return ""
    if not data or b"\0" in data:
        return f"({count(len(data), 'byte')}, SHA-256 {hashlib.sha256(data).hexdigest()[:16]})"
    return data.decode(errors="backslashreplace")
