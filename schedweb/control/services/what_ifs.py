"""Trying changes on a copy of a cluster. The cluster itself is never written to."""

import uuid
import zlib
from collections.abc import Sequence

import msgspec
from django.db import transaction

from schedweb.advice.what_if.changes import Step, SubmitJob
from schedweb.advice.what_if.outcome import WhatIfOutcome, what_if
from schedweb.control import access, clock
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster, WhatIf
from schedweb.control.questions import ADVICE, question
from schedweb.control.selectors.forks import resting_fork
from schedweb.control.selectors.what_ifs import scope_key, what_if_steps
from schedweb.control.store.history import audit, storable
from schedweb.domain.units import Units

KEPT_PER_USER = 100  # in each cluster


@question(ADVICE)
def what_if_preview(
    *, cluster: Cluster, user: Actor, steps: Sequence[Step], units: Units = Units.JOB_FILE
) -> WhatIfOutcome:
    for step in steps if cluster.scope else ():
        if isinstance(step, SubmitJob):
            access.require_namespace(cluster, step.job().namespace)
    return what_if(resting_fork(cluster), steps, units)


def what_if_ask(
    *, cluster: Cluster, user: Actor, steps: Sequence[Step], borrowed: bool = False
) -> WhatIf:
    """Like a preview, but the question and its answer are kept."""
    outcome = what_if_preview(cluster=cluster, user=user, steps=steps)
    row = WhatIf(
        cluster=cluster,
        what_if_id=str(uuid.uuid4()),
        user=user,
        borrowed=borrowed,
        asked_at=clock.now(),
        at=cluster.past.at if cluster.past else None,
        index=cluster.index,
        scope=scope_key(cluster),
        title=storable("; ".join(outcome.changes)),
        summary=storable(outcome.summary),
        safe=outcome.safe,
        packed_steps=_packed(steps),
        packed_outcome=_packed(outcome),
    )
    with transaction.atomic():
        row.save()
        own = WhatIf.objects.filter(cluster=cluster, user=user).order_by("-pk")
        own.filter(pk__in=list(own.values_list("pk", flat=True)[KEPT_PER_USER:])).delete()
    return row


def what_if_repeat(*, cluster: Cluster, user: Actor, earlier: WhatIf) -> WhatIf:
    """Ask the same of today's cluster. The earlier answer stays as it was."""
    borrowed = earlier.borrowed or earlier.user != user
    return what_if_ask(cluster=cluster, user=user, steps=what_if_steps(earlier), borrowed=borrowed)


def require_may_delete(*, cluster: Cluster, user: Actor, row: WhatIf) -> None:
    """Anyone may delete their own, and an operator anyone's."""
    access.require(user, Ability.READ if row.user == user else Ability.OPERATE, cluster)


def what_if_delete(*, cluster: Cluster, user: Actor, row: WhatIf) -> None:
    require_may_delete(cluster=cluster, user=user, row=row)
    with transaction.atomic():
        row.delete()
        audit(user, "what-if.delete", row.what_if_id, row.title, cluster.name)


def _packed(value: object) -> bytes:
    return zlib.compress(msgspec.json.encode(value), 1)
