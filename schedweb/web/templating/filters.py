"""Numbers, sizes and times as pages write them."""

import math
import re
from collections.abc import Callable, Mapping, Sized
from datetime import UTC, datetime

from django import template
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe

from schedweb.control.selectors.usage import other_resources
from schedweb.domain.allocation import Allocation
from schedweb.domain.units import Units
from schedweb.explain import words
from schedweb.explain.verdicts import Verdict
from schedweb.formats.moments import moment_text
from schedweb.web.export import iso_time
from schedweb.web.moments import at_moment, page_time

register = template.Library()

register.filter("size", words.size)
register.filter("speed", words.speed)
register.filter("duration", words.duration)
register.filter("job_name", words.job_name)
register.filter("moment", words.moment)
register.filter(words.instant)
register.filter(moment_text)
register.filter(at_moment)
register.filter("count", words.count)
register.filter("extras", other_resources)

_JUST_NOW = 5
_MINUTE = 60
_PERIODS = ((86_400, "d"), (3_600, "h"), (60, "m"), (1, "s"))
_TRIGGERS = {
    "alloc-failure": "an allocation failed",
    "alloc-reschedule": "a reschedule came due",
    "alloc-stop": "an allocation stopped",
    "deployment-watcher": "its rollout moved on",
    "partial-plan": "large work is committed in parts",
    "failed-follow-up": "its last evaluation ran out of time",
    "import": "it was imported",
    "job-deregister": "it was stopped",
    "job-register": "it was submitted",
    "job-scaling": "it was scaled",
    "mirror": "the mirror was refreshed",
    "node-drain": "a node is draining",
    "alloc-move": "an allocation was moved",
    "node-update": "a node changed",
    "preemption": "it was evicted",
    "queued-allocs": "it fell short before",
    "reservation-register": "it was made",
}


@register.filter
def number(value: int) -> str:
    return f"{value:,}"


@register.filter
def score(value: float) -> str:
    return f"{round(value, 3) + 0:.3f}".replace("-", "\N{MINUS SIGN}")


@register.filter
def amount(value: object, rule: str) -> str:
    """A rule's value: a number in that rule's unit, or text as it is."""
    if isinstance(value, int):
        return words.amount(rule, value, Units.PAGE)
    return "not set" if value is None else str(value)


@register.filter
def breakable(text: str) -> SafeString:
    """A dotted name or a list without spaces, which may break after each dot or comma."""
    return mark_safe(re.sub("(?<=[.,])", "<wbr>", escape(text)))


@register.filter
def entry(mapping: Mapping[object, object], key: object) -> object:
    return mapping.get(key)


@register.filter
def figure(value: int, resource: str) -> str:
    """An amount under a heading that names its resource, so devices need no noun."""
    return f"{value:,}" if resource in ("devices", "gpus") else words.rounded(resource, value)


@register.filter
def only(by_rule: dict[str, int], shortfalls: list[Verdict]) -> dict[str, int]:
    """The amounts that are short, or all of them if none of these is."""
    short = {verdict.rule for verdict in shortfalls}
    return {rule: value for rule, value in by_rule.items() if rule in short and value} or by_rule


@register.filter
def resource_name(resource: str) -> str:
    return {"cpu": "CPU", "gpus": "GPUs"}.get(resource) or resource.capitalize()


@register.filter
def less(total: int, shown: Sized) -> int:
    """How many a list leaves out."""
    return total - len(shown)


@register.filter
def elapsed(seconds: float) -> str:
    if seconds >= _MINUTE:
        return words.duration(seconds)
    return f"{max(seconds * 1000, 1):.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


@register.filter
def amounts(by_rule: dict[str, int]) -> SafeString:
    """`500 MHz · 4 GiB · 1 device`. Disk is named, to tell it from memory."""
    parts = (
        (words.amount(rule, value, Units.PAGE), " disk" if rule == "disk" else "")
        for rule, value in by_rule.items()
        if value
    )
    return format_html_join(" · ", '<span class="nowrap">{}{}</span>', parts)


@register.filter
def percent(part: float, whole: float) -> str:
    return f"{part / whole if whole else 0:.0%}"


@register.filter
def short_id(value: str) -> str:
    return value[:8]


@register.filter
def ago(epoch: float | None) -> SafeString | str:
    """`5m ago` or `in 2h`, with the exact time on hover."""
    if epoch is None:
        return ""
    seconds = page_time() - epoch
    if 0 <= seconds < _JUST_NOW:
        return _time(epoch, "just now")
    return _time(epoch, f"{_span(seconds)} ago" if seconds > 0 else f"in {_span(-seconds, round)}")


@register.filter
def time_of_day(epoch: float) -> SafeString:
    """`02:14:09`, in UTC."""
    return _time(epoch, f"{datetime.fromtimestamp(epoch, UTC):%H:%M:%S}")


@register.filter
def since(epoch: float) -> SafeString:
    """How long something has lasted: `5m`."""
    return _time(epoch, _span(max(page_time() - epoch, 0)))


@register.filter
def time_field(epoch: float) -> str:
    """The value of a `datetime-local` field, as browsers write it: without zero seconds."""
    return iso_time(epoch).removesuffix("Z").removesuffix(":00")


@register.filter
def next_second(epoch: float) -> int:
    """For a field of whole seconds, which must not go back to before the moment's last change."""
    return math.ceil(epoch)


def _span(seconds: float, whole: Callable[[float], int] = int) -> str:
    length, unit = next((period for period in _PERIODS if seconds >= period[0]), _PERIODS[-1])
    return f"{whole(seconds / length):,}{unit}"


def _time(epoch: float, text: str) -> SafeString:
    exact = iso_time(epoch)
    title = exact.replace("T", " ").replace("Z", " UTC")
    return format_html('<time datetime="{}" title="{}">{}</time>', exact, title, text)


@register.filter
def allocation_state(allocation: Allocation) -> str:
    """One word for what is wanted of it and what its node says."""
    if allocation.desired == "evict":
        return "evicted"
    if allocation.desired == "run" or allocation.status in ("failed", "lost"):
        return allocation.status
    return "stopped" if allocation.ended else "stopping"


@register.filter
def because(trigger: str) -> str:
    """Nomad's name for what asked for an evaluation, in plain words."""
    return _TRIGGERS.get(trigger, trigger)


@register.filter
def pairs(mapping: Mapping[str, object]) -> list[tuple[str, object]]:
    """Sorted. `mapping.items` would find a user's own key named "items"."""
    return sorted(mapping.items())
