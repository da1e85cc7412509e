"""Finding the fixes: each generator's candidates, and pairs of them if none is enough."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path

from msgspec.structs import replace

from schedweb.advice.budget import gather
from schedweb.advice.fixes.candidates import Adjustment, CandidateFix, set_at, smallest_fix
from schedweb.advice.fixes.fix import Fixes
from schedweb.advice.fixes.generators import GENERATORS, FixGenerator
from schedweb.advice.fixes.subjects import JobSubject, ReservationSubject, Subject
from schedweb.advice.fixes.trials import Trial, TrialRunner
from schedweb.advice.fixes.wording import resubmission, worded
from schedweb.advice.fork import Fork
from schedweb.domain.job import Job
from schedweb.domain.reservation import Reservation
from schedweb.engine import Change, OutOfTime
from schedweb.explain.caveats import not_known
from schedweb.explain.words import sentences

MOST_PAIRS = 4

FITS = Fixes([], fits=True, note="It fits on the cluster as it is now, so there is nothing to fix.")
OUT_OF_TIME = Fixes([], complete=False, note="The search ran out of time before it found a fix.")
_MAY_BE_MORE = "The search ran out of time, so there may be other fixes."
_TIMED_OUT = (
    "Its gang has timed out, so more room places nothing until it is submitted again."
    " Plan it in the editor to see which changes to the cluster would then help."
)
_FAILED = "Its deployment has failed, so a change to the cluster also needs a new version of it."
_PAUSED = "Its deployment is paused, so a change to the cluster helps only once that is resumed."
_NO_FIX = "None of the changes that were tried, alone or in pairs, makes it fit."


def find_fixes(
    baseline: Fork,
    stuck: Job | Reservation,
    *,
    folder: Path | None = None,
    with_source: bool = True,
    is_stored: bool = False,
) -> Fixes:
    """Search until the fork's deadline. Raises Refused if the cluster would refuse the job.

    Without `with_source`, the fixes are the same but show nothing of the job's text.
    `is_stored` is for work that is in the cluster, and is submitted again only if it is edited.
    """
    subject: Subject = (
        JobSubject(stuck, folder) if isinstance(stuck, Job) else ReservationSubject(stuck)
    )
    try:
        runner = TrialRunner(baseline, subject, is_stored=is_stored)
    except OutOfTime:
        return OUT_OF_TIME
    timed_out = is_stored and subject.job.gang_state == "failed"
    if runner.untouched.fits and timed_out:
        runner.untouched.fork.deadline = None
        again = resubmission(baseline.snapshot, subject, runner.untouched, with_source=with_source)
        return Fixes([again], note="It would fit now, but its gang has timed out.")
    if runner.untouched.fits:
        doubts = not_known(runner.untouched.fork.not_known, "it fits")
        return Fixes([], note=doubts) if doubts else FITS
    trials, complete = gather(_singly(runner))
    if complete and not trials:
        trials, complete = gather(_in_pairs(runner))
        trials = sorted(trials, key=lambda trial: trial.harm)[:MOST_PAIRS]
    note = _TIMED_OUT if timed_out else ""
    if not trials:
        return Fixes([], note=sentences(_NO_FIX, note)) if complete else OUT_OF_TIME
    distinct = [t for at, t in enumerate(trials) if not any(map(t.is_same_fix, trials[:at]))]
    ranked = sorted(distinct, key=lambda trial: trial.harm)
    for trial in ranked:
        trial.fork.deadline = None  # wording evaluates too, and must not time out
    fixes = [worded(baseline.snapshot, subject, trial, with_source=with_source) for trial in ranked]
    causes = list(dict.fromkeys(cause for fix in fixes for cause in fix.not_known))
    note = sentences(note, not_known(causes, "they work"), "" if complete else _MAY_BE_MORE)
    return Fixes(fixes, complete=complete, note=note)


def find_fixes_after_halt(baseline: Fork, job: Job, *, with_source: bool) -> Fixes:
    """For a short job whose deployment has failed or is paused, tried as if that were put right."""
    deployment = baseline.snapshot.deployments[job.key]
    is_paused = deployment.status == "paused"
    going_on = (
        replace(deployment, status="running")
        if is_paused
        else replace(job, version=job.version + 1, stable=False)
    )
    start = Fork(baseline.snapshot.apply(Change.of(going_on)), baseline.now, baseline.deadline)
    found = find_fixes(start, job, with_source=with_source)
    if not found.fits:
        # An edit is a new version in itself. A change to the cluster places nothing alone.
        once = "once its deployment is resumed" if is_paused else "once a new version is run"
        fixes = [
            fix
            if fix.edits_job
            else replace(fix, summary=f"{fix.summary}, {once}", outcome=f"{fix.outcome}, {once}")
            for fix in found.fixes
        ]
        note = sentences(_PAUSED if is_paused else _FAILED, found.note)
        return replace(found, fixes=fixes, note=note)
    if is_paused:
        return Fixes([], note="There is room, but its deployment is paused. Resume it.")
    subject = JobSubject(job)
    trial = TrialRunner(start, subject, is_stored=False).untouched
    trial.fork.deadline = None
    again = resubmission(start.snapshot, subject, trial, with_source=with_source, as_new=True)
    return Fixes([again], note="There is room now, but its deployment has failed.")


def _singly(runner: TrialRunner) -> Iterator[Trial]:
    for generator in GENERATORS:
        yield from _apply(runner, generator, runner.untouched, [], generator.most)


def _in_pairs(runner: TrialRunner) -> Iterator[Trial]:
    """Take one generator's candidate to its limit, and fix what still fails with another."""
    furthest = {
        r: candidates[-1].adjustments for r in GENERATORS if (candidates := _candidates(runner, r))
    }
    paired: set[frozenset[FixGenerator]] = set()
    for first, second in permutations(GENERATORS, 2):
        if first in furthest and frozenset((first, second)) not in paired:
            adjustments = furthest[first]
            halfway = runner.attempt(
                set_at(adjustments, [adjustment.limit for adjustment in adjustments])
            )
            for trial in _apply(runner, second, halfway, adjustments, 1) if halfway else ():
                paired.add(frozenset((first, second)))
                yield trial


def _apply(
    runner: TrialRunner,
    generator: FixGenerator,
    stuck: Trial,
    beside: Sequence[Adjustment],
    most: int,
) -> Iterator[Trial]:
    """The trials that work. After the first, only candidates that are no larger are tried."""
    worked: list[CandidateFix] = []
    for candidate in _candidates(runner, generator, stuck):
        if len(worked) == most or (
            worked and len(candidate.adjustments) > len(worked[0].adjustments)
        ):
            return
        if candidate.could_help(stuck) and (
            trial := smallest_fix(runner, [*beside, *candidate.adjustments])
        ):
            worked.append(candidate)
            yield trial


def _candidates(
    runner: TrialRunner, generator: FixGenerator, stuck: Trial | None = None
) -> list[CandidateFix]:
    candidates = (
        CandidateFix(
            [d for d in candidate.adjustments if runner.can_make(d.at(d.limit))], candidate.affects
        )
        for candidate in generator.candidates(stuck or runner.untouched)
    )
    return [candidate for candidate in candidates if candidate.adjustments]
