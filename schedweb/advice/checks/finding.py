"""What a check yields, before it is given a span of the text."""

from collections.abc import Collection
from typing import NamedTuple

from schedweb.explain.words import listing
from schedweb.hcl import Diagnostic, did_you_mean, quote

_NAMED = 5
_SHORT_WORD = 8


class Offer(Diagnostic, frozen=True):
    """A warning whose suggestion is an alternative that its message explains, not a spelling."""

    @property
    def text(self) -> str:
        return self.message


class Finding(NamedTuple):
    message: str
    line: int | None  # where the attribute or block in question starts
    word: str = ""  # the text in it that is at fault
    suggestion: str | None = None
    kind: type[Diagnostic] = Diagnostic


def unknown(message: str, line: int | None, word: str, known: Collection[str]) -> Finding:
    """For a name that no node has: offer the likely one, or else say what there is."""
    suggestion = _with_letters_swapped(word, known) or did_you_mean(word, known)
    if known and not suggestion:
        message += f" The cluster has {listing([quote(name) for name in known], limit=_NAMED)}."
    return Finding(message, line, word, suggestion)


def _with_letters_swapped(word: str, known: Collection[str]) -> str | None:
    """In a word as short as "wbe", a swap leaves too little alike for `did_you_mean`."""
    places = range(min(len(word) - 1, _SHORT_WORD))
    swaps = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in places)
    return next((swapped for swapped in swaps if swapped in known), None)
