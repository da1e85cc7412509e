"""Versions and version ranges, for the `version` and `semver` operators."""

import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

_WORDS = r"[0-9A-Za-z~-]+(?:\.[0-9A-Za-z~-]+)*"
_VERSION = re.compile(
    rf"v?(?P<numbers>[0-9]{{1,18}}(?:\.[0-9]{{1,18}})*)"
    rf"(?:(?P<dash>-|(?=[A-Za-z~]))(?P<prerelease>{_WORDS}))?(?:\+{_WORDS})?"
)
_CLAUSE = re.compile(r"(!=|<=|>=|~>|=|<|>|)\s*(\S+)")
_COMPARISONS: dict[str, Callable[[object, object], bool]] = {
    "": operator.eq,
    "=": operator.eq,
    "!=": operator.ne,
}
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Version(NamedTuple):
    numbers: tuple[int, ...]  # as many as were written
    prerelease: str

    def padded(self, length: int) -> tuple[int, ...]:
        return (self.numbers + (0,) * length)[:length]

    def precedence(self, length: int) -> tuple[object, ...]:
        """A key under which a prerelease precedes its release, and numbers precede words."""
        words = [
            (0, len(word.lstrip("0")), word.lstrip("0")) if word.isdigit() else (1, 0, word)
            for word in self.prerelease.split(".")
        ]
        return (self.padded(length), not self.prerelease, words)


class Clause(NamedTuple):
    operator: str
    version: Version


def parse_version(text: str, *, semver: bool = False) -> Version | None:
    match = _VERSION.fullmatch(text)
    if not match or (semver and match["dash"] == ""):
        return None
    return Version(tuple(map(int, match["numbers"].split("."))), match["prerelease"] or "")


@lru_cache(maxsize=1024)
def parse_range(text: str, *, semver: bool) -> tuple[Clause, ...] | None:
    clauses = []
    for part in text.split(","):
        match = _CLAUSE.fullmatch(part.strip())
        version = parse_version(match[2], semver=semver) if match else None
        if not match or not version or (semver and match[1] == "~>"):
            return None
        clauses.append(Clause(match[1], version))
    return tuple(clauses)


def in_range(version_text: str, range_text: str, *, semver: bool) -> bool:
    version, clauses = parse_version(version_text), parse_range(range_text, semver=semver)
    if not version or not clauses:
        return False
    return all(_satisfies(version, clause, semver) for clause in clauses)


def _satisfies(version: Version, clause: Clause, semver: bool) -> bool:
    bound = clause.version
    length = max(len(version.numbers), len(bound.numbers))
    left, right = version.precedence(length), bound.precedence(length)
    if clause.operator in _COMPARISONS:
        return _COMPARISONS[clause.operator](left, right)
    names_this_prerelease = bound.prerelease and version.padded(length) == bound.padded(length)
    if not semver and version.prerelease and not names_this_prerelease:
        return False
    if clause.operator in _ORDERINGS:
        return bool(_ORDERINGS[clause.operator](left, right))
    if bound.prerelease and not version.prerelease:
        return False
    fixed = len(bound.numbers) - 1  # "~>" lets only the last written number grow
    return left >= right and version.padded(fixed) == bound.padded(fixed)
