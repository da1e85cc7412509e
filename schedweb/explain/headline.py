"""What to say first of a decision: what it does to running work, and why it fell short."""

from itertools import pairwise

import numpy as np

from schedweb.domain.units import Units
from schedweb.engine import SHORT_OF, Phrase, rule_of
from schedweb.engine.record.entries import GangRecord, GroupRecord, Record
from schedweb.explain.funnel import Note, Step, funnel, note_on
from schedweb.explain.quotas import quota_cause
from schedweb.explain.reading import (
    blocker_name,
    explained_checks,
    failure_subject,
    first_failures,
    judged_nodes,
)
from schedweb.explain.volumes import volume_cause
from schedweb.explain.words import OutputValue, count, listing, sentence, sentences, some_of


class Impact(OutputValue, frozen=True):
    """What a decision does to running allocations. `text` is empty if it leaves them all alone."""

    stops: int = 0
    replaces: int = 0  # by the end of the rollout
    evicts: int = 0  # likewise in a dry run; otherwise in this step
    text: str = ""
    strands: int | None = 0  # of a dry run: evicted, and left with no place. None if not known

    @property
    def brief(self) -> str:
        """`stops 5 · evicts 2`."""
        numbers = {"stops": self.stops, "replaces": self.replaces, "evicts": self.evicts}
        numbers["strands"] = self.strands or 0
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
    text = sentences(
        f"It {said}." if said else "", unknown, stranding(record.stranded) if evicts else ""
    )
    strands = None if record.stranded is None else sum(record.stranded.values())
    return Impact(stops, replaces, evicts, text, strands)


def stranding(stranded: dict[str, int] | None) -> str:
    """What a dry run's evictions leave with no place. Empty if nothing."""
    if stranded is None:
        return "Whether evicted work finds another place could not be worked out in time."
    whom = listing([some_of(number, name) for name, number in stranded.items()], limit=3)
    return f"That leaves {whom} with no place." if whom else ""


def headline(record: Record, units: Units = Units.JOB_FILE) -> str:
    """For the first group that fell short. Empty if everything fits."""
    short = [group for group in record.groups if group.failure is not None]
    if not short:
        return ""
    cause = _cause(record, short[0], units)
    if subject := failure_subject(short[0]) or (short[0].name if record.groups[1:] else ""):
        cause = f"for {subject}, {cause}"
    gang = _gang_fit(record.gang) if record.gang else ""
    others = f"{count(len(short) - 1, 'more group')} fell short." if short[1:] else ""
    return sentences(gang, sentence(cause), others)


def group_headline(record: Record, group: GroupRecord, units: Units = Units.JOB_FILE) -> str:
    return "" if group.failure is None else sentence(_cause(record, group, units))


def _cause(record: Record, group: GroupRecord, units: Units) -> str:
    """Why a group fell short, as a clause."""
    if not len(record.node_names):
        return "the cluster has no nodes"
    if group.kept_out:
        return f"it is kept out by {blocker_name(group.kept_out[0])}"
    if cause := quota_cause(record, group, units) or volume_cause(record, group):
        return cause
    if not (steps := funnel(record, group)):
        return "it found no node"
    last = steps[-1]
    if last.stage == "shortage":
        return _shortage(record, group, [s for s in steps if s.stage == "shortage"], units)
    check, note = explained_checks(group)[last.index], note_on(record, group, last, units)
    rule, number = rule_of(check, units), last.dropped
    if not last.passing and not _runs_somewhere(group):
        if note.is_unknown_attribute:
            return f"{note.text} at all"
        return rule.none_passes(check) + _hint(note)
    nodes = _nodes(record, number, "the last node left", f"the last {number:,} nodes left")
    return f"{nodes} {rule.failing(check).predicate(number)}{_hint(note)}"


def _gang_fit(gang: GangRecord) -> str:
    some = f"Only {gang.fit:,}" if gang.fit else "None"
    return f"{some} of its gang of {gang.total:,} {'fit' if gang.fit > 1 else 'fits'}."


def _shortage(record: Record, group: GroupRecord, steps: list[Step], units: Units) -> str:
    """A shortage that all of them have is the cause, whatever else some of them lack."""
    checks = explained_checks(group)
    dropped = first_failures(checks, judged_nodes(record, group))
    suited = np.any([dropped[step.index] for step in steps], axis=0)
    steps = [step for step in steps if checks[step.index].failed[suited].all()][-1:] or steps
    phrases = [rule_of(checks[step.index]).failing(checks[step.index]) for step in steps]
    number = int(suited.sum())
    kind = "other node" if _runs_somewhere(group) else "node"
    nodes = _nodes(
        record, number, f"the one {kind} that suits it", f"the {number:,} {kind}s that suit it"
    )
    hint = _hint(note_on(record, group, steps[0], units)) if len(steps) == 1 else ""
    return f"{nodes} {_any_of(list(dict.fromkeys(phrases)), number)}{hint}"


def _any_of(phrases: list[Phrase], nodes: int) -> str:
    """`have port 80 taken or are short of cpu or memory`."""
    predicates = [phrases[0].predicate(nodes)]
    for previous, phrase in pairwise(phrases):
        shares_verb = previous.verb == phrase.verb == SHORT_OF
        predicates.append(phrase.complement if shares_verb else phrase.predicate(nodes))
    return listing(predicates, joint="or")


def _runs_somewhere(group: GroupRecord) -> bool:
    return group.covered is not None and bool(group.covered.any())


def _nodes(record: Record, number: int, one: str, several: str) -> str:
    if number == len(record.node_names):
        return "the only node" if number == 1 else f"all {number:,} nodes"
    return one if number == 1 else several


def _hint(note: Note) -> str:
    return f"; {note.text}" if note.is_hint else ""
