"""Describing a trial that fits as a `Fix`."""

from collections import Counter
from collections.abc import Iterator

import msgspec

from schedweb.advice.fixes.edits import Alteration, ClusterChange, Edit
from schedweb.advice.fixes.fix import DiffLine, Fix
from schedweb.advice.fixes.subjects import JobSubject, Subject
from schedweb.advice.fixes.trials import Trial
from schedweb.advice.what_if.effects import group_effects
from schedweb.advice.what_if.entries import Affected, EffectDescriber
from schedweb.domain.job import Source
from schedweb.engine import Snapshot
from schedweb.explain.words import count, group_name, listing, sentences, some_of
from schedweb.formats.text_diff import line_edits


def worded(before: Snapshot, subject: Subject, trial: Trial, *, with_source: bool) -> Fix:
    described = [_described(subject, each, with_source=with_source) for each in trial.alterations]
    change, outcome = listing([words for words, _ in described]), _outcome(trial)
    kinds = [alteration.kind for alteration in trial.alterations]
    evicts = list(_evicted(before, trial))
    costs = dict.fromkeys(alteration.cost for alteration in trial.alterations)
    is_edited = any(isinstance(alteration, Edit) for alteration in trial.alterations)
    old, new = (subject.source, trial.job.source) if with_source and is_edited else (None, None)
    hcl, variables = _edited_source(old, new) if old and new else (None, {})
    return Fix(
        kind=kinds[0] if len(set(kinds)) == 1 else "combined",
        summary=f"{change}: {outcome}",
        change=change,
        outcome=outcome,
        cost=sentences(
            *costs, _restarts(before, trial), _evictions(evicts), _scaling(subject) if old else ""
        ),
        places=trial.places,
        line=next((line for _, line in described if line), None),
        diff=list(_diff(old.text, hcl)) if old and hcl else [],
        variables=variables,
        reservation=subject.fields_changed(trial.job),
        what_if=[
            msgspec.to_builtins(a.step) for a in trial.alterations if isinstance(a, ClusterChange)
        ],
        evicts=evicts,
        hcl=hcl,
        not_known=trial.fork.not_known,
    )


def resubmission(
    before: Snapshot, subject: Subject, trial: Trial, *, with_source: bool, as_new: bool = False
) -> Fix:
    """For a gang that has timed out, or a failed deployment, whose job would fit now."""
    change = "run a new version of it" if as_new else "submit it again"
    cost = "Any change will do, such as one to its meta." if as_new else "The job needs no change."
    outcome, evicts = _outcome(trial), list(_evicted(before, trial))
    return Fix(
        kind="resubmit",
        summary=f"{change}: {outcome}",
        change=change,
        outcome=outcome,
        cost=sentences(cost, _evictions(evicts)),
        places=trial.places,
        line=None,
        diff=[],
        variables={},
        reservation={},
        what_if=[],
        evicts=evicts,
        hcl=subject.source.text if subject.source and with_source else None,
        not_known=trial.fork.not_known,
    )


def _described(
    subject: Subject, alteration: Alteration, *, with_source: bool
) -> tuple[str, int | None]:
    """`memory = 3584 (line 31)`, and that line."""
    if not isinstance(alteration, Edit):
        return alteration.words, None
    rewrite = subject.locate(alteration) if with_source else None
    line, origin = (rewrite.line, rewrite.origin) if rewrite else (alteration.line, "")
    where = ", ".join(filter(None, (origin, f"line {line}" if line else "")))
    return f"{alteration.words} ({where})" if where else alteration.words, line


def _outcome(trial: Trial) -> str:
    places = _places(trial)
    return f"not known whether it {places}" if trial.fork.not_known else places


def _places(trial: Trial) -> str:
    asked = sum(group.count for group in trial.asked.groups)
    if trial.asked.is_system:
        return f"places {count(trial.places, 'allocation')}"
    if trial.places != asked:
        return f"places {trial.places:,} of {asked:,}"
    return "places it" if asked == 1 else f"places all {asked:,}"


def _edited_source(old: Source, new: Source) -> tuple[str | None, dict[str, str]]:
    variables = dict(new.variables.items() - old.variables.items())
    return None if variables and new.text == old.text else new.text, dict(sorted(variables.items()))


def _restarts(before: Snapshot, trial: Trial) -> str:
    after = trial.fork.snapshot.allocations_of(trial.job.key)
    own = before.allocations_of(trial.job.key).values()
    ended = sum(a.live and not (a.id in after and after[a.id].live) for a in own)
    return f"Stops or replaces {ended:,} of its running allocations." if ended else ""


def _scaling(subject: Subject) -> str:
    if isinstance(subject, JobSubject) and subject.scaled:
        return "The edited text keeps the counts that the job was scaled to."
    return ""


def _evicted(before: Snapshot, trial: Trial) -> Iterator[Affected]:
    describer = EffectDescriber(before, trial.fork)
    for each in group_effects(before, trial.fork):
        yield from (describer.replaced(a, b) for a, b in each.replaced if a.desired == "evict")
        yield from (describer.displaced(a) for a in each.displaced if a.desired == "evict")
        yield from (describer.stopped(a) for a in each.stopped if a.desired == "evict")


def _evictions(evicts: list[Affected]) -> str:
    if not evicts:
        return ""
    groups = Counter(group_name(entry.key, entry.group) for entry in evicts)
    whom = listing([some_of(number, name) for name, number in groups.most_common()], limit=3)
    unplaceable = sum(entry.to is None for entry in evicts)
    fate = f"{unplaceable:,} would find no other place" if unplaceable else "all find another place"
    return f"Evicts {whom}; {fate}."


def _diff(old: str, new: str) -> Iterator[DiffLine]:
    was, becomes = ([line.rstrip("\r") for line in text.split("\n")] for text in (old, new))
    for edit in line_edits(was, becomes):
        yield from (DiffLine("-", at + 1, was[at]) for at in edit.old)
        yield from (DiffLine("+", at + 1, becomes[at]) for at in edit.new)
