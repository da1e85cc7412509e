"""A node must offer each host volume, in a way that suits the request."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from msgspec.structs import replace

from schedweb.domain.job import Group, Job, VolumeRequest
from schedweb.domain.policy import Policy
from schedweb.domain.volume import Capability, Volume
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import NodeRule, RoomRule
from schedweb.engine.placement.rules.phrases import HAS, IS, LACKS, Phrase
from schedweb.engine.placement.volume_use import VolumeUse
from schedweb.engine.record.entries import Caveat, Check
from schedweb.engine.state.arrays import Labels, Rows
from schedweb.engine.state.node_table import NodeTable
from schedweb.engine.state.snapshot import Snapshot

NOMAD_REASON = "missing compatible host volumes"
_UNCHECKED = "not checked"
_ELSEWHERE = "in namespace"


def static_offers(nodes: NodeTable) -> dict[str, dict[int, str]]:
    """By volume, then by row, the access that the node gives."""

    def collect() -> dict[str, dict[int, str]]:
        offers: dict[str, dict[int, str]] = {}
        for row, node in enumerate(nodes):
            for source, read_only in node.volumes.items():
                offers.setdefault(source, {})[row] = "read-only" if read_only else "writable"
        return offers

    return nodes.remember("static volumes", collect)


def _reported(nodes: NodeTable) -> dict[str, list[int]]:
    """By name, the rows of the nodes that report a dynamic volume."""

    def collect() -> dict[str, list[int]]:
        rows: dict[str, list[int]] = {}
        for row, node in enumerate(nodes):
            for name in node.dynamic_volumes:
                rows.setdefault(name, []).append(row)
        return rows

    return nodes.remember("dynamic volumes", collect)


def _dynamic_offers(context: PlacementContext, request: VolumeRequest, name: str) -> dict[int, str]:
    nodes, namespace = context.nodes, context.job.namespace
    unlisted = "unknown to the servers" if context.policy.volumes == "read" else _UNCHECKED
    offers = dict.fromkeys(_reported(nodes).get(name, ()), unlisted)
    volumes = context.proposed.volumes.dynamic.get(name, ())
    for volume in sorted(volumes, key=lambda each: each.namespace == namespace):  # ours last
        if (row := nodes.row.get(volume.node_id)) is not None:
            offers[row] = _access(volume, request, namespace)
    return offers


def _access(volume: Volume, request: VolumeRequest, namespace: str) -> str:
    """Complete "the volume is ..."."""
    if volume.namespace != namespace:
        return f"{_ELSEWHERE} {volume.namespace}"
    if volume.state != "ready":
        return volume.state
    usual = "single-node-reader-only" if request.read_only else "single-node-writer"
    asked = Capability(request.access_mode or usual, request.attachment_mode or "file-system")
    if volume.capabilities and asked not in volume.capabilities:
        return f"not offered as a {asked.access_mode} {asked.attachment_mode}"
    if asked.access_mode == "single-node-writer" and request.read_only:
        return "asked for as both read_only and single-node-writer"
    return "writable"


def _access_column(context: PlacementContext, request: VolumeRequest, source: str) -> Labels:
    nodes, known = context.nodes, context.proposed.volumes.host_access
    if (request, source) in known:
        return known[request, source]
    offers = static_offers(nodes).get(source, {})
    if request.sticky and _refuses_static_sticky(context.policy):
        offers = dict.fromkeys(offers, "static, so it cannot be sticky")
    dynamic = _dynamic_offers(context, request, source)
    column = partial(Labels.sparse, len(nodes), dynamic | offers if dynamic else offers, "missing")
    if request.per_alloc:  # there may be too many to keep
        return column()
    if dynamic or request.sticky:
        return known.setdefault((request, source), column())
    return nodes.remember(("volume", source), column)


def _refuses_static_sticky(policy: Policy) -> bool:
    server = policy.server if policy.predicts_nomad else None
    return bool(server and server.version and not server.is_before("2.0.4"))


def _refuses(wanted: str, access: str | None) -> bool:
    return access not in ("writable", _UNCHECKED) and (access, wanted) != ("read-only", "readable")


class Volumes(NodeRule):
    name = "volume"
    message_subject = ""
    others = "on others it is"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        for volume in context.group.volumes:
            source = volume.source_for(context.request.index)
            wanted = "readable" if volume.read_only else "writable"
            access = _access_column(context, volume, source)
            failed = access.where(partial(_refuses, wanted))[rows]
            yield Check(
                self.name, failed, source, wanted, volume.line, access, nomad_reason=NOMAD_REASON
            )

    def depends_on_index(self, context: PlacementContext) -> bool:
        return any(volume.per_alloc for volume in context.group.volumes)

    def caveats(self, snapshot: Snapshot, job: Job, group: Group) -> Iterator[Caveat]:
        if not group.volumes or snapshot.policy.volumes == "read":
            return
        nodes, known = snapshot.nodes, VolumeUse(snapshot).dynamic
        for request in group.volumes:
            indexes = range(max(group.count, 1) if request.per_alloc else 1)
            if not any(
                {nodes[row].id for row in _reported(nodes).get(name, ())}
                - {volume.node_id for volume in known.get(name, ())}
                for name in map(request.source_for, indexes)
            ):
                continue
            what = f"the dynamic host volume {request.source}"
            if snapshot.policy.volumes == "hidden":
                yield Caveat(f"the token may not read {what}")
            else:
                yield Caveat(f"{what}, which only its node tells of", "not-checked")

    def anonymous(self, check: Check) -> Check:
        def unnamed(access: str) -> str:
            return "missing" if access.startswith(_ELSEWHERE) else access

        return replace(check, labels=check.labels.renamed(unnamed)) if check.labels else check

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"{check.wanted} volume {check.subject}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(LACKS, f"{check.wanted} volume {check.subject}")

    def message(self, check: Check, row: int) -> str:
        return f"host volume {check.subject} is {self.actual(check, row)}"


class SingleWriter(RoomRule):
    """A `single-node-single-writer` request needs a dynamic volume that nothing writes to."""

    name = "volume_writer"
    stage = "filter"
    exact = False
    message_subject = ""
    others = "on others it is written by"
    wakes_when = "the writer of its volume ends"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        proposed, nodes = context.proposed, context.nodes
        for request in _exclusive(context):
            source = request.source_for(context.request.index)
            access, writers = _access_column(context, request, source), {}
            static = static_offers(nodes).get(source, {})
            usable = access.where(lambda each: each == "writable")[rows]
            for row in np.arange(len(nodes))[rows][usable].tolist():
                for each in () if row in static else proposed.occupancy(row).allocations:
                    if any(not r.read_only for r in proposed.volumes.host_mounts(each, source)):
                        writers[row] = each.name
            names = Labels.sparse(len(nodes), writers)
            failed = ~names.lacking()[rows]
            yield Check(
                self.name,
                failed,
                source,
                "no writer",
                request.line,
                names,
                nomad_reason=NOMAD_REASON,
            )

    def depends_on_index(self, context: PlacementContext) -> bool:
        return any(request.per_alloc for request in _exclusive(context))

    def anonymous(self, check: Check) -> Check:
        """A stored check does not say in which namespace the writer is."""
        return replace(check, labels=check.labels and check.labels.renamed(lambda _: "one already"))

    def passing(self, check: Check) -> Phrase:
        return Phrase(IS, f"free of writers to volume {check.subject}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"a writer on the single-writer volume {check.subject}")

    def message(self, check: Check, row: int) -> str:
        return f"host volume {check.subject} takes one writer, and has {self.actual(check, row)}"


def _exclusive(context: PlacementContext) -> list[VolumeRequest]:
    requests = context.group.volumes if context.proposed.snapshot.volumes else ()
    return [each for each in requests if each.access_mode == "single-node-single-writer"]
