"""Pieces that tables repeat hundreds of times, where an included template would be slow."""

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from schedweb.control.selectors.usage import ResourceUsage
from schedweb.explain.verdicts import NodeVerdict, Verdict
from schedweb.explain.words import money
from schedweb.web.templating.filters import amount, figure, percent
from schedweb.web.templating.graphics import bar, icon

register = template.Library()
register.filter("money", money)

_PASSED = '<td class="passed">{} {}</td>'
_FAILED = '<td class="failed" title="{}">{}<span class="visually-hidden">Fails:</span> {}{}</td>'


@register.simple_tag
def gauge(usage: ResourceUsage, with_total: bool = False) -> SafeString:
    """How full a resource is, with the amounts on hover."""
    used, total = figure(usage.used, usage.resource), figure(usage.total, usage.resource)
    return format_html(
        '<span class="gauge" title="{} of {}">{}<span class="share">{}</span>{}</span>',
        *(used, total, bar(usage.total, usage.allocated, usage.reserved)),
        percent(usage.used, usage.total),
        format_html('<small class="wide-only">of {}</small>', total) if with_total else "",
    )


@register.simple_tag
def verdict_cells(node: NodeVerdict, indexes: list[int]) -> SafeString:
    """What the node had, for each of those rules. The headings say what was wanted."""
    return format_html_join("", "{}", ([_cell(node.verdicts[index])] for index in indexes))


def _cell(verdict: Verdict) -> SafeString:
    actual = amount(verdict.actual, verdict.rule)
    if verdict.passed:
        return format_html(_PASSED, icon("check"), actual)
    short = verdict.shortfall and verdict.unit and amount(verdict.shortfall, verdict.rule)
    gap = format_html(" <small>({} short)</small>", short) if short else ""
    if verdict.held_by:
        gap = format_html("{}<br><small>held by {}</small>", gap, verdict.held_by)
    return format_html(_FAILED, verdict.message, icon("cross"), actual, gap)
