"""Masking one expression, while holding it to HCL's rules for brackets and line breaks."""

import msgspec

from schedweb.hcl.diagnostics import error
from schedweb.hcl.limits import MAX_DEPTH, too_deep
from schedweb.hcl.source import Source
from schedweb.hcl.syntax.mask import OPERAND_ENDS, SHORT_MASK, Mask, unexpected
from schedweb.hcl.syntax.scanner import Token

_STAND_INS = {"name": "x", "number": "1", "string": "1", "heredoc": "1", "-": "+"}
_OPERAND_STARTS = frozenset(("name", "number", "string", "heredoc", "{", "!"))
CLOSING = {"(": ")", "[": "]", "{": "}"}
_SEPARATORS = {
    "(": "a comma, an operator or the closing )",
    "[": "a comma or the closing ]",
    "{": "a comma or a line break between the object's items",
}


class _Bracket(msgspec.Struct, gc=False):
    opener: Token
    is_for: bool
    awaits_in: bool
    start: int  # in the mask
    commas: list[int] | None  # their places, if this is a list or an object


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
        elif kind == ",":
            self._comma(token)
        else:
            self._mask.add(token, _STAND_INS.get(kind, kind))

    def _comma(self, token: Token) -> None:
        if (commas := self._open[-1].commas) is not None:
            commas.append(len(self._mask.tokens))
        self._mask.add(token, ",")

    def _is_after_grouping(self) -> bool:
        return bool(self._open) and self._mask.stand_ins[-1] == "..."

    def _line_break(self, token: Token, after_operand: bool) -> None:
        """Line breaks separate an object's items, and mean nothing in other brackets."""
        bracket = self._open[-1]
        if bracket.opener.kind != "{" or bracket.is_for:
            return
        if after_operand:
            self._comma(token)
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
        commas: list[int] | None = None if is_for or is_index or token.kind == "(" else []
        self._open.append(_Bracket(token, is_for, is_for, len(self._mask.tokens) - 1, commas))
        self._nestings.append(self._nestings[-1])
        if is_for:
            name = self._tokens[self._skip_line_breaks(position + 1)]
            if name.kind != "name":
                wanted = 'a name after "for" (to use "for" as a key, put it in quotes)'
                raise unexpected(self._source, name, wanted)
            self._mask.add(first, "for")
            self._position = position + 1

    def _closer(self, token: Token) -> None:
        bracket = self._open.pop()
        opener = bracket.opener
        self._nestings.pop()
        closer = CLOSING[opener.kind]
        if token.kind != closer:
            span = self._source.span(opener.start, opener.end)
            if token.kind == "end":
                raise error(f"This {opener.kind} is never closed with {closer}.", span)
            wanted = f"{closer} to close the {opener.kind} on line {span.line}"
            raise unexpected(self._source, token, wanted)
        self._mask.add(token, closer)
        is_long = len(self._mask.tokens) - bracket.start > SHORT_MASK
        if bracket.commas and is_long and self._mask.stand_ins[bracket.start - 1] != ".":
            self._mask.fold(bracket.start, bracket.commas)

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
