"""The namespaces that a reader may know of."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache

PATTERN = re.compile(r"[a-zA-Z0-9*-]{1,128}")  # a namespace's name, where "*" is any text


@dataclass(frozen=True, slots=True)
class Scope:
    """A namespace is in it if it matches `granted`, and also `within` if that is not empty."""

    granted: tuple[str, ...]
    within: tuple[str, ...] = ()

    def __contains__(self, namespace: str) -> bool:
        return _contains(self, namespace)

    def __str__(self) -> str:
        narrower = (p for p in self.within if matches(p, self.granted))
        whole = (p for p in self.granted if not self.within or matches(p, self.within))
        return ", ".join(sorted({*narrower, *whole}) or self.within)


def matches(name: str, patterns: tuple[str, ...]) -> bool:
    """If `name` is itself a pattern, a match means that all of its names match."""
    return any(fnmatchcase(name, pattern) for pattern in patterns)


@lru_cache(maxsize=4096)
def _contains(scope: Scope, namespace: str) -> bool:
    is_name = bool(namespace) and not namespace.startswith("/")
    is_within = not scope.within or matches(namespace, scope.within)
    return is_name and is_within and matches(namespace, scope.granted)
