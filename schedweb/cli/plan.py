"""`schedweb plan`: explain a dry run of job files, and say whether they may go in."""

import json
import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from schedweb.cli.cluster_options import bad_input_explained, load_cluster
from schedweb.cli.encodings import EncodingOption
from schedweb.cli.job_options import VarFileOption, VarOption

if TYPE_CHECKING:
    from schedweb.advice.gate.report import Detail, GateOptions, GateReport
    from schedweb.cli.plan_files import JobFiles


class Format(StrEnum):
    TEXT = "text"
    JSON = "json"
    MARKDOWN = "markdown"
    JUNIT = "junit"


class FailOn(StrEnum):
    SHORT = "short"
    WORSE = "worse"
    DRIFT = "drift"


def plan(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="PATH...", help="Job files, or folders of them; - reads stdin."),
    ],
    cluster: Annotated[
        str,
        typer.Option(
            metavar="PATH",
            help="An inventory file, an export folder, a Nomad server's address, or the URL of a"
            " cluster on a schedweb server, with a token in SCHEDWEB_TOKEN.",
        ),
    ],
    form: Annotated[Format, typer.Option("--format", help="Of the report.")] = Format.TEXT,
    fail_on: Annotated[
        FailOn,
        typer.Option(
            help="short: any job that lacks room. worse: only what is worse than today."
            " drift: that, and any difference between the files and what runs."
        ),
    ] = FailOn.SHORT,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="In place of the nearest schedweb.toml.")
    ] = None,
    as_lines: Annotated[
        bool, typer.Option("--json", help="Print an evaluation document for each file, one a line.")
    ] = False,
    diff: Annotated[
        bool,
        typer.Option("--diff", help="Show every change to a job, also where it may hold a secret."),
    ] = False,
    strategy: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="binpack, spread, random or tight, in place of the cluster's own."
        ),
    ] = None,
    preempt: Annotated[
        list[str] | None,
        typer.Option(metavar="TYPE", help="Let jobs of this type evict too. May be repeated."),
    ] = None,
    fix_seconds: Annotated[
        float,
        typer.Option(
            metavar="SECONDS", min=0, help="How long to look for each file's fixes; 0 for none."
        ),
    ] = 10,
    var: VarOption = None,
    var_file: VarFileOption = None,
    encoding: EncodingOption = None,
) -> None:
    """Show where jobs would go, why the rest would not, and what would help. Changes nothing.

    The files are planned in order, each on the cluster as the earlier ones left it.
    Exits 0 if all is well, and 2 for bad input. Exits 1 if a job does not fit, if that is not
    known, or if it evicts work which then has no place.
    """
    from schedweb.advice.gate.report import GateOptions
    from schedweb.cli.plan_files import JobFiles
    from schedweb.domain.job import JobType
    from schedweb.domain.policy import Strategy

    if as_lines and form in (Format.MARKDOWN, Format.JUNIT):
        raise typer.BadParameter(f"give this or --format {form}, not both.", param_hint="--json")
    if diff and form in (Format.MARKDOWN, Format.JUNIT):
        raise typer.BadParameter(f"{form} never shows secrets.", param_hint="--diff")
    detail: Detail = "evaluation" if as_lines else "explanation" if form is Format.TEXT else "none"
    with bad_input_explained():
        files = JobFiles(paths, config, var, var_file, encoding)
        options = GateOptions(
            fail_on=fail_on.value,
            fix_seconds=fix_seconds,
            strategy=None if strategy is None else _one_of(Strategy, strategy, "--strategy"),
            preempt=tuple(_one_of(JobType, name, "--preempt") for name in preempt or ()),
            list_unfiled=files.has_folder,
            detail=detail,
            with_secrets=diff,
        )
        report = _answer(cluster, files, options, encoding)
    for each in report.files:
        if each.errors and each.file not in files.unread:
            typer.echo(f"{each.file}: {each.summary}", err=True)
    if as_lines:
        _print_lines(report, files)
    else:
        _print(report, form, files)
    raise typer.Exit(report.exit_code)


def _answer(
    cluster: str, files: "JobFiles", options: "GateOptions", encoding: list[str] | None
) -> "GateReport":
    from msgspec.structs import replace

    from schedweb.advice.fork import Fork
    from schedweb.advice.gate.run import gate
    from schedweb.cli.plan_server import Server
    from schedweb.domain.job import MAX_PRIORITY

    server = Server.named_by(cluster)
    if server:
        read = files.read(MAX_PRIORITY)
        report = server.gate(read, replace(options, ignore_jobs=files.ignore_jobs))
    else:
        snapshot = load_cluster(cluster, encoding)
        read = files.read(snapshot.policy.priority_limit)
        baseline = Fork(snapshot, time.time())
        report = gate(baseline, read, replace(options, ignore_jobs=files.ignore_jobs))
    return replace(report, notes=[*report.notes, *files.notes])


def _print(report: "GateReport", form: Format, files: "JobFiles") -> None:
    import msgspec

    from schedweb.cli.plan_junit import junit
    from schedweb.cli.plan_markdown import markdown
    from schedweb.cli.plan_output import print_report

    if form is Format.TEXT:
        print_report(report, in_full=files.named)
        return
    write = {Format.MARKDOWN: markdown, Format.JUNIT: junit}.get(form)
    # As bytes, since a CI runner's locale is often not UTF-8.
    typer.echo(write(report) if write else msgspec.json.encode(report))


def _print_lines(report: "GateReport", files: "JobFiles") -> None:
    for each in report.files:
        errors = [{"line": e.line, "column": e.column, "message": e.message} for e in each.errors]
        rest: dict[str, object] = {"errors": files.unread.get(each.file, errors)}
        if not errors:
            judged = {"verdict": each.verdict, "passes": each.passes}
            rest = {"summary": each.summary} | (each.evaluation or {}) | judged
        sys.stdout.write(json.dumps({"file": each.file} | rest) + "\n")


def _one_of(choices: object, given: str, option: str) -> Any:
    from schedweb.domain.errors import Refused
    from schedweb.explain.words import listing

    if given not in (words := get_args(choices)):
        raise Refused(f"{option} takes {listing(words, joint='or')}, not {given!r}.")
    return given
