"""Numbers, units and names as they are written in explanations."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import msgspec

from schedweb.domain.job import JobKey, is_alias
from schedweb.domain.units import Units
from schedweb.engine import rule_named

OTHERS_WORK = "other namespaces' work"  # the name of every anonymous group
_PERIODS = ((86_400, "d"), (3_600, "h"), (60, "m"), (1, "s"))


class OutputValue(msgspec.Struct, frozen=True):
    """The base of what explanations return: plain values for templates, JSON and the terminal."""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def listing(items: Sequence[str], *, limit: int | None = None, joint: str = "and") -> str:
    """`a, b and c`, or `a, b and 7 more` past the limit."""
    if limit is not None and len(items) > limit + 1:
        items = [*items[:limit], f"{len(items) - limit:,} more"]
    if len(items) <= 1:
        return "".join(items)
    return f"{', '.join(items[:-1])} {joint} {items[-1]}"


def sentences(*parts: str) -> str:
    return " ".join(part for part in parts if part)


def sentence(clause: str) -> str:
    """Make a sentence of a clause that starts with one of our words, not with a name."""
    return f"{clause[:1].upper()}{clause[1:].removesuffix('.')}."


def amount(rule: str, number: int, units: Units = Units.JOB_FILE) -> str:
    """Exact: `4,096 MB`, `2 cores`."""
    return rule_named(rule, units).quantity(number)


def amounts(by_rule: Mapping[str, int], units: Units = Units.JOB_FILE) -> str:
    """`500 MHz of cpu, 4,096 MB of memory and 1 device`."""
    return listing([rule_named(r, units).named_quantity(n) for r, n in by_rule.items() if n])


def size(megabytes: float) -> str:
    """Rounded for a page. Nomad's MB are binary, so 1,024 of them are 1 GiB."""
    if abs(megabytes) >= 1024**2:
        return f"{_trim(megabytes / 1024**2)} TiB"
    if abs(megabytes) >= 1024:
        return f"{_trim(megabytes / 1024)} GiB"
    return f"{megabytes:,.0f} MiB"


def speed(megahertz: float) -> str:
    return f"{_trim(megahertz / 1000)} GHz" if abs(megahertz) >= 1000 else f"{megahertz:.0f} MHz"


def money(amount: float) -> str:
    """With two decimals; or up to four for a small amount, such as an hourly price."""
    small = f"{amount:.4f}".removesuffix("00")
    return small if 0 < amount < 1 else f"{amount:,.2f}"


def rounded(rule: str, number: int) -> str:
    """For totals. Amounts that a reader will compare or subtract need `amount`."""
    write = {"MHz": speed, "MB": size}.get(rule_named(rule).unit)
    return write(number) if write else amount(rule, number)


def duration(seconds: float) -> str:
    """The two largest units: `15m`, `1h 30m`."""
    left = round(seconds)
    parts: list[str] = []
    for length, unit in _PERIODS:
        whole, left = divmod(left, length)
        if whole or parts:
            parts.append(f"{whole}{unit}" if whole else "")
    return sentences(*parts[:2]) or "0s"


def moment(epoch: float) -> str:
    return f"{datetime.fromtimestamp(epoch, UTC):%Y-%m-%d %H:%M} UTC"


def instant(epoch: float) -> str:
    """As `moment`, to the second."""
    return f"{datetime.fromtimestamp(epoch, UTC):%Y-%m-%d %H:%M:%S} UTC"


def job_name(key: JobKey) -> str:
    """A job's id, with its namespace unless that is the default. Or a reservation's name."""
    if key.is_anonymous:
        return "a reservation" if key.is_reservation else "another namespace's job"
    if key.is_reservation or key.namespace == "default":
        return key.id
    return f"{key.namespace}/{key.id}"


def group_name(key: JobKey, group: str) -> str:
    if key.is_reservation:
        return job_name(key)
    return OTHERS_WORK if key.is_anonymous else f"{job_name(key)}.{group}"


def some_of(number: int, group: str) -> str:
    """`2 of api.web`, for a name that `group_name` gave."""
    if group == OTHERS_WORK:
        return f"{count(number, 'allocation')} of other namespaces"
    return f"{number:,} of {group}"


def allocation_name(key: JobKey, group: str, index: int) -> str:
    if key.is_anonymous:
        return "another namespace's allocation"
    return f"{group_name(key, group)}[{index}]"


def reservation_name(name: str) -> str:
    return "a reservation" if is_alias(name) else f"reservation {name}"


def _trim(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1000 else f"{number:,.1f}".removesuffix(".0")
