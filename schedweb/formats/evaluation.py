"""The evaluation document: a decision's explanation as JSON."""

from typing import Any

import msgspec

from schedweb.engine.record import Record
from schedweb.explain.fates import Fates
from schedweb.explain.preemption import Preemption, eviction_reason
from schedweb.explain.report import explain
from schedweb.explain.verdicts import NodeVerdict

Document = dict[str, Any]


def evaluation_document(
    record: Record, *, status: str = "complete", fates: Fates | None = None
) -> Document:
    """The explanation, with every group's placements and victims gathered in two flat lists."""
    explanation = explain(record, fates=fates)
    document = unrecorded_document(status) | msgspec.to_builtins(explanation)
    for group, told, written in zip(
        record.groups, explanation.groups, document["groups"], strict=True
    ):
        document["placements"] += written.pop("placements")
        del written["preemptions"]
        for eviction, preemption in zip(group.evictions, told.preemptions, strict=True):
            reasons = [eviction_reason(record, group, eviction, v) for v in eviction.victims]
            document["preemptions"] += _victims(preemption, reasons)
    return document


def unrecorded_document(status: str) -> Document:
    """For an evaluation that has not been decided, or whose record is gone."""
    return {"status": status, "summary": "", "groups": [], "placements": [], "preemptions": []}


def verdict_document(verdict: NodeVerdict) -> Document:
    """One row of an evaluation's nodes."""
    document: Document = msgspec.to_builtins(verdict)
    del document["verdicts"]
    return document


def _victims(preemption: Preemption, reasons: list[str]) -> list[Document]:
    """An entry for each victim, with the account of the eviction that it was part of."""
    account = msgspec.to_builtins(preemption)
    where = {"node": account.pop("node"), "node_id": account.pop("node_id")}
    victims = account.pop("victims")
    return [
        victim | where | {"reason": reason, "account": account}
        for victim, reason in zip(victims, reasons, strict=True)
    ]
