"""Work that waits in line places no more than its turn allows. `lifecycle/turns.py` deals them."""

from collections.abc import Iterator

import numpy as np

from schedweb.domain.job import JobKey
from schedweb.domain.queue import FAIR_SHARE
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import Rule
from schedweb.engine.placement.rules.phrases import IS, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Rows
from schedweb.engine.state.snapshot import Snapshot


class FairShare(Rule):
    """It comes after the rules about room, so it is the reason only where there is room."""

    name = FAIR_SHARE
    stage = "shortage"
    wakes_when = "its namespace's turn comes"

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        granted = _granted(context)
        if granted is None:
            return
        if context.own().sum() >= context.proposed.live_before[context.group.name] + granted:
            yield Check(self.name, np.ones(len(context.nodes), np.bool_)[rows])

    def applies_to(self, context: PlacementContext) -> bool:
        return _granted(context) is not None

    def inputs_changed(self, job: JobKey, before: Snapshot, after: Snapshot) -> bool:
        return False  # a turn is part of the job's own queue entry, which a commit compares

    def passing(self, check: Check) -> Phrase:
        return Phrase(IS, "open to its namespace")

    def failing(self, check: Check) -> Phrase:
        return Phrase(IS, "left to other namespaces by fair share")

    def actual(self, check: Check, row: int) -> str:
        return "not its turn"

    def message(self, check: Check, row: int) -> str:
        return "is left to other namespaces first, by fair share"


def _granted(context: PlacementContext) -> int | None:
    """How many it may place now. None if there is no limit."""
    snapshot, key = context.proposed.snapshot, context.job.key
    entry = snapshot.waiting.get(key) if snapshot.policy.shares_fairly else None
    if entry is None or not entry.in_line or entry.priority != context.job.priority:
        return None
    group = next((each for each in entry.groups if each.name == context.group.name), None)
    if group is None or entry.is_awake:
        return group.granted if group else None
    # It is tried out of turn, as by the sweep, so it must not take what others were promised.
    promised = (snapshot.waiting[other] for other in snapshot.waiting_index.awake)
    rivals = (w for w in promised if w.priority == entry.priority)
    return 0 if any(w.job.namespace != key.namespace for w in rivals) else None
