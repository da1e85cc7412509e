"""`schedweb resilience`: lose each node, rack or datacenter in turn, without a server."""

from typing import Annotated

import typer

from schedweb.cli.cluster_options import ClusterOption
from schedweb.cli.encodings import EncodingOption
from schedweb.cli.questions import JsonOption, RunningOption, asking, finish


def resilience(
    cluster: ClusterOption,
    by: Annotated[
        str, typer.Option(metavar="ATTRIBUTE", help="node, rack, datacenter or any attribute.")
    ] = "node",
    running: RunningOption = None,
    as_json: JsonOption = False,
    encoding: EncodingOption = None,
) -> None:
    """List the losses that would leave work short, worst first. Changes nothing.

    Exits 0 if there is none, 1 if there is or that is not known, and 2 for bad input.
    """
    from rich.console import Console
    from rich.progress import track

    from schedweb.advice.resilience.sweep import begin, sweep

    with asking(cluster, running, encoding) as baseline:
        found, console = begin(baseline.snapshot, by), Console(stderr=True)
        steps = sweep(baseline, found)
        quiet = not console.is_terminal
        *_, found = track(
            steps, "Sweeping", found.total + 1, console=console, transient=True, disable=quiet
        )
    lists = {
        f"Losing {loss.domain} strands {loss.stranded:,}:": [s.text for s in loss.short]
        for loss in found.losses
    }
    lists["In another order:"] = [
        f"{each.domain}: {each.order.text}" for each in found.order_dependent
    ]
    lists[f"Wholly in one {found.noun}:"] = [
        f"{each.name}: {each.allocations:,} in {each.domain}" for each in found.concentrated
    ]
    lists["Also left with nothing running for a while:"] = [
        f"{each.name}, by losing {each.domain}" for each in found.other_outages
    ]
    finish(found, as_json, found.summary, lists, passes=not (found.harmful or found.not_known))
