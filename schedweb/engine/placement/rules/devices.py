"""A node must have enough devices of a matching model, and enough of those must be free."""

from collections.abc import Iterator

import numpy as np

from schedweb.domain.node import Node
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.devices import pick
from schedweb.engine.placement.rules.base import NodeRule, RoomRule
from schedweb.engine.placement.rules.phrases import HAS, LACKS, SHORT_OF, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Ints, Rows
from schedweb.engine.state.occupancy import DEVICES


def _inventory(node: Node) -> str:
    return ", ".join(f"{len(group.ids)} {group.name}" for group in node.devices) or "none"


class DeviceModels(NodeRule):
    name = "device"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        for device_match in context.device_matches:
            request = device_match.request
            owned = context.nodes.capacity[DEVICES:, rows] * device_match.matches[:, rows]
            tests = " and ".join(map(str, request.constraints))
            yield Check(
                self.name,
                owned.max(axis=0, initial=0) < request.count,
                subject=request.name,
                wanted=f"{request.count} {request.name}" + (f" with {tests}" if tests else ""),
                line=request.line,
                labels=context.nodes.labels("devices", _inventory),
                nomad_reason="missing devices",
            )

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"{check.wanted}")

    def failing(self, check: Check) -> Phrase:
        return Phrase(LACKS, f"{check.wanted}")

    def message(self, check: Check, row: int) -> str:
        return f"lacks {check.wanted}; its healthy devices: {self.actual(check, row)}"


class FreeDevices(RoomRule):
    name = "devices"
    noun = "device"
    freed = "a device"
    exact = False

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        if not context.device_matches:
            return
        for device_match, found in zip(
            context.device_matches,
            pick(context.device_matches, context.proposed, rows),
            strict=True,
        ):
            yield Check(
                self.name,
                found.available < device_match.request.count,
                subject=device_match.request.name,
                line=device_match.request.line,
                amounts=found.available,
                needed=device_match.request.count,
                nomad_reason="devices: no devices match request",
            )

    def copies(self, check: Check, context: PlacementContext, rows: Rows) -> Ints:
        if len(context.device_matches) == 1:
            return super().copies(check, context, rows)
        return (~check.failed).astype(np.int64)  # several requests may draw on the same devices

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"{check.needed} {check.subject} free")

    def failing(self, check: Check) -> Phrase:
        return Phrase(SHORT_OF, f"free {check.subject}")

    def message(self, check: Check, row: int) -> str:
        return f"has {self.actual(check, row)} {check.subject} free of the {check.needed} wanted"
