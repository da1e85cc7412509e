"""The changes in a stretch of history that could take room from a job, and how to undo each."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

from msgspec.structs import asdict, replace

from schedweb.advice.origins.values import Link, LinkKind, NodeName, Step
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Job, JobKey
from schedweb.domain.namespace import Namespace
from schedweb.domain.node import Node
from schedweb.domain.volume import Volume
from schedweb.engine import Change, Snapshot, kinds
from schedweb.formats.inventory.changes import differences

_STATE_FIELDS = ("status", "eligible", "drain", "lost_at", "last_drain")
_AWAY: dict[str, LinkKind] = {
    "down": "node-down",
    "initializing": "node-down",
    "disconnected": "node-silent",
    "draining": "node-drained",
    "ineligible": "node-ineligible",
}


class NodeChange(NamedTuple):
    kind: LinkKind
    at: float
    user: str
    node: Node  # as it was afterwards, or last
    old: Node | None  # None if it was not in the cluster

    @property
    def fields(self) -> tuple[str, ...]:
        if self.kind != "node-changed" or self.old is None:
            return ()
        same_state = replace(self.node, status=self.old.status)
        return tuple(each.field for each in differences(self.old, same_state))


class OtherChange(NamedTuple):
    link: Link
    undo: Callable[[Snapshot], Change]


class Ledger:
    """Fed each step in turn. Every list is oldest first."""

    def __init__(self) -> None:
        self.departures: dict[str, NodeChange] = {}  # of the nodes that still take no work
        self.arrivals: list[NodeChange] = []
        self.edits: list[NodeChange] = []
        self.others: list[OtherChange] = []

    def note(self, step: Step, before: Snapshot) -> None:
        change = step.change
        for node_id in change.removed_nodes:
            self.note_node(step.at, step.user, before.nodes.get(node_id), None)
        for node in change.nodes.values():
            self.note_node(step.at, step.user, before.nodes.get(node.id), node)
        self.others += _other_changes(step, before)

    def note_node(self, at: float, user: str, old: Node | None, new: Node | None) -> None:
        """This needs no snapshot, so it can also be told of changes from before the replay."""
        if (node := new or old) is None:
            return

        def noted(kind: LinkKind) -> NodeChange:
            return NodeChange(kind, at, user, node, old)

        was_ready, is_ready = (each is not None and each.state == "ready" for each in (old, new))
        if is_ready and not was_ready:
            self.departures.pop(node.id, None)
            self.arrivals.append(noted("node-joined"))
        elif was_ready and not is_ready:
            self.departures[node.id] = noted(_AWAY[new.state] if new else "node-removed")
        if old and new and not old.is_same_machine(new):
            self.edits.append(noted("node-changed"))


def node_link(changes: list[NodeChange]) -> Link:
    """For changes of one kind, oldest first."""
    first, last = changes[0], changes[-1]
    nodes = {each.node.id: NodeName(each.node.id, each.node.name) for each in changes}
    user = first.user if all(each.user == first.user for each in changes) else ""
    return Link(
        first.kind, first.at, last.at, user, nodes=tuple(nodes.values()), names=first.fields
    )


def nodes_undone(snapshot: Snapshot, changes: Iterable[NodeChange]) -> Change:
    """Take back only what each one altered, and keep what has happened to the node since."""
    undo = Change()
    for each in sorted(changes, key=lambda each: -each.at):
        node_id, old = each.node.id, each.old
        node = undo.nodes.get(node_id) or snapshot.nodes.get(node_id)
        if each.kind == "node-changed":
            if node and old:
                undo.put(replace(node, **_reverted(old, each.node, node)))
        elif old is not None:
            undo.put(replace(node or old, **{name: getattr(old, name) for name in _STATE_FIELDS}))
        elif node:
            undo.put(replace(node, eligible=False))
    return undo


def _reverted(old: Node, new: Node, present: Node) -> dict[str, Any]:
    reverted = {}
    for name, was in asdict(old).items():
        became = getattr(new, name)
        if was == became or name in _STATE_FIELDS:
            continue
        reverted[name] = was
        if isinstance(was, dict):
            altered = {key for key in was | became if was.get(key) != became.get(key)}
            kept = {k: v for k, v in getattr(present, name).items() if k not in altered}
            reverted[name] = kept | {key: was[key] for key in altered if key in was}
    return reverted


def version_link(step: Step, old: Job | None, job: Job) -> Link:
    kind: LinkKind = "submitted"
    if old and not old.stopped:
        tasks, old_tasks = ([(g.name, g.fingerprint) for g in each.groups] for each in (job, old))
        is_alike = tasks == old_tasks and job.fingerprint == old.fingerprint
        is_resized = [g.count for g in job.groups] != [g.count for g in old.groups]
        kind = "scaled" if is_alike and is_resized else "updated"
    is_dated = (old.submitted_at if old else 0) < job.submitted_at <= step.at
    at = job.submitted_at if is_dated else step.at
    return Link(kind, at, step.at, step.user, 0, job.key, job.version, job.priority)


def _other_changes(step: Step, before: Snapshot) -> Iterator[OtherChange]:
    change = step.change

    def link(kind: LinkKind, *names: str) -> Link:
        return Link(kind, step.at, step.at, step.user, names=names)

    is_import = not before.nodes and bool(change.nodes)  # its jobs are older than the step
    for job in () if is_import else change.jobs.values():
        old = before.jobs.get(job.key)
        if not job.stopped and (old is None or job.version > old.version):
            undo = partial(_shrunk, job.key, before.allocations_of(job.key))
            yield OtherChange(version_link(step, old, job), undo)
    for name, reservation in change.reservations.items():
        if name not in before.reservations and not reservation.gang and not is_import:
            yield OtherChange(link("reserved", name), partial(_released, name))
    for key, volume in change.volumes.items():
        was = before.volumes.get(key)
        if was and (volume is None or volume.unclaimed != was.unclaimed):
            yield OtherChange(link("volume", was.source), partial(_volume_restored, was))
    for namespace in () if is_import else change.written(kinds.NAMESPACES):
        earlier = before.namespaces.get(namespace.name, Namespace(namespace.name))
        if earlier.quota != namespace.quota:
            yield OtherChange(link("quota"), partial(_quota_restored, earlier))
    if change.policy and not is_import:
        settings, new = before.policy.settings, change.policy.settings
        if altered := {name: was for name, was in settings.items() if was != new[name]}:
            yield OtherChange(link("settings", *altered), partial(_settings_restored, altered))


def _shrunk(key: JobKey, earlier: Mapping[str, Allocation], snapshot: Snapshot) -> Change:
    """Give back what the job has gained. An allocation that only moved stays where it is."""

    def place(each: Allocation) -> tuple[str, int | str]:
        return each.group, each.node_id if each.job_type in ("system", "sysbatch") else each.index

    had, undo = {place(a): a.resources for a in earlier.values() if a.is_current}, Change()
    for each in (a for a in snapshot.allocations_of(key).values() if a.live):
        was, has = had.get(place(each)), each.resources
        if was is None:
            undo.put(replace(each, desired="stop", status="complete", retired=True))
        elif was.cpu < has.cpu or was.memory < has.memory or was.disk < has.disk:
            smaller = replace(has, cpu=was.cpu, memory=was.memory, disk=was.disk)
            undo.put(replace(each, resources=smaller))
    return undo


def _released(name: str, snapshot: Snapshot) -> Change:
    held = snapshot.reservations.get(name)
    return Change.of(replace(held, holds=(), phase="failed")) if held else Change()


def _volume_restored(was: Volume, snapshot: Snapshot) -> Change:
    now = snapshot.volumes.get(was.key) or was.unclaimed
    return Change.of(replace(was, claims=now.claims, sticky_claims=now.sticky_claims))


def _quota_restored(was: Namespace, snapshot: Snapshot) -> Change:
    return Change.of(replace(snapshot.namespaces.get(was.name, was), quota=was.quota))


def _settings_restored(settings: dict[str, object], snapshot: Snapshot) -> Change:
    return Change(replace(snapshot.policy, **settings))
