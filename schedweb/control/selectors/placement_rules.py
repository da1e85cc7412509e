"""A job's constraints and preferences, each with how many nodes meet it now."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from schedweb.domain.job import Affinity, Constraint, Group, Job, Spread
from schedweb.domain.operators import (
    DISTINCT_HOSTS,
    DISTINCT_PROPERTY,
    distinct_hosts_setting,
    switches_on,
)
from schedweb.engine import NodeTable, peak, unmet


class PlacementRule(NamedTuple):
    kind: str  # "constraint", "affinity" or "spread"
    text: str
    scope: str = ""
    line: int | None = None
    state: str = ""  # "on", "off" or "ignored", for a rule that is not about one node's values
    passing: int | None = None  # how many nodes meet it, for one that is
    note: str = ""
    implied_by: str = ""


def placement_rules(nodes: NodeTable, job: Job) -> list[PlacementRule]:
    owners: list[tuple[str, Job | Group]] = [("job", job)]
    owners += [(f"group {group.name}", group) for group in job.groups]
    return [
        rule._replace(scope=scope)
        for scope, owner in owners
        for rule in _rules_of(nodes, job, owner)
    ] + [
        rule._replace(scope=f"task {group.name}.{task.name}")
        for group in job.groups
        for task in group.tasks
        for rule in _tests(nodes, job, task.constraints, task.affinities)
    ]


def needs(group: Group) -> dict[str, int]:
    """What one allocation takes, by the name of the rule that guards it."""
    tasks = group.tasks
    return {
        "cpu": peak((task, task.cpu) for task in tasks if not task.cores),
        "cores": sum(task.cores for task in tasks),
        "memory": peak((task, task.memory) for task in tasks),
        "disk": group.disk,
        "ports": len(group.ports),
        "devices": sum(request.count for task in tasks for request in task.devices),
    }


def _rules_of(nodes: NodeTable, job: Job, owner: Job | Group) -> Iterator[PlacementRule]:
    yield from _tests(nodes, job, owner.constraints, owner.affinities)
    yield from map(_spread, owner.spreads)


def _tests(
    nodes: NodeTable, job: Job, constraints: Sequence[Constraint], affinities: Sequence[Affinity]
) -> Iterator[PlacementRule]:
    for each in constraints:
        rule = PlacementRule("constraint", str(each), line=each.line, implied_by=each.implied_by)
        if each.operator == DISTINCT_HOSTS:
            state, note = _distinct_hosts(job, each, constraints)
            yield rule._replace(text=DISTINCT_HOSTS, state=state, note=note)
        elif each.operator == DISTINCT_PROPERTY:
            text, most = f"{DISTINCT_PROPERTY} {each.attribute}", each.value or "1"
            yield rule._replace(text=text, state="on", note=f"at most {most} for each value")
        else:
            yield rule._replace(passing=_passing(nodes, each))
    for affinity in affinities:
        text = f"{affinity.attribute} {affinity.operator} {affinity.value}"
        passing, note = _passing(nodes, affinity), f"weight {affinity.weight}"
        yield PlacementRule("affinity", text, line=affinity.line, passing=passing, note=note)


def _distinct_hosts(job: Job, own: Constraint, siblings: Sequence[Constraint]) -> tuple[str, str]:
    if own is not distinct_hosts_setting(siblings):
        return "ignored", "only the first at each level counts"
    if job.is_system:
        return "ignored", "a system job has one allocation on a node anyway"
    if switches_on(own):
        return "on", "at most one allocation on a node"
    of_job = distinct_hosts_setting(job.constraints)
    if of_job and switches_on(of_job):
        return "off", "but the job's own distinct_hosts is on, and still holds"
    return "off", "allocations may share a node"


def _spread(spread: Spread) -> PlacementRule:
    targets = ", ".join(f"{target.value} {target.percent}%" for target in spread.targets)
    note = f"weight {spread.weight}; {targets or 'evenly'}"
    return PlacementRule("spread", spread.attribute, line=spread.line, state="on", note=note)


def _passing(nodes: NodeTable, test: Constraint | Affinity) -> int:
    return len(nodes) - int(unmet(nodes, test)[0].sum())
