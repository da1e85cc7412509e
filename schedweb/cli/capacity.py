"""`schedweb capacity`: how much more fits, nodes to add and nodes to remove, without a server."""

from typing import Annotated

import typer

from schedweb.cli.cluster_options import ClusterOption
from schedweb.cli.encodings import EncodingOption
from schedweb.cli.forecast import GrowingOption, GrowOption, SurviveOption, forecast
from schedweb.cli.questions import JsonOption, NamespaceOption, RunningOption, asking, finish

capacity = typer.Typer(
    no_args_is_help=True, help="How much more fits, nodes to add or remove, and what to buy."
)
capacity.command()(forecast)

AtLeastOption = Annotated[int, typer.Option(metavar="N", min=0, help="Exit 1 if there are fewer.")]


@capacity.command()
def headroom(
    job: Annotated[str, typer.Argument(help="The id of a job in the cluster, or in --running.")],
    cluster: ClusterOption,
    group: Annotated[str, typer.Option(metavar="NAME", help="If the job has several.")] = "",
    at_least: AtLeastOption = 1,
    namespace: NamespaceOption = "default",
    running: RunningOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Count how many more allocations of a group fit, with nobody evicted."""
    from schedweb.advice.capacity import headroom
    from schedweb.domain.job import JobKey

    with asking(cluster, running, encoding) as baseline:
        found = headroom.headroom(baseline, baseline.snapshot.job(JobKey(namespace, job)), group)
    lists = {"Where:": [f"{share.more:,} on {share.node}" for share in found.nodes]}
    finish(
        found, as_json, found.summary, lists, passes=found.more >= at_least and not found.not_known
    )


@capacity.command()
def growth(
    cluster: ClusterOption,
    shape: Annotated[
        str,
        typer.Option(
            metavar="WORDS",
            help='"like=east-01" or "cpu=16GHz memory=64GiB". Without it, the cluster\'s own.',
        ),
    ] = "",
    running: RunningOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find how many nodes of a shape clear the waiting queue. Exits 1 if no number does."""
    from schedweb.advice.capacity import growth
    from schedweb.advice.shapes import Shape
    from schedweb.cli.what_if_changes import read_change

    with asking(cluster, running, encoding) as baseline:
        wanted = read_change(f"add 1 {shape}", None, None) if shape else None
        assert isinstance(wanted, Shape | None)
        found = growth.growth(baseline, wanted)
    best = found.options[:1]
    lists = {
        "Still waiting:": [left.text for option in best for left in option.left],
        "Other shapes:": [option.summary for option in found.options[1:]],
    }
    passes = not found.waiting or any(option.clears for option in best)
    finish(found, as_json, found.summary, lists, passes)


@capacity.command()
def removable(
    cluster: ClusterOption,
    among: Annotated[
        str, typer.Option(metavar="WORDS", help='Consider only these: "datacenter=west", or names.')
    ] = "",
    grow: GrowOption = 0,
    namespace: GrowingOption = None,
    survive: SurviveOption = "",
    at_least: AtLeastOption = 1,
    running: RunningOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find nodes that could all go together, with everything still placed."""
    from schedweb.advice.capacity import removable
    from schedweb.advice.margin import Margin
    from schedweb.advice.selection import Selection
    from schedweb.cli.what_if_changes import read_change
    from schedweb.explain.words import count

    with asking(cluster, running, encoding) as baseline:
        chosen = read_change(f"lose {among}", None, None) if among else None
        assert isinstance(chosen, Selection | None)
        margin = Margin(grow=grow, namespaces=tuple(namespace or ()), survive=survive)
        found = removable.removable(baseline, chosen, margin)
    lists = {
        "Could go:": [f"{n.node}: {count(n.allocations, 'allocation')}" for n in found.nodes],
        "Needed:": [f"{each.node}. {each.reason}" for each in found.needed],
    }
    finish(found, as_json, found.summary, lists, passes=len(found.nodes) >= at_least)
