"""What a name that no node has was probably meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

from schedweb.advice.checks import vocabulary
from schedweb.engine import NodeTable

_MOST_COMPARED = 2000
_LONGEST = 100


def near(name: str, known: Iterable[str | None]) -> list[str]:
    """The two closest names. The cutoff is low, since a wrong one fails its trial."""
    fair = (other for other in known if other and other != name and len(other) <= _LONGEST)
    by_lower = {other.lower(): other for other in islice(fair, _MOST_COMPARED)}
    return [
        by_lower[each] for each in get_close_matches(name[:_LONGEST].lower(), by_lower, 2, 0.65)
    ]


def attributes_like(target: str, nodes: NodeTable) -> list[str]:
    """For `${meta.teir}`, `${attr.tier}` or a plain `meta.tier`: `${meta.tier}`."""
    name = target.removeprefix("${").removesuffix("}")
    known = sorted(vocabulary.targets(nodes))
    key = _key(name)
    found = [name] if name in known else [other for other in known if _key(other) == key]
    if not found:
        by_key = {_key(other): other for other in known}
        found = [by_key[each] for each in near(key, by_key)]
    return [meant for each in found if (meant := f"${{{each}}}") != target]


def _key(name: str) -> str:
    return name.removeprefix("node.").removeprefix("attr.").removeprefix("meta.")
