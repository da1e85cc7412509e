"""The nodes that could be bought, each with its price and its place in the cluster."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from schedweb.advice.forecast.prices import Prices
from schedweb.advice.selection import target_of
from schedweb.advice.shapes import copies_of, existing_shapes
from schedweb.domain.errors import Refused
from schedweb.domain.node import Node
from schedweb.engine import Ints, Snapshot, evaluate, feasible_nodes, nodes, queries
from schedweb.formats.inventory import Inventory
from schedweb.formats.inventory.stated import Stated, updated

MOST_OFFERS = 5_000
NEW_DOMAIN_WEIGHT = 1 + 1e-6  # a rack that is there already wins every tie


class Offer(NamedTuple):
    """A shape in one place. The offers of a `series` differ only in their domain."""

    series: int
    shape: str  # its name in the file, or that of the node that it copies
    like: str  # the node whose set-up it takes; empty if the file says all
    model: Node
    domain: str
    present: int  # the memory of the nodes like it in that domain, by which purchases are spread
    price: float | None
    weight: float = 0  # the price, or a stand-in for it by size

    @property
    def opens_domain(self) -> bool:
        return self.domain == _new_domain(self.model)


class _Place(NamedTuple):
    """The nodes of one family in one domain."""

    like: str
    model: Node
    memory: int


_Family = list[_Place]


def offers(
    snapshot: Snapshot, prices: Prices, shapes: Inventory | None, attribute: str
) -> list[Offer]:
    """The file's shapes, or else the cluster's own, in each domain that has such nodes."""
    target = target_of(attribute)
    if not attribute or "unique." in target:  # each new node is a domain of its own
        attribute, target = "", target_of("rack")
    families = _families(snapshot, prices, target)
    if attribute and target.startswith("${meta."):
        families += [_in_new_domain(each[0], target) for each in families if len(each) == 1]
    found: list[Offer] = []
    series = _of_file(shapes, families) if shapes else ((None, each) for each in families)
    for number, (shape, family) in enumerate(series):
        price = prices.of_shape(shape) if shape else prices.of(family[0].model)
        for like, model, memory in family:
            name, domain = shape.name if shape else like, model.lookup(target) or ""
            found.append(Offer(number, name, like, model, domain, memory, price))
        if len(found) > MOST_OFFERS:
            raise Refused(
                f"These shapes, in every place where they could go, are more than {MOST_OFFERS:,}"
                " choices, the limit. Give fewer shapes, or state their datacenter and pool."
            )
    return _weighed(found)


class Spreader:
    """Chooses among equally good offers, so that nodes of a kind are even over the domains."""

    def __init__(self, chosen: Iterable[Offer]) -> None:
        self._added: Counter[tuple[str, str]] = Counter()
        for offer in chosen:
            self.add(offer)

    def add(self, offer: Offer) -> Offer:
        self._added[offer.like, offer.domain] += offer.model.memory
        return offer

    def emptiest(self, among: Iterable[Offer]) -> Offer:
        return min(among, key=lambda offer: offer.present + self._added[offer.like, offer.domain])


def probe(snapshot: Snapshot, offered: Sequence[Offer], now: float) -> tuple[Snapshot, Ints]:
    """The cluster with one node of each offer, which holds only its system jobs; and their rows."""
    added = copies_of(snapshot, [offer.model for offer in offered])
    snapshot = snapshot.apply(nodes.register(snapshot, added, now))
    new = {node.id for node in added}
    for key in [key for key, job in snapshot.jobs.items() if job.type == "system"]:
        change = evaluate(snapshot, key, now).change
        change.allocations = {id: a for id, a in change.allocations.items() if a.node_id in new}
        snapshot = snapshot.apply(change)
    return snapshot, np.array([snapshot.nodes.row[node.id] for node in added], np.int64)


def _families(snapshot: Snapshot, prices: Prices, target: str) -> list[_Family]:
    """The nodes of one shape and price that suit the same jobs."""
    running = (job for job in snapshot.jobs.values() if not (job.stopped or job.is_template))
    contexts = (each for job in running for each in queries.group_contexts(snapshot, job))
    masks = {feasible_nodes(context).tobytes() for context in contexts}
    suits = np.frombuffer(b"".join(masks), np.bool_).reshape(len(masks), len(snapshot.nodes)).T
    found: list[_Family] = []
    for alike in existing_shapes(snapshot.nodes):
        families: dict[Hashable, dict[str | None, _Place]] = defaultdict(dict)
        for node in [node for node in alike if node.state == "ready"] or alike:
            family = families[prices.of(node), suits[snapshot.nodes.row[node.id]].tobytes()]
            place = family.get(domain := node.lookup(target))
            place = place or _Place(snapshot.nodes.label(node), node, 0)
            family[domain] = place._replace(memory=place.memory + node.memory)
        found += [list(family.values()) for family in families.values()]
    return found


def _in_new_domain(place: _Place, target: str) -> _Family:
    """Where all such nodes share a rack, no more of them in that rack would survive its loss."""
    key, node = target.removeprefix("${meta.").removesuffix("}"), place.model
    moved = replace(node, meta=node.meta | {key: _new_domain(node)})
    return [_Place(place.like, moved, 0)]


def _new_domain(node: Node) -> str:
    return f"new-{node.datacenter}"


def _of_file(shapes: Inventory, families: list[_Family]) -> Iterator[tuple[Node, _Family]]:
    """Each shape, set up like each family that it could join, except as its file states."""
    for shape in shapes.nodes:
        stated = shapes.stated.get(shape.id)
        joined = [each for each in families if stated and _may_join(shape, stated, each[0].model)]
        if not (stated and joined):
            yield shape, [_Place("", shape, 0)]
            continue
        for family in joined:
            models = (updated(replace(place.model, devices=()), shape, stated) for place in family)
            yield shape, [p._replace(model=m) for p, m in zip(family, models, strict=True)]


def _may_join(shape: Node, stated: Stated, node: Node) -> bool:
    places = (name for name in ("datacenter", "pool", "node_class") if stated.has(name))
    return all(getattr(shape, name) == getattr(node, name) for name in places)


def _weighed(found: list[Offer]) -> list[Offer]:
    """An offer with no price is taken to cost as much for its size as the dearest."""
    amounts = [(o.model.cpu, o.model.memory, o.model.gpu_count) for o in found]
    matrix = np.array(amounts, np.float64).reshape(-1, 3)
    sizes = (matrix / np.maximum(matrix.max(axis=0, initial=0), 1)).sum(axis=1).tolist()
    rate = max((o.price / s for o, s in zip(found, sizes, strict=True) if o.price), default=1)

    def weight(offer: Offer, size: float) -> float:
        # A free node still weighs a little, so that no more of them are taken than are needed.
        own = size * rate if offer.price is None else offer.price or size * 1e-9
        return own * NEW_DOMAIN_WEIGHT if offer.opens_domain else own

    return [o._replace(weight=weight(o, size)) for o, size in zip(found, sizes, strict=True)]
