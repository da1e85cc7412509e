"""Keeping alerts' messages back for a time. What is still wrong afterwards is told then."""

from schedweb.control import access, clock
from schedweb.control.access import Ability, Actor
from schedweb.control.models import Cluster, Silence
from schedweb.control.selectors.alerts import silence_get, silences_of
from schedweb.control.services.alerts.kinds import KINDS
from schedweb.control.services.alerts.revisions import changing_alerts
from schedweb.control.store import history
from schedweb.domain.errors import Refused
from schedweb.explain.words import duration, listing, moment

MAX_SECONDS = 30 * 24 * 3600
MAX_SILENCES = 200


def silence_create(
    *,
    cluster: Cluster,
    user: Actor,
    expires_at: float | None = None,
    kind: str = "",
    namespace: str = "",
    object: str = "",
    comment: str = "",
) -> Silence:
    access.require(user, Ability.OPERATE, cluster, namespace or None)
    now = clock.now()
    if expires_at is None or not now < expires_at <= now + MAX_SECONDS:
        raise Refused(f"A silence must end in the future, within {duration(MAX_SECONDS)}.")
    if kind and kind not in KINDS:
        raise Refused(f"The kinds of alert are {listing(list(KINDS))}.")
    with changing_alerts(cluster):
        if silences_of(cluster.unscoped()).count() >= MAX_SILENCES:
            raise Refused(f"A cluster may have {MAX_SILENCES} silences at most.")
        silence = Silence.objects.create(
            cluster=cluster,
            kind=kind,
            namespace=namespace,
            object=object,
            comment=comment,
            username=user.username if user else "",
            created_at=now,
            expires_at=expires_at,
        )
        until = f"until {moment(expires_at)}"
        history.audit(user, "silence.create", str(silence), until, cluster.name)
    return silence


def silence_end(*, cluster: Cluster, user: Actor, id: int) -> Silence:
    access.require(user, Ability.READ, cluster)
    with changing_alerts(cluster):
        silence = silence_get(cluster, id)
        access.require(user, Ability.OPERATE, cluster, silence.namespace or None)
        silence.expires_at = clock.now()
        silence.save(update_fields=["expires_at"])
        history.audit(user, "silence.end", str(silence), "", cluster.name)
    return silence
