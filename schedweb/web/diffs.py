"""What differs between two versions of a job, as the pages show it."""

import json
from typing import NamedTuple

from schedweb.domain.job import Job
from schedweb.explain.words import count
from schedweb.formats.job_changes import FieldChange, TextChange, job_changes
from schedweb.jobspec import job_document
from schedweb.jobspec.schema.jobs import SERVER_FIELDS

MOST_FIELDS = 500
MOST_LINES = 2_000  # of each text


class DiffLine(NamedTuple):
    sign: str  # "+", "-", " ", "@" for a remark such as the start of a hunk, or "name" for a text's
    text: str


class ChangeRow(NamedTuple):
    path: str
    before: str = ""
    after: str = ""
    effect: str = ""  # said in place of the two values


def comparison(before: Job, after: Job, *, sees_sources: bool) -> dict[str, object]:
    """The context for "jobs/diff.html"."""
    found = job_changes(before, after, sees_sources=sees_sources)
    rows = list(map(_row, found.fields[:MOST_FIELDS]))
    if more := len(found.fields[MOST_FIELDS:]):
        rows.append(ChangeRow(count(more, "more field"), effect="The API lists every one."))
    if found.hidden:
        rows.append(ChangeRow("other fields", effect="Changed, but your role may not read them."))
    replaced = "Its allocations are replaced."
    rows += [ChangeRow(f'group "{name}"', effect=replaced) for name in found.replaced]
    return {"changes": rows, "lines": [line for text in found.texts for line in _lines(text)]}


def document_text(job: Job) -> str:
    return json.dumps(job_document(job), indent=2, ensure_ascii=False)


def authored_text(job: Job) -> str:
    """Nomad's JSON, less what a server and not an author sets."""
    recorded = {field.key for field in SERVER_FIELDS}
    authored = {key: value for key, value in job_document(job).items() if key not in recorded}
    return json.dumps(authored, indent=2, ensure_ascii=False)


def _row(change: FieldChange) -> ChangeRow:
    if change.before == change.after:  # a whole block, or a long text that kept its length
        return ChangeRow(change.field, effect=f"{change.kind.capitalize()}.")
    return ChangeRow(change.field, change.before, change.after)


def _lines(text: TextChange) -> list[DiffLine]:
    lines = [DiffLine(line[0], line) for line in text.lines[:MOST_LINES]]
    if more := len(text.lines[MOST_LINES:]):
        lines.append(DiffLine("@", f"And {count(more, 'more line')}, which the API gives."))
    return [DiffLine("name", text.name), *lines]
