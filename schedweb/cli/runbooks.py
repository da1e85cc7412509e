"""Writing a plan's runbook to a file, and `schedweb fix`, which writes that of a fix."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from schedweb.cli.cluster_options import ClusterOption, at_rest, bad_input_explained, load_cluster
from schedweb.cli.encodings import EncodingOption
from schedweb.cli.questions import JsonOption, NamespaceOption, asking, finish

if TYPE_CHECKING:
    from schedweb.advice.fork import Fork
    from schedweb.advice.runbooks.runbook import Runbook
    from schedweb.engine import Snapshot

RunbookOption = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write a new script of nomad commands that carries it out."),
]


def fix(
    job: Annotated[str, typer.Argument(help="The id of a job in the cluster.")],
    cluster: ClusterOption,
    runbook: RunbookOption = None,
    change: Annotated[
        str, typer.Option(metavar="WORDS", help="The fix for --runbook, as listed, or its start.")
    ] = "",
    namespace: NamespaceOption = "default",
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """List what would make a running job fit, and write the script for one. Changes nothing.

    Exits 0 if it fits or a fix was found, 1 if not, and 2 for bad input.
    """
    from schedweb.advice.fixes.search import FITS, find_fixes
    from schedweb.advice.runbooks.fixes import fix_runbook
    from schedweb.advice.selection import job_named
    from schedweb.domain.errors import Refused
    from schedweb.domain.job import JobKey
    from schedweb.explain.words import count, sentences

    with planning(cluster, None, encoding, runbook) as (actual, baseline):
        stuck = job_named(actual, JobKey(namespace, job))
        found = FITS if stuck.stopped else find_fixes(baseline, stuck, is_stored=True)
        if runbook and found.fixes:
            listed = [each.change for each in found.fixes]
            meant = [change] if change in listed else [c for c in listed if c.startswith(change)]
            if len(meant) != 1:
                raise Refused("\n  ".join(["Choose one fix with --change:", *listed]))
            write_script(runbook, fix_runbook(actual, stuck, found, meant[0]))
    helping = f"{count(len(found.fixes), 'change')} would help." if found.fixes else ""
    summary = sentences(helping, found.note)
    lists = {"Fixes, each tried:": [f"{each.summary}. {each.cost}" for each in found.fixes]}
    finish(found, as_json, summary, lists, passes=found.fits or bool(found.fixes))


@contextmanager
def planning(
    cluster: str, running: list[Path] | None, encoding: list[str] | None, runbook: Path | None
) -> Iterator[tuple["Snapshot", "Fork"]]:
    """As `asking`, with the cluster as it really is if there is a runbook to write."""
    from schedweb.domain.errors import Refused

    if runbook is None:
        with asking(cluster, running, encoding) as baseline:
            yield baseline.snapshot, baseline
        return
    with bad_input_explained():
        if running:
            raise Refused("A runbook is for the cluster as it is, so it cannot have --running.")
        if runbook.exists():
            raise Refused(f"{runbook} exists, and may be running. Remove it, or name another file.")
        actual = load_cluster(cluster, encoding=encoding)
        yield actual, at_rest(actual).branch()


def write_script(file: Path, runbook: "Runbook") -> None:
    """Only its owner can read it, since a job's text may hold secrets."""
    from schedweb.advice.runbooks.script import script
    from schedweb.domain.errors import Refused

    try:
        with open(file, "xb", opener=lambda path, flags: os.open(path, flags, 0o700)) as opened:
            opened.write(script(runbook).encode())
    except OSError as error:
        raise Refused(f"{file} cannot be written: {error.strerror}.") from None
    typer.echo(f"Wrote {file}. Read it before you run it.", err=True)
