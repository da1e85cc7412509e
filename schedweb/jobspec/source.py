"""What an author hands in, gathered into one Source that can be stored and read again."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

from msgspec.structs import replace

from schedweb import hcl
from schedweb.domain.job import Source
from schedweb.jobspec.results import JobRefused

# `{{`, `{%` and `{#` open a template, which the HCL parser has a message for.
# Comments are skipped so that JSON with one is told so.
_JSON_START = re.compile(r"\s*+(?:(?:#|//).*+\s*+)*+(\{(?![{%#])|\[\s*+[{\]])")
# Source.var_file holds all the var files, each after such a line.
_HEADING = "# var file: "
_HEADINGS = re.compile(rf"^{_HEADING}(.*)\n", re.MULTILINE)


def job_source(
    data: str | bytes,
    *,
    variables: Mapping[str, str] | None = None,
    var_files: Sequence[str | bytes | hcl.VarFile] = (),
    files: Mapping[str, bytes] | None = None,
    environment: Mapping[str, str] | None = None,
) -> Source:
    """Raises JobRefused if a file is too large or is not text.

    `variables` beat the var files, of which the last wins, and they beat the `environment`.
    """
    with _refusing():
        text = _text(data)
        form: Literal["hcl", "json"] = "json" if _JSON_START.match(text) else "hcl"
        source = Source(text, form, dict(variables or {}), _joined(var_files), dict(files or {}))
    if environment:
        return replace(source, variables=_from_environment(source, environment) | source.variables)
    return source


def var_files_of(source: Source) -> list[hcl.VarFile]:
    first, *rest = _HEADINGS.split(source.var_file)
    named = [("var file", first), *zip(rest[::2], rest[1::2], strict=True)]
    return [hcl.VarFile(name, text) for name, text in named if text.strip()]


def declared_variables(source: Source) -> tuple[hcl.Variable, ...]:
    """The file's variables, in its order. None if the text cannot be parsed."""
    if source.format == "hcl":
        with suppress(hcl.HclError):
            return tuple(hcl.load(hcl.parse(source.text)).variables.values())
    return ()


def var_file_for(declared: Collection[str], file: hcl.VarFile) -> tuple[hcl.VarFile, set[str]]:
    """A var file that several jobs share, less the values that this one has no variable for.

    Also all the names that it sets. Lines keep their numbers, and a broken file stays as it is.
    """
    text = _text(file.content)
    with suppress(hcl.HclError, ValueError, RecursionError):
        if text.lstrip().startswith("{"):
            values = json.loads(text)
            kept = json.dumps({name: values[name] for name in values if name in declared})
            return hcl.VarFile(file.name, kept), set(values) - {"//"}
        attributes, parts, done = hcl.parse(text).attributes, [], 0
        for span in (each.span for name, each in attributes.items() if name not in declared):
            parts += [text[done : span.start], "\n" * text.count("\n", span.start, span.end)]
            done = span.end
        return hcl.VarFile(file.name, "".join([*parts, text[done:]])), set(attributes)
    return file, set()


@contextmanager
def _refusing() -> Iterator[None]:
    try:
        yield
    except hcl.HclError as error:
        raise JobRefused(error.diagnostics) from None


def _text(data: str | bytes) -> str:
    return hcl.read_source(data).text.removeprefix("\ufeff")


def _joined(var_files: Sequence[str | bytes | hcl.VarFile]) -> str:
    if len(var_files) == 1 and not isinstance(var_files[0], hcl.VarFile):
        return _text(var_files[0])
    named = [
        given if isinstance(given, hcl.VarFile) else hcl.VarFile(f"var file {number}", given)
        for number, given in enumerate(var_files, 1)
    ]
    return "".join(
        f"{_HEADING}{' '.join(file.name.splitlines())}\n{_text(file.content)}\n" for file in named
    )


def _from_environment(source: Source, environment: Mapping[str, str]) -> dict[str, str]:
    offered = dict(hcl.Inputs(environment=environment).from_environment())
    if not offered:
        return {}
    wanted = {variable.name for variable in declared_variables(source)}
    for file in var_files_of(source):
        wanted -= _names_set_in(_text(file.content))
    return {name: value for name, value in offered.items() if name in wanted}


def _names_set_in(text: str) -> set[str]:
    with suppress(hcl.HclError, ValueError, RecursionError):
        return set(
            json.loads(text) if text.lstrip().startswith("{") else hcl.parse(text).attributes
        )
    return set()
