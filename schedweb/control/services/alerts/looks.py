"""One look at a cluster for trouble, which stores its alerts with the messages that they cause.

It stores all or nothing, so one that is cut short by a crash is simply made again.
"""

import copy
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import TypeVar

from django.db import transaction
from django.db.models import F, Q
from django.forms.models import model_to_dict

from schedweb.control import clock, dispatch
from schedweb.control.access import NoSuchCluster
from schedweb.control.models import Alert, AlertWatch, Channel, Cluster, Silence
from schedweb.control.models.alerts import DEFAULT_AFTER
from schedweb.control.outages import is_outage
from schedweb.control.selectors.journal import surroundings
from schedweb.control.services.alerts import incidents
from schedweb.control.services.alerts.findings import Finding, Kind, Look
from schedweb.control.services.alerts.kinds import KINDS
from schedweb.control.services.alerts.timing import MEMORY_SECONDS, Timing, covers
from schedweb.control.store.history import storable
from schedweb.domain.errors import Refused
from schedweb.domain.scope import Scope

EXPLAINED_AT_ONCE = 20  # since other clusters wait meanwhile
# Until a cause is worked out again: at most, after any write, and once the trouble has changed.
FRESH_SECONDS, FRESH_AFTER_WRITE, FRESH_AFTER_CHANGE = 3600, 300, 60

R = TypeVar("R")

log = logging.getLogger(__name__)


def look_at(cluster: Cluster, watch: AlertWatch) -> bool:
    """At the present, or at a past moment that is no earlier than the last look.

    Return False if it was dropped, since another worker or an admin changed the alerts first.
    """
    now = cluster.now
    # Counted from the last change too, or an end that is told late would not know its time.
    remembered_from = min(now, watch.looked_at or now) - MEMORY_SECONDS
    recent = Q(resolved_at=None) | Q(resolved_at__gte=remembered_from)
    alerts = list(Alert.objects.filter(recent, cluster=cluster).order_by("pk"))
    stored = {alert.pk: model_to_dict(alert) for alert in alerts if alert.resolved_at is None}
    look = Look(cluster, watch, alerts, now)
    # What the last look found may have been over already, so it is looked for once more.
    fresh = (a for a in alerts if a.resolved_at is None and a.seen_at == watch.looked_at)
    has_changed = cluster.index != watch.index or any(fresh)
    for kind in KINDS.values():
        if has_changed if kind.reads_state else not cluster.past:
            logging_faults(cluster, partial(_update, look, kind))

    channels = list(Channel.objects.filter(cluster=cluster, created_at__lte=now).order_by("pk"))
    timing = Timing(alerts, now, _state_known_at(look))
    _raise_lasting(timing, channels)
    explainer = _Explainer(cluster, now)
    explainer.explain(each for each in timing.open if each.raised_at and each.explain_at <= now)
    # For a past moment, those of that time, and those under which its messages would now be sent.
    in_force = Q(created_at__lte=now, expires_at__gt=now) | Q(expires_at__gt=clock.now())
    silences = list(Silence.objects.filter(in_force, cluster=cluster))
    owed = [
        row
        for channel in channels
        for row in incidents.owed(look, channel, timing, silences, explainer.for_channel)
    ]
    altered = [
        each
        for each in alerts
        if each.pk is None or (each.pk in stored and stored[each.pk] != model_to_dict(each))
    ]
    if not (has_changed or altered or owed):
        return True
    return _store(look, [*altered, *owed], saw_work=has_changed and _has_work(look))


def _state_known_at(look: Look) -> float:
    if look.mirror is None:
        return look.now
    if look.cluster.past:
        return surroundings(look.cluster).unread_since or look.now
    return (look.mirror.succeeded_at or 0) if look.mirror.is_behind else look.now


def _has_work(look: Look) -> bool:
    """A new mirror is empty, which says nothing of when the trouble that it will bring began."""
    return bool(look.watch.looked_at or look.snapshot.jobs or look.snapshot.reservations)


def _update(look: Look, kind: Kind) -> None:
    """Open an alert for each new finding, and resolve those that are no longer found."""
    own = [each for each in look.alerts if each.kind == kind.name and each.resolved_at is None]
    for each in own:
        if ending := kind.superseded(look, each):
            each.resolved_at, each.ending = look.now, storable(ending)
    still_open = {(a.namespace, a.object): a for a in own if a.resolved_at is None}
    for finding in list(kind.find(look)):
        alert = still_open.pop((finding.namespace, storable(finding.object)), None)
        if alert is None:
            alert = _opened(look, kind, finding)
            look.alerts.append(alert)
        elif alert.summary != finding.summary:
            alert.explain_at = min(alert.explain_at, look.now + FRESH_AFTER_CHANGE)
            alert.fix = ""
        elif look.cluster.index != look.watch.index:  # the same lack may now have another cause
            alert.explain_at = min(alert.explain_at, look.now + FRESH_AFTER_WRITE)
        alert.summary, alert.path = storable(finding.summary), finding.path
        alert.priority = finding.priority
        if kind.explain is None:
            alert.cause = storable(finding.cause)
    for alert in still_open.values():
        alert.resolved_at, alert.ending = look.now, storable(kind.ending(look, alert))


