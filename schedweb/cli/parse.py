"""`schedweb parse`: read job files as Nomad does, without a server."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from schedweb.cli.encodings import EncodingOption
from schedweb.cli.job_options import (
    VarFileOption,
    VarOption,
    diagnostic_documents,
    load_source,
    print_diagnostics,
)

if TYPE_CHECKING:
    from schedweb.jobspec import ParsedJob


def parse(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="HCL or JSON job files; - reads stdin.")
    ],
    as_json: Annotated[
        bool, typer.Option("--json", help="Print a line of JSON for each file.")
    ] = False,
    validate: Annotated[
        bool, typer.Option("--validate", help="Also make the checks of submitting a job.")
    ] = False,
    var: VarOption = None,
    var_file: VarFileOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Read job files and say what is wrong with them. Exits 1 if any is refused."""
    from schedweb.jobspec import JobRefused, parse_job

    refused = False
    for file in files:
        path, text = Path(file), ""
        try:
            source = load_source(path, var, var_file, encoding)
            text = source.text
            parsed = parse_job(source, folder=path.parent, validate=validate)
        except JobRefused as refusal:
            parsed = refusal.as_parsed()
        refused |= parsed.document is None
        if as_json:
            _print_json(file, parsed)
        else:
            print_diagnostics(path, text, parsed.diagnostics)
            typer.echo(f"{file}: {_outcome(parsed)}")
    raise typer.Exit(int(refused))


def _print_json(file: str, parsed: "ParsedJob") -> None:
    answer: dict[str, object] = {"file": file}
    if parsed.document is not None:
        answer["job"] = parsed.document
    for key, diagnostics in (("errors", parsed.errors), ("warnings", parsed.warnings)):
        if diagnostics:
            answer[key] = diagnostic_documents(diagnostics)
    sys.stdout.write(json.dumps(answer) + "\n")


def _outcome(parsed: "ParsedJob") -> str:
    if parsed.document is None:
        return f"refused, with {_counted(len(parsed.errors), 'error')}"
    groups = parsed.document.get("TaskGroups", [])
    tasks = sum(len(group.get("Tasks", [])) for group in groups)
    parts = [_counted(len(groups), "group"), _counted(tasks, "task")]
    if parsed.warnings:
        parts.append(_counted(len(parsed.warnings), "warning"))
    return f'job "{parsed.document.get("ID", "")}" ({", ".join(parts)})'


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
