"""Look-ups in a record that several explanations share."""

from collections import Counter

import numpy as np

from schedweb.engine import Floats, Ints, Labels, Mask
from schedweb.engine.record.entries import Check, GroupRecord, KeptOut, Record
from schedweb.explain.words import job_name, reservation_name


def node_name(record: Record, row: int) -> str:
    return record.node_names[row] or ""


def node_id(record: Record, row: int) -> str:
    return record.node_ids[row] or ""


def find_rows(record: Record, node: str) -> list[int]:
    """The row of the node with this id, or else those of all the nodes with this name."""
    for labels in (record.node_ids, record.node_names):
        if node in labels.values:
            rows: list[int] = np.flatnonzero(labels.codes == labels.values.index(node)).tolist()
            if rows:
                return rows
    return []


def failure_subject(group: GroupRecord) -> str:
    """Which part of a group its failure is about, such as `app[3]`. Empty if it is about all."""
    index = "" if group.failed_index is None else f"{group.name}[{group.failed_index}]"
    version = "" if group.older_version is None else f"version {group.older_version}"
    return " at ".join(part for part in (index, version) if part)


def explained_checks(group: GroupRecord) -> list[Check]:
    """The verdicts at the first failure if there was one, else at the first placement."""
    return group.failure if group.failure is not None else group.checks or []


def blockers_by_row(group: GroupRecord) -> dict[int, list[KeptOut]]:
    """For the `explained_checks`: the reservations without which each node would have had room."""
    by_row: dict[int, list[KeptOut]] = {}
    for kept in group.kept_out if group.failure is not None else group.reserved:
        for row in kept.rows:
            by_row.setdefault(row, []).append(kept)
    return by_row


def blocker_name(kept: KeptOut) -> str:
    if kept.gang and kept.gang.is_anonymous:
        return "another namespace's waiting gang"
    if kept.gang:
        return f"the waiting gang {job_name(kept.gang)}"
    return reservation_name(kept.reservation)


def judged_nodes(record: Record, group: GroupRecord) -> Mask:
    """The nodes whose failures count. Where a system group runs, it has all the room it needs."""
    if group.covered is not None:
        return ~group.covered
    return np.ones(len(record.node_names), np.bool_)


def first_failures(checks: list[Check], among: Mask) -> list[Mask]:
    """For each check, the nodes that it is the first to turn down."""
    left, dropped = among, []
    for check in checks:
        dropped.append(left & check.failed)
        left = left & ~check.failed
    return dropped


def distance_from_fit(checks: list[Check], rows: Ints) -> Floats:
    """How far those nodes are from fitting: the shares of each request that they lack, summed."""
    total = np.zeros(len(rows))
    for check in checks:
        share: Floats | float = 1.0
        if check.amounts is not None and check.needed:
            share = np.clip(1 - check.amounts[rows] / check.needed, 0, 1)
        total += check.failed[rows] * share
    return total


def tally(labels: Labels, among: Mask) -> list[tuple[str | None, int]]:
    """The values that those nodes have, the commonest first."""
    counts = np.bincount(labels.codes[among], minlength=len(labels.values))
    order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    return [(labels.values[code], int(counts[code])) for code in order.tolist()]


def placed_by_row(group: GroupRecord) -> Counter[int]:
    return Counter(choice.row for choice in group.choices)
