"""The text that python-hcl2 is given in place of the user's.

The library refuses some valid HCL (`4096-512`, `!!x`, comments and line breaks in many places)
and accepts some that is invalid. So each token is replaced by a stand-in that it reads rightly,
and the rules about line breaks, which it does not hold, are checked on the way. Every stand-in
is SLOT characters wide: a position in the mask, divided by SLOT, is the token it stands for.
"""

import msgspec

from schedweb.hcl.diagnostics import HclError, error, quote
from schedweb.hcl.limits import MAX_DEPTH, too_deep
from schedweb.hcl.source import Source
from schedweb.hcl.syntax.scanner import Token

SLOT = 4

_STAND_INS = {"name": "x", "number": "1", "string": "1", "heredoc": "1", "-": "+"}
OPERAND_ENDS = frozenset(("x", "1", ")", "]", "}", ".*", "[*]"))
_OPERAND_STARTS = frozenset(("name", "number", "string", "heredoc", "{", "!"))
CLOSING = {"(": ")", "[": "]", "{": "}"}
_SEPARATORS = {
    "(": "a comma, an operator or the closing )",
    "[": "a comma or the closing ]",
    "{": "a comma or a line break between the object's items",
}


class Mask:
    """Tokens, and what stands in for each."""

    def __init__(self) -> None:
        self.tokens: list[Token] = []
        self.stand_ins: list[str] = []

    def add(self, token: Token, stand_in: str) -> None:
        self.tokens.append(token)
        self.stand_ins.append(stand_in)

    def truncate(self, length: int) -> None:
        del self.tokens[length:], self.stand_ins[length:]

    def text(self) -> str:
        return "".join([stand_in.ljust(SLOT) for stand_in in self.stand_ins])

    def part(self, start: int, end: int) -> "Mask":
        part = Mask()
        part.tokens, part.stand_ins = self.tokens[start:end], self.stand_ins[start:end]
        return part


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


class _Bracket(msgspec.Struct, gc=False):
    opener: Token
    is_for: bool
    awaits_in: bool


