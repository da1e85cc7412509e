"""At most so many allocations of the job, or of the group, share a value of an attribute."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from schedweb.domain.job import Constraint, JobKey
from schedweb.domain.operators import DISTINCT_PROPERTY
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.rules.base import RoomRule
from schedweb.engine.placement.rules.phrases import HAS, Phrase
from schedweb.engine.record.entries import Check
from schedweb.engine.state.arrays import Ints, Labels, Mask, Rows
from schedweb.engine.state.snapshot import Snapshot


class _Usage(NamedTuple):
    constraint: Constraint
    limit: int
    values: Labels
    sharing: Ints  # for each node, the allocations on all nodes with its value
    missing: Mask


def _usages(context: PlacementContext) -> Iterator[_Usage]:
    for owner in (context.job, context.group):
        for constraint in owner.constraints:
            if constraint.operator != DISTINCT_PROPERTY:
                continue
            values = context.nodes.column(constraint.attribute)
            own = context.own(whole_job=owner is context.job)
            sharing = np.bincount(values.codes, own).astype(np.int64)[values.codes]
            limit = int(constraint.value) if constraint.value.isdecimal() else 1
            yield _Usage(constraint, limit, values, sharing, values.lacking())


class DistinctProperty(RoomRule):
    name = "distinct_property"
    keeps_apart = True
    message_subject = ""
    wakes_when = "one of its own allocations ends"
    stage = "filter"
    local = False

    def judge(self, context: PlacementContext, rows: Rows) -> Iterator[Check]:
        for constraint, limit, values, sharing, missing in _usages(context):
            yield Check(
                self.name,
                (missing | (sharing >= limit))[rows],
                subject=constraint.attribute,
                wanted=f"at most {limit} per value",
                line=constraint.line,
                labels=values,
                amounts=sharing[rows],
            )

    def applies_to(self, context: PlacementContext) -> bool:
        constraints = (*context.job.constraints, *context.group.constraints)
        return any(constraint.operator == DISTINCT_PROPERTY for constraint in constraints)

    def inputs_changed(self, job: JobKey, before: Snapshot, after: Snapshot) -> bool:
        same_allocations = before.allocations.get(job) is after.allocations.get(job)
        return not same_allocations or before.nodes is not after.nodes

    def keeps(self, context: PlacementContext) -> Mask | bool:
        kept: Mask | bool = True
        for usage in _usages(context):
            kept = kept & ~usage.missing & (usage.sharing <= usage.limit)
        return kept

    def actual(self, check: Check, row: int) -> str | None:
        value, count = _value_and_count(check, row)
        return None if value is None else f"{value} has {count}"

    def passing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"room in their {check.subject} (distinct_property)")

    def failing(self, check: Check) -> Phrase:
        return Phrase(HAS, f"{check.subject} used up or not set (distinct_property)")

    def message(self, check: Check, row: int) -> str:
        value, count = _value_and_count(check, row)
        if value is None:
            return f"{check.subject} is not set, and distinct_property needs it"
        return f'{check.subject} "{value}" already has {count}; wanted {check.wanted}'

    def nomad_reason(self, check: Check, row: int) -> str:
        value, count = _value_and_count(check, row)
        if value is None:
            return f'missing property "{check.subject}"'
        return f"distinct_property: {check.subject}={value} used by {count} allocs"


def _value_and_count(check: Check, row: int) -> tuple[str | None, int]:
    assert check.labels is not None
    assert check.amounts is not None
    return check.labels[row], int(check.amounts[row])
