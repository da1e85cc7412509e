"""A decision's record as Nomad's placement metrics, which count nodes and do not name them."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from schedweb.engine import Mask, rule_of
from schedweb.engine.record.entries import Check, Choice, GroupRecord, Record
from schedweb.explain.ranking import plain_score
from schedweb.explain.reading import first_failures, judged_nodes, node_id, tally
from schedweb.formats.nomad.wire import Document

_BEST = 5  # how many nodes' scores Nomad keeps
_NAMING_THE_NODE = ("csi_plugin", "csi_limit")  # the rules whose reason ends with its id


def failed_groups(record: Record) -> Document | None:
    """`FailedTGAllocs`: the metrics of each group that fell short, or None if none did."""
    failed = {}
    for group in record.groups:
        if group.failure is None:
            continue
        metrics = _metrics(record, group.failure, judged_nodes(record, group))
        if group.covered is not None and group.unplaced:
            # A system job skips the nodes that do not suit it; only those without room fail it.
            metrics |= {"NodesFiltered": 0, "ConstraintFiltered": None}
        if group.covered is None or metrics["NodesEvaluated"]:
            failed[group.name] = metrics | {"CoalescedFailures": max(group.unplaced - 1, 0)}
    return failed or None


def placement_metrics(record: Record, group: GroupRecord, choice: int) -> Document:
    """An allocation's `Metrics`. The counts are those at its group's first placement."""
    everywhere = np.ones(len(record.node_ids), np.bool_)
    scores = [
        {
            "NodeID": node_id(record, row),
            "NormScore": float(score),
            "Scores": dict(zip(group.terms, map(plain_score, parts), strict=False)),
        }
        for row, score, parts in _best(group, group.choices[choice], is_first=choice == 0)
    ]
    return _metrics(record, group.checks or [], everywhere) | {"ScoreMetaData": scores}


def _best(
    group: GroupRecord, chosen: Choice, is_first: bool
) -> list[tuple[int, float, Iterable[float]]]:
    ranking = group.ranking
    if is_first and ranking is not None and ranking.rows[:1].tolist() == [chosen.row]:
        rows = enumerate(ranking.rows[:_BEST].tolist())
        return [(row, ranking.scores[at], ranking.parts[:, at]) for at, row in rows]
    best: list[tuple[int, float, Iterable[float]]] = [(chosen.row, chosen.score, chosen.parts)]
    if chosen.runner_up is not None and chosen.runner_up_parts:
        best.append((chosen.runner_up, chosen.runner_up_score, chosen.runner_up_parts))
    return best


def _metrics(record: Record, checks: list[Check], among: Mask) -> Document:
    """Every failed filter of a node is listed; a shortage only if it is its first failure."""
    scope, filters, shortages = (
        [check for check in checks if rule_of(check).stage == stage]
        for stage in ("scope", "filter", "shortage")
    )
    evaluated = _passing(scope, among)
    suitable = _passing(filters, evaluated)
    exhausted = _reasons(record, zip(shortages, first_failures(shortages, suitable), strict=True))
    named = {check.rule: check for check in scope}
    return {
        "NodePool": named["pool"].wanted if "pool" in named else "all",
        "NodesInPool": int(evaluated.sum()),
        "NodesAvailable": _by_datacenter(named.get("datacenter"), evaluated),
        "NodesEvaluated": int(evaluated.sum()),
        "NodesFiltered": int(evaluated.sum() - suitable.sum()),
        "ConstraintFiltered": _reasons(record, ((c, c.failed & evaluated) for c in filters))
        or None,
        "NodesExhausted": sum(exhausted.values()),
        "DimensionExhausted": exhausted or None,
        "ClassFiltered": None,
        "ClassExhausted": None,
        "QuotaExhausted": None,
        "ResourcesExhausted": None,
        "ScoreMetaData": None,
        "AllocationTime": 0,
        "CoalescedFailures": 0,
    }


def _passing(checks: list[Check], among: Mask) -> Mask:
    for check in checks:
        among = among & ~check.failed
    return among


def _reasons(record: Record, failures: Iterable[tuple[Check, Mask]]) -> dict[str, int]:
    """How many nodes have each reason. Checks that share a reason count a node once."""
    shared: dict[str, Mask] = {}
    particular: Counter[str] = Counter()
    for check, nodes in failures:
        if reason := check.nomad_reason:
            shared[reason] = shared.get(reason, nodes) | nodes
        else:
            particular.update(_reason(record, check, r) for r in np.flatnonzero(nodes).tolist())
    return {
        reason: int(nodes.sum()) for reason, nodes in shared.items() if nodes.any()
    } | particular


def _reason(record: Record, check: Check, row: int) -> str:
    reason = rule_of(check).nomad_reason(check, row)
    return f"{reason} {node_id(record, row)}" if check.rule in _NAMING_THE_NODE else reason


def _by_datacenter(check: Check | None, evaluated: Mask) -> dict[str, int]:
    """A datacenter that the job names is listed even when it has nothing to offer."""
    if check is None or check.labels is None:
        return {}
    asked_for = {name: 0 for name in check.wanted.split(" or ") if "*" not in name}
    return asked_for | {name or "": count for name, count in tally(check.labels, evaluated)}
