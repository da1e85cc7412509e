"""What the commands that read job files share: their options, and how problems are shown."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from schedweb.cli.encodings import encoding_of

if TYPE_CHECKING:
    from schedweb.domain.job import Source
    from schedweb.hcl import Diagnostic, Span

_STDIN = Path("-")
_WIDTH = 110  # of a shown line


def _checked_assignments(assignments: list[str] | None) -> list[str] | None:
    for assignment in assignments or ():
        if not assignment.partition("=")[0] or "=" not in assignment:
            raise typer.BadParameter(f"write NAME=VALUE, not {assignment!r}.")
    if assignments:
        from schedweb.formats.repeats import Repeated, without_repeats

        try:
            without_repeats(assignment.partition("=")[::2] for assignment in assignments)
        except Repeated as repeated:
            raise typer.BadParameter(str(repeated)) from None
    return assignments


VarOption = Annotated[
    list[str] | None,
    typer.Option(
        "--var",
        metavar="NAME=VALUE",
        callback=_checked_assignments,
        help="Set a variable. Beats --var-file, which beats NOMAD_VAR_NAME in the environment.",
    ),
]
VarFileOption = Annotated[
    list[Path] | None,
    typer.Option("--var-file", metavar="FILE", help="Set variables from an HCL or JSON file."),
]


def load_source(
    path: Path,
    var: list[str] | None,
    var_file: list[Path] | None,
    encoding: list[str] | None = None,
) -> "Source":
    """Gather a job file, or standard input for "-", with its variables. Raises JobRefused."""
    from schedweb.hcl import VarFile
    from schedweb.jobspec import job_source

    return job_source(
        source_text(path, encoding),
        variables=dict(assignment.split("=", 1) for assignment in var or ()),
        var_files=[VarFile(str(file), source_text(file, encoding)) for file in var_file or ()],
        environment=os.environ,
    )


def print_diagnostics(path: Path, text: str, diagnostics: Iterable["Diagnostic"]) -> None:
    """Show each on standard error, above its line of `text` with the place underlined."""
    for found in diagnostics:
        span, colour = found.span, "red" if found.severity == "error" else "yellow"
        place = f"{span.file or path}:{span.line}:{span.column}" if span else str(path)
        typer.echo(f"{place}: {typer.style(found.severity, colour)}: {found.text}", err=True)
        if span and not span.file:
            line, underline = _excerpt(text, span)
            typer.echo(f"{span.line:>5} | {line}", err=True)
            typer.echo(f"      | {typer.style(underline, colour)}", err=True)


def diagnostic_documents(diagnostics: Iterable["Diagnostic"]) -> list[dict[str, object]]:
    return [{"line": d.line, "column": d.column, "message": d.text} for d in diagnostics]


def source_text(path: Path, encoding: list[str] | None) -> str:
    """Of a job file or a var file. Raises JobRefused."""
    from schedweb.hcl import HclError, read_source
    from schedweb.jobspec import JobRefused

    try:
        source = read_source(_read(path), str(path), encoding_of(path, encoding))
    except HclError as error:
        raise JobRefused(error.diagnostics) from None
    for note in source.notes:
        typer.echo(f"{path}: {note}", err=True)
    return source.text


def _read(path: Path) -> bytes:
    from schedweb.hcl import MAX_SOURCE_BYTES, Diagnostic
    from schedweb.jobspec import JobRefused

    enough = MAX_SOURCE_BYTES + 1  # to be refused as too large
    try:
        if path == _STDIN:
            return sys.stdin.buffer.read(enough)
        with path.open("rb") as file:
            return file.read(enough)
    except OSError as error:
        raise JobRefused([Diagnostic(f"Cannot read {path}: {error.strerror}.")]) from None


def _excerpt(text: str, span: "Span") -> tuple[str, str]:
    from rich.cells import cell_len

    start = span.start - min(span.column - 1, _WIDTH // 2)
    line = text[start : start + _WIDTH].replace("\r", "\n").partition("\n")[0]
    line = "".join(character if character.isprintable() else " " for character in line)
    before, marked = line[: span.start - start], line[span.start - start : span.end - start]
    return line, " " * cell_len(before) + "^" * max(cell_len(marked), 1)
