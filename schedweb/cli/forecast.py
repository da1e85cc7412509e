"""`schedweb capacity forecast`: what to buy for growth and failures, and what is paid today."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from schedweb.cli.cluster_options import ClusterOption
from schedweb.cli.encodings import EncodingOption, encoding_of
from schedweb.cli.questions import JsonOption, RunningOption, asking, finish

if TYPE_CHECKING:
    from schedweb.advice.forecast.answer import Addition, Unhelped
    from schedweb.advice.forecast.costs import Costs
    from schedweb.formats.inventory import Inventory

LISTED_JOBS = 10


def _percent(text: str) -> int:
    from schedweb.advice.margin import MOST_GROWTH

    digits = str(text).strip().removeprefix("+").removesuffix("%").strip()
    if not (digits.isdecimal() and len(digits) < 9 and int(digits) <= MOST_GROWTH):
        raise typer.BadParameter(f"give a whole percentage from 0% to {MOST_GROWTH}%, such as 30%.")
    return int(digits)


GrowOption = Annotated[
    int,
    typer.Option(metavar="PERCENT", parser=_percent, help="Room for so many more of each group."),
]
GrowingOption = Annotated[
    list[str] | None,
    typer.Option("--namespace", metavar="NAME", help="Grow only this one. May be repeated."),
]
SurviveOption = Annotated[
    str,
    typer.Option(
        metavar="ATTRIBUTE", help="Room for losing any one rack, datacenter, node or the like."
    ),
]


def forecast(
    cluster: ClusterOption,
    grow: GrowOption = 0,
    namespace: GrowingOption = None,
    survive: SurviveOption = "",
    shapes: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="An inventory of what can be bought. Default: the cluster's own."
        ),
    ] = None,
    price: Annotated[
        str, typer.Option(metavar="ATTRIBUTE", help="Holds a node's price. Default: meta.price.")
    ] = "",
    running: RunningOption = None,
    encoding: EncodingOption = None,
    as_json: JsonOption = False,
) -> None:
    """Find what to buy, and prove it by scheduling. Exits 1 if some work would still be short."""
    from schedweb.advice.forecast.answer import ForecastQuestion, forecast

    question = ForecastQuestion(
        grow=grow, namespaces=tuple(namespace or ()), survive=survive, price=price
    )
    with asking(cluster, running, encoding) as baseline:
        found = forecast(baseline, question, _read_shapes(shapes, encoding) if shapes else None)
    lists = {
        "Add:": list(map(_addition, found.add)),
        "Still short:": list(map(_unhelped, found.left)),
        **(_cost_lists(found.today) if found.today else {}),
        "Notes:": found.notes,
    }
    finish(found, as_json, found.summary, lists, found.places_all)


def _read_shapes(file: Path, encoding: list[str] | None) -> "Inventory":
    from schedweb.formats.inventory import MAX_BYTES, read_inventory
    from schedweb.formats.problems import Unreadable
    from schedweb.formats.text import read_bytes

    data = read_bytes(file, MAX_BYTES)
    try:
        return read_inventory(data, file.name, encoding_of(file, encoding))
    except Unreadable as refusal:
        raise refusal.within(str(file)) from None


def _addition(each: "Addition") -> str:
    from schedweb.explain.words import money, sentences

    places = ", ".join(f"{number} in {place}" for place, number in each.places.items())
    return sentences(
        f"Pool {each.pool}, {each.datacenter}: {each.count:,} {each.which}",
        f"({places})" if places else "",
        "" if each.cost is None else f"for {money(each.cost)}",
    )


def _unhelped(each: "Unhelped") -> str:
    return f"Without {each.lost}: " * bool(each.lost) + each.shortage.text


def _cost_lists(today: "Costs") -> dict[str, list[str]]:
    from schedweb.explain.words import job_name, money

    return {
        f"{today.summary} By pool:": [
            f"{each.pool}: {money(each.cost)}, of which {money(each.idle)} is idle"
            for each in today.pools
        ],
        "By namespace:": [f"{each.namespace}: {money(each.cost)}" for each in today.namespaces],
        "The dearest jobs:": [
            f"{job_name(each.key)}: {money(each.cost)}" for each in today.jobs[:LISTED_JOBS]
        ],
    }
