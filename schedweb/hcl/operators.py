"""Arithmetic, comparison, logic and indexing."""

import operator
from collections.abc import Callable
from fractions import Fraction

from schedweb.hcl.conversion import to_bool, to_int, to_number, to_string
from schedweb.hcl.diagnostics import InvalidValue, quote
from schedweb.hcl.numbers import Number, normalize
from schedweb.hcl.values import SetValue, Value, describe, identity, present


def _divide(left: Number, right: Number) -> Number:
    if right == 0:
        raise InvalidValue("cannot divide by zero")
    return Fraction(left, right)


def _remainder(left: Number, right: Number) -> Number:
    """It has the sign of the left side, and by zero it is the left side, as in Nomad."""
    return left - right * int(Fraction(left, right)) if right else left


_ARITHMETIC: dict[str, Callable[[Number, Number], Number]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "%": _remainder,
}
_ORDER: dict[str, Callable[[Number, Number], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def apply_binary(symbol: str, left: Value, right: Value) -> Value:
    if symbol in _ARITHMETIC:
        return normalize(_ARITHMETIC[symbol](to_number(left), to_number(right)))
    if symbol in _ORDER:
        return _ORDER[symbol](to_number(left), to_number(right))
    if symbol in ("==", "!="):
        return (identity(left) == identity(right)) == (symbol == "==")
    sides = to_bool(left), to_bool(right)
    return all(sides) if symbol == "&&" else any(sides)


def apply_unary(symbol: str, operand: Value) -> Value:
    return not to_bool(operand) if symbol == "!" else -to_number(operand)


def get_attribute(value: Value, name: str) -> Value:
    if not isinstance(value, dict):
        raise InvalidValue(f"{describe(value)} has no attribute {quote(name)}")
    if name not in value:
        raise UnknownKey(name, value)
    return present(value[name])


def get_index(value: Value, key: Value) -> Value:
    if isinstance(value, dict):
        return get_attribute(value, to_string(key))
    if isinstance(value, SetValue):
        raise InvalidValue("a set has no order, so it cannot be indexed")
    if not isinstance(value, list):
        raise InvalidValue(f"{describe(value)} cannot be indexed")
    index = to_int(key)
    if not 0 <= index < len(value):
        raise InvalidValue(f"there is no element {index} in a list of {len(value)}")
    return present(value[index])


class UnknownKey(InvalidValue):
    """It keeps the keys that are there, for a suggestion."""

    def __init__(self, name: str, known: dict[str, Value]) -> None:
        super().__init__(f"there is no key {quote(name)} here")
        self.name = name
        self.known = known
