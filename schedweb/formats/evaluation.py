"""The evaluation document: a decision's explanation as JSON."""

from typing import Any

import msgspec

from schedweb.engine.record.entries import Record
from schedweb.explain.fates import Fates
from schedweb.explain.preemption import Preemption, eviction_reason, explain_eviction
from schedweb.explain.ranking import Candidate, Placement, why_here
from schedweb.explain.report import explain
from schedweb.explain.verdicts import NodeVerdict

Document = dict[str, Any]


def evaluation_document(
    record: Record, *, status: str = "complete", fates: Fates | None = None
) -> Document:
    """The explanation, with every group's placements and victims gathered in two flat lists."""
    document = unrecorded_document(status)
    document.update(msgspec.to_builtins(explain(record, fates=fates, placements=0)))
    for written in document["groups"]:
        del written["placements"], written["preemptions"]
    for group in record.groups:
        document["placements"] += [
            _placement(why_here(record, group, choice)) for choice in range(len(group.choices))
        ]
        for eviction in group.evictions:
            reasons = [eviction_reason(record, group, eviction, v) for v in eviction.victims]
            document["preemptions"] += _victims(
                explain_eviction(record, group, eviction, fates), reasons
            )
    return document


def unrecorded_document(status: str) -> Document:
    """For an evaluation that has not been decided, or whose record is gone."""
    return {"status": status, "summary": "", "groups": [], "placements": [], "preemptions": []}


def verdict_document(verdict: NodeVerdict) -> Document:
    """One row of an evaluation's nodes."""
    document: Document = msgspec.to_builtins(verdict)
    del document["verdicts"]
    return document


def _placement(placement: Placement) -> Document:
    return {
        "allocation": placement.allocation,
        "group": placement.group,
        "index": placement.index,
        **_scored(placement),
        "decided_by": placement.decided_by,
        "runner_up": _scored(placement.runner_up) if placement.runner_up else None,
        "text": placement.text,
    }


def _scored(at: Placement | Candidate) -> Document:
    """There can be thousands of these, so the parts' meanings are left to the candidates."""
    scores = {part.name: part.value for part in at.parts}
    return {"node": at.node, "node_id": at.node_id, "score": at.score, "scores": scores}


def _victims(preemption: Preemption, reasons: list[str]) -> list[Document]:
    """An entry for each victim, with the account of the eviction that it was part of."""
    whole = msgspec.to_builtins(preemption)
    where = {"node": whole.pop("node"), "node_id": whole.pop("node_id")}
    victims = whole.pop("victims")
    return [
        victim | where | {"reason": reason, "account": whole}
        for victim, reason in zip(victims, reasons, strict=True)
    ]
