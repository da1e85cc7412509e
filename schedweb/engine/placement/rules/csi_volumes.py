"""A CSI volume must exist, be within reach of the node's plugin, and have a claim to give."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from schedweb.domain.job import Group, Job, JobKey, VolumeRequest
from schedweb.domain.node import Node
from schedweb.domain.volume import Claim, Volume, VolumeKey
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import NodeRule, RoomRule, Rule
from schedweb.engine.placement.rules.phrases import HAS, IS, LACKS, Phrase
from schedweb.engine.placement.volume_use import VolumeUse, asks_for_csi
from schedweb.engine.record.entries import Caveat, Check
from schedweb.engine.state.arrays import Ints, Labels, Mask, Rows
from schedweb.engine.state.node_table import UNLIMITED, NodeTable
from schedweb.engine.state.snapshot import Snapshot

_ONE_WRITER = ("single-node-writer", "multi-node-single-writer")
_WRITABLE = (*_ONE_WRITER, "multi-node-multi-writer")


def _asked(context: PlacementContext) -> Iterator[tuple[VolumeRequest, Volume]]:
    """The group's requests whose volumes exist, for the allocation in hand."""
    for request in context.group.csi_volumes:
        source = request.source_for(context.request.index)
        if volume := context.proposed.volumes.csi(context.job.namespace, source):
            yield request, volume


def _everywhere(context: PlacementContext, rows: Rows, failed: bool) -> Mask:
    return np.full(len(context.nodes), failed)[rows]


def plugin_health(nodes: NodeTable, plugin: str) -> Labels:
    def health(node: Node) -> str:
        found = node.csi_plugins.get(plugin)
        return "missing" if found is None else "healthy" if found.healthy else "unhealthy"

    return nodes.labels(("csi health", plugin), health)


def plugin_places(nodes: NodeTable, plugin: str) -> Labels:
    """Each node's topology for that plugin, such as `zone a`."""

    def place(node: Node) -> str | None:
        found = node.csi_plugins.get(plugin)
        return (_segments(found.topology) or None) if found else None

    return nodes.labels(("csi topology", plugin), place)


def out_of_reach(nodes: NodeTable, volume: Volume) -> Mask:
    """The nodes that are in none of the volume's topologies, if it has any."""

    def is_outside(node: Node) -> bool:
        found = node.csi_plugins.get(volume.plugin)
        segments = (found.topology if found else {}).items()
        return not any(each.items() <= segments for each in volume.topologies or [{}])

    places = tuple(tuple(each.items()) for each in volume.topologies)
    return nodes.mask(("csi reach", volume.plugin, places), is_outside)


def _segments(topology: dict[str, str]) -> str:
    return ", ".join(f"{name} {value}" for name, value in sorted(topology.items()))


class _CsiRule(Rule):
    """What the rules below share."""

    def depends_on_index(self, context: PlacementContext) -> bool:
        return any(request.per_alloc for request in context.group.csi_volumes)

    def lists_others(self, remaining: int) -> bool:
        return False


