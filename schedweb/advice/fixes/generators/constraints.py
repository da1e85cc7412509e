"""Correcting a constraint, dropping some, or letting allocations share a node."""

from collections.abc import Iterator, Sequence
from itertools import chain, combinations, islice
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.advice.fixes.candidates import CandidateFix, CheckFilter
from schedweb.advice.fixes.edits import Edit, Part, Place
from schedweb.advice.fixes.fix import Kind
from schedweb.advice.fixes.generators.spelling import attributes_like, near
from schedweb.advice.fixes.text.base import BlockPath, Scalar
from schedweb.advice.fixes.trials import Trial
from schedweb.domain.job import Constraint, Job
from schedweb.domain.operators import DISTINCT_HOSTS, DISTINCT_PROPERTY, EQUAL, switches_on
from schedweb.engine import NodeTable
from schedweb.engine.record.entries import Check
from schedweb.hcl import quote

_MOST_COMBINED = 10  # constraints, of which every set is considered
_MOST_SETS = 8  # that are tried, before all are dropped and the needless ones put back


class JobConstraint(NamedTuple):
    """A constraint of the author's own, and where it is."""

    place: Place
    position: int
    constraint: Constraint
    device: str = ""

    @property
    def path(self) -> BlockPath:
        return (*self.place.path, ("constraint", self.position))

    def causes(self, check: Check) -> bool:
        c = self.constraint
        if self.device:
            return check.rule in ("device", "devices") and check.subject == self.device
        if c.operator == DISTINCT_HOSTS:
            return check.rule == DISTINCT_HOSTS
        if c.operator == DISTINCT_PROPERTY:
            return check.rule == DISTINCT_PROPERTY and check.subject == c.attribute
        return check.nomad_reason == f"{c.attribute} {c.operator} {c.value}"

    def replaced_by(self, job: Job, *new: Constraint) -> Job:
        def swap(part: Part) -> Part:
            old, at = part.constraints, self.position
            return replace(part, constraints=(*old[:at], *new, *old[at + 1 :]))

        return self.place.changed(job, swap, restarts=bool(self.device))

    def set(
        self, name: str, value: Scalar, kind: Kind, words: str, cost: str, weight: float
    ) -> Edit:
        operator = self.constraint.operator
        is_shorthand = (name == "attribute") == (operator == DISTINCT_PROPERTY)
        new = replace(self.constraint, **{name: "false" if value is False else value})
        return Edit(
            kind=kind,
            words=words,
            cost=cost,
            weight=weight,
            place=self.place,
            line=self.constraint.line,
            in_text=lambda text: text.set(self.path, name, value, operator if is_shorthand else ""),
            in_job=lambda job: self.replaced_by(job, new),
        )


def correct(trial: Trial) -> Iterator[CandidateFix]:
    nodes = trial.fork.snapshot.nodes
    options = [(each, list(_corrections(each, nodes))) for each in _failing_constraints(trial)]
    options = [(each, edits) for each, edits in options if edits]
    for each, edits in options:
        yield from (CandidateFix.of([edit], each.causes) for edit in edits)
    if options[1:] or (options and options[0][1][1:]):
        yield CandidateFix.of(
            [edits[0] for _, edits in options], _affected_by([each for each, _ in options])
        )


def drop(trial: Trial) -> Iterator[CandidateFix]:
    found = [
        each for each in _failing_constraints(trial) if each.constraint.operator != DISTINCT_HOSTS
    ]
    few = found[:_MOST_COMBINED]
    sets = chain.from_iterable(combinations(few, size) for size in range(1, len(found)))
    yield from islice((v for v in map(_dropping, sets) if v.could_help(trial)), _MOST_SETS)
    yield _dropping(found)


def share_hosts(trial: Trial) -> Iterator[CandidateFix]:
    cost = "Several may then share a node, and be lost together."
    found = [
        each for each in _failing_constraints(trial) if each.constraint.operator == DISTINCT_HOSTS
    ]
    edits = [
        each.set("value", False, "distinct_hosts", "distinct_hosts = false", cost, 0.4)
        for each in found
        if switches_on(each.constraint)
    ]
    yield CandidateFix.of(edits, _affected_by(found))


def _failing_constraints(trial: Trial) -> list[JobConstraint]:
    found: dict[JobConstraint, None] = {}
    for group, checks in trial.short():
        owners: list[tuple[Place, Part, str]] = [(Place(), trial.asked, "")]
        owners.append((Place(group.name), group, ""))
        for task in group.tasks:
            owners.append((Place(group.name, task.name), task, ""))
            devices = enumerate(task.devices)
            owners += [(Place(group.name, task.name, n), d, d.name) for n, d in devices]
        failed = [check for check in checks if check.failed.any()]
        for place, owner, device in owners:
            for position, constraint in enumerate(owner.constraints):
                written = JobConstraint(place, position, constraint, device)
                if not constraint.implied_by and any(map(written.causes, failed)):
                    found[written] = None
    return list(found)


def _affected_by(constraints: Sequence[JobConstraint]) -> CheckFilter:
    return lambda check: any(each.causes(check) for each in constraints)


def _dropping(constraints: Sequence[JobConstraint]) -> CandidateFix:
    return CandidateFix.of(list(map(_dropped, constraints)), _affected_by(constraints))


def _dropped(written: JobConstraint) -> Edit:
    c = written.constraint
    value = c.value and (c.value if c.operator == DISTINCT_PROPERTY else quote(c.value))
    return Edit(
        kind="constraint",
        words=f"drop the constraint {replace(c, value=value)}",
        cost="It may then run where its author meant it not to.",
        weight=0.6,
        place=written.place,
        line=c.line,
        in_text=lambda text: text.remove(written.path),
        in_job=written.replaced_by,
        removes=written.position,
    )


def _corrections(written: JobConstraint, nodes: NodeTable) -> Iterator[Edit]:
    """An attribute or value is taken for a typo only if no node has it."""
    c = written.constraint
    if written.device or c.operator == DISTINCT_HOSTS:
        return
    values = nodes.column(c.attribute).values
    if values == [None] or not c.attribute.startswith("${"):
        cost = f"No node has {c.attribute}; check that this is what was meant."
        for meant in attributes_like(c.attribute, nodes):
            words = f"correct {c.attribute} to {meant}"
            yield written.set("attribute", meant, "constraint", words, cost, 0.02)
    elif c.operator in EQUAL and c.value not in values and not c.value.startswith("${"):
        cost = f"No node has {quote(c.value)}; check that this is what was meant."
        for meant in near(c.value, values):
            words = f"correct {quote(c.value)} to {quote(meant)}"
            yield written.set("value", meant, "constraint", words, cost, 0.02)
