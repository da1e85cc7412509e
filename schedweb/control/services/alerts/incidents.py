"""What a channel is owed: one message when trouble starts, and one when all of it has ended."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from math import inf

from django.db.models import Q

from schedweb.control.models import Alert, Channel, Delivery, Incident, Silence
from schedweb.control.models.alerts import Subject
from schedweb.control.services.alerts import messages
from schedweb.control.services.alerts.findings import Look
from schedweb.control.services.alerts.kinds import KINDS
from schedweb.control.services.alerts.timing import MEMORY_SECONDS, Timing, covers

SETTLE_SECONDS = 3  # after an alert is noticed, so that one more look can find others like it
TOGETHER_SECONDS = 60  # for which a message waits for others that are about to be due
MOST_AT_ONCE = 3  # messages of one kind; more causes than that share one
QUIET_SECONDS = 60  # at most, for which trouble must stay away before its end is told
FLAPS, QUIET_AFTER_FLAPS = 3, 900  # for trouble that was told so often within the hour

Row = Incident | Delivery


def owed(
    look: Look,
    channel: Channel,
    timing: Timing,
    silences: Sequence[Silence],
    prepare: Callable[[Channel, Sequence[Alert]], Sequence[Alert]],
) -> Iterator[Row]:
    """The rows to save. `prepare` gives a message's alerts with their causes and fix up to date."""
    recent = Q(ended_at=None) | Q(ended_at__gte=look.now - MEMORY_SECONDS)
    incidents = list(Incident.objects.filter(recent, channel=channel).order_by("pk"))
    yield from _endings(look, channel, timing, incidents)
    told_at = {subject: each.started_at for each in incidents for subject in each.subjects()}
    untold = defaultdict(list)
    for alert in timing.open:
        is_silenced = any(silence.matches(alert) for silence in silences)
        if _is_news(alert, told_at) and covers(channel, alert) and not is_silenced:
            untold[alert.kind].append(alert)
    for alerts in untold.values():
        for group in _grouped(_due(alerts, channel, timing)):
            group.sort(key=lambda each: (-each.priority, each.since, each.subject))
            prepared = prepare(channel, group)
            incident = _incident(look, channel, group)
            yield incident
            yield Delivery.of(channel, messages.start(look, incident, prepared), look.now)


def _is_news(alert: Alert, told_at: Mapping[Subject, float]) -> bool:
    """Trouble that returns before its end was told is not. Another failed deployment is."""
    if alert.subject not in told_at:
        return True
    return not KINDS[alert.kind].waits and alert.seen_at > told_at[alert.subject]


def _endings(
    look: Look, channel: Channel, timing: Timing, incidents: Sequence[Incident]
) -> Iterator[Row]:
    """A silence does not keep back an end, since a pager would then never close its incident."""
    times_told = Counter(subject for each in incidents for subject in each.subjects(ended_too=True))
    usual = min(channel.after, QUIET_SECONDS)
    for incident in incidents:
        remaining = [
            subject[1:]
            for subject in incident.subjects()
            if not timing.is_over(
                subject, QUIET_AFTER_FLAPS if times_told[subject] >= FLAPS else usual
            )
        ]
        if len(remaining) == len(incident.remaining):
            continue
        incident.remaining = remaining
        if not remaining:
            incident.ended_at = look.now
            last = filter(None, map(timing.latest, incident.subjects(ended_too=True)))
            ended = [alert for alert in last if alert.resolved_at is not None]
            yield Delivery.of(channel, messages.end(look, incident, ended), look.now)
        yield incident


def _due(alerts: Sequence[Alert], channel: Channel, timing: Timing) -> list[Alert]:
    """Those of one kind to tell now. A rack's nodes fall silent over some seconds, not at once."""
    if not KINDS[alerts[0].kind].waits:
        return list(alerts)
    times = [
        max(timing.lasted_at(each, channel.after), each.seen_at + SETTLE_SECONDS) for each in alerts
    ]
    next_at = min((at for at in times if at > timing.now), default=inf)
    if next_at <= min(times) + TOGETHER_SECONDS:
        return []
    return [alert for alert, at in zip(alerts, times, strict=True) if at <= timing.now]


def _grouped(alerts: list[Alert]) -> list[list[Alert]]:
    groups = defaultdict(list)
    for alert in alerts:
        groups[alert.group].append(alert)
    return list(groups.values()) if len(groups) <= MOST_AT_ONCE else [alerts]


def _incident(look: Look, channel: Channel, alerts: Sequence[Alert]) -> Incident:
    members = [(each.namespace, each.object) for each in alerts]
    paths = {each.path for each in alerts}
    return Incident(
        channel=channel,
        key=secrets.token_hex(8),
        kind=alerts[0].kind,
        heading=messages.heading(alerts),
        members=members,
        remaining=members,
        path=paths.pop() if len(paths) == 1 else look.path("alerts"),
        since=min(each.since for each in alerts),
        started_at=look.now,
    )
