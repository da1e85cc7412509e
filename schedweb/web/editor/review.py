"""Everything that is said about a draft: its problems, its plan, and what it would replace."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

from schedweb.advice.checks import check_job
from schedweb.control import access, limits
from schedweb.control.models import Cluster, User
from schedweb.control.questions import PLAN, question
from schedweb.control.refusals import status_of
from schedweb.control.selectors.drift import (
    NewerVersion,
    Scaled,
    job_revision,
    newer_version,
    scaled_since_written,
    was_stored,
)
from schedweb.control.selectors.engine_types import Decision
from schedweb.control.selectors.placement_rules import PlacementRule, placement_rules
from schedweb.control.services.jobs import job_plan
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.domain.job import MAX_PRIORITY, Job
from schedweb.domain.units import Units
from schedweb.explain.report import Explanation, GroupReport, explain
from schedweb.explain.words import count
from schedweb.jobspec import (
    Diagnostic,
    JobRefused,
    Variable,
    declared_variables,
    job_source,
    read_job,
)
from schedweb.web.diffs import comparison
from schedweb.web.editor.disruption import Disruption, Total, total_of
from schedweb.web.editor.draft import Draft
from schedweb.web.editor.merging import merged
from schedweb.web.editor.variables import VariableField, signature, variable_fields

SHOWN_CANDIDATES = 5
SHOWN_PLACEMENTS = 24
SHOWN_GROUPS = 20


@dataclass
class Review:
    """A draft with its problems, its plan, and how it compares with the stored job."""

    draft: Draft
    declared: tuple[Variable, ...] = ()
    unset: tuple[Variable, ...] = ()
    problems: list[Diagnostic] = field(default_factory=list)
    job: Job | None = None  # None if the draft cannot be read
    current: Job | None = None  # the stored job of the same name
    rules: Sequence[PlacementRule] = ()
    nodes: int = 0
    explanation: Explanation | None = None
    total: Total | None = None
    comparison: dict[str, object] | None = None
    newer_version: NewerVersion | None = None
    purged: str = ""  # the token of the job's absence, if the one that was opened is gone
    missed: dict[str, object] | None = None  # what the newer version changed
    merged: Draft | None = None  # with those changes, if they and the author's do not overlap
    scaled: Sequence[Scaled] = ()
    disruption: Disruption | None = None  # None if there is no plan
    limit_status: int = 0  # of a limit on questions that left it without a plan

    def refuse(self, refusal: Refused) -> None:
        if isinstance(refusal, limits.TooMany | limits.TooCostly):
            self.limit_status = status_of(refusal)
        if (error := Diagnostic(str(refusal))) not in self.problems:
            self.problems.insert(0, error)

    @property
    def errors(self) -> int:
        return sum(problem.severity == "error" for problem in self.problems)

    @property
    def is_only_unplanned(self) -> bool:
        """Its one error is a limit, which says nothing against the job."""
        return bool(self.limit_status) and self.errors == 1

    @property
    def is_worse_than_shown(self) -> bool:
        return self.disruption is not None and self.disruption.exceeds(self.draft.shown)

    def mark_shown(self) -> None:
        if self.disruption and not self.disruption.is_unknown:
            self.draft.shown = self.disruption

    @cached_property
    def variables(self) -> list[VariableField]:
        return variable_fields(self.draft, self.declared, self.unset)

    @property
    def variables_signature(self) -> str:
        return signature(self.variables)

    @property
    def undeclared(self) -> list[VariableField]:
        """Values that are carried along unseen, as they are while the text cannot be parsed."""
        shown = {variable.name for variable in self.variables}
        values = self.draft.values
        return [VariableField(name, value=values[name]) for name in values if name not in shown]

    @property
    def may_fall_short(self) -> bool:
        """Now, or in a later step of its rollout, which only the search for fixes simulates."""
        plan = self.explanation
        if plan is None:
            return False
        rolls = any(g.updates["destructive"] or g.updates["canary"] for g in plan.groups)
        return rolls or not plan.fits

    @property
    def groups(self) -> list[GroupReport]:
        groups = self.explanation.groups if self.explanation else []
        return sorted(groups, key=lambda group: group.fits)[:SHOWN_GROUPS]

    @property
    def status(self) -> tuple[str, str]:
        """A tone and a few words."""
        if self.is_only_unplanned:
            return "warn", "not planned"
        if self.errors:
            return "bad", count(self.errors, "error")
        if (total := self.total) is None or self.explanation is None:
            return "idle", ""
        parts = [
            f"{total.placed:,} of {total.wanted:,} placed" if total.wanted else "nothing placed"
        ]
        if self.explanation.not_known:
            parts = ["not known"]
        if brief := self.explanation.impact.brief:
            parts.append(brief)
        if self.problems:
            parts.append(count(len(self.problems), "warning"))
        return total.tone, " · ".join(parts)


def read_draft(draft: Draft, max_priority: int = MAX_PRIORITY) -> Review:
    """The first half of a review, which needs no cluster."""
    review = Review(draft)
    try:
        if "variable" in draft.text:  # avoids a second parse of most files
            review.declared = declared_variables(job_source(draft.text))
        source = draft.source({each.name for each in review.declared})
        review.job, warnings = read_job(source, max_priority=max_priority)
        review.problems += warnings
    except JobRefused as refusal:
        review.problems += refusal.diagnostics
        review.unset = refusal.unset_variables
    return review


def review_draft(cluster: Cluster, user: User, draft: Draft) -> Review:
    """The review has a copy of the draft, which also holds what has now been seen."""
    try:
        return _reviewed(cluster=cluster, user=user, draft=draft)
    except Refused as refusal:
        review = Review(draft)
        review.refuse(refusal)
        return review


@question(PLAN)
def _reviewed(*, cluster: Cluster, user: User, draft: Draft) -> Review:
    review = read_draft(draft, cluster.policy.priority_limit)
    if review.job is None:
        return review
    try:
        _check_against_cluster(review, cluster, user, review.job)
        decision = job_plan(cluster=cluster, user=user, job=review.job).decision
    except Refused as refusal:
        review.refuse(refusal)
        if isinstance(refusal, limits.TooCostly):
            review.disruption = _disruption_of(review.job, None)
    else:
        review.total = total_of(decision)
        review.disruption = _disruption_of(review.job, decision)
        review.explanation = explain(
            decision.record,
            candidates=SHOWN_CANDIDATES,
            placements=SHOWN_PLACEMENTS,
            units=Units.PAGE,
        )
    return review


def planned_disruption(cluster: Cluster, job: Job) -> Disruption:
    """This plan is not charged to the author, who must be able to run a job with no time left."""
    try:
        return _planned_disruption(cluster=cluster, user=None, job=job)
    except (limits.TooCostly, limits.TooMany):
        return _disruption_of(job, None)


@question(PLAN)
def _planned_disruption(*, cluster: Cluster, user: None, job: Job) -> Disruption:
    return _disruption_of(job, job_plan(cluster=cluster, user=user, job=job).decision)


def _disruption_of(job: Job, decision: Decision | None) -> Disruption:
    """A template's plan is for one launch of it. Submitting the template disturbs nothing."""
    if job.is_template:
        return Disruption()
    return Disruption.of(decision) if decision else Disruption(is_unknown=True)


def _check_against_cluster(review: Review, cluster: Cluster, user: User, job: Job) -> None:
    snapshot = snapshot_of(cluster)
    review.problems += check_job(snapshot, job)
    review.problems.sort(key=lambda problem: problem.line or 0)
    review.rules, review.nodes = placement_rules(snapshot.nodes, job), len(snapshot.nodes)
    current = review.current = snapshot.jobs.get(job.key)
    seen = review.draft.first_seen(job.key, current)
    if current is None:
        review.purged = job_revision(job.key, None).token if was_stored(seen) else ""
        return
    sees_sources = access.can_see_sources(user, cluster, job.namespace)
    review.comparison = comparison(current, job, sees_sources=sees_sources)
    review.scaled = scaled_since_written(current, job)
    newer = review.newer_version = newer_version(cluster, current, seen)
    if newer and newer.seen:
        review.missed = comparison(newer.seen, current, sees_sources=sees_sources)
        if sees_sources and newer.seen.source != current.source:
            review.merged = merged(Draft.of_job(newer.seen), review.draft, Draft.of_job(current))
