"""Numbers, sizes and times as pages write them."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from schedweb.control import clock
from schedweb.explain import words
from schedweb.web.export import iso_time

register = template.Library()

register.filter("size", words.size)
register.filter("speed", words.speed)
register.filter("duration", words.duration)
register.filter("job_name", words.job_name)
register.filter("count", words.count)

_JUST_NOW = 5
_PERIODS = ((86_400, "d"), (3_600, "h"), (60, "m"), (1, "s"))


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
        return words.rounded(rule, value)
    return "not set" if value is None else str(value)


@register.filter
def amounts(by_rule: dict[str, int]) -> str:
    """`500 MHz · 4 GiB · 1 device`. Disk is named, to tell it from memory."""
    return " · ".join(
        words.rounded(rule, value) + (" disk" if rule == "disk" else "")
        for rule, value in by_rule.items()
        if value
    )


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
    seconds = clock.now() - epoch
    if 0 <= seconds < _JUST_NOW:
        return _time(epoch, "just now")
    return _time(epoch, f"{_span(seconds)} ago" if seconds > 0 else f"in {_span(-seconds)}")


@register.filter
def since(epoch: float) -> SafeString:
    """How long something has lasted: `5m`."""
    return _time(epoch, _span(max(clock.now() - epoch, 0)))


def _span(seconds: float) -> str:
    length, unit = next((period for period in _PERIODS if seconds >= period[0]), _PERIODS[-1])
    return f"{seconds // length:,.0f}{unit}"


def _time(epoch: float, text: str) -> SafeString:
    exact = iso_time(epoch)
    title = exact.replace("T", " ").replace("Z", " UTC")
    return format_html('<time datetime="{}" title="{}">{}</time>', exact, title, text)
