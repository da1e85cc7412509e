"""Which of the rows about alerts are no longer needed."""

from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from schedweb.control import clock
from schedweb.control.models import Alert, AlertWatch, Cluster, Delivery, Incident, Silence
from schedweb.control.selectors.journal import next_change_at
from schedweb.control.services.alerts.timing import MEMORY_SECONDS


def prunable_alerts(cluster: Cluster, cutoff: float) -> Iterator[QuerySet[Any]]:
    """Nothing that is open or unsent is among them, however old."""
    watch = AlertWatch.objects.filter(cluster=cluster).first()
    unseen_since = watch and next_change_at(cluster, watch.index)  # where the next look may be
    forgotten_at = (unseen_since or clock.now()) - MEMORY_SECONDS
    alerts = Alert.objects.filter(cluster=cluster, resolved_at__lt=forgotten_at)
    yield alerts.filter(raised_at=None) | alerts.filter(resolved_at__lt=cutoff)
    yield Incident.objects.filter(channel__cluster=cluster, ended_at__lt=forgotten_at)
    yield Silence.objects.filter(cluster=cluster, expires_at__lt=forgotten_at)
    messages = Delivery.objects.filter(channel__cluster=cluster, tried_at__lt=cutoff)
    yield messages.exclude(status="pending")
