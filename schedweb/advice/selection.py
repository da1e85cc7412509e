"""Choosing nodes by name, rack, datacenter or any attribute."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Annotated, ClassVar

from schedweb.advice.parameters import Input
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.job import Job, JobKey
from schedweb.domain.node import NODE_TARGETS, Node
from schedweb.domain.value import Value
from schedweb.engine import Snapshot
from schedweb.explain.words import listing, sentences
from schedweb.hcl import did_you_mean, quote

_SHORT_NAMES = {
    "name": "node.unique.name",
    "node": "node.unique.name",
    "datacenter": "node.datacenter",
    "class": "node.class",
    "pool": "node.pool",
}


class Selection(Value, frozen=True, kw_only=True):
    """It is about the nodes that match every part that is given."""

    nodes: Annotated[tuple[str, ...], Input(description="Names or ids.", suggest="nodes")] = ()
    rack: Annotated[str, Input(description="Their ${meta.rack}.", suggest="racks")] = ""
    datacenter: Annotated[str, Input(suggest="datacenters")] = ""
    where: Annotated[
        dict[str, str],
        Input(
            description="Values by attribute.",  # see `target_of`
            label="Other attributes",
            hint="One per line, such as class = gpu or meta.disk = ssd.",
        ),
    ] = {}

    about: ClassVar[str] = "the nodes that match all that you fill in"

    @property
    def conditions(self) -> list[tuple[str, str]]:
        named = [("rack", self.rack), ("datacenter", self.datacenter)]
        return [pair for pair in named if pair[1]] + list(self.where.items())

    def which(self) -> str:
        """`east-01 and east-02`, or `the nodes in rack r1 with disk ssd`."""
        nodes = listing(self.nodes, limit=3) or "the nodes"
        described = [f"{attribute} {value}" for attribute, value in self.conditions]
        places, having = (
            described[: len(described) - len(self.where)],
            described[len(described) - len(self.where) :],
        )
        return sentences(
            nodes,
            f"in {listing(places)}" if places else "",
            f"with {listing(having)}" if having else "",
        )


def target_of(attribute: str) -> str:
    """The attribute as a constraint writes it: `rack` and `meta.rack` give `${meta.rack}`."""
    name = attribute.strip().removeprefix("${").removesuffix("}")
    name = _SHORT_NAMES.get(name, name)
    is_full = name in NODE_TARGETS or name.startswith(("meta.", "attr."))
    return f"${{{name}}}" if is_full else f"${{meta.{name}}}"


def noun_of(attribute: str) -> str:
    """What one of its domains is called: `rack`, `datacenter`, `node`."""
    target = target_of(attribute)
    return "node" if target.startswith("${node.unique.") else target[2:-1].partition(".")[2]


def select_nodes(snapshot: Snapshot, selection: Selection) -> list[Node]:
    """Raises Refused if no node matches, so that a typo never reads as a harmless change."""
    if not selection.nodes and not selection.conditions:
        raise Refused("Say which nodes: by name, rack, datacenter or attribute.")
    chosen = nodes_named(snapshot, selection.nodes) if selection.nodes else list(snapshot.nodes)
    for attribute, value in selection.conditions:
        known = domains(snapshot, attribute)
        if value not in known:
            raise Refused(f"No node has {attribute} {quote(value)}.{hint(value, known)}")
        matching = {node.id for node in known[value]}
        chosen = [node for node in chosen if node.id in matching]
    if not chosen:
        raise Refused(f"No node matches all of this: {selection.which()}.")
    return chosen


def nodes_named(snapshot: Snapshot, names: Iterable[str]) -> list[Node]:
    """Every node with one of those names or ids."""
    by_name = domains(snapshot, "name") if len(snapshot.nodes) else {}
    found: dict[str, Node] = {}
    for name in names:
        by_id = snapshot.nodes.get(name)
        nodes = by_name.get(name) or ([by_id] if by_id else [])
        if not nodes:
            raise Refused(f"There is no node named {quote(name)}.{hint(name, by_name)}")
        found |= {node.id: node for node in nodes}
    return list(found.values())


def domains(snapshot: Snapshot, attribute: str) -> dict[str, list[Node]]:
    """The nodes by their value for an attribute. Those that lack it are left out."""
    target, groups = target_of(attribute), defaultdict(list)
    for node in snapshot.nodes:
        if (value := node.lookup(target)) is not None:
            groups[value].append(node)
    if not groups:
        meant = hint(_short_name(target), _attribute_names(snapshot))
        raise Refused(f"No node has the attribute {quote(target)}.{meant}")
    return dict(groups)


def live_domains(snapshot: Snapshot, attribute: str) -> dict[str, list[Node]]:
    """As `domains`, without the nodes that are down."""
    return {
        domain: up
        for domain, nodes in domains(snapshot, attribute).items()
        if domain and (up := [node for node in nodes if node.status != "down"])
    }


def job_named(snapshot: Snapshot, key: JobKey) -> Job:
    """Raises NotFound, with the name that was probably meant."""
    try:
        return snapshot.job(key)
    except NotFound as missing:
        ids = (other.id for other in snapshot.jobs if other.namespace == key.namespace)
        raise NotFound(f"{missing}{hint(key.id, ids)}") from None


def hint(name: str, known: Iterable[str]) -> str:
    suggestion = did_you_mean(name, list(known))
    return f" Did you mean {quote(suggestion)}?" if suggestion else ""


def _short_name(target: str) -> str:
    return target[2:-1].removeprefix("meta.")


def _attribute_names(snapshot: Snapshot) -> list[str]:
    """Each as it can be typed. Built-in ones come first, since only so many are compared."""
    own = (name for name in (*_SHORT_NAMES, *NODE_TARGETS) if _is_set(snapshot, target_of(name)))
    meta = sorted({key for node in snapshot.nodes for key in node.meta})
    attributes = sorted({key for node in snapshot.nodes for key in node.attributes})
    typed = (f"meta.{key}" if target_of(key) != f"${{meta.{key}}}" else key for key in meta)
    return [*own, *typed, *(f"attr.{key}" for key in attributes)]


def _is_set(snapshot: Snapshot, target: str) -> bool:
    return any(node.lookup(target) for node in snapshot.nodes)
