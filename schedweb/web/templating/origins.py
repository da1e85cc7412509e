"""The sentence that says since when a job is short, with links to what it names."""

import hashlib

from django import template
from django.template import Context
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from schedweb.advice.origins.values import NodeName, Origin
from schedweb.advice.origins.wording import Part, Time, origin_parts
from schedweb.domain.job import JobKey
from schedweb.web.moments import at_moment
from schedweb.web.templating.links import job_link, node_link

register = template.Library()


@register.simple_tag
def origin_slot(key: JobKey) -> str:
    """An element's id. A job's own may be any text."""
    return f"origin-{hashlib.blake2b(repr(key).encode(), digest_size=8).hexdigest()}"


@register.simple_tag(takes_context=True)
def origin_sentence(context: Context, origin: Origin) -> SafeString:
    return format_html_join("", "{}", ([_linked(context, part)] for part in origin_parts(origin)))


def _linked(context: Context, part: Part) -> str:
    if isinstance(part, Time):
        url = reverse("overview", args=[context["cluster"].name])
        link = '<a class="nowrap" href="{}" title="Open this moment">{}</a>'
        return format_html(link, at_moment(url, part.seen_at), part.text)
    if isinstance(part, JobKey):
        return job_link(context, part)
    return node_link(context, part.id, part.name) if isinstance(part, NodeName) else part
