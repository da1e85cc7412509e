"""Planning job files together, and judging the cluster that they leave."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

import msgspec
from msgspec.structs import replace

from schedweb.advice.fixes.fix import Fixes
from schedweb.advice.fixes.search import OUT_OF_TIME, find_fixes
from schedweb.advice.fork import Fork
from schedweb.advice.gate import details
from schedweb.advice.gate.drift import unfiled_jobs
from schedweb.advice.gate.redaction import safe_fix
from schedweb.advice.gate.report import (
    Drift,
    FileError,
    FileReport,
    GateOptions,
    GateReport,
    JobFile,
    Verdict,
)
from schedweb.advice.gate.sequence import JobSequence, Standing
from schedweb.advice.gate.turns import Turn
from schedweb.advice.losses import short_by_name
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.engine import Change, OutOfTime, as_registered, jobs
from schedweb.explain.caveats import caveats_text, not_known
from schedweb.explain.headline import headline, impact, stranding
from schedweb.explain.summary import summary
from schedweb.explain.words import count, job_name, sentence, sentences
from schedweb.formats.job_changes import JobChanges, job_changes

_SECONDS_TO_ANSWER = 2.0  # of a question's time, which the search for fixes leaves alone
_FITS_LAST = "It would fit if it were run after the other files."


def gate(baseline: Fork, files: Sequence[JobFile | FileReport], options: GateOptions) -> GateReport:
    """A file that is already a report, as one that could not be read, keeps its place in the list.

    Raises OutOfTime if the plans themselves pass the fork's deadline.
    """
    start, policy = baseline.branch(), baseline.snapshot.policy
    preempt = tuple(dict.fromkeys((*policy.preempt, *options.preempt)))
    policy = replace(policy, strategy=options.strategy or policy.strategy, preempt=preempt)
    start.snapshot = start.snapshot.apply(Change(policy=policy))

    reports = {at: each for at, each in enumerate(files) if isinstance(each, FileReport)}
    readable = {at: each for at, each in enumerate(files) if isinstance(each, JobFile)}
    reports |= dict(_duplicates(readable))
    planned = JobSequence(start)
    # A launch takes no room until its time comes, and by then all the other files are in.
    for at in sorted(readable.keys() - reports, key=lambda at: (readable[at].job.is_template, at)):
        try:
            planned.add(at, readable[at].job)
        except Refused as refusal:
            reports[at] = FileReport.refused(readable[at].name, [FileError(str(refusal))])
    judge = _Judge(start, planned, options)
    judged = {at: judge.report(at, readable[at].name) for at in planned.turns}
    # Fixes come last, since they may use up the time, and first for what has got worse.
    for at in sorted(judged, key=lambda at: not judged[at].is_worse):
        reports[at] = judge.with_fixes(at, readable[at], judged[at])

    filed = {each.job.key for each in readable.values()}
    unfiled = unfiled_jobs(start.snapshot, filed, options.ignore_jobs)
    in_order = [reports[at] for at in range(len(files))]
    return GateReport.of(
        in_order, list(unfiled) if options.list_unfiled else [], options.fail_on, []
    )


def _duplicates(files: dict[int, JobFile]) -> Iterator[tuple[int, FileReport]]:
    """The later files of a job. Which of two that differ would be run is not ours to guess."""
    firsts: dict[JobKey, JobFile] = {}
    for at, file in files.items():
        first, (namespace, id) = firsts.setdefault(file.job.key, file), file.job.key
        if first is file or file.overrides:
            continue
        if jobs.is_unchanged(file.job, first.job):
            same = f"It says the same as {first.name}."
            found = FileReport(file=file.name, verdict="duplicate", passes=True, summary=same)
        else:
            clash = f'{first.name} has another job named "{job_name(file.job.key)}".'
            found = FileReport.refused(file.name, [FileError(f"{clash} Exclude one of the two.")])
        yield at, replace(found, job=id, namespace=namespace)


class _Judge:
    """Reports on the files of a sequence."""

    def __init__(self, start: Fork, planned: JobSequence, options: GateOptions) -> None:
        self._start, self._planned, self._options = start, planned, options

    @cached_property
    def _today(self) -> JobSequence:
        """The same sequence, with the versions that the cluster has."""
        today = JobSequence(self._start)
        for at, turn in self._planned.turns.items():
            if current := self._start.snapshot.jobs.get(turn.job.key):
                with suppress(Refused):
                    today.add(at, replace(current, stopped=turn.job.stopped, source=None))
        return today

    def report(self, at: int, name: str) -> FileReport:
        turn, drift, options = self._planned.turns[at], self._planned.drifts[at], self._options
        standing = self._planned.standing(at)
        problems = _problems(turn, standing)
        verdict: Verdict = next(iter(problems), "ok")
        today = self._standing_today(at) if problems else None
        is_worse = bool(problems) and (today is None or standing.is_worse_than(today))
        passes = not (problems if options.fail_on == "short" else is_worse)
        said = list(problems.values())
        if is_worse and today and today.short and standing.short:
            said.append(f"Today it has {today.total.placed:,} of {today.total.wanted:,}.")
        if not problems and standing.total.missing:
            said.append(f"It lacks {standing.total.missing:,}, but none waits for room.")
        effect, current = impact(turn.first.record), turn.before.snapshot.jobs.get(turn.job.key)
        changes = self._changes(turn, drift)
        return FileReport(
            file=name,
            verdict=verdict,
            passes=passes and (options.fail_on != "drift" or drift == "same"),
            summary=sentences(*said) or (effect.brief and sentence(effect.brief)),
            is_worse=is_worse,
            job=turn.job.id,
            namespace=turn.job.namespace,
            drift=drift,
            current_version=current.version if current else None,
            is_launch=turn.job.is_template,
            placed=standing.total.placed,
            wanted=standing.total.wanted,
            reason=summary(standing.record) if standing.short else "",
            impact=effect,
            stranded=standing.stranded,
            not_known=standing.not_known,
            caveats=caveats_text(turn.first.record),
            changes=changes.fields,
            hides_changes=changes.hidden,
            detail=details.explained(turn, changes) if options.detail == "explanation" else None,
            evaluation=details.evaluation(turn, changes)
            if options.detail == "evaluation"
            else None,
        )

    def with_fixes(self, at: int, file: JobFile, judged: FileReport) -> FileReport:
        if judged.passes or not (judged.reason and self._options.fix_seconds):
            return judged
        found = self._fixes(at, file)
        whole = {"fixes": msgspec.to_builtins(found.fixes), "fixes_complete": found.complete}
        return replace(
            judged,
            fixes=[safe_fix(fix, file.job) for fix in found.fixes],
            fixes_note=_FITS_LAST if found.fits else found.note,
            evaluation=judged.evaluation and judged.evaluation | whole,
        )

    def _fixes(self, at: int, file: JobFile) -> Fixes:
        """Tried with the other files in, so that a fix does not count on room that they take."""
        now, seconds = time.monotonic(), self._options.fix_seconds
        if self._start.deadline is not None:
            seconds = min(seconds, self._start.deadline - now - _SECONDS_TO_ANSWER)
        try:
            others = self._planned.with_all_but(at, now + seconds)
        except OutOfTime:
            return OUT_OF_TIME
        return find_fixes(others, self._planned.turns[at].job, folder=file.folder)

    def _standing_today(self, at: int) -> Standing | None:
        is_new = self._planned.turns[at].job.key not in self._start.snapshot.jobs
        if is_new or at not in self._today.turns:
            return None
        today = self._today.standing(at)
        # A stopped job is tried as if it ran, but today it evicts nothing.
        return today._replace(stranded=[]) if self._today.drifts[at] == "stopped" else today

    def _changes(self, turn: Turn, drift: Drift) -> JobChanges:
        snapshot, with_secrets = turn.before.snapshot, self._options.with_secrets
        if drift == "new" or (drift == "same" and not with_secrets):
            return JobChanges([], [], [], hidden=False)
        job = as_registered(snapshot, turn.job)
        return job_changes(snapshot.job(job.key), job, sees_sources=with_secrets)


def _problems(turn: Turn, standing: Standing) -> dict[Verdict, str]:
    """Each in a sentence or two, the worst first."""
    problems: dict[Verdict, str] = {}
    if stranded := short_by_name(standing.stranded):
        evicts = impact(turn.first.record).evicts
        cause = f"evicts {count(evicts, 'allocation')}" if evicts else "lets waiting work evict"
        problems["strands"] = f"It {cause}. {stranding(stranded)}"
    if standing.short:
        outdated = standing.total.outdated
        stalls = f"Its rollout stalls, with {outdated:,} not replaced." if outdated else ""
        problems["short"] = sentences(stalls, headline(standing.record) or summary(standing.record))
    if standing.not_known:
        problems["not-known"] = not_known(standing.not_known, "it fits")
    return problems
