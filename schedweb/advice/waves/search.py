"""Choosing waves. Each is packed by the groups' limits, played, and cut down until it is safe."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from schedweb.advice.fork import Fork
from schedweb.advice.outages import GroupKey
from schedweb.advice.waves.bounds import SpareRoom
from schedweb.advice.waves.limits import Limits, services_among
from schedweb.advice.waves.play import PlayedWave, play_wave
from schedweb.domain.node import Node

EFFORT = 2000  # decisions to spend, over a whole plan, on trials that could only save a wave


class WaveSearch:
    """Finds wave after wave, each on the state that the last one left.

    A node that does harm even by itself is put off, and tried again as the others of its turn
    are done. If it still does then, it joins a wave only if all of that harm is accepted.
    """

    def __init__(self, baseline: Fork, limits: Limits, max_nodes: int | None) -> None:
        self.state, self._limits, self._max_nodes = baseline, limits, max_nodes
        self.room = SpareRoom(baseline.snapshot, limits.accepted)
        self.left_out: list[PlayedWave] = []  # each of one node
        self._accepted: dict[str, PlayedWave] = {}  # by node id, its wave by itself
        self._tried_alone: set[str] = set()
        self._effort = EFFORT
        self._pending: dict[str, Node] = {}
        self._deferred: list[Node] | None = []  # None once nothing more may be put off

    def waves(self, nodes: Sequence[Node]) -> Iterator[PlayedWave]:
        """The waves of one turn."""
        self._pending, self._deferred = {node.id: node for node in nodes}, []
        yield from self._waves()
        self._pending, self._deferred = {node.id: node for node in self._deferred}, None
        yield from self._waves()

    def _waves(self) -> Iterator[PlayedWave]:
        while self._pending:
            if played := self._next_wave():
                self.state = played.returned
                for node in played.nodes:
                    del self._pending[node.id]
                yield played
                self._retry_deferred()

    def _retry_deferred(self) -> None:
        """A wave can free the room that such a node lacked, so that it can join the next."""
        for node in list(self._deferred or ()):
            if self._effort > 0 and self._deferred and not self._spent_on([node]).harms:
                self._deferred.remove(node)
                self._pending[node.id] = node

    def _spent_on(self, wave: Sequence[Node]) -> PlayedWave:
        played = play_wave(self.state, wave, self._limits)
        self._effort -= 1 + len(played.drained.decisions) + len(wave) // 10
        return played

    def _next_wave(self) -> PlayedWave | None:
        """None if it only learnt more about some node, so that the wave should be packed anew."""
        packer = _Packer(self.state, self._pending, self._limits, self.room, self._max_nodes)
        wave = packed = packer.filled([])
        while harmed := self._harmed(played := play_wave(self.state, wave, self._limits)):
            if len(wave) == 1:
                self._set_aside(played)
                return None
            hosts = {a.node_id for a in played.leaving if (a.job, a.group) in harmed}
            suspects = [node for node in wave if node.id in hosts] or wave
            if [node for node in suspects if self._is_harmful_alone(node)]:
                return None
            dropped = {node.id for node in suspects[len(suspects) // 2 :]}
            wave = [node for node in wave if node.id not in dropped]
        return played if len(wave) == len(packed) else self._topped_up(played, packer)

    def _topped_up(self, played: PlayedWave, packer: "_Packer") -> PlayedWave:
        refused: set[str] = set()
        # Each node costs another play of the whole wave, which a large one is not worth.
        while self._effort > 0 and len(played.drained.decisions) < EFFORT // 10:
            wave = packer.filled(played.nodes, refused, most=1)
            if len(wave) == len(played.nodes):
                break
            larger = self._spent_on(wave)
            if self._harmed(larger):
                refused.add(wave[-1].id)
            else:
                played = larger
        return played

    def _harmed(self, played: PlayedWave) -> set[GroupKey]:
        """The groups that fare worse than was accepted for the wave's nodes, each by itself."""
        alone = [self._accepted[node.id] for node in played.nodes if node.id in self._accepted]
        return played.worse_than(alone)

    def _is_harmful_alone(self, node: Node) -> bool:
        """Each node is tried once. One that has become harmful since ends up in a wave of one."""
        if node.id in self._tried_alone:
            return False
        self._tried_alone.add(node.id)
        played = play_wave(self.state, [node], self._limits)
        if harmed := self._harmed(played):
            self._set_aside(played)
        return bool(harmed)

    def _set_aside(self, alone: PlayedWave) -> None:
        (node,) = alone.nodes
        certain = {key for key, harm in alone.harms.items() if harm.cause in ("tied", "batch")}
        is_refused = bool(certain - self._limits.accepted)
        if self._deferred is not None and alone.harms.keys() - certain and not is_refused:
            self._deferred.append(self._pending.pop(node.id))
            self._tried_alone.discard(node.id)
        elif alone.harms.keys() <= self._limits.accepted:
            self._accepted[node.id] = alone
        else:
            self.left_out.append(alone)
            del self._pending[node.id]


class _Packer:
    """Fills a wave with nodes whose allocations are within every limit, and whose room is spare.

    The group that needs the most waves goes first. A node that by itself has more of a group than
    the limit is the only one of its wave with that group, so that its drain can pace them.
    """

    def __init__(
        self,
        state: Fork,
        pending: dict[str, Node],
        limits: Limits,
        room: SpareRoom,
        max_nodes: int | None,
    ) -> None:
        snapshot, self._room, self._max_nodes = state.snapshot, room, max_nodes or len(pending)
        self._loads = {id: services_among(snapshot.occupancy(id).allocations) for id in pending}
        left: Counter[GroupKey] = Counter()
        for load in self._loads.values():
            left.update(load)
        self._limits = {key: limits.of(snapshot, key) for key in left}
        needs = {key: number / max(self._limits[key], 1) for key, number in left.items()}

        def urgency(node: Node) -> tuple[float, float]:
            own = [needs[key] for key in self._loads[node.id]]
            return -max(own, default=0), -sum(own)

        self._order = sorted(pending.values(), key=urgency)

    def filled(
        self, start: Sequence[Node], refused: set[str] | None = None, most: int | None = None
    ) -> list[Node]:
        """`start`, and after it at `most` so many more nodes, none of them `refused`."""
        wave: list[Node] = []
        leaving: Counter[GroupKey] = Counter()
        taken = np.zeros_like(self._room.spare)
        size = min(self._max_nodes, len(start) + (most or len(self._order)))
        passed = {node.id for node in start} | (refused or set())
        for node in [*start, *(each for each in self._order if each.id not in passed)]:
            load = self._loads[node.id]
            if len(wave) == size:
                break
            if any(
                key in leaving and leaving[key] + n > self._limits[key] for key, n in load.items()
            ):
                continue
            more = self._room.taken_by(node)
            if not ((taken > 0) & (more > 0) & (taken + more > self._room.spare)).any():
                wave.append(node)
                leaving.update(load)
                taken += more
        return wave
