"""Exact numbers: an int when whole, otherwise a Fraction."""

import re
from decimal import Context, Decimal
from fractions import Fraction

from schedweb.hcl.diagnostics import InvalidValue, quote
from schedweb.hcl.limits import MAX_DIGITS

Number = int | Fraction

# Nomad computes with 512-bit floats, which shows when a third is written out.
_PRECISION_BITS = 512
_PRECISION_DIGITS = 153
_LARGEST = 10**MAX_DIGITS
_NUMBER = re.compile(r"[+-]?(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE]([+-]?[0-9]++))?")
_TOO_LONG = f"numbers are limited to {MAX_DIGITS} digits"


def parse_number(text: str) -> Number:
    match = _NUMBER.fullmatch(text)
    if match is None:
        raise InvalidValue(f"{quote(text)} is not a number")
    if len(text) > MAX_DIGITS or abs(int(match[1] or 0)) > MAX_DIGITS:
        raise InvalidValue(_TOO_LONG)
    return int(text) if text.isdigit() else normalize(Fraction(Decimal(text)))


def from_float(number: float) -> Number:
    """The number that a float prints as: 0.1, not the binary fraction nearest to it."""
    if number != number or abs(number) == float("inf"):
        raise InvalidValue("the result is not a finite number")
    return parse_number(repr(number))


def normalize(number: Number) -> Number:
    """Make a whole number an int, and keep any number small enough to compute with."""
    if abs(number.numerator) >= _LARGEST * number.denominator:
        raise InvalidValue(_TOO_LONG)
    if number.denominator > _LARGEST:
        number = nearest_binary(number) if abs(number) * _LARGEST >= 1 else 0
    return number.numerator if number.denominator == 1 else number


def format_number(number: Number) -> str:
    """The shortest decimal text, with no exponent, that reads back as the number."""
    if isinstance(number, int):
        return str(number)
    decimal = _decimal(number, _PRECISION_DIGITS)
    if decimal != number:
        target, digits = nearest_binary(number), _PRECISION_DIGITS
        while nearest_binary(Fraction(decimal := _decimal(target, digits))) != target:
            digits += 1
    return format(decimal, "f")


def _decimal(number: Fraction, digits: int) -> Decimal:
    context = Context(prec=digits)
    return context.divide(Decimal(number.numerator), Decimal(number.denominator)).normalize(context)


def nearest_binary(number: Number) -> Fraction:
    """The number as Nomad holds it, which decides how 0.125 and 2.675 are rounded."""
    exponent = number.numerator.bit_length() - number.denominator.bit_length()
    if abs(Fraction(number)) >= Fraction(2) ** exponent:
        exponent += 1
    unit = Fraction(2) ** (exponent - _PRECISION_BITS)
    return round(number / unit) * unit
