"""What importing or editing nodes would do to them, and to the work that they hold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from schedweb.advice.what_if.changes import UpdateNodes
from schedweb.advice.what_if.entries import Affected
from schedweb.advice.what_if.outcome import WhatIfOutcome, what_if
from schedweb.control import clock
from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.questions import ADVICE, PLAN, question
from schedweb.control.revisions import Revision, fingerprint
from schedweb.control.selectors.forks import resting_fork
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.allocation import Allocation
from schedweb.domain.errors import Refused
from schedweb.domain.names import check_addressable
from schedweb.domain.node import Node
from schedweb.domain.volume import Volume
from schedweb.engine import Snapshot, nodes
from schedweb.explain.words import count, listing
from schedweb.formats.inventory import Inventory, Preview, preview

_NAMED_IN_TOKEN = 200  # a conflict over more nodes than this does not name them


@dataclass(frozen=True)
class ImportPlan(Preview):
    stopping: tuple[Allocation, ...]

    @property
    def revision(self) -> Revision:
        """Of what the preview shows, so that no other change to the cluster is a conflict."""
        effects: dict[str, list[object]] = {node.name: [] for node in self.nodes}
        for node in self.added:
            effects[node.name].append(node)
        names = {node.id: node.name for node in self.nodes}
        for node, differences in self.changed:
            effects[node.name].append((node.id, differences))
        for allocation in self.stopping:
            effects[names[allocation.node_id]].append(allocation.id)
        for change in self.volume_changes:
            effects.setdefault(f"volume {change.title}", []).append(change.differences)
        by_name = effects if len(effects) <= _NAMED_IN_TOKEN else {"": [effects]}
        values = {name: fingerprint(effect) for name, effect in by_name.items()}
        return Revision("What this import would do", "", dict(values))


class Rehearsal(NamedTuple):
    """A change to nodes, tried on a copy of the cluster."""

    outcome: WhatIfOutcome | None
    problem: str = ""  # why there is no outcome

    @property
    def entries(self) -> list[Affected]:
        """The worst first."""
        if (outcome := self.outcome) is None:
            return []
        lists = outcome.stranded, outcome.evicted, outcome.moved, outcome.restarted, outcome.stopped
        return list(dict.fromkeys(entry for entries in lists for entry in entries))

    @property
    def lines(self) -> list[str]:
        if self.outcome is None:
            return [f"It could not be tried on a copy of the cluster. {self.problem}"]
        fates = [f"{entry.allocation}: {entry.explanation}" for entry in self.entries]
        shifts = [shift.explanation for shift in self.outcome.reservations]
        return [self.outcome.summary, *fates, *shifts]


def import_plan(snapshot: Snapshot, inventory: Inventory) -> ImportPlan:
    found = preview(inventory, snapshot.nodes, snapshot.volumes.values())
    for change in found.volume_changes:
        if change.is_new:
            check_addressable("A volume's id", change.volume.id)
    stopping = stopped_by(snapshot, [change.node for change in found.changed])
    return ImportPlan(**vars(found), stopping=stopping)


@question(PLAN)
def inventory_preview(
    *, cluster: Cluster, user: Actor, read: Callable[[], Inventory]
) -> ImportPlan:
    """What importing would add, change and stop. Reading the file is part of the question."""
    return import_plan(snapshot_of(cluster), read())


def stopped_by(snapshot: Snapshot, machines: Sequence[Node]) -> tuple[Allocation, ...]:
    """The live allocations that would no longer fit, or whose node would be down."""
    ended = nodes.register(snapshot, machines, clock.now()).allocations
    running = (a for node in machines for a in snapshot.occupancy(node.id).allocations if a.live)
    return tuple(sorted((a for a in running if a.id in ended), key=lambda a: (a.name, a.id)))


def stopping_text(stopping: Sequence[Allocation]) -> str:
    names = listing([allocation.name for allocation in stopping], limit=10)
    return f"{count(len(stopping), 'allocation')} ({names})"


def rehearsal_of(
    cluster: Cluster, user: Actor, machines: Sequence[Node], volumes: Sequence[Volume] = ()
) -> Rehearsal | None:
    """None if no allocation or reservation would lose its place."""
    snapshot = snapshot_of(cluster)
    stops = stopped_by(snapshot, machines)
    if not stops and not any(snapshot.occupancy(node.id).holds for node in machines):
        return None
    try:
        update = UpdateNodes(updated=tuple(machines), volumes=tuple(volumes))
        outcome = _rehearsed(cluster=cluster, user=user, update=update)
    except Refused as refusal:
        return Rehearsal(None, str(refusal))
    return Rehearsal(outcome) if stops or outcome.reservations else None


@question(ADVICE)
def _rehearsed(*, cluster: Cluster, user: Actor, update: UpdateNodes) -> WhatIfOutcome:
    return what_if(resting_fork(cluster), [update])
