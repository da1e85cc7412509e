"""Every node's occupancy, in a form that is cheap to copy with a few changes, and to compare."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from schedweb.engine.state.occupancy import NodeOccupancy

_VACANT = NodeOccupancy()
_SHARDS = 128


class OccupancyMap:
    """Immutable. Nodes are divided into shards by id, and a change copies only those it touches."""

    __slots__ = ("_shards",)

    def __init__(self, shards: list[dict[str, NodeOccupancy]] | None = None) -> None:
        self._shards = shards or [{}] * _SHARDS

    def __getitem__(self, node_id: str) -> NodeOccupancy:
        return self._shards[hash(node_id) % _SHARDS].get(node_id, _VACANT)

    def changed(self, occupancies: Mapping[str, NodeOccupancy]) -> "OccupancyMap":
        by_shard: dict[int, dict[str, NodeOccupancy]] = defaultdict(dict)
        for node_id, occupancy in occupancies.items():
            by_shard[hash(node_id) % _SHARDS][node_id] = occupancy
        shards = self._shards.copy()
        for position, newer in by_shard.items():
            shards[position] = shards[position] | newer
        return OccupancyMap(shards)

    def differences(self, other: "OccupancyMap") -> Iterator[str]:
        """The ids of the nodes whose occupancy is not the same object in both."""
        for ours, theirs in zip(self._shards, other._shards, strict=True):
            if ours is not theirs:
                yield from (id for id in ours | theirs if ours.get(id) is not theirs.get(id))
