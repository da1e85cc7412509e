"""`schedweb make-room` and `schedweb rebalance`: plans of moves, without a server."""

from typing import TYPE_CHECKING, Annotated

import typer

from schedweb.cli.cluster_options import ClusterOption
from schedweb.cli.encodings import EncodingOption
from schedweb.cli.questions import JsonOption, NamespaceOption, RunningOption, finish
from schedweb.cli.runbooks import RunbookOption, planning, write_script

if TYPE_CHECKING:
    from schedweb.advice.moves.steps import Move

JobArgument = Annotated[
    str, typer.Argument(help="The id of a job in the cluster, or in --running.")
]


def make_room(
    job: JobArgument,
    cluster: ClusterOption,
    namespace: NamespaceOption = "default",
    runbook: RunbookOption = None,
    running: RunningOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Plan moves that make room for a job that waits. Changes nothing.

    Exits 0 if all of it would then be placed, 1 if not, and 2 for bad input.
    """
    from schedweb.advice.moves import room
    from schedweb.advice.runbooks.moves import moves_runbook
    from schedweb.domain.job import JobKey

    with planning(cluster, running, encoding, runbook) as (actual, baseline):
        plan = room.make_room(actual, baseline, JobKey(namespace, job))
        if runbook and plan.proposal:
            write_script(runbook, moves_runbook(actual, baseline, plan.proposal))
    finish(
        plan,
        as_json,
        plan.summary,
        _listed(plan.moves),
        passes=plan.places == plan.waiting and not plan.not_known,
    )


def rebalance(
    job: JobArgument,
    cluster: ClusterOption,
    by: Annotated[
        str, typer.Option(metavar="ATTRIBUTE", help="Even it over this, not by its own spread.")
    ] = "",
    namespace: NamespaceOption = "default",
    runbook: RunbookOption = None,
    running: RunningOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Plan moves that restore a job's spread. Changes nothing.

    Exits 0 if nothing is out of place now, 1 if something is, and 2 for bad input.
    """
    from schedweb.advice.moves import rebalance
    from schedweb.advice.runbooks.moves import moves_runbook
    from schedweb.domain.job import JobKey

    with planning(cluster, running, encoding, runbook) as (actual, baseline):
        plan = rebalance.rebalance(actual, baseline, JobKey(namespace, job), by)
        if runbook and plan.proposal:
            write_script(runbook, moves_runbook(actual, baseline, plan.proposal))
    finish(plan, as_json, plan.summary, _listed(plan.moves), passes=not plan.misplaced)


def _listed(moves: list["Move"]) -> dict[str, list[str]]:
    lines = [f"{m.allocation} ({m.allocation_id[:8]}) from {m.node} to {m.to}" for m in moves]
    return {"In this order:": lines}