def _opened(look: Look, kind: Kind, finding: Finding) -> Alert:
    since = min(finding.since or look.now, look.now)
    if kind.reads_state:  # it was not there at the last look, whatever else has waited longer
        since = max(since, look.watch.looked_at or 0)
    return Alert(
        cluster=look.cluster,
        kind=kind.name,
        namespace=finding.namespace,
        object=storable(finding.object),
        group=storable(finding.group),
        since=since,
        seen_at=look.now,
    )


def _raise_lasting(timing: Timing, channels: Sequence[Channel]) -> None:
    """Raise each alert that has lasted long enough for any channel that it would go to."""
    for alert in timing.open:
        if alert.raised_at is None:
            after = min((c.after for c in channels if covers(c, alert)), default=DEFAULT_AFTER)
            if timing.lasted_at(alert, after) <= timing.now:
                alert.raised_at = timing.now


class _Explainer:
    """Works out causes and fixes, once in a look. If that fails, the message goes without."""

    def __init__(self, cluster: Cluster, now: float) -> None:
        self._cluster, self._now = cluster, now
        self._explained: set[int] = set()  # by identity, since new alerts have no key yet
        self._fixed: set[int] = set()

    def explain(self, alerts: Iterable[Alert]) -> None:
        slow = [each for each in alerts if KINDS[each.kind].explain]
        by_kind = defaultdict(list)
        for alert in sorted(slow, key=lambda each: -each.priority)[:EXPLAINED_AT_ONCE]:
            if id(alert) not in self._explained:
                self._explained.add(id(alert))
                alert.explain_at = self._now + FRESH_SECONDS
                by_kind[alert.kind].append(alert)
        for name, own in by_kind.items():
            if explain := KINDS[name].explain:
                logging_faults(self._cluster, partial(explain, self._cluster, own))
            for alert in own:
                alert.cause = storable(alert.cause)

    def for_channel(self, channel: Channel, alerts: Sequence[Alert]) -> Sequence[Alert]:
        """One that takes only some namespaces gets copies, explained as to a reader of those."""
        self._prepare(alerts)
        if not channel.namespaces:
            return alerts
        cluster, copies = copy.copy(self._cluster), list(map(copy.copy, alerts))
        cluster.scope = Scope(tuple(channel.namespaces))
        for each in copies:
            each.make_anonymous()
        _Explainer(cluster, self._now)._prepare(copies)
        return copies

    def _prepare(self, alerts: Sequence[Alert]) -> None:
        """For a message, whose first alert gets a fix."""
        self.explain(alerts)
        if id(alerts[0]) not in self._fixed:
            self._fixed.add(id(alerts[0]))
            logging_faults(self._cluster, partial(self._fix, alerts[0]))

    def _fix(self, alert: Alert) -> None:
        alert.fix = ""
        if fix := KINDS[alert.kind].fix:
            alert.fix = storable(fix(self._cluster, alert))


def logging_faults(cluster: Cluster, work: Callable[[], R]) -> R | None:
    try:
        with suppress(NoSuchCluster):  # deleted meanwhile
            return work()
    except Refused as refusal:
        log.warning("An alert lacks a part: %s", refusal, extra={"cluster": cluster.name})
    except Exception as error:
        if is_outage(error):
            raise
        log.exception("Working out alerts crashed.", extra={"cluster": cluster.name})
    return None


def _store(look: Look, rows: Sequence[Alert | incidents.Row], *, saw_work: bool) -> bool:
    """All or nothing. If another worker or an admin was first, the next look starts from theirs."""
    watch = look.watch
    with transaction.atomic():
        unchanged = AlertWatch.objects.filter(pk=watch.pk, revision=watch.revision)
        looked_at = look.now if saw_work else watch.looked_at
        if not unchanged.update(
            revision=F("revision") + 1, index=look.cluster.index, looked_at=looked_at
        ):
            return False
        for row in rows:
            row.save()
        if not all(isinstance(row, Alert) for row in rows):
            transaction.on_commit(partial(dispatch.send, dispatch.DELIVERY_TASK))
    return True
