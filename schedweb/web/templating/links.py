"""Links to the things in the current cluster, by their names."""

from urllib.parse import unquote

from django import template
from django.template import Context
from django.urls import reverse
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString
from django.utils.text import capfirst

from schedweb.control.selectors import volumes
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import Job, JobKey, is_alias
from schedweb.domain.node import Node
from schedweb.domain.volume import Volume
from schedweb.explain.volume_facts import plugin_text, volume_name
from schedweb.explain.words import job_name, reservation_name
from schedweb.web.by_namespace import BY_NAMESPACE
from schedweb.web.moments import shows_past

register = template.Library()
register.filter(plugin_text)


def subject_url(cluster: str, key: JobKey) -> str:
    """The page of the job or the reservation that a key names."""
    if key.is_reservation:
        return reverse("reservation", args=[cluster, key.id])
    return reverse("job", args=[cluster, key])


@register.filter
def in_namespace(job_id: str, namespace: str) -> JobKey:
    return JobKey(namespace, job_id)


@register.simple_tag(takes_context=True)
def job_link(context: Context, key: JobKey, text: str = "") -> str:
    """History is kept after a job is purged, so a purged job is named without a link."""
    cluster, text = context["cluster"], text or job_name(key)
    if (key.is_reservation and not cluster.scope) or key in snapshot_of(cluster).jobs:
        return _link(subject_url(cluster.name, key), text)
    return escape(text)


@register.simple_tag(takes_context=True)
def node_link(context: Context, node_id: str, name: str) -> str:
    cluster, name = context["cluster"], name or node_id[:8]
    nodes = snapshot_of(cluster).nodes
    if node := nodes.get(node_id):
        text = nodes.title(node) if name == node.name else name
        url = reverse("node", args=[cluster.name, node_id])
        return escape(text) if cluster.scope else _link(url, text)
    return escape(name)


@register.simple_tag(takes_context=True)
def allocation_link(context: Context, allocation_id: str, name: str = "") -> SafeString:
    if is_alias(allocation_id):
        return escape(name)
    url = reverse("allocation", args=[context["cluster"].name, allocation_id])
    return _link(url, name or allocation_id[:8])


@register.simple_tag(takes_context=True)
def reservation_link(context: Context, name: str) -> SafeString:
    text, cluster = capfirst(reservation_name(name)), context["cluster"]
    if cluster.scope or is_alias(name):
        return escape(text)
    return _link(reverse("reservation", args=[cluster.name, name]), text)


@register.simple_tag(takes_context=True)
def evaluation_link(context: Context, evaluation_id: str, text: str = "") -> SafeString:
    url = reverse("evaluation", args=[context["cluster"].name, evaluation_id])
    return _link(url, text or evaluation_id[:8])


@register.simple_tag(takes_context=True)
def volume_link(context: Context, volume: Volume) -> SafeString:
    url = reverse("volume", args=[context["cluster"].name, *volume.key])
    return _link(url, volume_name(volume))


@register.simple_tag(takes_context=True)
def mounts_of(context: Context, job: Job) -> list[volumes.Mount]:
    return volumes.job_mounts(snapshot_of(context["cluster"]), job)


@register.simple_tag(takes_context=True)
def volumes_of_allocation(context: Context, allocation: Allocation) -> list[Volume]:
    return volumes.allocation_volumes(snapshot_of(context["cluster"]), allocation)


@register.simple_tag(takes_context=True)
def volumes_of_node(context: Context, node: Node) -> list[Volume]:
    return volumes.node_volumes(snapshot_of(context["cluster"]), node)


@register.simple_tag(takes_context=True)
def tab(context: Context, label: str, route: str, *arguments: object) -> SafeString:
    """A link that is marked while its own page is the one shown. The past has fewer tabs."""
    if (
        (cluster := context.get("cluster"))
        and cluster.past
        and not shows_past(unquote(reverse(route, args=arguments)))
    ):
        return SafeString()
    if cluster and cluster.scope and route not in BY_NAMESPACE:
        return SafeString()
    is_current = context["request"].resolver_match.url_name == route
    current = SafeString(' aria-current="page"' if is_current else "")
    return format_html('<a href="{}"{}>{}</a>', reverse(route, args=arguments), current, label)


def _link(url: str, text: str) -> SafeString:
    return format_html('<a href="{}">{}</a>', url, text)
