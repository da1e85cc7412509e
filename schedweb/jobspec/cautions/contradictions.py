"""Constraints that no node can meet together."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, islice

from schedweb.domain.operators import DISTINCT_HOSTS, DISTINCT_PROPERTY, EQUAL, UNEQUAL, holds
from schedweb.hcl import quote
from schedweb.jobspec.report import Report
from schedweb.jobspec.section import Section

_MOST_COMPARED = 8  # earlier constraints on the same attribute; keeps the work linear
_LONGEST_COMPARED = 200
_LOWER_BOUNDS, _UPPER_BOUNDS = (">", ">="), ("<", "<=")
_PASS_WHEN_MISSING = (*UNEQUAL, "is_not_set")

ByAttribute = dict[str, list[Section]]


def warn_of_contradictions(job: Section, report: Report) -> None:
    on_job = _compare(_testable(job), {}, report)
    for group in job["TaskGroups"]:
        inner = report.within("group", group["Name"])
        constraints = chain.from_iterable(map(_testable, (group, *group["Tasks"])))
        _compare(constraints, on_job, inner)
    for attribute, key, allowed in (
        ("${node.datacenter}", "Datacenters", job["Datacenters"]),
        ("${node.pool}", "NodePool", [job["NodePool"]]),
    ):
        if allowed != ["all"] and not any("*" in name for name in allowed):
            _within_scope(job, attribute, key, set(allowed), report)


def _testable(owner: Section) -> Iterator[Section]:
    """Its constraints that compare an attribute with plain text."""
    for constraint in owner["Constraints"]:
        value = constraint["RTarget"]
        plain = not value.startswith("${") and len(value) <= _LONGEST_COMPARED
        if plain and constraint["Operand"] not in (DISTINCT_HOSTS, DISTINCT_PROPERTY):
            yield constraint


def _compare(constraints: Iterator[Section], outer: ByAttribute, report: Report) -> ByAttribute:
    seen: ByAttribute = defaultdict(list)
    for later in constraints:
        attribute = later["LTarget"]
        for earlier in islice(chain(outer.get(attribute, ()), seen[attribute]), _MOST_COMPARED):
            if attribute and (_excludes(earlier, later) or _excludes(later, earlier)):
                line = f" on line {earlier.line()}" if earlier.line() else ""
                report.warn(
                    later.span(),
                    f"No node can meet both {_shown(later)} and {_shown(earlier)}{line}."
                    + _advice(earlier, later),
                )
                break
        seen[attribute].append(later)
    return seen


def _excludes(one: Section, other: Section) -> bool:
    operator, value = one["Operand"], one["RTarget"]
    if operator in EQUAL:
        return not holds(other["Operand"], value, other["RTarget"])
    if operator == "is_not_set":
        return other["Operand"] not in _PASS_WHEN_MISSING
    if operator in _LOWER_BOUNDS and other["Operand"] in _UPPER_BOUNDS:
        closed = (operator, other["Operand"]) == (">=", "<=")
        return holds(">" if closed else ">=", value, other["RTarget"])
    return False


def _shown(constraint: Section) -> str:
    parts = (constraint[key] for key in ("LTarget", "Operand", "RTarget"))
    return quote(" ".join(filter(None, parts)))


def _advice(earlier: Section, later: Section) -> str:
    if earlier["Operand"] in EQUAL and later["Operand"] in EQUAL:
        return ' For either value, use one constraint with operator = "set_contains_any".'
    return ""


def _within_scope(
    job: Section, attribute: str, key: str, allowed: set[str], report: Report
) -> None:
    groups = job["TaskGroups"]
    for owner in (job, *groups, *(task for group in groups for task in group["Tasks"])):
        for constraint in _testable(owner):
            pins = constraint["LTarget"] == attribute and constraint["Operand"] in EQUAL
            if pins and constraint["RTarget"] not in allowed:
                message = (
                    f"No node can meet {_shown(constraint)}, given the job's {job.name_of(key)}."
                )
                report.warn(constraint.span(), message)
