"""A snapshot for a reader of some namespaces."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey, is_alias
from schedweb.engine.operations.anonymity.aliases import Aliases
from schedweb.engine.operations.anonymity.values import AnonymousValues
from schedweb.engine.state.kinds import KINDS, NODES
from schedweb.engine.state.occupancy import Held, NodeOccupancy
from schedweb.engine.state.snapshot import Snapshot
from schedweb.engine.state.waiting_index import WaitingIndex

V = TypeVar("V")

_BY_JOB = ("jobs", "stable_jobs", "older_versions", "allocations", "deployments")


class Views(NamedTuple):
    """`anonymous` has all the work, for deciding. `own` lists only the reader's, for showing.

    In both, nodes are as full as they really are.
    """

    source: Snapshot
    anonymous: Snapshot
    own: Snapshot
    hidden_volumes: frozenset[str] = frozenset()


def views_of(source: Snapshot, aliases: Aliases, earlier: Views | None = None) -> Views:
    """With the views of a related snapshot, only what differs from that one is worked out."""
    if earlier and earlier.source is source:
        return earlier
    values = AnonymousValues(source, aliases)
    if earlier is None or earlier.hidden_volumes != values.hidden_volumes:
        earlier = Views(Snapshot(), Snapshot(), Snapshot())
    anonymous = _anonymous(source, values, earlier)
    return Views(source, anonymous, _own(anonymous), values.hidden_volumes)


def _anonymous(source: Snapshot, values: AnonymousValues, earlier: Views) -> Snapshot:
    def by_job(name: str, change: Callable[[Any], V]) -> dict[JobKey, V]:
        now, was, done = (getattr(each, name) for each in (source, *earlier[:2]))
        if now is was:
            return done  # type: ignore[no-any-return]
        keyed = ((values.key(key), was.get(key) is value, value) for key, value in now.items())
        return {key: done[key] if same else change(value) for key, same, value in keyed}

    def allocations(own: Mapping[str, Allocation]) -> dict[str, Allocation]:
        return {each.id: each for each in map(values.allocation, own.values())}

    def occupancy(taken: NodeOccupancy) -> NodeOccupancy:
        holds = (Held(values.reservation_name(n), values.hold(hold)) for n, hold in taken.holds)
        return NodeOccupancy(tuple(map(values.allocation, taken.allocations)), tuple(holds))

    result = source.with_occupancies(occupancy, earlier.source, earlier.anonymous)
    result.jobs = by_job("jobs", values.job)
    result.stable_jobs = by_job("stable_jobs", values.job)
    result.older_versions = by_job(
        "older_versions", lambda own: {number: values.job(job) for number, job in own.items()}
    )
    result.allocations = by_job("allocations", allocations)
    result.deployments = by_job("deployments", values.deployment)
    for kind in KINDS:
        if kind is not NODES and kind.name not in _BY_JOB:
            changed = map(values.by_kind[kind], source.values(kind))
            setattr(result, kind.name, {kind.key(value): value for value in changed})
    result.waiting_index = WaitingIndex().changed({}, result.waiting)
    if source.nodes is earlier.source.nodes:
        result.nodes = earlier.anonymous.nodes
    elif nodes := [new for node in source.nodes if (new := values.node(node)) is not node]:
        result.nodes = source.nodes.changed(nodes, set())
    return result


def _own(anonymous: Snapshot) -> Snapshot:
    """Reservations stay, since the holds on a node refer to them."""
    own = copy.copy(anonymous)
    for name in (*_BY_JOB, "waiting"):
        held = getattr(anonymous, name)
        setattr(own, name, {key: value for key, value in held.items() if not key.is_anonymous})
    own.waiting_index = WaitingIndex().changed({}, own.waiting)
    own.volumes = {k: v for k, v in own.volumes.items() if not is_alias(k.namespace)}
    own.namespaces = {name: v for name, v in own.namespaces.items() if not is_alias(name)}
    return own
