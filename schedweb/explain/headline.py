"""What to say first of a decision: what it does to running work, and why it fell short."""

import re

import numpy as np

from schedweb.engine.placement.rules import rule_of
from schedweb.engine.record.entries import GangRecord, GroupRecord, Record
from schedweb.explain.funnel import Step, funnel
from schedweb.explain.reading import (
    failure_subject,
    first_failures,
    in_question,
    keeper_name,
    telling_checks,
)
from schedweb.explain.words import OutputValue, count, listing, sentence, sentences


class Impact(OutputValue, frozen=True):
    """What a decision does to running allocations. `text` is empty if it leaves them all alone."""

    stops: int = 0
    replaces: int = 0  # by the end of the rollout
    evicts: int = 0  # likewise in a dry run; otherwise in this step
    text: str = ""

    @property
    def brief(self) -> str:
        """`stops 5 · evicts 2`."""
        numbers = {"stops": self.stops, "replaces": self.replaces, "evicts": self.evicts}
        return " · ".join(f"{verb} {number:,}" for verb, number in numbers.items() if number)


def impact(record: Record) -> Impact:
    groups = record.groups
    stops = sum(group.updates.stop for group in groups)
    at_first = sum(group.updates.destructive for group in groups)
    replaces = sum(max(group.outdated, group.updates.destructive) for group in groups)
    evicts = sum(len(eviction.victims) for group in groups for eviction in group.evictions)
    evicts += record.later_victims or 0
    stopping = [group.name for group in groups if group.updates.stop]
    whose = f" of {listing(stopping, limit=3)}" if len(groups) > 1 else ""
    pace = " as it rolls out" if replaces > at_first else ""
    if any(g.failure is not None and g.outdated > g.updates.destructive for g in groups):
        pace = " if its rollout can go on"
    clauses = {
        f"stops {count(stops, 'running allocation')}{whose}": stops,
        f"replaces {count(replaces, 'running allocation')}{pace}": replaces,
        f"evicts {count(evicts, 'allocation')} of lower priority": evicts,
    }
    said = listing([clause for clause, number in clauses.items() if number])
    unknown = "Later steps may evict more." if record.later_victims is None else ""
    return Impact(stops, replaces, evicts, sentences(f"It {said}." if said else "", unknown))


def headline(record: Record) -> str:
    """For the first group that fell short. Empty if everything fits."""
    short = [group for group in record.groups if group.failure is not None]
    if not short:
        return ""
    text = group_headline(record, short[0])
    if subject := failure_subject(short[0]) or (short[0].name if record.groups[1:] else ""):
        text = f"For {subject}, {text[:1].lower()}{text[1:]}"
    gang = _gang_fit(record.gang) if record.gang else ""
    others = f"{count(len(short) - 1, 'more group')} fell short." if short[1:] else ""
    return sentences(gang, text, others)


def group_headline(record: Record, group: GroupRecord) -> str:
    if group.failure is None:
        return ""
    if not len(record.node_names):
        return "The cluster has no nodes."
    if group.kept_out:
        return f"It is kept out by {keeper_name(group.kept_out[0])}."
    if not (steps := funnel(record, group)):
        return "It found no node."
    last = steps[-1]
    if last.stage == "shortage":
        return _shortage(record, group, [step for step in steps if step.stage == "shortage"])
    if not last.passing and not _runs_somewhere(group):
        return _none_passes(last)
    check, number = group.failure[last.index], last.dropped
    nodes = _nodes(record, number, "the last node left", f"the last {number:,} nodes left")
    return sentence(f"{nodes} {_predicate(rule_of(check).failing(check), number)}{_hint(last)}")


def _gang_fit(gang: GangRecord) -> str:
    some = f"Only {gang.fit:,}" if gang.fit else "None"
    return f"{some} of its gang of {gang.total:,} {'fit' if gang.fit > 1 else 'fits'}."


def _shortage(record: Record, group: GroupRecord, steps: list[Step]) -> str:
    """A shortage that all of them have is the cause, whatever else some of them lack."""
    checks = telling_checks(group)
    dropped = first_failures(checks, in_question(record, group))
    suited = np.any([dropped[step.index] for step in steps], axis=0)
    steps = [step for step in steps if checks[step.index].failed[suited].all()][-1:] or steps
    phrases = [rule_of(checks[step.index]).failing(checks[step.index]) for step in steps]
    number = int(suited.sum())
    said = [_predicate(phrase, number) for phrase in dict.fromkeys(phrases)]
    lack = re.sub(r"(,| or) (?:is|are) short of", r"\1", listing(said, joint="or"))
    kind = "other node" if _runs_somewhere(group) else "node"
    nodes = _nodes(
        record, number, f"the one {kind} that suits it", f"the {number:,} {kind}s that suit it"
    )
    return sentence(f"{nodes} {lack}{_hint(steps[0]) if len(steps) == 1 else ''}")


def _runs_somewhere(group: GroupRecord) -> bool:
    return group.covered is not None and bool(group.covered.any())


def _none_passes(step: Step) -> str:
    if step.note.startswith("no node has"):  # not even with another value, so likely a typo
        return sentence(f"{step.note} at all")
    if step.rule == "distinct_hosts":
        return "Every node already has one, and distinct_hosts is on."
    return sentence(f"no node {_predicate(step.label, 1)}{_hint(step)}")


def _nodes(record: Record, number: int, one: str, several: str) -> str:
    if number == len(record.node_names):
        return "the only node" if number == 1 else f"all {number:,} nodes"
    return one if number == 1 else several


def _predicate(phrase: str, number: int) -> str:
    """A rule's phrase completes a count, as in "3 without driver docker". Give it a verb."""
    first, _, rest = phrase.partition(" ")
    if verb := {
        "fail": ("fails", "fail"),
        "without": ("lacks", "lack"),
        "with": ("has", "have"),
    }.get(first):
        return f"{verb[number > 1]} {rest}"
    return f"{'are' if number > 1 else 'is'} {phrase}"


def _hint(step: Step) -> str:
    """The step's note, unless it only tallies what the others have."""
    return f"; {step.note}" if step.note and "others" not in step.note.split()[:2] else ""
