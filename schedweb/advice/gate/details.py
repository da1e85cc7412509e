"""A turn in full, in the two forms that a report can carry."""

from typing import Any

import msgspec

from schedweb.advice.gate.report import FileDetail
from schedweb.advice.gate.turns import Turn
from schedweb.explain.report import explain
from schedweb.formats.evaluation import evaluation_document
from schedweb.formats.job_changes import JobChanges, unified_diff

CANDIDATES = 5


def explained(turn: Turn, changes: JobChanges) -> FileDetail:
    current = turn.before.snapshot.jobs.get(turn.job.key)
    return FileDetail(
        explain(turn.first.record, fates=turn.fates, candidates=CANDIDATES),
        explain(turn.stalled, candidates=CANDIDATES) if turn.stalled else None,
        unified_diff(changes.texts, f"version {current.version}", "planned") if current else "",
    )


def evaluation(turn: Turn, changes: JobChanges) -> dict[str, Any]:
    document = evaluation_document(turn.first.record, fates=turn.fates)
    if turn.job.key in turn.before.snapshot.jobs:
        document["changes"] = msgspec.to_builtins(changes.fields)
    if turn.stalled:
        document |= {"fits": False, "stalled": evaluation_document(turn.stalled)}
    return document
