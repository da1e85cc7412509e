"""Functions on numbers."""

import math
import string
from collections.abc import Callable

from schedweb.hcl.conversion import mismatch, to_int, to_number
from schedweb.hcl.diagnostics import InvalidValue, quote
from schedweb.hcl.functions.library import Library
from schedweb.hcl.limits import MAX_DIGITS
from schedweb.hcl.numbers import Number, from_float, normalize
from schedweb.hcl.values import Value

library = Library()

_DIGITS = string.digits + string.ascii_lowercase + string.ascii_uppercase

library.define("abs", to_number)(abs)
library.define("ceil", to_number)(math.ceil)
library.define("floor", to_number)(math.floor)
library.define("max", to_number, rest=to_number)(lambda *numbers: max(numbers))
library.define("min", to_number, rest=to_number)(lambda *numbers: min(numbers))
library.define("signum", to_int)(lambda number: (number > 0) - (number < 0))


@library.define("log", to_number, to_number)
def _log(number: Number, base: Number) -> Value:
    return _approximately(lambda: math.log(float(number)) / math.log(float(base)))


@library.define("pow", to_number, to_number)
def _pow(number: Number, power: Number) -> Value:
    return _approximately(lambda: math.pow(number, power))


def _approximately(compute: Callable[[], float]) -> Value:
    try:
        result = compute()
    except (ValueError, ArithmeticError):
        raise InvalidValue("the result is not a finite number") from None
    return from_float(result)


@library.define("parseint", lambda value: value, to_int, steps=50)
def _parseint(text: Value, base: int) -> Value:
    if not isinstance(text, str):
        raise mismatch("text", text)
    if not 2 <= base <= len(_DIGITS):
        raise InvalidValue(f"the base must be from 2 to {len(_DIGITS)}")
    digits = text[1:] if text.startswith(("+", "-")) else text
    # Above base 36, capitals are digits of their own.
    digits = digits.lower() if base <= 36 else digits
    if not 0 < len(digits) <= MAX_DIGITS or not set(digits) <= set(_DIGITS[:base]):
        raise InvalidValue(f"{quote(text)} is not a whole number in base {base}")
    number = 0
    for digit in digits:
        number = number * base + _DIGITS.index(digit)
    return normalize(-number if text.startswith("-") else number)
