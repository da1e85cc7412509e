"""Making runbooks for a mirror, and following them. Nothing is sent to Nomad."""

from typing import NamedTuple

import msgspec
from django.db import transaction
from django.db.models import QuerySet

from schedweb.advice.moves.proposals import Proposal
from schedweb.advice.runbooks import runbook
from schedweb.advice.runbooks.fixes import fix_runbook
from schedweb.advice.runbooks.moves import moves_runbook
from schedweb.advice.runbooks.progress import RunbookProgress, finished, follow
from schedweb.advice.runbooks.waves import waves_runbook
from schedweb.advice.waves.plan import plan_waves
from schedweb.advice.waves.play import PlayedWave
from schedweb.advice.waves.question import Maintenance
from schedweb.control import access, clock, limits
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster, Mirror, Runbook
from schedweb.control.questions import ADVICE, question
from schedweb.control.selectors.evaluations import evaluation_get
from schedweb.control.selectors.forks import resting_fork
from schedweb.control.services.fixes import evaluation_fixes
from schedweb.control.store.history import audit, storable
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Conflict, NotFound
from schedweb.engine import OutOfTime

KEPT = 50  # in each mirror
LIVE_SECONDS = 3.0  # to play the rest, for a page that is redrawn at each change


class ChosenFix(NamedTuple):
    evaluation: str
    change: str


Subject = Maintenance | Proposal | ChosenFix


def runbook_create(*, cluster: Cluster, user: Actor, subject: Subject) -> Runbook:
    """Raises Conflict if the plan no longer holds."""
    access.require(user, Ability.OPERATE, cluster)
    if not cluster.is_mirror:
        raise Conflict("Only a mirror has runbooks. Here, make the change itself.")
    plan = _planned(cluster=cluster, user=user, subject=subject)
    with transaction.atomic():
        row = Runbook.objects.create(
            cluster=cluster,
            runbook_id=plan.id,
            username=user.username if user else "",
            created_at=clock.now(),
            title=storable(plan.title),
            holds_source=plan.holds_source,
            packed=msgspec.json.encode(plan),
        )
        own = Runbook.objects.filter(cluster=cluster).order_by("-pk")
        own.filter(pk__in=list(own.values_list("pk", flat=True)[KEPT:])).delete()
        audit(user, "runbook.create", row.runbook_id, row.title, cluster.name)
    return row


def runbook_delete(*, cluster: Cluster, user: Actor, row: Runbook) -> None:
    access.require(user, Ability.OPERATE, cluster)
    with transaction.atomic():
        row.delete()
        audit(user, "runbook.delete", row.runbook_id, row.title, cluster.name)


def runbooks_of(*, cluster: Cluster, user: Actor) -> QuerySet[Runbook]:
    """Newest first. One with a job's text is only for roles that may read job sources."""
    rows = Runbook.objects.filter(cluster=cluster).order_by("-pk").defer("packed")
    return (
        rows
        if user is None or access.can(user, Ability.READ_SOURCES, cluster)
        else rows.filter(holds_source=False)
    )


def runbook_get(*, cluster: Cluster, user: Actor, id: str) -> Runbook:
    if row := runbooks_of(cluster=cluster, user=user).filter(runbook_id=storable(id)).first():
        return row
    raise NotFound(f'There is no runbook "{id}" that you may read.')


def runbook_follow(
    *, cluster: Cluster, user: Actor, row: Runbook, seconds: float = LIVE_SECONDS
) -> RunbookProgress:
    """Once it has been seen to finish it stays so, however the cluster moves on."""
    if row.finished_at:
        return finished(row.plan)
    try:
        progress = _followed(cluster=cluster, user=user, plan=row.plan, seconds=seconds)
    except (limits.TooMany, limits.TooCostly, OutOfTime):
        progress = follow(row.plan, snapshot_of(cluster), clock.now(), "The server is too busy.")
    if progress.finished:
        row.finished_at = clock.now()
        Runbook.objects.filter(pk=row.pk).update(finished_at=row.finished_at)
    return progress


@question(ADVICE)
def _planned(*, cluster: Cluster, user: Actor, subject: Subject) -> runbook.Runbook:
    actual = snapshot_of(cluster)
    if isinstance(subject, Maintenance):
        baseline = resting_fork(cluster)
        played: list[PlayedWave] = []
        return waves_runbook(
            baseline, subject, plan_waves(baseline, subject, played.append), played
        )
    if isinstance(subject, Proposal):
        return moves_runbook(actual, resting_fork(cluster), subject)
    evaluation = evaluation_get(cluster, subject.evaluation)
    found = evaluation_fixes(cluster=cluster, user=user, evaluation=evaluation)
    return fix_runbook(actual, actual.job(evaluation.key), found, subject.change)


@question(ADVICE)
def _followed(
    *, cluster: Cluster, user: Actor, plan: runbook.Runbook, seconds: float
) -> RunbookProgress:
    actual, mirror = snapshot_of(cluster), Mirror.objects.filter(cluster=cluster).first()
    if mirror and (mirror.is_failing or mirror.is_stale):
        return follow(plan, actual, clock.now(), "The mirror is not up to date.")
    try:
        return follow(plan, actual, clock.now(), resting_fork(cluster, seconds))
    except OutOfTime:
        return follow(plan, actual, clock.now(), "There was no time to play it.")
