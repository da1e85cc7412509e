"""Keeping secrets out of a report, which ends up in pull requests and test results.

A secret may be any value of a job file, a variable or a companion file. So what may be shown is
listed, and everything else is left out.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec

from schedweb.advice.fixes.fix import Fix
from schedweb.advice.gate.report import FileError, TriedFix
from schedweb.domain.job import Job, Source
from schedweb.formats.nomad.job_documents import without_secrets
from schedweb.jobspec import Diagnostic, job_document, outline

MASK = "…"
LONGEST_LINE = 200

_WORD = re.compile(r"\w+")
_COMMENT = re.compile(r"\s*(#|//|/\*).*")
_REFERENCE = re.compile(r"\b(?:var|local)\.[\w-]+")
_DEFINED = re.compile(r'^[ \t]*"?([\w-]+)"?[ \t]*[={:]', re.MULTILINE)
_NAMES = (
    _DEFINED,
    re.compile(r'^[ \t]*([\w-]+)[ \t]+"[^"\n]*"[ \t]*\{', re.MULTILINE),
    re.compile(r'^[ \t]*(?:job|group|task|variable|port|volume)[ \t]+"([^"\n]+)"', re.MULTILINE),
    re.compile(r"\b(?:var|local)\.([\w-]+)"),
    re.compile(r'\bfile\("([^"\n$]+)"'),
    re.compile(r"=[ \t]*(\w+)\("),
)
_PROSE = re.compile(r"[.,:;)]? .*[ (]")
_NUMBER = re.compile(r"(?<=[Tt]he number )[-+.\de]*\d|\d{6,}")


def safe_error(diagnostic: Diagnostic, source: Source | None) -> FileError:
    """Its message quotes only names, from the schema or the file, and no value."""
    names = _schema_words() | (_names_in(source) if source else set())
    message = _masked(diagnostic.message, names)
    for value in source.variables.values() if source else ():
        if value.strip() and value not in names:
            message = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", MASK, message)
    text = msgspec.structs.replace(diagnostic, message=message).text
    file = diagnostic.span.file if diagnostic.span else ""
    return FileError(text, diagnostic.line, diagnostic.column, file or None)


def safe_fix(fix: Fix, job: Job) -> TriedFix:
    """Its diff is kept only if it says no more than the fix's words and what a viewer may read."""
    public = msgspec.json.encode(without_secrets(job_document(job))).decode()
    known = _schema_words() | set(_WORD.findall(f"{public} {fix.change}"))
    lines = [(each.sign, _COMMENT.sub("", each.text)) for each in fix.diff]
    lines += [("+", f"{name} = {value}") for name, value in fix.variables.items()]
    if not all(_says_only(text, known) for _, text in lines):
        lines = []
    diff = [sign + text for sign, text in lines if text.strip()]
    return TriedFix(fix.change, fix.outcome, fix.cost, diff)


def _says_only(line: str, known: frozenset[str]) -> bool:
    """Besides the name that it defines, and those of variables and locals."""
    rest = _REFERENCE.sub("", _DEFINED.sub("", line))
    return len(line) <= LONGEST_LINE and known.issuperset(_WORD.findall(rest))


def _masked(message: str, names: frozenset[str]) -> str:
    """A value may hold quotes itself, so of what is between two quotes only prose is kept."""
    first, *inner = message.split('"')
    if not inner:
        return _NUMBER.sub(MASK, message)
    last = inner.pop()
    parts = [
        part if part in names or (at % 2 and _PROSE.fullmatch(part)) else MASK
        for at, part in enumerate(inner)
    ]
    return _NUMBER.sub(MASK, '"'.join([first, *parts, last if len(inner) % 2 else ""]))


def _names_in(source: Source) -> set[str]:
    text = f"{source.text}\n{source.var_file}"
    return {name for pattern in _NAMES for name in pattern.findall(text)} | source.variables.keys()


@cache
def _schema_words() -> frozenset[str]:
    def words(block: dict[str, Any]) -> Iterator[str]:
        for name, attribute in block["attributes"].items():
            yield from (name, *attribute["values"])
        for name, inner in block["blocks"].items():
            yield from (name, *words(inner))

    return frozenset(("job", "variable", "default", "true", "false", *words(outline()["job"])))
