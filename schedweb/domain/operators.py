"""The operators of constraints and affinities. A side that a node lacks is None."""

import operator
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from typing import Any

import re2

from schedweb.domain.job import Constraint
from schedweb.domain.versions import in_range, parse_range

DISTINCT_HOSTS = "distinct_hosts"
DISTINCT_PROPERTY = "distinct_property"

EQUAL = ("=", "==", "is")
UNEQUAL = ("!=", "not")
ORDERINGS: dict[str, Callable[[Any, Any], bool]] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}

_BOOLEANS = dict.fromkeys(["1", "t", "T", "true", "TRUE", "True"], True)
_BOOLEANS |= dict.fromkeys(["0", "f", "F", "false", "FALSE", "False"], False)
_INTEGER = re.compile(r"[+-]?[0-9]{1,19}")
_FLOAT = re.compile(r"[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)(e[+-]?[0-9]+)?|inf|infinity)|nan", re.I)


def boolean_text(text: str | None) -> bool | None:
    """Read text as a boolean the way Nomad does. None means that it is neither."""
    return _BOOLEANS.get(text or "")


def switches_on(constraint: Constraint) -> bool:
    """Whether a `distinct_hosts` constraint is on: anything but false boolean text is."""
    return boolean_text(constraint.value) is not False


def distinct_hosts_setting(constraints: Iterable[Constraint]) -> Constraint | None:
    """The `distinct_hosts` constraint that counts at one level, which is the first."""
    return next((c for c in constraints if c.operator == DISTINCT_HOSTS), None)


def holds(name: str, left: str | None, right: str | None) -> bool:
    """Apply the operator called `name`."""
    if name in ("is_set", "is_not_set"):
        return (left is not None) == (name == "is_set")
    if name in UNEQUAL:
        return (left or "") != (right or "")
    if left is None or right is None or name not in _TESTS:
        return False
    return _TESTS[name](left, right)


def operand_problem(name: str, value: str) -> str | None:
    """Say why `value` is no pattern or version range, for the operators that need one."""
    if name == "regexp" and isinstance(problem := _pattern(value), str):
        return f"it is not an RE2 pattern ({problem})"
    if name in ("version", "semver") and not parse_range(value, semver=name == "semver"):
        if parse_range(value, semver=False) and "~>" in value:
            return 'semver has no "~>"; use the version operator, or ">=" and "<"'
        return 'it is not a version range such as ">= 1.2, < 2"'
    return None


@lru_cache(maxsize=256)
def _pattern(text: str) -> Any:
    """The compiled pattern, or RE2's complaint as text."""
    options = re2.Options()
    options.log_errors = False
    options.max_mem = 1 << 19  # so that a huge pattern is refused in milliseconds
    try:
        return re2.compile(text, options)
    except re2.error as error:
        (complaint,) = error.args
        return complaint.decode(errors="replace") if isinstance(complaint, bytes) else complaint


def _matches(left: str, right: str) -> bool:
    pattern = _pattern(right)
    return not isinstance(pattern, str) and pattern.search(left) is not None


def _ordered(compare: Callable[[Any, Any], bool], left: str, right: str) -> bool:
    if _INTEGER.fullmatch(left) and _INTEGER.fullmatch(right):
        return compare(int(left), int(right))
    if _FLOAT.fullmatch(left) and _FLOAT.fullmatch(right):
        return compare(float(left), float(right))
    return compare(left, right)  # code points sort as their UTF-8 bytes do


def _items(text: str) -> set[str]:
    return {item.strip() for item in text.split(",")}


_TESTS: dict[str, Callable[[str, str], bool]] = {
    **dict.fromkeys(EQUAL, operator.eq),
    **{name: partial(_ordered, compare) for name, compare in ORDERINGS.items()},
    "regexp": _matches,
    "version": partial(in_range, semver=False),
    "semver": partial(in_range, semver=True),
    "set_contains": lambda left, right: _items(right) <= _items(left),
    "set_contains_all": lambda left, right: _items(right) <= _items(left),
    "set_contains_any": lambda left, right: not _items(right).isdisjoint(_items(left)),
}

OPERATORS = (*_TESTS, *UNEQUAL, "is_set", "is_not_set", DISTINCT_HOSTS, DISTINCT_PROPERTY)
