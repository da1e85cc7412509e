"""The names and values in a cluster, each with how many nodes have it, the commonest first."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import chain

import numpy as np

from schedweb.domain.job import VolumeRequest, is_alias
from schedweb.domain.node import NODE_TARGETS, Node
from schedweb.engine import NodeTable, Snapshot, healthy_drivers
from schedweb.explain.reading import tally

Counts = dict[str, int]


def targets(nodes: NodeTable) -> Counts:
    """What can stand inside `${}` in a constraint, such as `meta.rack`."""
    meta = _counted(nodes, "meta keys", lambda node: node.meta)
    attributes = _counted(nodes, "attribute keys", lambda node: node.attributes)
    return {
        **{f"meta.{key}": number for key, number in meta.items()},
        **dict.fromkeys(NODE_TARGETS, len(nodes)),
        **{f"attr.{key}": number for key, number in attributes.items()},
    }


def values(nodes: NodeTable, target: str) -> Counts:
    """For a side of a constraint, such as `${meta.rack}`."""
    everywhere = np.ones(len(nodes), np.bool_)
    return {value: number for value, number in tally(nodes.column(target), everywhere) if value}


def datacenters(nodes: NodeTable) -> Counts:
    return values(nodes, "${node.datacenter}")


def pools(nodes: NodeTable) -> Counts:
    return values(nodes, "${node.pool}")


def drivers(nodes: NodeTable) -> Counts:
    return _counted(nodes, "drivers", healthy_drivers)


def volumes(nodes: NodeTable) -> Counts:
    return _counted(nodes, "volumes", lambda node: node.volumes)


def volume_sources(snapshot: Snapshot, type: str, namespace: str | None = None) -> Counts:
    """What a `source` can name. A CSI volume counts once, and a host volume for each node."""
    own = (each for each in snapshot.volumes.values() if namespace in (None, each.namespace))
    counts = Counter(each.source for each in own if each.type == type)
    counts += Counter(volumes(snapshot.nodes) if type == "host" else {})
    return {name: number for name, number in counts.most_common() if not is_alias(name)}


def sources_for(snapshot: Snapshot, type: str, namespace: str, request: VolumeRequest) -> list[str]:
    """What that request's `source` could be: for `per_alloc`, the names without their index."""
    sources = volume_sources(snapshot, type, namespace)
    if not request.per_alloc:
        return list(sources)
    return [source.removesuffix("[0]") for source in sources if source.endswith("[0]")]


def network_modes(nodes: NodeTable) -> Counts:
    return _counted(nodes, "network modes", lambda node: node.network_modes)


def host_networks(nodes: NodeTable) -> Counts:
    return _counted(nodes, "host networks", lambda node: {a.network for a in node.addresses})


def devices(nodes: NodeTable) -> Counts:
    return _counted(nodes, "devices", lambda node: {n for d in node.devices for n in d.names})


def _counted(nodes: NodeTable, kind: str, names_of: Callable[[Node], Iterable[str]]) -> Counts:
    def count() -> Counts:
        counts = Counter(chain.from_iterable(map(names_of, nodes)))
        return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))

    return nodes.remember(("vocabulary", kind), count)
