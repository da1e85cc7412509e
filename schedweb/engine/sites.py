"""Every node's site, in a form that is cheap to copy with a few changes, and to compare."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from schedweb.engine.usage import Site

_VACANT = Site()
_SHARDS = 128


class Sites:
    """Immutable. Nodes are dealt into shards by id, and a change copies only those it touches."""

    __slots__ = ("_shards",)

    def __init__(self, shards: list[dict[str, Site]] | None = None) -> None:
        self._shards = shards or [{}] * _SHARDS

    def __getitem__(self, node_id: str) -> Site:
        return self._shards[hash(node_id) % _SHARDS].get(node_id, _VACANT)

    def changed(self, sites: Mapping[str, Site]) -> "Sites":
        by_shard: dict[int, dict[str, Site]] = defaultdict(dict)
        for node_id, site in sites.items():
            by_shard[hash(node_id) % _SHARDS][node_id] = site
        shards = self._shards.copy()
        for position, newer in by_shard.items():
            shards[position] = shards[position] | newer
        return Sites(shards)

    def differences(self, other: "Sites") -> Iterator[str]:
        """The ids of the nodes whose site is not the very same in both."""
        for ours, theirs in zip(self._shards, other._shards, strict=True):
            if ours is not theirs:
                yield from (id for id in ours | theirs if ours.get(id) is not theirs.get(id))
