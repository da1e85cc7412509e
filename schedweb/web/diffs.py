"""What differs between two versions of a job."""

import difflib
import json
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from schedweb.domain.job import Constraint, Job
from schedweb.jobspec import job_document
from schedweb.jobspec.schema.jobs import SERVER_FIELDS

# Bookkeeping, and whatever may hold a secret.
_UNTOLD = {"source", "document", "payload", "meta", "line", "lines", "fingerprint", "name"}
_UNTOLD |= {"version", "submitted_at", "stable", "next_launch", "gang_state"}


class DiffLine(NamedTuple):
    sign: str  # "+", "-", " ", or "@" for the start of a hunk
    text: str


class FieldChange(NamedTuple):
    path: str
    before: str
    after: str
    effect: str = ""  # said in place of the two values


def diff_lines(before: str, after: str) -> list[DiffLine]:
    lines = list(difflib.unified_diff(before.splitlines(), after.splitlines(), lineterm=""))
    return [DiffLine(line[0], line) for line in lines[2:]]


def source_diff(before: Job, after: Job) -> list[DiffLine]:
    """Of the files as written, or of Nomad's JSON if either has none. It may show secrets."""
    as_written = bool(before.source and after.source)
    return diff_lines(_text(before, as_written), _text(after, as_written))


def field_changes(before: Job, after: Job) -> list[FieldChange]:
    """What changed for the scheduler. Anyone may see it."""
    old, new = dict(_facts("", before)), dict(_facts("", after))
    changes = [
        FieldChange(path, old.get(path, ""), new.get(path, ""))
        for path in new | old
        if old.get(path, "") != new.get(path, "")
    ]
    for group in after.groups:
        earlier = before.group(group.name)
        if earlier and earlier.fingerprint != group.fingerprint:
            changes.append(
                FieldChange(f"group {group.name}", "", "", "Its allocations are replaced.")
            )
    return changes


def document_text(job: Job) -> str:
    return json.dumps(job_document(job), indent=2, ensure_ascii=False)


def authored_text(job: Job) -> str:
    """Nomad's JSON, less what a server and not an author sets."""
    recorded = {field.key for field in SERVER_FIELDS}
    authored = {key: value for key, value in job_document(job).items() if key not in recorded}
    return json.dumps(authored, indent=2, ensure_ascii=False)


def _text(job: Job, as_written: bool) -> str:
    if not (as_written and job.source):
        return authored_text(job)
    variables = (f"# variable {name} = {value}" for name, value in job.source.variables.items())
    return "\n".join([job.source.text, job.source.var_file, *variables])


def _facts(path: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, msgspec.Struct) and not isinstance(value, Constraint):
        for name, part in msgspec.structs.asdict(value).items():
            if name not in _UNTOLD:
                yield from _facts(f"{path} / {name}" if path else name, part)
    elif isinstance(value, tuple) and any(isinstance(item, msgspec.Struct) for item in value):
        for number, item in enumerate(value, 1):
            label = getattr(item, "name", None) or getattr(item, "label", number)
            yield from _facts(f"{_singular(path)} {label}", item)
    elif isinstance(value, tuple):
        yield path, ", ".join(map(str, value))
    elif value is not None:
        yield path, str(value).lower() if isinstance(value, bool) else str(value)


def _singular(plural: str) -> str:
    return plural[:-3] + "y" if plural.endswith("ies") else plural.removesuffix("s")
