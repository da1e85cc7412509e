"""`format` and `formatlist`."""

import re
from collections.abc import Sequence
from decimal import Context as DecimalContext
from decimal import Decimal
from fractions import Fraction

from schedweb.hcl.context import Context
from schedweb.hcl.conversion import to_bool, to_int, to_number, to_string
from schedweb.hcl.diagnostics import InvalidValue, quote
from schedweb.hcl.functions.library import Library, anything, string_list
from schedweb.hcl.functions.strings import characters
from schedweb.hcl.json_text import write_json
from schedweb.hcl.limits import MAX_DIGITS, Budget, TextBuilder
from schedweb.hcl.numbers import Number, format_number, nearest_binary
from schedweb.hcl.values import Value, weigh

library = Library()

_PART = re.compile(
    r"[^%]+|%%|%(?P<flags>[-+ #0]*+)(?P<width>[0-9]{0,18})(?P<dot>\.(?P<precision>[0-9]{0,18}))?"
    r"(?:\[(?P<argument>[1-9][0-9]{0,8})\])?(?P<letter>[A-Za-z]?)"
)
_STEPS_PER_VERB = 10
_INTEGER_PREFIXES = {"d": "", "b": "0b", "o": "0", "x": "0x", "X": "0X"}


class _Verb:
    """One `%...` in a format."""

    def __init__(self, match: re.Match[str]) -> None:
        self.text = match[0]
        self.flags = match["flags"]
        self.letter = match["letter"]
        self.width = int(match["width"] or 0)
        self.precision = int(match["precision"] or 0) if match["dot"] else None

    def apply(self, value: Value, budget: Budget) -> str:
        budget.spend(_STEPS_PER_VERB)
        budget.spend_text(self.width + (self.precision or 0))
        match self.letter:
            case "v":
                return self._padded(self._any(value, budget), budget)
            case "t":
                return to_string(to_bool(value))
            case "s" | "q":
                return self._padded(self._string(to_string(value), budget), budget)
            case "d" | "b" | "o" | "x" | "X":
                return self._integer(to_int(value))
            case "e" | "E" | "f" | "g" | "G":
                return self._real(to_number(value), budget)
        raise InvalidValue(f"{quote(self.text)} is not a format verb. For a % sign, write %%")

    def _any(self, value: Value, budget: Budget) -> str:
        if "#" not in self.flags and isinstance(value, str):
            return value
        if "#" not in self.flags and type(value) in (int, Fraction):
            number = to_number(value)
            return "-" + _general(-number, None) if number < 0 else _general(number, None)
        return write_json(value, budget)

    def _string(self, text: str, budget: Budget) -> str:
        if self.precision:
            text = "".join(characters(text, budget)[: self.precision])
        return write_json(text, budget) if self.letter == "q" else text

    def _padded(self, text: str, budget: Budget) -> str:
        missing = self.width and self.width - len(characters(text, budget))
        padding = ("0" if "0" in self.flags else " ") * missing
        return text + padding if "-" in self.flags else padding + text

    def _integer(self, number: int) -> str:
        if number == 0 and self.precision == 0:
            return ""
        digits = format(abs(number), self.letter).zfill(self.precision or 0)
        prefix = _INTEGER_PREFIXES[self.letter] if "#" in self.flags else ""
        return self._aligned(self._sign(number) + prefix, digits, zeros=self.precision is None)

    def _real(self, number: Number, budget: Budget) -> str:
        if (self.precision or 0) > MAX_DIGITS:
            raise InvalidValue(f"the precision is limited to {MAX_DIGITS} digits")
        budget.spend(_STEPS_PER_VERB)
        places = 6 if self.precision is None else self.precision
        size = max(number, -number)
        if self.letter == "f":
            digits = _fixed(size, places)
        elif self.letter in "eE":
            digits = _scientific(_significant(size, places + 1), places)
        else:
            digits = _general(size, self.precision)
        digits = digits.upper() if self.letter.isupper() else digits
        return self._aligned(self._sign(number), digits, zeros=True)

    def _sign(self, number: Number) -> str:
        return "-" if number < 0 else "+" if "+" in self.flags else " " * (" " in self.flags)

    def _aligned(self, sign: str, digits: str, *, zeros: bool) -> str:
        if zeros and "0" in self.flags and ("-" not in self.flags or self.letter in "eEfgG"):
            return sign + digits.rjust(self.width - len(sign), "0")
        text = sign + digits
        return text.ljust(self.width) if "-" in self.flags else text.rjust(self.width)


def _fixed(number: Number, places: int) -> str:
    digits = str(round(nearest_binary(number) * 10**places)).zfill(places + 1)
    return f"{digits[:-places]}.{digits[-places:]}" if places else digits


def _significant(number: Number, digits: int) -> Decimal:
    stored = nearest_binary(number)
    return DecimalContext(prec=digits).divide(stored.numerator, stored.denominator)


def _scientific(number: Decimal, places: int) -> str:
    digits = "".join(map(str, number.as_tuple().digits)).ljust(places + 1, "0")[: places + 1]
    return f"{digits[0]}{'.' * bool(places)}{digits[1:]}e{number.adjusted():+03}"


def _general(number: Number, precision: int | None) -> str:
    """Plain digits, or an exponent when the number is very large or small."""
    exact = precision is None
    rounded = Decimal(format_number(number)) if exact else _significant(number, precision or 1)
    rounded = rounded.normalize(DecimalContext(prec=3 * MAX_DIGITS))
    if -4 <= rounded.adjusted() < (6 if exact else precision or 1):
        return format(rounded, "f")
    return _scientific(rounded, len(rounded.as_tuple().digits) - 1)


def _render(layout: str, values: Sequence[Value], budget: Budget) -> str:
    result = TextBuilder(budget)
    position = highest = 0
    for match in _PART.finditer(layout):
        if match["flags"] is None:
            result.add("%" if match[0] == "%%" else match[0])
            continue
        position = int(match["argument"] or position + 1)
        highest = max(highest, position)
        if match["letter"] and position > len(values):
            raise InvalidValue(f"there is no value for {quote(match[0])}")
        value = weigh(values[position - 1], budget) if match["letter"] else None
        result.add(_Verb(match).apply(value, budget))
    if highest < len(values):
        raise InvalidValue(f"the format uses only {highest} of its {len(values)} values")
    return result.text()


@library.define("format", to_string, rest=anything, uses_context=True)
def _format(context: Context, layout: str, *values: Value) -> str:
    return _render(layout, values, context.budget)


@library.define("formatlist", to_string, rest=anything, uses_context=True)
def _formatlist(context: Context, layout: str, *values: Value) -> Value:
    lengths = {len(value) for value in values if isinstance(value, list)} or {1}
    if len(lengths) > 1:
        raise InvalidValue("the lists must all have the same length")
    rows = (
        [value[index] if isinstance(value, list) else value for value in values]
        for index in range(lengths.pop())
    )
    return string_list([_render(layout, row, context.budget) for row in rows])
