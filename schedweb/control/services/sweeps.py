"""Asking for resilience sweeps, and calling them off."""

from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from schedweb.advice.resilience.sweep import Resilience, begin
from schedweb.advice.selection import target_of
from schedweb.control import access, clock, dispatch
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster, Sweep
from schedweb.control.models.sweeps import UNFINISHED
from schedweb.control.questions import ADVICE, question
from schedweb.control.store import history
from schedweb.control.store.save import as_json
from schedweb.control.store.snapshots import indexed_snapshot
from schedweb.control.write.transaction import cluster_lock
from schedweb.domain.errors import Conflict, NotFound

KEPT = 20  # finished sweeps of each cluster
AT_ONCE = 3  # unfinished sweeps of each user


def sweeps_of(cluster: Cluster) -> QuerySet[Sweep]:
    return Sweep.objects.filter(cluster=cluster).order_by("-pk")


def sweep_get(cluster: Cluster, id: int) -> Sweep:
    if id >= 2**63 or (sweep := sweeps_of(cluster).filter(pk=id).first()) is None:
        raise NotFound(f"There is no sweep {id}. Each cluster keeps its newest {KEPT}.")
    return sweep


def sweep_start(*, cluster: Cluster, user: Actor, attribute: str) -> Sweep:
    """If the same sweep is under way already, that one is the answer."""
    findings, index = _begun(cluster=cluster, user=user, attribute=attribute)
    target, username, now = target_of(attribute), user.username if user else "", clock.now()
    with cluster_lock(cluster):
        unfinished = Sweep.objects.filter(status__in=UNFINISHED)
        if same := unfinished.filter(cluster=cluster, target=target).first():
            return same
        if user and unfinished.filter(username=username).count() >= AT_ONCE:
            raise Conflict(f"You have {AT_ONCE} sweeps under way. Wait for one, or cancel it.")
        oldest = sweeps_of(cluster).exclude(status__in=UNFINISHED)[KEPT - 1 :]
        Sweep.objects.filter(pk__in=list(oldest.values_list("pk", flat=True))).delete()
        transaction.on_commit(partial(dispatch.send, dispatch.SWEEP_TASK))
        return Sweep.objects.create(
            cluster=cluster,
            target=target,
            username=username,
            data=as_json(findings),
            created_at=now,
            attended_at=now,
            first_index=index,
            last_index=index,
        )


@question(ADVICE)
def _begun(*, cluster: Cluster, user: Actor, attribute: str) -> tuple[Resilience, int]:
    current = indexed_snapshot(cluster)
    return begin(current.snapshot, attribute), current.index


def sweep_cancel(*, cluster: Cluster, user: Actor, id: int) -> Sweep:
    """It keeps what it has found. Viewers may cancel only their own."""
    access.require(user, Ability.READ, cluster)
    sweep = sweep_get(cluster, id)
    if user and sweep.username != user.username:
        access.require(user, Ability.OPERATE, cluster)
    with transaction.atomic():
        unfinished = Sweep.objects.filter(pk=sweep.pk, status__in=UNFINISHED)
        if unfinished.update(status="cancelled", attended_at=clock.now()):
            history.audit(user, "sweep.cancel", sweep.target, "", cluster.name)
    return sweep_get(cluster, id)
