"""Resilience sweeps that run by themselves once a day, and whose findings become alerts."""

from collections.abc import Sequence

from schedweb.advice.selection import domains, target_of
from schedweb.control import access, clock
from schedweb.control.access import Ability, Actor
from schedweb.control.limits import TooMany
from schedweb.control.models import AlertWatch, Cluster
from schedweb.control.services.alerts.revisions import changing_alerts, watch_of
from schedweb.control.services.sweeps import sweep_start
from schedweb.control.store import history
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.explain.words import listing, sentences

PERIOD = 24 * 3600
MAX_ATTRIBUTES = 5


def daily_sweeps_set(*, cluster: Cluster, user: Actor, attributes: Sequence[str]) -> AlertWatch:
    """The first ones start at once. With no attributes, they are switched off."""
    access.require(user, Ability.CONFIGURE, cluster)
    distinct = list({target_of(each): each.strip() for each in attributes}.values())
    if len(distinct) > MAX_ATTRIBUTES:
        raise Refused(f"At most {MAX_ATTRIBUTES} attributes can be swept daily.")
    for attribute in distinct:
        domains(snapshot_of(cluster), attribute)  # refuses one that no node has
    with changing_alerts(cluster):
        AlertWatch.objects.filter(cluster=cluster).update(
            sweep_attributes=distinct, sweep_due_at=0, sweep_failure=""
        )
        history.audit(user, "sweep.daily", listing(distinct) or "off", "", cluster.name)
    return watch_of(cluster)


def daily_sweeps_start(cluster: Cluster, watch: AlertWatch) -> None:
    """They are noted as started only afterwards, since starting one twice does no harm."""
    if not watch.sweep_attributes or watch.sweep_due_at > clock.now():
        return
    failures = []
    for attribute in watch.sweep_attributes:
        try:
            sweep_start(cluster=cluster, user=None, attribute=attribute)
        except TooMany:
            return
        except Refused as refusal:
            failures.append(history.storable(str(refusal)))
    unchanged = AlertWatch.objects.filter(pk=watch.pk, sweep_attributes=watch.sweep_attributes)
    unchanged.update(sweep_due_at=clock.now() + PERIOD, sweep_failure=sentences(*failures))