class ExpressionMasker:
    """Masks one expression, which ends at a line break or a closing brace outside its brackets."""

    def __init__(self, source: Source, tokens: list[Token], mask: Mask) -> None:
        self._source = source
        self._tokens = tokens
        self._mask = mask
        self._open: list[_Bracket] = []
        self._position = 0
        self._nestings = [0]

    def read(self, position: int) -> int:
        """Mask from `position`, and return the position of the first token that is not part."""
        self._position = position
        while True:
            token = self._tokens[self._position]
            after_operand = self._mask.stand_ins[-1] in OPERAND_ENDS
            if not self._open and self._ends_at(token, after_operand):
                if not after_operand:
                    raise unexpected(self._source, token, "a value")
                return self._position
            self._position += 1
            self._take(token, after_operand)
            self._count_nesting(token)

    def _count_nesting(self, token: Token) -> None:
        """Conditionals and splats nest with no brackets, until a comma starts another item."""
        nestings = self._nestings
        match self._mask.stand_ins[-1]:
            case ",":
                nestings[-1] = nestings[-2]
            case "?" | ".*" | "[*]" if token.kind != "newline":
                nestings[-1] += 1
                if nestings[-1] > MAX_DEPTH:
                    raise too_deep(self._source.span(token.start, token.end))

    @staticmethod
    def _ends_at(token: Token, after_operand: bool) -> bool:
        if token.kind in ("newline", "end", "}", ")", "]", ",", "="):
            return True
        return after_operand and token.kind in _OPERAND_STARTS

    def _take(self, token: Token, after_operand: bool) -> None:
        kind = token.kind
        if kind == "newline":
            self._line_break(token, after_operand)
        elif kind in _OPERAND_STARTS and (after_operand or self._is_after_grouping()):
            self._keyword(token)
        elif kind in (".", "[") and after_operand and self._splat(token):
            return
        elif kind in CLOSING:
            self._opener(token)
        elif kind in (")", "]", "}", "end"):
            self._closer(token)
        elif kind in ("-", "!") and not after_operand:
            self._unary(token)
        elif kind in ("invalid", "~}") or (kind == "=" and self._open[-1].opener.kind != "{"):
            raise unexpected(self._source, token, "an operator" if after_operand else "a value")
        else:
            self._mask.add(token, _STAND_INS.get(kind, kind))

    def _is_after_grouping(self) -> bool:
        return bool(self._open) and self._mask.stand_ins[-1] == "..."

    def _line_break(self, token: Token, after_operand: bool) -> None:
        """Line breaks separate an object's items, and mean nothing in other brackets."""
        bracket = self._open[-1]
        if bracket.opener.kind != "{" or bracket.is_for:
            return
        if after_operand:
            self._mask.add(token, ",")
        elif self._mask.stand_ins[-1] not in ("{", ","):
            raise unexpected(self._source, token, "a value")

    def _keyword(self, token: Token) -> None:
        """Only `in` and `if` may follow a value with nothing between."""
        bracket = self._open[-1]
        if not bracket.is_for:
            raise unexpected(self._source, token, self._separator(bracket))
        if token.text != ("in" if bracket.awaits_in else "if"):
            raise unexpected(self._source, token, '"in"' if bracket.awaits_in else "an operator")
        bracket.awaits_in = False
        self._mask.add(token, token.text)

    def _separator(self, bracket: _Bracket) -> str:
        if bracket.opener.kind == "{" and self._mask.stand_ins[-2] in ("{", ","):
            return "= after the key (an object cannot hold blocks)"
        return _SEPARATORS[bracket.opener.kind]

    def _splat(self, token: Token) -> bool:
        position = self._skip_line_breaks(self._position)
        if self._tokens[position].kind != "*":
            return False
        if token.kind == "[":
            position = self._skip_line_breaks(position + 1)
            if self._tokens[position].kind != "]":
                raise unexpected(self._source, self._tokens[position], "] after [*")
        kind = "[*]" if token.kind == "[" else ".*"
        self._mask.add(Token(kind, token.start, self._tokens[position].end, kind), kind)
        self._position = position + 1
        return True

    def _opener(self, token: Token) -> None:
        is_index = self._mask.stand_ins[-1] in OPERAND_ENDS
        self._mask.add(token, token.kind)
        position = self._skip_line_breaks(self._position)
        first = self._tokens[position]
        is_for = first.text == "for" and token.kind != "(" and not is_index
        self._open.append(_Bracket(token, is_for, is_for))
        self._nestings.append(self._nestings[-1])
        if is_for:
            name = self._tokens[self._skip_line_breaks(position + 1)]
            if name.kind != "name":
                wanted = 'a name after "for" (to use "for" as a key, put it in quotes)'
                raise unexpected(self._source, name, wanted)
            self._mask.add(first, "for")
            self._position = position + 1

    def _closer(self, token: Token) -> None:
        opener = self._open.pop().opener
        self._nestings.pop()
        closer = CLOSING[opener.kind]
        span = self._source.span(opener.start, opener.end)
        if token.kind == "end":
            raise error(f"This {opener.kind} is never closed with {closer}.", span)
        if token.kind != closer:
            wanted = f"{closer} to close the {opener.kind} on line {span.line}"
            raise unexpected(self._source, token, wanted)
        self._mask.add(token, closer)

    def _unary(self, token: Token) -> None:
        """A run of unary operators becomes one token, whose text lists them."""
        if self._mask.stand_ins[-1] != "!":
            self._mask.add(token, "!")
            return
        run = self._mask.tokens[-1]
        if len(run.text) >= MAX_DEPTH:
            raise too_deep(self._source.span(run.start, token.end))
        self._mask.tokens[-1] = Token("!", run.start, token.end, run.text + token.text)

    def _skip_line_breaks(self, position: int) -> int:
        while self._tokens[position].kind == "newline":
            position += 1
        return position
