"""Amounts as people write them: 16384, 16,384, 16 GiB, 2,5 GHz, 8 x 2.4 GHz."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from typing import Literal, NamedTuple

from schedweb.domain.job import MAX_AMOUNT
from schedweb.domain.node import MAX_CORES
from schedweb.hcl.diagnostics import quote

# What 1.500 means. "points": one and a half, where a fraction makes sense. "either": the text may
# come from where it is fifteen hundred. "exact": it was a number and never text.
Marks = Literal["points", "either", "exact"]

_LEAST_WITHOUT_UNIT = 100
_QUANTITY = re.compile(
    r"(?:(?P<times>[0-9]{1,4})\s*[x*\N{MULTIPLICATION SIGN}]\s*)?"
    r"(?P<number>[0-9.,][0-9.,_'\N{RIGHT SINGLE QUOTATION MARK}\s]{0,30}?"
    r"(?:e[+-]?[0-9]{1,2})?)\s*(?P<unit>[a-z]*)"
)
_PRICE = re.compile(
    r"(?P<before>[A-Z]{0,3}[$€£¥₹]?)\s*(?P<number>[0-9.,][0-9.,'\s]{0,20}?)\s*"
    r"(?P<after>[$€£¥₹]|[A-Z]{3}|)(?:\s*(?:/|per )\s*(?P<period>[a-z]+))?"
)
_SIGNS = {"USD": "$", "US$": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_PLAIN = re.compile(r"[0-9]+|[0-9]*[.,][0-9]+")
_SCIENTIFIC = re.compile(r"[0-9]+([.,][0-9]+)?e[+-]?[0-9]+")
_GROUPED = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?P<mark>[^0-9])[0-9]{3}(?:(?P=mark)[0-9]{3})*)"
    r"(?:(?!(?P=mark))[.,](?P<decimals>[0-9]+))?"
)


@dataclass(frozen=True, eq=False)
class Scale:
    base: str
    larger: str
    units: dict[str, Fraction]  # in lower case, as multiples of the base


class Price(NamedTuple):
    amount: float
    currency: str  # empty if it is not stated
    period: str  # its first letter, so that "hr" is "hour"


# As in Nomad, whose "MB" is 2**20 bytes, a GB is a GiB.
SIZE = Scale(
    "MB",
    "GiB",
    {
        prefix + suffix: Fraction(1024) ** power
        for power, prefix in enumerate("kmgtp", -1)
        for suffix in ("", "b", "i", "ib")
    },
)
SPEED = Scale("MHz", "GHz", {"mhz": Fraction(1), "ghz": Fraction(1000)})


@lru_cache(maxsize=4096)
def amount(text: str, scale: Scale, *, unit: str = "", marks: Marks = "points") -> int:
    """The amount in the scale's base unit. `unit` is for text that names none.

    Raises ValueError.
    """
    match = _quantity(text)
    unit = match["unit"] or unit if match else ""
    if not match or (unit and unit not in scale.units):
        raise ValueError(
            f"{quote(text)} is not an amount. Write a number of {scale.base}, "
            f"or one with a unit, such as 16 {scale.larger}."
        )
    factor = scale.units.get(unit, Fraction(1))
    digits = match["number"].strip()
    if marks == "exact" or _SCIENTIFIC.fullmatch(digits):
        number = Fraction(digits.replace(",", "."))
    else:
        number = _number(digits, factor <= 1, decimal_commas=marks == "either")
    value = number * factor * int(match["times"] or 1)
    if factor == 1 and value.denominator != 1:
        raise ValueError(f"{quote(text)} is not a whole number of {scale.base}. Add its unit.")
    if value > MAX_AMOUNT:
        raise ValueError(f"{quote(text)} is more than any machine has.")
    return round(value)


def capacity(text: str, scale: Scale, *, unit: str = "", marks: Marks = "points") -> int:
    """A node's cpu or memory, where a small bare number is surely cores or gigabytes."""
    value = amount(text, scale, unit=unit, marks=marks)
    if not value:
        raise ValueError("It must be more than 0.")
    if value < _LEAST_WITHOUT_UNIT and not text.strip()[-1].isalpha():
        likely = f"{value} x 2.4 GHz" if scale is SPEED else f"{value} GiB"
        raise ValueError(
            f"{value} {scale.base} is very little for a node. "
            f'Write the unit, as in "{likely}", or "{value} {scale.base}" if you mean it.'
        )
    return value


@lru_cache(maxsize=4096)
def core_count(cpu: str) -> int | None:
    """The 8 of "8 x 2.4 GHz". None if the text gives only a total."""
    match = _quantity(cpu)
    times = int(match["times"] or 0) if match else 0
    return times if 1 <= times <= MAX_CORES else None


@lru_cache(maxsize=4096)
def price(text: str) -> Price:
    """A number, with any currency around it and any period after it. Raises ValueError."""
    match = _PRICE.fullmatch(unicodedata.normalize("NFKC", text).strip())
    if not match:
        raise ValueError(f"{quote(text)} is not a price. Write a number, such as 120.50.")
    digits, currency = match["number"].strip(), match["before"] + match["after"]
    has_thousands = "," in digits and any(sign in currency for sign in "$£")
    number = _number(digits, has_thousands, decimal_commas="€" in currency or "EUR" in currency)
    stated = match["before"] or match["after"]
    return Price(float(number), _SIGNS.get(stated, stated), (match["period"] or "")[:1])


def check_point(text: str) -> None:
    """For a price from where commas may be decimal. Raises ValueError for one such as 1.150."""
    if _PLAIN.fullmatch(text):
        _number(text, whole_expected=False, decimal_commas=True)


def _quantity(text: str) -> re.Match[str] | None:
    return _QUANTITY.fullmatch(unicodedata.normalize("NFKC", text).strip().lower())


def _number(text: str, whole_expected: bool, decimal_commas: bool) -> Fraction:
    plain = Fraction(text.replace(",", ".")) if _PLAIN.fullmatch(text) else None
    grouped = None
    if match := _GROUPED.fullmatch(text):
        grouped = Fraction(f"{match['whole'].replace(match['mark'], '')}.{match['decimals'] or 0}")
    if plain is None or grouped is None:
        if (only := plain if grouped is None else grouped) is None:
            raise ValueError(f"{quote(text)} is not a number.")
        return only
    if whole_expected and ("," in text or decimal_commas or plain.denominator != 1):
        return grouped
    if not whole_expected and "." in text and not decimal_commas:
        return plain
    raise ValueError(
        f"{quote(text)} could be {float(plain):g} or {grouped}. Write whichever you mean that way."
    )
