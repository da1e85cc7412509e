"""Icons, badges and bars. Sizes are SVG attributes, since the pages may have no inline style."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from django import template
from django.templatetags.static import static
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from schedweb.explain.ranking import Candidate, Part, Placement

register = template.Library()

TERM_COLOURS = 6
SLIVER = 1.0  # percent of a bar, so that a few of thousands do not look like none
_TONES = {
    "good": "ready running complete available succeeded successful placed healthy active"
    " chosen fits on stable passes spared Normal",
    "warn": "degraded draining ineligible waiting blocked paused backing-off evicted partial"
    " disconnected unknown unhealthy Warning",
    "bad": "down failed lost stuck unschedulable unfit fails",
    "busy": "pending starting stopping deploying initializing delayed scheduling",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}
_TONE_ICONS = {"good": "check", "warn": "warning", "bad": "cross", "busy": "wait", "idle": "dash"}


class Scale(NamedTuple):
    """The ends of an axis that several score bars share."""

    low: float
    high: float


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    sprite = static("schedweb/icons.svg")
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name
    )


@register.simple_tag
def badge(word: str, tone: str = "") -> SafeString:
    """A state as a word, an icon and a colour. A known word has a default colour."""
    tone = tone or _TONE_OF.get(word, "idle")
    return format_html('<span class="badge {}">{}{}</span>', tone, icon(_TONE_ICONS[tone]), word)


@register.simple_tag
def bar(total: float, value: float, second: float = 0, tone: str = "") -> SafeString:
    """`value` of `total`, and after it `second`, hatched. Put the figures in text beside it."""
    first_width, second_width = (
        min(max(100 * part / total, SLIVER), 100) if total and part > 0 else 0
        for part in (value, second)
    )
    pieces = [("fill", 0, first_width), ("held", first_width, second_width)]
    return format_html('<svg class="bar {}" aria-hidden="true">{}</svg>', tone, _rectangles(pieces))


@register.filter
def score_scale(scored: Iterable[Candidate | Placement]) -> Scale:
    shares = [[part.share for part in each.parts] for each in scored]
    low = min((sum(share for share in own if share < 0) for own in shares), default=0)
    high = max((sum(share for share in own if share > 0) for own in shares), default=0)
    return Scale(low, max(high, 1))


@register.filter
def idle_terms(scored: Iterable[Candidate | Placement]) -> set[str]:
    """The parts that are zero for all of them, which a narrow table leaves out."""
    parts = [part for each in scored for part in each.parts]
    return {part.name for part in parts} - {part.name for part in parts if part.value}


@register.simple_tag
def score_bar(parts: Sequence[Part], scale: Scale) -> SafeString:
    """Each part's share of a score, stacked: gains to the right of zero, penalties to the left."""
    unit = 100 / (scale.high - scale.low)
    left = right = zero = -scale.low * unit
    pieces = []
    for position, part in enumerate(parts):
        width = abs(part.share) * unit
        if part.share < 0:
            start = left = left - width
        else:
            start, right = right, right + width
        pieces.append((term_class(position), start, width))
    if scale.low:
        pieces.append(("axis", zero - 0.4, 0.8))
    return format_html('<svg class="bar score" aria-hidden="true">{}</svg>', _rectangles(pieces))


@register.filter
def term_class(position: int) -> str:
    return f"term-{position % TERM_COLOURS}"


def _rectangles(pieces: Iterable[tuple[str, float, float]]) -> SafeString:
    drawn = ((name, f"{x:.2f}", f"{width:.2f}") for name, x, width in pieces if width > 0)
    return format_html_join("", '<rect class="{}" x="{}%" width="{}%" height="100%"/>', drawn)
