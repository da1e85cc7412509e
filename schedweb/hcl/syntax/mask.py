"""The text that python-hcl2 is given in place of the user's.

The library refuses some valid HCL (`4096-512`, `!!x`, comments and line breaks in many places)
and accepts some that is invalid. So each token is replaced by a stand-in that it reads rightly,
and the rules about line breaks, which it does not hold, are checked on the way. Every stand-in
is SLOT characters wide: a position in the mask, divided by SLOT, is the token it stands for.
"""

from collections.abc import Iterator
from itertools import pairwise

import msgspec

from schedweb.hcl.diagnostics import HclError, error, quote
from schedweb.hcl.source import Source
from schedweb.hcl.syntax.scanner import Token

SLOT = 4
SHORT_MASK = 64  # a longer one is parsed in parts, which are likely to repeat

_RUN = 8  # so many items of one form are parsed together
OPERAND_ENDS = frozenset(("x", "1", ")", "]", "}", ".*", "[*]"))


class Folded(Token):
    """A long list or object, as one value. Each of `items` masks it with a few of its items."""

    items: "tuple[Mask, ...]" = ()


class Mask(msgspec.Struct, gc=False):
    """Tokens, and what stands in for each."""

    tokens: list[Token] = []
    stand_ins: list[str] = []

    def add(self, token: Token, stand_in: str) -> None:
        self.tokens.append(token)
        self.stand_ins.append(stand_in)

    def truncate(self, length: int) -> None:
        del self.tokens[length:], self.stand_ins[length:]

    def text(self) -> str:
        return "".join([stand_in.ljust(SLOT) for stand_in in self.stand_ins])

    def part(self, start: int, end: int) -> "Mask":
        return Mask(self.tokens[start:end], self.stand_ins[start:end])

    def fold(self, start: int, commas: list[int]) -> None:
        """Replace the list or object that runs from `start` to the end, cutting it at `commas`."""
        tokens, stand_ins = self.tokens, self.stand_ins
        opener, closer = tokens[start], tokens[-1]
        items = [
            Mask(
                [opener, opener, opener, *tokens[after + 1 : last + 1], closer],
                ["x", "=", opener.kind, *stand_ins[after + 1 : last + 1], closer.kind],
            )
            for after, last in self._runs([start, *commas, len(tokens) - 2])
        ]
        self.truncate(start)
        self.add(Folded("folded", opener.start, closer.end, opener.text, items=tuple(items)), "1")

    def _runs(self, cuts: list[int]) -> Iterator[tuple[int, int]]:
        """Each item by itself, except that several of one form go together."""
        for at in range(0, len(cuts) - 1, _RUN):
            run = cuts[at : at + _RUN + 1]
            first = self.stand_ins[run[0] + 1 : run[1] + 1]
            if len(first) <= _RUN and self.stand_ins[run[0] + 1 : run[-1] + 1] == first * _RUN:
                yield run[0], run[-1]
            else:
                yield from pairwise(run)


def describe_token(token: Token) -> str:
    match token.kind:
        case "newline":
            return "the end of the line"
        case "end":
            return "the closing }" if token.text else "the end of the file"
        case "string" | "heredoc":
            return f"a {token.kind}"
    return quote(token.text)


def unexpected(source: Source, token: Token, wanted: str) -> HclError:
    span = source.span(token.start, token.end)
    if token.kind == "invalid":
        return error(token.text, span)
    return error(f"Expected {wanted}, but found {describe_token(token)}.", span)
