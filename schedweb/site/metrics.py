"""`/metrics`, for Prometheus. A token sees the clusters that its user may read."""

from collections.abc import Iterable, Iterator
from itertools import accumulate

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector

from schedweb.api.authentication import bearer_secret
from schedweb.control import access
from schedweb.control.access import Ability
from schedweb.control.selectors.health import readiness
from schedweb.control.selectors.metrics import ClusterFigures, cluster_figures
from schedweb.control.services.tokens import token_authenticate
from schedweb.control.store.totals import BOUNDS


@login_not_required
@require_safe
@never_cache
def metrics(request: HttpRequest) -> HttpResponse:
    user = token_authenticate(secret) if (secret := bearer_secret(request)) else None
    if user is None:
        hint = 'Send a valid token in the header "Authorization: Bearer TOKEN".\n'
        return HttpResponse(hint, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
    if not access.can(user, Ability.READ):
        return HttpResponse(f"You may not {Ability.READ.value}.\n", "text/plain", 403)
    opened = (access.opened(user, each) for each in access.visible_clusters(user))
    report = _Report(map(cluster_figures, filter(None, opened)))
    return HttpResponse(generate_latest(report), CONTENT_TYPE_LATEST)


class _Report(Collector):
    def __init__(self, clusters: Iterable[ClusterFigures]) -> None:
        self._clusters = list(clusters)

    def collect(self) -> Iterator[Metric]:
        ready = GaugeMetricFamily("schedweb_ready", "Whether a part works.", labels=["part"])
        for part, works in readiness().items():
            ready.add_metric([part], works)
        yield ready
        yield from self._queues()
        yield from self._totals()
        yield self._times()
        yield self._disagreements()
        yield from self._troubles()

    def _troubles(self) -> list[Metric]:
        missing = _gauge("job_missing_allocations", "What a short job lacks.", "namespace", "job")
        age = _gauge("mirror_age_seconds", "The time since Nomad was last read.")
        firing = _gauge("alerts_firing", "Alerts that are raised and not resolved.", "kind")
        unsent = _gauge("alert_messages_unsent", "Messages that wait in the outbox.", "channel")
        for cluster in self._clusters:
            for key, number in cluster.missing.items():
                missing.add_metric([cluster.name, *key], number)
            if cluster.mirror_age is not None:
                age.add_metric([cluster.name], cluster.mirror_age)
            for kind, number in cluster.firing.items():
                firing.add_metric([cluster.name, kind], number)
            for channel, number in cluster.unsent.items():
                unsent.add_metric([cluster.name, channel], number)
        return [missing, age, firing, unsent]

    def _disagreements(self) -> Metric:
        about = "Jobs for which schedweb finds room and Nomad does not."
        jobs = GaugeMetricFamily("schedweb_mirror_disagreements", about, labels=["cluster"])
        for cluster in self._clusters:
            if cluster.disagreements is not None:
                jobs.add_metric([cluster.name], cluster.disagreements)
        return jobs

    def _queues(self) -> list[Metric]:
        labels = ["cluster", "state"]
        depth = GaugeMetricFamily("schedweb_queue_depth", "Open evaluations.", labels=labels)
        age = GaugeMetricFamily("schedweb_queue_age_seconds", "The longest wait.", labels=labels)
        for cluster in self._clusters:
            for state, number in cluster.depth.items():
                depth.add_metric([cluster.name, state], number)
            for state, seconds in cluster.age.items():
                age.add_metric([cluster.name, state], seconds)
        return [depth, age]

    def _totals(self) -> list[Metric]:
        evaluations = _counter("evaluations", "Attempts that were committed.", "outcome")
        placements = _counter("placements", "Allocations that were placed.")
        evictions = _counter("evictions", "Allocations that were evicted to make room.")
        events = _counter("mirror_events", "What has happened in a mirrored Nomad.", "reason")
        for cluster in self._clusters:
            if cluster.totals is None:
                continue
            evaluations.add_metric([cluster.name, "decided"], cluster.totals.decided)
            evaluations.add_metric([cluster.name, "failed"], cluster.totals.failed)
            placements.add_metric([cluster.name], cluster.totals.placements)
            evictions.add_metric([cluster.name], cluster.totals.evictions)
            for reason, number in sorted(cluster.totals.events.items()):
                events.add_metric([cluster.name, reason], number)
        return [evaluations, placements, evictions, events]

    def _times(self) -> Metric:
        times = HistogramMetricFamily(
            "schedweb_evaluation_seconds", "How long deciding took.", labels=["cluster"]
        )
        bounds = [*map(str, BOUNDS), "+Inf"]
        for cluster in self._clusters:
            if cluster.totals is None:
                continue
            buckets = list(zip(bounds, accumulate(cluster.totals.buckets), strict=True))
            times.add_metric([cluster.name], buckets, cluster.totals.seconds)
        return times


def _gauge(name: str, about: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"schedweb_{name}", about, labels=["cluster", *labels])


def _counter(name: str, about: str, *labels: str) -> CounterMetricFamily:
    return CounterMetricFamily(f"schedweb_{name}", about, labels=["cluster", *labels])
