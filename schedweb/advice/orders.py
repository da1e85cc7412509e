"""Losing nodes one after another, where a what-if or a sweep loses them in one instant.

The scheduler acts between the losses, so work moves onto nodes that fail later, and another job
may be first to the room that is left.
"""

import time
from collections.abc import Callable, Sequence
from itertools import permutations
from typing import NamedTuple

from schedweb.advice.fork import Fork
from schedweb.advice.losses import Lacking, Shortage, shortfalls_with_holds, worst_shortages
from schedweb.domain.errors import Refused
from schedweb.domain.node import Node
from schedweb.engine import OutOfTime
from schedweb.explain.words import OutputValue, count, listing, some_of

MOST_ORDERS = 8
MOST_SHORTAGES = 20
SECONDS = 3.0  # for the orders of one answer

Order = Sequence[Node]


class OtherOrder(OutputValue, frozen=True):
    """An order of the losses that leaves some work shorter than losing the nodes at once does."""

    nodes: list[str]
    stranded: int  # in all, in this order
    short: list[Shortage]  # only the work that fares worse
    text: str


class Orders(NamedTuple):
    """The result of trying other orders of the same losses."""

    played: int
    complete: bool  # time did not run out
    other: OtherOrder | None


def orders_of(nodes: Sequence[Node]) -> list[Order]:
    """Every order of up to three nodes. Of more, by name both ways, from several starts."""
    by_name = sorted(nodes, key=lambda node: (node.name, node.id))
    if len(by_name) <= 3:
        return list(permutations(by_name))
    turns = MOST_ORDERS // 2
    starts = (len(by_name) * turn // turns for turn in range(turns))
    rotations = (by_name[start:] + by_name[:start] for start in starts)
    return [order for rotation in rotations for order in (rotation, rotation[::-1])]


def try_orders(
    baseline: Fork,
    at_once: Fork,
    losses: Sequence[Sequence[Node]],
    play: Callable[[Fork, list[Order]], Fork],
    seconds: float = SECONDS,
) -> Orders:
    """Play until an order strands other work. `play` gets an order for each of the `losses`.

    It takes at most half of the time that is left, so that the answer itself is never lost.
    """
    now, before = time.monotonic(), baseline.snapshot
    if baseline.deadline is not None:
        seconds = min(seconds, (baseline.deadline - now) / 2)
    start = Fork(before, baseline.now, now + seconds)
    known = shortfalls_with_holds(before, at_once)
    choices, played = [orders_of(nodes) for nodes in losses], 0
    for turn in range(max(map(len, choices))):
        chosen = [orders[turn % len(orders)] for orders in choices]
        try:
            fork = play(start, chosen)
            lacking = shortfalls_with_holds(before, fork)
            worse = {group: n for group, n in lacking.items() if n > known.get(group, 0)}
            other = _other_order(chosen, fork, lacking, worse) if worse else None
        except OutOfTime:
            return Orders(played, complete=False, other=None)
        except Refused:  # a later change of the what-if cannot be made after this order
            continue
        played += 1
        if other:
            return Orders(played, complete=True, other=other)
    return Orders(played, complete=True, other=None)


def orders_note(orders: Orders) -> str:
    if orders.other:
        return orders.other.text
    if not orders.played:
        return "No other order could be played" + ("." if orders.complete else " in time.")
    limit = "" if orders.complete else " before time ran out"
    return (
        f"Losing them one after another stranded no other work, in the"
        f" {count(orders.played, 'order')} played{limit}."
    )


def _other_order(chosen: list[Order], fork: Fork, lacking: Lacking, worse: Lacking) -> OtherOrder:
    names, stranded = [node.name for order in chosen for node in order], sum(lacking.values())
    short = worst_shortages(fork, worse, MOST_SHORTAGES)
    # Those beyond the third are only counted.
    named = [some_of(each.short, each.name) for each in short] + [""] * (len(worse) - len(short))
    whom = listing(named, limit=3)
    text = (
        f"Lost one after another in the order {listing(names, limit=6, joint='then')},"
        f" they would strand {whom}"
    )
    in_all = f" ({stranded:,} in all)" if len(lacking) > len(worse) else ""
    return OtherOrder(names, stranded, short, f"{text}{in_all}.")