class _VolumeWideRule(_CsiRule):
    """A rule with one verdict for all nodes. `wanted` is what is wrong, as a predicate."""

    message_subject = ""

    def wanted(self, check: Check) -> str:
        return f"volume {check.subject}"

    def actual(self, check: Check, row: int) -> str:
        return check.wanted

    def passing(self, check: Check) -> Phrase:
        return Phrase(IS, f"able to use CSI volume {check.subject}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(IS, f"unable to use CSI volume {check.subject}, which {check.wanted}")

    def message(self, check: Check, row: int) -> str:
        return f"CSI volume {check.subject} {check.wanted}"

    def none_passes(self, check: Check) -> str:
        return self.message(check, 0)


class CsiVolumes(_VolumeWideRule, NodeRule):
    name = "csi_volume"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        volumes, namespace = context.proposed.volumes, context.job.namespace
        for request in context.group.csi_volumes:
            source = request.source_for(context.request.index)
            exists = volumes.csi(namespace, source) is not None
            if exists or volumes.knows_all_csi:
                yield Check(
                    self.name,
                    _everywhere(context, rows, not exists),
                    source,
                    "exists" if exists else f"does not exist in namespace {namespace}",
                    request.line,
                    nomad_reason=f"missing CSI Volume {source}",
                )

    def caveats(self, snapshot: Snapshot, job: Job, group: Group) -> Iterator[Caveat]:
        volumes = VolumeUse(snapshot)
        for request in () if not group.csi_volumes or volumes.knows_all_csi else group.csi_volumes:
            indexes = range(max(group.count, 1) if request.per_alloc else 1)
            if all(volumes.csi(job.namespace, request.source_for(index)) for index in indexes):
                continue
            if snapshot.policy.volumes == "hidden":
                yield Caveat(f"the token may not read the CSI volume {request.source}")
            else:
                yield Caveat(
                    f"the CSI volume {request.source}, since this cluster declares none",
                    "not-known" if snapshot.policy.predicts_nomad else "not-checked",
                )


class CsiPlugins(_CsiRule, NodeRule):
    name = "csi_plugin"
    others = "on others it is"
    message_subject = ""

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        for request, volume in _asked(context):
            health = plugin_health(context.nodes, volume.plugin)
            failed = health.where(lambda each: each != "healthy")[rows]
            yield Check(self.name, failed, volume.id, volume.plugin, request.line, health)

    def lists_others(self, remaining: int) -> bool:
        return True

    def wanted(self, check: Check) -> str:
        return f"healthy plugin {check.wanted}"

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"a healthy CSI plugin {check.wanted} for volume {check.subject}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(LACKS, self.passing(check).complement)

    def message(self, check: Check, row: int) -> str:
        health = self.actual(check, row)
        return f"CSI plugin {check.wanted}, which volume {check.subject} needs, is {health}"

    def nomad_reason(self, check: Check, row: int) -> str:
        state = "missing from" if self.actual(check, row) == "missing" else "unhealthy on"
        return f"CSI plugin {check.wanted} is {state} client"


class CsiTopology(_CsiRule, NodeRule):
    name = "csi_topology"
    others = "others are in"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        for request, volume in _asked(context):
            if volume.topologies and all(volume.topologies):
                yield Check(
                    self.name,
                    out_of_reach(context.nodes, volume)[rows],
                    volume.id,
                    " or ".join(map(_segments, volume.topologies)),
                    request.line,
                    plugin_places(context.nodes, volume.plugin),
                    nomad_reason="did not meet topology requirement",
                )

    def lists_others(self, remaining: int) -> bool:
        return True

    def passing(self, check: Check) -> Phrase:
        return Phrase(IS, f"in {check.wanted}, with volume {check.subject}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(IS, f"outside {check.wanted}, where volume {check.subject} is")

    def message(self, check: Check, row: int) -> str:
        place = self.actual(check, row) or "no topology"
        return f"is in {place}, and volume {check.subject} is in {check.wanted}"


class CsiLimit(_CsiRule, RoomRule):
    """As in Nomad, a volume takes its place on a node until its allocation has ended.

    So an allocation that this decision replaces still counts, and evicting cures nothing.
    """

    name = "csi_limit"
    stage = "filter"
    exact = False
    wakes_when = "an allocation with a CSI volume ends"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        asked = list(_asked(context))
        shared = frozenset(volume.key for request, volume in asked if not request.per_alloc)
        for plugin, request in {volume.plugin: request for request, volume in asked}.items():
            limits = context.nodes.numbers(("csi limit", plugin), partial(_limit, plugin))[rows]
            if (limits == UNLIMITED).all():
                continue
            in_use = _in_use(context, plugin, shared)[rows].copy()
            failed = in_use >= limits
            labels = context.nodes.labels(("csi limit text", plugin), partial(_limit_text, plugin))
            yield Check(self.name, failed, plugin, "", request.line, labels, in_use)

    def actual(self, check: Check, row: int) -> str:
        assert check.labels is not None
        limit, number = check.labels[row], super().actual(check, row)
        return f"{number} of {limit} in use" if limit else f"{number} in use"

    def wanted(self, check: Check) -> str:
        return "fewer volumes than the plugin's limit"

    def passing(self, check: Check) -> Phrase:
        return Phrase(IS, f"below the volume limit of CSI plugin {check.subject}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(IS, f"at the volume limit of CSI plugin {check.subject}")

    def message(self, check: Check, row: int) -> str:
        return f"is at the volume limit of CSI plugin {check.subject}: {self.actual(check, row)}"

    def nomad_reason(self, check: Check, row: int) -> str:
        return f"CSI plugin {check.subject} has the maximum number of volumes on client"


def _limit(plugin: str, node: Node) -> int:
    found = node.csi_plugins.get(plugin)
    return (
        UNLIMITED if not found or found.max_volumes is None else min(found.max_volumes, UNLIMITED)
    )


def _limit_text(plugin: str, node: Node) -> str | None:
    return None if (limit := _limit(plugin, node)) == UNLIMITED else f"{limit:,}"


def _in_use(context: PlacementContext, plugin: str, shared: frozenset[VolumeKey]) -> Ints:
    """By row, the plugin's volumes in use, less those in `shared` that only this decision added."""
    proposed, nodes, use = context.proposed, context.nodes, context.proposed.volumes

    def count(keys: set[VolumeKey]) -> int:
        return sum(proposed.snapshot.volumes[key].plugin == plugin for key in keys)

    if (plugin, shared) not in use.plugin_counts:
        counts = np.zeros(len(nodes), np.int64)
        for node_id in use.mounted.keys() & nodes.row.keys():
            counts[nodes.row[node_id]] = count(use.mounted[node_id])
        use.plugin_counts[plugin, shared] = counts, {}
    counts, counted = use.plugin_counts[plugin, shared]
    job = context.job.key
    known = proposed.snapshot.allocations_of(job)
    for row, occupancy in proposed.occupancies.items():
        if counted.get(row) is not occupancy:
            placed = (a for a in occupancy.allocations if a.job == job and a.id not in known)
            new = {volume.key for each in placed for volume, _ in use.csi_mounts(each)} - shared
            counts[row], counted[row] = (
                count(use.mounted.get(nodes[row].id, set()) | new),
                occupancy,
            )
    return counts


class CsiClaims(_VolumeWideRule):
    name = "csi_claim"
    wakes_when = "its volume changes or loses its writer"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        for request, volume in _asked(context):
            claims = context.proposed.volumes.claims_on(volume)
            problem, reason = _refusal(context, request, volume, claims) or ("", "")
            yield Check(
                self.name,
                _everywhere(context, rows, bool(problem)),
                volume.id,
                problem or "can be claimed",
                request.line,
                nomad_reason=f"CSI volume {volume.id} {reason}" if reason else "",
            )

    def applies_to(self, context: PlacementContext) -> bool:
        return bool(context.group.csi_volumes and context.proposed.snapshot.volumes)

    def inputs_changed(self, job: JobKey, before: Snapshot, after: Snapshot) -> bool:
        if before.volumes is after.volumes and before.allocations is after.allocations:
            return False
        versions = (after.jobs.get(job), *after.older_versions.get(job, {}).values())
        return any(each and asks_for_csi(each.groups) for each in versions)

    def passing(self, check: Check) -> Phrase:
        return Phrase(IS, f"able to claim CSI volume {check.subject}")


def _refusal(
    context: PlacementContext, request: VolumeRequest, volume: Volume, claims: list[Claim]
) -> tuple[str, str] | None:
    """Why the volume cannot be claimed: in our words, and in Nomad's."""
    no_write = "is unschedulable or is read-only"
    if not volume.schedulable:
        no_read = "is unschedulable or has exhausted its available reader claims"
        return "is not schedulable", no_read if request.read_only else no_write
    if request.read_only:
        return None
    # The first claim sets the mode, until the last is released.
    mode = next((claim.access_mode for claim in claims if claim.access_mode), "")
    if mode and mode not in _WRITABLE:
        return f"is in use as {mode}", no_write
    allowed = [capability.access_mode for capability in volume.capabilities]
    if not mode and allowed and not set(allowed) & set(_WRITABLE):
        return f"allows only {' and '.join(dict.fromkeys(allowed))}", no_write
    others = (claim for claim in claims if claim.writes and claim.job != context.job.key)
    if mode not in _ONE_WRITER or (writer := next(others, None)) is None:
        return None
    taken, id = "has exhausted its available writer claims", writer.allocation_id
    if writer.job is None:
        return (
            f"takes one writer, and is still claimed by the collected allocation {id[:8]}",
            f"{taken} and is claimed by a garbage collected allocation {id}; "
            "waiting for claim to be released",
        )
    node = context.nodes.get(writer.node_id)
    verb = "is still claimed by an ended allocation of" if writer.lingers else "is held by"
    return (
        f"takes one writer, and {verb} {writer.job.id}{f' on {node.name}' if node else ''}",
        taken,
    )
