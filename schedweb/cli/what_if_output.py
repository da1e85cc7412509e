"""A what-if's answer, laid out for a terminal."""

from collections.abc import Iterator

from rich.console import RenderableType
from rich.table import Column, Table

from schedweb.advice.what_if.outcome import WhatIfOutcome
from schedweb.advice.what_if.totals import ClusterLoad
from schedweb.cli.terminal import indented, listed, plain, print_blocks
from schedweb.explain.words import size, speed

SHOWN = 20  # of each list


def print_what_if(outcome: WhatIfOutcome) -> None:
    print_blocks(_blocks(outcome))


def _blocks(outcome: WhatIfOutcome) -> Iterator[RenderableType]:
    yield listed("What if:", outcome.changes)
    if_safe = "bold yellow" if outcome.other_order or outcome.outages else "bold green"
    yield plain(outcome.summary, if_safe if outcome.safe else "bold red")
    table = Table("", Column("before"), Column("after"), box=None, header_style="dim")
    before, after = _figures(outcome.before), _figures(outcome.after)
    for name in before:
        table.add_row(name, before[name], after[name])
    yield indented(table)
    if outcome.outages:
        yield listed("Nothing running for a while:", [each.name for each in outcome.outages])
    for fate in ("stranded", "evicted", "moved", "restarted", "placed", "stopped"):
        entries = getattr(outcome, fate)
        lines = [f"{entry.allocation}: {entry.explanation}" for entry in entries[:SHOWN]]
        if entries[SHOWN:]:
            lines.append(f"And {len(entries) - SHOWN:,} more; --json lists every one.")
        if lines:
            yield listed(f"{fate.capitalize()}:", lines)
    if outcome.reservations:
        shifts = [f"{each.reservation}: {each.explanation}" for each in outcome.reservations]
        yield listed("Reservations:", shifts)
    yield from map(plain, outcome.notes)


def _figures(load: ClusterLoad) -> dict[str, str]:
    return {
        "ready nodes": f"{load.ready_nodes:,}",
        "allocations": f"{load.allocations:,}",
        "waiting": f"{load.waiting:,}",
        "cpu": f"{speed(load.cpu_used)} of {speed(load.cpu)}",
        "memory": f"{size(load.memory_used)} of {size(load.memory)}",
    }
