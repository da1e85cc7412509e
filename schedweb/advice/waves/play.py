"""One wave: its nodes are drained together, and then returned."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from schedweb.advice.fork import Fork
from schedweb.advice.losses import Shortage, shortfalls_with_holds
from schedweb.advice.outages import GroupKey, serving
from schedweb.advice.waves.limits import Limits, drain_minimum, running, services_among
from schedweb.advice.what_if.changes import DRAIN_DEADLINE
from schedweb.domain.allocation import Allocation
from schedweb.domain.node import Node
from schedweb.engine import Change, Snapshot, feasible_nodes, nodes, queries, successor_of
from schedweb.explain.words import count, sentences

# "tied": no other node may take it. "room": some may, but lack room. "batch": it is stopped at
# the drain's deadline. "limit": it has a place, but too few keep running meanwhile.
Cause = Literal["tied", "room", "batch", "limit"]


class Harm(NamedTuple):
    """What a wave does to one group that no wave should."""

    cause: Cause
    stranded: int
    over_limit: int
    lasting: int  # still lacking once the nodes are back

    @property
    def amounts(self) -> Counter[str]:
        return Counter(stranded=self.stranded, over_limit=self.over_limit, lasting=self.lasting)


@dataclass(frozen=True)
class PlayedWave:
    """A wave, with the cluster before it, while its nodes are empty, and once they are back."""

    nodes: Sequence[Node]
    before: Snapshot
    drained: Fork
    returned: Fork
    leaving: list[Allocation]  # what ran on the nodes, less system jobs
    evicted: list[Allocation]  # from other nodes
    down: Counter[GroupKey]  # the most of each service group that are down at once
    harms: dict[GroupKey, Harm]

    @property
    def not_known(self) -> list[str]:
        return self.drained.not_known + self.returned.not_known

    def worse_than(self, others: Sequence["PlayedWave"]) -> set[GroupKey]:
        """The groups that it harms more than those waves do together."""
        borne: dict[GroupKey, Counter[str]] = defaultdict(Counter)
        for key, harm in (each for other in others for each in other.harms.items()):
            borne[key] += harm.amounts
        return {key for key, harm in self.harms.items() if harm.amounts - borne[key]}

    def explanation(self, key: GroupKey, limits: Limits) -> str:
        harm = self.harms[key]
        if harm.cause == "batch":
            return (
                "Batch work that still runs at the drain's deadline is stopped, and not replaced."
            )
        if harm.cause == "limit":
            had, least = running(self.before, key), limits.minimum(self.before, key)
            source = "stated minimum" if key in limits.stated else "migrate block"
            left = f"Of {had:,} running, {had - self.down[key]:,} would be left"
            evicted = sum((a.job, a.group) == key for a in self.evicted)
            return sentences(
                f"{left}, and its {source} asks for {least:,}.",
                f"The work that moves evicts {evicted:,} of them." if evicted else "",
            )
        fork = self.drained if harm.stranded else self.returned
        return sentences(
            "No other node may take it." if harm.cause == "tied" else "",
            Shortage.of(fork, *key, harm.stranded).explanation,
            f"With the node back, it still lacks {count(harm.lasting, 'allocation')}."
            if harm.lasting
            else "It comes back with the node.",
        )


def play_wave(start: Fork, wave: Sequence[Node], limits: Limits) -> PlayedWave:
    """A node that was ineligible before its wave is so afterwards too."""
    before, ids = start.snapshot, {node.id for node in wave}
    drained = start.branch()
    drains = (nodes.drain(before, node.id, drained.now, DRAIN_DEADLINE) for node in wave)
    drained.apply(Change.combined(drains))
    drained.finish(drains=ids)

    returned = drained.branch()
    returned.history |= drained.history
    opened = (nodes.set_eligibility(drained.snapshot, n.id, True) for n in wave if n.eligible)
    returned.apply(Change.combined(opened))
    returned.run()

    present = (a for node in wave for a in before.occupancy(node.id).allocations)
    leaving = [a for a in present if a.live and a.job_type != "system"]
    victims = (a for a in returned.history.values() if a.desired == "evict")
    earlier = (before.allocations_of(a.job).get(a.id) for a in victims if a.node_id not in ids)
    evicted = [a for a in earlier if a and a.live]
    down = _down_at_once(before, drained, leaving, evicted)
    played = PlayedWave(wave, before, drained, returned, leaving, evicted, down, {})
    played.harms.update(_harms(played, limits))
    return played


def _down_at_once(
    before: Snapshot, drained: Fork, leaving: list[Allocation], evicted: list[Allocation]
) -> Counter[GroupKey]:
    """A drain paces a group by its `migrate` block, but neither its deadline nor evictions do."""
    down = services_among(leaving + evicted)
    unpaced = services_among([a for a in leaving if a.id in drained.overdue] + evicted)
    for key in down.keys() - unpaced.keys():
        down[key] = min(down[key], len(serving(before, key)) - drain_minimum(before, key))
    return down


def _harms(played: PlayedWave, limits: Limits) -> Iterator[tuple[GroupKey, Harm]]:
    before, drained = played.before, played.drained
    batch = Counter((a.job, a.group) for a in played.leaving if a.job_type != "service")
    stranded = Counter(shortfalls_with_holds(before, drained))
    lasting = Counter(shortfalls_with_holds(before, played.returned))
    over = +Counter({key: down - limits.of(before, key) for key, down in played.down.items()})
    for key in sorted({*batch, *stranded, *lasting, *over}):
        if key in batch:
            yield key, Harm("batch", batch[key], 0, batch[key])
            continue
        cause: Cause = "limit"
        if stranded[key] or lasting[key]:
            own = (a for a in played.leaving if (a.job, a.group) == key)
            cause = "tied" if any(_is_tied(before, each) for each in own) else "room"
        yield key, Harm(cause, stranded[key], over[key], lasting[key])


def _is_tied(snapshot: Snapshot, allocation: Allocation) -> bool:
    """Whether no other node would take it, however much room there were."""
    job = snapshot.job(allocation.job)
    if not job.group(allocation.group):
        return False
    # Another group of its job can be in its way now, and move in an earlier wave.
    suiting = feasible_nodes if job.groups[1:] else queries.nodes_lacking_only_room
    suits = suiting(successor_of(snapshot, allocation))
    return int(suits.sum()) == int(suits[snapshot.nodes.row[allocation.node_id]])
