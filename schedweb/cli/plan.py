"""`schedweb plan`: explain a dry run, without a server."""

import json
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from schedweb.cli.cluster_options import (
    BAD_INPUT,
    ClusterOption,
    PreemptOption,
    StrategyOption,
    load_cluster,
)
from schedweb.cli.encodings import EncodingOption
from schedweb.cli.job_options import (
    VarFileOption,
    VarOption,
    diagnostic_documents,
    load_source,
    print_diagnostics,
)

if TYPE_CHECKING:
    from schedweb.cli.planner import Planner
    from schedweb.domain.job import Job

FITS, FALLS_SHORT = 0, 1


def plan(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="HCL or JSON job files; - reads stdin.")
    ],
    cluster: ClusterOption,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print an evaluation document for each file, one a line.")
    ] = False,
    diff: Annotated[
        bool,
        typer.Option("--diff", help="Show every change to a job, also where it may hold a secret."),
    ] = False,
    strategy: StrategyOption = None,
    preempt: PreemptOption = None,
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
    Exits 0 if everything fits, 1 if not or if that is not known, and 2 for bad input.
    """
    from schedweb.cli.planner import Planner

    snapshot = load_cluster(cluster, strategy, preempt, encoding)
    planner = Planner(snapshot, time.time(), fix_seconds)
    outcomes = []
    for file in files:
        job = _read(file, var, var_file, encoding, as_json, snapshot.policy.priority_limit)
        outcomes.append(_plan(planner, file, job, as_json, diff) if job else BAD_INPUT)
    raise typer.Exit(max(outcomes))


def _read(
    file: str,
    var: list[str] | None,
    var_file: list[Path] | None,
    encoding: list[str] | None,
    as_json: bool,
    max_priority: int,
) -> "Job | None":
    from schedweb.jobspec import JobRefused, read_job

    path, text = Path(file), ""
    try:
        source = load_source(path, var, var_file, encoding)
        text = source.text
        reading = read_job(source, folder=path.parent, max_priority=max_priority)
    except JobRefused as refusal:
        print_diagnostics(path, text, refusal.diagnostics)
        if as_json:
            _print_json({"file": file, "errors": diagnostic_documents(refusal.errors)})
        return None
    print_diagnostics(path, text, reading.warnings)
    return reading.job


def _plan(planner: "Planner", file: str, job: "Job", as_json: bool, diff: bool) -> int:
    from schedweb.domain.errors import Refused

    try:
        outcome = planner.plan(job, Path(file).parent)
    except Refused as refusal:
        typer.echo(f"{file}: {refusal}", err=True)
        if as_json:
            error = {"line": None, "column": None, "message": str(refusal)}
            _print_json({"file": file, "errors": [error]})
        return BAD_INPUT
    if as_json:
        _print_json({"file": file} | outcome.document(with_secrets=diff))
    else:
        from schedweb.cli.plan_output import print_outcome

        print_outcome(outcome, with_secrets=diff)
    return FITS if outcome.fits else FALLS_SHORT


def _print_json(document: dict[str, object]) -> None:
    sys.stdout.write(json.dumps(document) + "\n")
