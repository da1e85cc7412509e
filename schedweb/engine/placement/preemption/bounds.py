"""For every node at once, a lower bound on the cost of evicting there."""

import numpy as np

from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.preemption.needs import asked_and_free
from schedweb.engine.placement.preemption.victims import NO_VICTIMS, max_priority
from schedweb.engine.state import allocation_columns
from schedweb.engine.state.arrays import ALL, Ints, Mask

NEVER = np.iinfo(np.int64).max


def least_costs(
    context: PlacementContext, suitable: Mask, needs_specific: Mask, wanted: int
) -> Ints:
    """A `Cost` for each node, or `NEVER`. Only amounts go into it.

    A `needs_specific` node lacks a port or a device, which its smallest victim may not hold.
    """
    size = len(suitable)
    columns = context.proposed.snapshot.allocation_columns.allocations
    evictable = suitable[columns[allocation_columns.ROW]] & (
        columns[allocation_columns.PRIORITY] <= max_priority(context)
    )
    columns = columns[:, evictable]
    rows, levels, amounts = (
        columns[allocation_columns.ROW],
        columns[allocation_columns.LEVEL],
        columns[allocation_columns.AMOUNTS :],
    )
    leaving = levels == allocation_columns.LEAVING
    asked, free = asked_and_free(context, ALL)
    free += _per_node(rows[leaving], amounts[:, leaving], size)
    lacking = np.flatnonzero((asked > free)[:, suitable].any(axis=1))
    short = (asked - free)[lacking]

    bounds = np.full((len(NO_VICTIMS), size), NEVER)
    worst, victims, room, evicted = bounds
    has_evictable = np.bincount(rows, minlength=size) > 0
    bounds[:, has_evictable & (short <= 0).all(axis=0)] = np.c_[[*NO_VICTIMS]]
    still_short = short.copy()
    for level in np.unique(levels[~leaving]):
        band = levels == level
        still_short -= _per_node(rows[band], amounts[:, band][lacking], size)
        worst[(worst == NEVER) & has_evictable & (still_short <= 0).all(axis=0)] = level

    costly = (worst != NEVER) & (worst != allocation_columns.LEAVING)
    usable = costly[rows] & ~leaving & (levels <= worst[rows])
    rows, amounts = rows[usable], amounts[:, usable]
    sizes = amounts[0] * context.memory + amounts[1] * max(context.cpu, 1)
    largest = np.maximum([_most(rows, held, size) for held in amounts[lacking]], 1)
    several = (-(-short // largest.reshape(short.shape))).max(axis=0, initial=2)[costly]
    victims[costly], room[costly] = several, -wanted
    evicted[costly] = several * _least(rows, sizes, size)[costly]

    enough = (amounts[lacking] >= short[:, rows]).all(axis=0)
    rows, amounts, sizes = rows[enough], amounts[:, enough], sizes[enough]
    victims[rows], evicted[rows] = 1, _least(rows, sizes, size)[rows]
    may_go = (sizes == evicted[rows]) | needs_specific[rows]
    rows, amounts = rows[may_go], amounts[:, may_go]
    each = asked[:, rows]
    copies = np.where(each > 0, (free[:, rows] + amounts) // np.maximum(each, 1), wanted)
    room[rows] = -_most(rows, copies.min(axis=0).clip(1, wanted), size)[rows]
    return bounds


def _per_node(rows: Ints, amounts: Ints, size: int) -> Ints:
    sums = [np.bincount(rows, each, size) for each in amounts]
    return np.array(sums, np.int64).reshape(len(amounts), size)


def _least(rows: Ints, values: Ints, size: int) -> Ints:
    least = np.full(size, NEVER)
    np.minimum.at(least, rows, values)
    return least


def _most(rows: Ints, values: Ints, size: int) -> Ints:
    most = np.zeros(size, np.int64)
    np.maximum.at(most, rows, values)
    return most
