"""The words of the messages."""

import re
from collections.abc import Sequence

from django.conf import settings
from django.urls import reverse
from msgspec.structs import replace

from schedweb.control.models import Alert, Channel, Delivery, Incident
from schedweb.control.services.alerts.findings import Look
from schedweb.control.services.alerts.kinds import KINDS
from schedweb.domain.job import JobKey
from schedweb.explain.words import duration, job_name, listing, moment
from schedweb.formats.notifications.values import Message

MOST_LINES = 5  # of alerts in full
MOST_NAMES = 50
LONGEST_NAME = 60
LATE_SECONDS = 300
_UNSAFE_IN_TITLE = re.compile(r"[^\w ./-]|(?<![^\W_])_|_(?![^\W_])")


def heading(alerts: Sequence[Alert]) -> str:
    """It becomes a mail header, or markup that no service escapes, so a name loses its signs."""
    kind, first = KINDS[alerts[0].kind], alerts[0]
    if len(alerts) > 1:
        return kind.many.format(f"{len(alerts):,}")
    name = _UNSAFE_IN_TITLE.sub("?", _name(*first.subject))
    return kind.one.format(name if len(name) <= LONGEST_NAME else f"{name[:LONGEST_NAME]}…")


def start(look: Look, incident: Incident, alerts: Sequence[Alert]) -> Message:
    first, others = alerts[0], alerts[1:]
    lines = [first.message, first.fix]
    if others:
        lines.append(f"Also: {_names([each.subject for each in others])}.")
        lines += [each.message for each in others[: MOST_LINES - 1]]
    lines.append(f"It began at {moment(incident.since)}.")
    title = f"{look.cluster.name}: {incident.heading}"
    link = _link(incident.channel, incident.path)
    return Message("failure", title, list(filter(None, lines)), link, incident.key)


def end(look: Look, incident: Incident, alerts: Sequence[Alert]) -> Message:
    """`alerts` lacks the members that ended long before the last."""
    ended_at = max((each.resolved_at or 0 for each in alerts), default=look.now)
    lines = [f"Resolved at {moment(ended_at)}, after {duration(ended_at - incident.since)}."]
    if len(incident.members) > 1:
        lines.append(f"It was about {_names(incident.subjects(ended_too=True))}.")
    lines += [each.ending for each in alerts[:MOST_LINES]]
    title = f"Resolved in {look.cluster.name}: {incident.heading}"
    link = _link(incident.channel, look.path("alerts"))  # the job itself may be gone
    return Message("success", title, lines, link, incident.key)


def as_sent(delivery: Delivery, now: float) -> Message:
    """One that has waited for a worker or for its channel must not pass for news."""
    message = delivery.message
    if message.tone != "failure" or now - delivery.created_at < LATE_SECONDS:
        return message
    late = f"This message is late. It tells how things were at {moment(delivery.created_at)}."
    return replace(message, lines=[late, *message.lines])


def trial(channel: Channel, key: str) -> Message:
    cluster = channel.cluster.name
    line = f"This is a test of the channel {channel.name}. Alerts of {cluster} will come here."
    link = _link(channel, reverse("alert-channels", args=[cluster]))
    return Message("info", f"{cluster}: a test from schedweb", [line], link, key)


def _name(kind: str, namespace: str, name: str) -> str:
    return job_name(JobKey(namespace, name)) if namespace and kind != "over-quota" else name


def _names(members: Sequence[Sequence[str]]) -> str:
    return listing([_name(*member) for member in members], limit=MOST_NAMES)


def _link(channel: Channel, path: str) -> str:
    return f"{settings.PUBLIC_URL or channel.site_url}{path}"
