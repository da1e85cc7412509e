"""`schedweb waves`: plan the draining of many nodes, without a server."""

from typing import TYPE_CHECKING, Annotated

import typer

from schedweb.cli.cluster_options import ClusterOption
from schedweb.cli.encodings import EncodingOption
from schedweb.cli.questions import JsonOption, RunningOption, finish
from schedweb.cli.runbooks import RunbookOption, planning, write_script

if TYPE_CHECKING:
    from schedweb.advice.waves.plan import Wave, WavePlan


def waves(
    cluster: ClusterOption,
    among: Annotated[
        str, typer.Option(metavar="WORDS", help='Patch only these: "datacenter=west", or names.')
    ] = "",
    by: Annotated[
        str, typer.Option(metavar="ATTRIBUTE", help="Finish one rack, zone or such at a time.")
    ] = "",
    max_nodes: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="The most nodes in one wave.")
    ] = None,
    min_running: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=N",
            help="The least of a job or group that keeps running: api.web=3, or '*=75%' for all"
            " others. Without it, its migrate block decides. May be repeated.",
        ),
    ] = None,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Accept this job's or group's outage. May be repeated."),
    ] = None,
    runbook: RunbookOption = None,
    running: RunningOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Plan waves in which to drain nodes for maintenance. Changes nothing.

    Exits 0 if every node that is up is in a safe wave, 1 if not, and 2 for bad input.
    """
    from schedweb.advice.runbooks.waves import waves_runbook
    from schedweb.advice.waves.plan import plan_waves
    from schedweb.advice.waves.play import PlayedWave
    from schedweb.advice.waves.question import Maintenance
    from schedweb.cli.what_if_changes import read_selection

    with planning(cluster, running, encoding, runbook) as (_, baseline):
        question = Maintenance(
            **read_selection(among),
            by=by,
            max_nodes=max_nodes,
            min_running=_minimums(min_running or []),
            accept=tuple(accept or ()),
        )
        played: list[PlayedWave] = []
        plan = plan_waves(baseline, question, played.append if runbook else None)
        if runbook and played:
            write_script(runbook, waves_runbook(baseline, question, plan, played))
    finish(plan, as_json, plan.summary, _lists(plan), passes=plan.safe)


def _minimums(typed: list[str]) -> dict[str, str]:
    from schedweb.domain.errors import Refused

    found: dict[str, str] = {}
    for text in typed:
        name, _, minimum = text.rpartition("=")
        if not name:
            raise Refused(f'--min-running "{text}" should be written as NAME=N, or "*={text}".')
        if name in found:
            raise Refused(f'--min-running is given twice for "{name}".')
        found[name] = minimum
    return found


def _lists(plan: "WavePlan") -> dict[str, list[str]]:
    from schedweb.explain.words import listing

    lists = {_heading(n, wave): [" ".join(wave.nodes)] for n, wave in enumerate(plan.waves, 1)}
    for heading, accepted in (("Accepted outages:", True), ("Outages, for --accept:", False)):
        lists[heading] = [
            f"{each.name}, with {listing(each.nodes, limit=3)}: {each.explanation}"
            for each in plan.outages
            if each.accepted == accepted
        ]
    lists["Left out:"] = [f"{each.node}: {each.reason}" for each in plan.left_out]
    return lists


def _heading(number: int, wave: "Wave") -> str:
    from schedweb.explain.words import count, listing

    parts = [f"Wave {number}", wave.domain, count(len(wave.nodes), "node"), f"{wave.moved:,} moved"]
    parts.append(f"{wave.evicted:,} evicted" if wave.evicted else "")
    if affected := wave.outages + wave.interrupted:
        parts.append(f"interrupts {listing(affected, limit=3)}")
    return f"{', '.join(filter(None, parts))}:"
