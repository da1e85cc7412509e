"""What a plan of waves is asked for."""

from typing import Annotated

from schedweb.advice.parameters import Input
from schedweb.advice.selection import Selection, domains, select_nodes
from schedweb.domain.node import Node
from schedweb.engine import Snapshot


class Maintenance(Selection, frozen=True, kw_only=True):
    """The nodes to patch are those that match every part of the selection, or all of them."""

    by: Annotated[
        str,
        Input(
            description="Finish each value of this attribute, such as rack, before the next.",
            label="One at a time",
            hint="rack, datacenter, meta.zone or any other attribute.",
        ),
    ] = ""
    max_nodes: Annotated[
        int | None,
        Input(description="The most in one wave.", label="Largest wave", limits=(1, 1_000_000)),
    ] = None
    min_running: Annotated[
        dict[str, str],
        Input(
            description='By job or group, or "*" for all others: a number, or a share as "75%".',
            label="Least that must keep running",
            hint="One per line, such as api.web = 3 or * = 75%. Others follow their migrate block.",
        ),
    ] = {}
    accept: Annotated[
        tuple[str, ...],
        Input(
            description="Jobs, groups or reservations whose outages are accepted.",
            label="Accepted outages",
        ),
    ] = ()

    def chosen(self, snapshot: Snapshot) -> list[Node]:
        """Raises Refused if the selection matches no node."""
        if self.nodes or self.conditions:
            return select_nodes(snapshot, self)
        return list(snapshot.nodes)

    def in_turn(self, snapshot: Snapshot, nodes: list[Node]) -> dict[str, list[Node]]:
        """The nodes by their value of `by`, in order. Those that lack one come last, under ""."""
        if not self.by:
            return {"": nodes}
        value_of = {n.id: value for value, own in domains(snapshot, self.by).items() for n in own}
        found: dict[str, list[Node]] = {}
        for node in nodes:
            found.setdefault(value_of.get(node.id, ""), []).append(node)
        return {value: found[value] for value in sorted(found, key=lambda v: (not v, v))}
