"""Constraints, affinities and spreads that name an attribute or a value which no node has."""

from collections.abc import Iterator

from schedweb.advice.checks import vocabulary
from schedweb.advice.checks.finding import Finding, unknown
from schedweb.domain.job import Affinity, Constraint, Group, Job, Spread, Task
from schedweb.domain.operators import DISTINCT_HOSTS, DISTINCT_PROPERTY, EQUAL
from schedweb.engine import NodeTable, queries
from schedweb.hcl import did_you_mean, quote

_SCOPES = ("${meta.", "${attr.")


def check_attributes(nodes: NodeTable, job: Job) -> Iterator[Finding]:
    spreading: list[Job | Group] = [job, *job.groups]
    owners: list[Job | Group | Task] = [*spreading, *(t for g in job.groups for t in g.tasks)]
    for owner in owners:
        for constraint in owner.constraints:
            check = _implied if constraint.implied_by else _written
            yield from check(nodes, constraint)
        for affinity in owner.affinities:
            yield from _written(nodes, affinity)
    for owner in spreading:
        for spread in owner.spreads:
            yield from _spread(nodes, spread)


def _written(nodes: NodeTable, test: Constraint | Affinity) -> Iterator[Finding]:
    if test.operator == DISTINCT_HOSTS:
        return
    if absent := _absent(nodes, test.line, test.attribute, test.value):
        # `is_not_set` on an attribute that no node has is valid, unless it looks like a typo.
        yield from (each for each in absent if each.suggestion or test.operator != "is_not_set")
    elif test.operator == DISTINCT_PROPERTY or not test.attribute.startswith("${"):
        return  # the file's own warnings cover a side that is plain text
    elif queries.no_node_meets(nodes, test):
        yield _met_by_none(nodes, test)


def _implied(nodes: NodeTable, constraint: Constraint) -> Iterator[Finding]:
    if queries.no_node_meets(nodes, constraint):
        message = f"No node passes {constraint}, which Nomad adds for {constraint.implied_by}."
        yield Finding(message, constraint.line)


def _spread(nodes: NodeTable, spread: Spread) -> Iterator[Finding]:
    if absent := _absent(nodes, spread.line, spread.attribute):
        yield from absent
    elif spread.targets and spread.attribute.startswith("${"):
        known = vocabulary.values(nodes, spread.attribute)
        for target in spread.targets:
            if target.value not in known and target.value != "*":
                message = f"No node has {spread.attribute} = {quote(target.value)}."
                yield unknown(message, spread.line, target.value, known)


def _met_by_none(nodes: NodeTable, test: Constraint | Affinity) -> Finding:
    known = vocabulary.values(nodes, test.attribute)
    if test.operator == "is_not_set":
        return Finding(f"Every node has {test.attribute}.", test.line)
    message = f"No node has {test.attribute} {test.operator} {quote(test.value)}."
    if test.operator in EQUAL and not test.value.startswith("${"):
        return unknown(message, test.line, test.value, known)
    return Finding(message, test.line, test.value)


def _absent(nodes: NodeTable, line: int | None, *sides: str) -> list[Finding]:
    names = [side[2:].removesuffix("}") for side in sides if side.startswith(_SCOPES)]
    known = vocabulary.targets(nodes) if names else {}
    return [
        Finding(f"No node has {quote(name)}.", line, name, _likely(name, known))
        for name in names
        if name not in known
    ]


def _likely(name: str, known: vocabulary.Counts) -> str | None:
    """Keys are compared without their scope, which would make any two short ones look alike."""
    by_key = {other.partition(".")[2]: other for other in reversed(known)}
    key = name.partition(".")[2]
    return by_key.get(key) or by_key.get(did_you_mean(key, reversed(by_key)) or "")
