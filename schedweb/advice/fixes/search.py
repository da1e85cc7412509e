"""Finding the fixes: each remedy alone, and pairs of them if none is enough."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from pathlib import Path

from schedweb.advice.budget import gather
from schedweb.advice.fixes.fix import Fixes
from schedweb.advice.fixes.levers import Dial, Lever, set_at, tightest
from schedweb.advice.fixes.remedies import REMEDIES, Remedy
from schedweb.advice.fixes.subjects import JobSubject, ReservationSubject, Subject
from schedweb.advice.fixes.trials import Bench, Trial
from schedweb.advice.fixes.wording import resubmission, worded
from schedweb.advice.fork import Fork
from schedweb.domain.job import Job
from schedweb.domain.reservation import Reservation
from schedweb.engine.occasion import OutOfTime
from schedweb.explain.words import sentences

MOST_PAIRS = 4

FITS = Fixes([], fits=True, note="It fits on the cluster as it is now, so there is nothing to fix.")
OUT_OF_TIME = Fixes([], complete=False, note="The search ran out of time before it found a fix.")
_MAY_BE_MORE = "The search ran out of time, so there may be other fixes."
_TIMED_OUT = (
    "Its gang has timed out, so more room places nothing until it is submitted again."
    " Plan it in the editor to see which changes to the cluster would then help."
)
_NO_FIX = "None of the changes that were tried, alone or in pairs, makes it fit."


def find_fixes(
    rest: Fork,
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
        bench = Bench(rest, subject, is_stored=is_stored)
    except OutOfTime:
        return OUT_OF_TIME
    timed_out = is_stored and subject.job.gang_state == "failed"
    if bench.untouched.fits and timed_out:
        bench.untouched.fork.deadline = None
        again = resubmission(rest.snapshot, subject, bench.untouched, with_source=with_source)
        return Fixes([again], note="It would fit now, but its gang has timed out.")
    if bench.untouched.fits:
        return FITS
    trials, complete = gather(_alone(bench))
    if complete and not trials:
        trials, complete = gather(_in_pairs(bench))
        trials = sorted(trials, key=lambda trial: trial.harm)[:MOST_PAIRS]
    note = _TIMED_OUT if timed_out else ""
    if not trials:
        return Fixes([], note=sentences(_NO_FIX, note)) if complete else OUT_OF_TIME
    distinct = [t for at, t in enumerate(trials) if not any(map(t.is_same_fix, trials[:at]))]
    ranked = sorted(distinct, key=lambda trial: trial.harm)
    for trial in ranked:
        trial.fork.deadline = None  # what was found in time is told, however late it is now
    fixes = [worded(rest.snapshot, subject, trial, with_source=with_source) for trial in ranked]
    return Fixes(fixes, complete=complete, note=sentences(note, "" if complete else _MAY_BE_MORE))


def _alone(bench: Bench) -> Iterator[Trial]:
    for remedy in REMEDIES:
        yield from _apply(bench, remedy, bench.untouched, [], remedy.most)


def _in_pairs(bench: Bench) -> Iterator[Trial]:
    """Take one remedy as far as it goes, and look for what then stands in the way."""
    furthest = {r: levers[-1].dials for r in REMEDIES if (levers := _levers(bench, r))}
    paired: set[frozenset[Remedy]] = set()
    for first, second in permutations(REMEDIES, 2):
        if first in furthest and frozenset((first, second)) not in paired:
            dials = furthest[first]
            halfway = bench.attempt(set_at(dials, [dial.limit for dial in dials]))
            for trial in _apply(bench, second, halfway, dials, 1) if halfway else ():
                paired.add(frozenset((first, second)))
                yield trial


def _apply(
    bench: Bench, remedy: Remedy, stuck: Trial, beside: Sequence[Dial], most: int
) -> Iterator[Trial]:
    """Once a lever works, the later ones are only of interest if they are no larger."""
    worked: list[Lever] = []
    for lever in _levers(bench, remedy, stuck):
        if len(worked) == most or (worked and len(lever.dials) > len(worked[0].dials)):
            return
        if lever.could_help(stuck) and (trial := tightest(bench, [*beside, *lever.dials])):
            worked.append(lever)
            yield trial


def _levers(bench: Bench, remedy: Remedy, stuck: Trial | None = None) -> list[Lever]:
    levers = (
        Lever([d for d in lever.dials if bench.can_make(d.at(d.limit))], lever.lifts)
        for lever in remedy.levers(stuck or bench.untouched)
    )
    return [lever for lever in levers if lever.dials]
