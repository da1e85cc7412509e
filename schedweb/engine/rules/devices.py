"""A node must have enough devices of a matching model, and enough of those must be free."""

from collections.abc import Iterator

import numpy as np

from schedweb.domain.node import Node
from schedweb.engine.arrays import Ints, Rows
from schedweb.engine.devices import pick
from schedweb.engine.record import Check
from schedweb.engine.rules.base import RoomRule, Rule
from schedweb.engine.seeker import Seeker
from schedweb.engine.usage import DEVICES


def _inventory(node: Node) -> str:
    return ", ".join(f"{len(group.ids)} {group.name}" for group in node.devices) or "none"


class DeviceModels(Rule):
    name = "device"

    def judge(self, seeker: Seeker, rows: Rows) -> Iterator[Check]:
        for wish in seeker.wishes:
            request = wish.request
            owned = seeker.nodes.capacity[DEVICES:, rows] * wish.matches[:, rows]
            tests = " and ".join(map(str, request.constraints))
            yield Check(
                self.name,
                owned.max(axis=0, initial=0) < request.count,
                subject=request.name,
                wanted=f"{request.count} {request.name}" + (f" with {tests}" if tests else ""),
                line=request.line,
                labels=seeker.nodes.labels("devices", _inventory),
                nomad_reason="missing devices",
            )

    def passing(self, check: Check) -> str:
        return f"with {check.wanted}"

    def failing(self, check: Check) -> str:
        return f"without {check.wanted}"

    def message(self, check: Check, row: int) -> str:
        return f"lacks {check.wanted}; its healthy devices: {self.actual(check, row)}"


class FreeDevices(RoomRule):
    name = "devices"
    exact = False

    def judge(self, seeker: Seeker, rows: Rows) -> Iterator[Check]:
        if not seeker.wishes:
            return
        for wish, found in zip(
            seeker.wishes, pick(seeker.wishes, seeker.ledger, rows), strict=True
        ):
            yield Check(
                self.name,
                found.available < wish.request.count,
                subject=wish.request.name,
                line=wish.request.line,
                amounts=found.available,
                needed=wish.request.count,
                nomad_reason="devices: no devices match request",
            )

    def copies(self, check: Check, seeker: Seeker, rows: Rows) -> Ints:
        if len(seeker.wishes) == 1:
            return super().copies(check, seeker, rows)
        return (~check.failed).astype(np.int64)  # several wishes may draw on the same devices

    def passing(self, check: Check) -> str:
        return f"with {check.needed} {check.subject} free"

    def failing(self, check: Check) -> str:
        return f"short of free {check.subject}"

    def message(self, check: Check, row: int) -> str:
        return f"has {self.actual(check, row)} {check.subject} free of the {check.needed} wanted"
