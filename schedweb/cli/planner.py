"""Jobs planned one after another on a copy of a cluster."""

import time
from dataclasses import dataclass
from math import inf
from pathlib import Path
from typing import get_args

import msgspec
from msgspec.structs import replace

from schedweb.advice.fixes.fix import Fixes
from schedweb.advice.fixes.search import find_fixes
from schedweb.advice.fork import Fork
from schedweb.advice.rollouts import follow_evictions
from schedweb.domain.errors import Refused
from schedweb.domain.job import Job, JobType
from schedweb.domain.policy import Strategy
from schedweb.engine import Change, Simulation, Snapshot, decide
from schedweb.engine.record.entries import Record
from schedweb.explain.fates import Fates, fates_in
from schedweb.explain.words import listing
from schedweb.formats.evaluation import Document, evaluation_document
from schedweb.formats.job_changes import JobChanges, job_changes


@dataclass(frozen=True)
class Outcome:
    """What `schedweb plan` reports for one job."""

    record: Record
    fates: Fates
    is_launch: bool  # of a periodic or parameterized job
    stalled: Record | None  # a later step of the rollout that fell short, though the first fits
    fixes: Fixes | None  # None if they were not looked for
    current: Job | None  # the version that the cluster had
    job: Job

    @property
    def fits(self) -> bool:
        record = self.record
        return record.fits and not (record.not_known or record.stranded or self.stalled)

    def changes(self, *, with_secrets: bool) -> JobChanges | None:
        if self.current is None:
            return None
        return job_changes(self.current, self.job, sees_sources=with_secrets)

    def document(self, *, with_secrets: bool) -> Document:
        document = evaluation_document(self.record, fates=self.fates)
        if changes := self.changes(with_secrets=with_secrets):
            document["changes"] = msgspec.to_builtins(changes.fields)
        if self.stalled:
            document |= {"fits": False, "stalled": evaluation_document(self.stalled)}
        if self.fixes:
            fixes = msgspec.to_builtins(self.fixes.fixes)
            document |= {"fixes": fixes, "fixes_complete": self.fixes.complete}
        return document


class Planner:
    """Plans jobs in turn, each on the cluster as the earlier ones left it."""

    def __init__(self, snapshot: Snapshot, now: float, fix_seconds: float = 0) -> None:
        self._simulation, self._fix_seconds = Simulation(snapshot, now), fix_seconds

    def plan(self, job: Job, folder: Path | None = None) -> Outcome:
        """Decide, then let the rollout and the victims' moves run to their end."""
        simulation, before, fixes = self._simulation, self._simulation.snapshot, None
        first = decide.plan(before, job, simulation.now)
        simulation.apply(first.change)
        records = [later.record for later in simulation.run() if later.job == job.key]
        follow_evictions(before, job, first, seconds=inf)
        known = first.record.caveats
        for record in records:  # the rollout's later steps
            known += [caveat for caveat in record.caveats if caveat not in known]
        stalls = first.record.fits and records and job.key in simulation.snapshot.waiting
        fates = fates_in(simulation, first)
        if self._fix_seconds and (stalls or not first.record.fits):
            baseline = Fork(before, simulation.now, time.monotonic() + self._fix_seconds)
            fixes = find_fixes(baseline, job, folder=folder)
        return Outcome(
            first.record,
            fates,
            is_launch=job.is_template,
            stalled=records[-1] if stalls else None,
            fixes=fixes,
            current=before.jobs.get(job.key),
            job=job,
        )


def with_settings(snapshot: Snapshot, strategy: str | None, preempt: list[str]) -> Snapshot:
    """The cluster with another strategy, and with more types of job allowed to evict."""
    policy = snapshot.policy
    if strategy is not None:
        policy = replace(policy, strategy=_one_of(get_args(Strategy), strategy, "--strategy"))
    types = (_one_of(get_args(JobType), name, "--preempt") for name in preempt)
    policy = replace(policy, preempt=tuple(dict.fromkeys((*policy.preempt, *types))))
    return snapshot.apply(Change(policy=policy))


def _one_of(choices: tuple[str, ...], given: str, option: str) -> str:
    if given not in choices:
        raise Refused(f"{option} takes {listing(choices, joint='or')}, not {given!r}.")
    return given
