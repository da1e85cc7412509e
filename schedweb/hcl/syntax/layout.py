"""Masking a whole file, while holding it to HCL's rules for lines, labels and braces."""

from schedweb.hcl.diagnostics import Diagnostic, HclError, LimitExceeded, Span, error, quote
from schedweb.hcl.limits import MAX_ERRORS
from schedweb.hcl.source import Source
from schedweb.hcl.syntax.mask import CLOSING, ExpressionMasker, Mask, unexpected
from schedweb.hcl.syntax.scanner import Embedded, Token


class Layout:
    """The mask of every well-formed statement in a file, and a problem for each of the others."""

    def __init__(self, source: Source, tokens: list[Token]) -> None:
        self.mask = Mask()
        self.problems: list[Diagnostic] = []
        self.attributes: list[tuple[int, int]] = []
        self._source = source
        self._tokens = tokens
        self._position = 0
        self._expressions = ExpressionMasker(source, tokens, self.mask)
        self._body(None)

    def _body(self, opener: Token | None) -> None:
        names: dict[str, Token] = {}
        while (token := self._tokens[self._position]).kind != "end":
            if token.kind == "}" and opener:
                return
            if token.kind == "newline":
                self._position += 1
            else:
                self._statement_or_skip(names)
        # After another error, a missing brace is more likely its echo than a fault of its own.
        if opener and not self.problems:
            message = "This block is never closed: a } is missing, here or in a block inside it."
            self.problems.append(Diagnostic(message, self._span(opener)))

    def _statement_or_skip(self, names: dict[str, Token]) -> None:
        start, masked, attributes = self._position, len(self.mask.tokens), len(self.attributes)
        try:
            self._statement(names)
        except LimitExceeded:
            raise
        except HclError as problem:
            self.problems += problem.diagnostics
            self.mask.truncate(masked)
            del self.attributes[attributes:]
            self._skip_statement(start)

    def _statement(self, names: dict[str, Token]) -> None:
        name = self._name()
        if self._tokens[self._position].kind == "=":
            self._attribute()
            self._end_of_line("a line break after the value (one setting a line, no commas)")
            if (first := names.setdefault(name.text, name)) is not name:
                message = f"{quote(name.text)} is already set, on line {self._span(first).line}."
                raise error(message, self._span(name))
        else:
            self._block(name)
            self._end_of_line("a line break after the block's closing }")

    def _name(self) -> Token:
        token = self._next()
        if token.kind == "string" and self._tokens[self._position].kind in ("=", "{"):
            raise error(
                "A name cannot be quoted here. Remove the quotes; or, for a key with dots in it, "
                'set the whole map with =, as in meta = { "a.b" = "c" }.',
                self._span(token),
            )
        if token.kind == "}":
            raise error("This } closes nothing: there is one too many.", self._span(token))
        if token.kind != "name" or "::" in token.text:
            raise unexpected(self._source, token, "the name of a setting or a block")
        self.mask.add(token, "x")
        return token

    def _attribute(self) -> None:
        start = len(self.mask.tokens) - 1
        self.mask.add(self._next(), "=")
        self._position = self._expressions.read(self._position)
        self.attributes.append((start, len(self.mask.tokens)))

    def _block(self, name: Token) -> None:
        labelled = False
        while (token := self._next()).kind in ("name", "string"):
            self._label(token)
            labelled = True
        if token.kind != "{":
            wanted = "{ on the same line as" if labelled else "= or { after"
            raise unexpected(self._source, token, f"{wanted} {quote(name.text)}")
        self.mask.add(token, "{")
        if self._tokens[self._position].kind in ("newline", "end", "}"):
            self._body(token)
        else:
            self._one_line_body()
        self.mask.add(self._next(), "}")

    def _label(self, token: Token) -> None:
        for piece in token.pieces:
            if isinstance(piece, Embedded):
                raise error(
                    "A block's label is fixed text and cannot hold ${ ... }. To compute a job's "
                    "name, set its id and name; for other blocks, use a dynamic block. If this is "
                    "a template for Terraform or envsubst, render it first.",
                    self._source.span(piece.start, piece.end),
                )
        self.mask.add(token, "x")

    def _one_line_body(self) -> None:
        advice = "a block written on one line holds one setting; for more, break the line after {"
        self._name()
        if (token := self._tokens[self._position]).kind != "=":
            raise unexpected(self._source, token, f"= ({advice})")
        self._attribute()
        if (token := self._tokens[self._position]).kind != "}":
            raise unexpected(self._source, token, f"}} ({advice})")

    def _end_of_line(self, wanted: str) -> None:
        if (token := self._tokens[self._position]).kind not in ("newline", "end"):
            raise unexpected(self._source, token, wanted)

    def _skip_statement(self, start: int) -> None:
        """Go on after a bad statement, unless its brackets leave the rest in doubt."""
        awaited: list[str] = []
        for position in range(start, len(self._tokens)):
            kind = self._tokens[position].kind
            if kind in CLOSING:
                awaited.append(CLOSING[kind])
            elif kind in CLOSING.values() and (not awaited or awaited.pop() != kind):
                break
            elif kind == "newline" and not awaited and len(self.problems) < MAX_ERRORS:
                self._position = position
                if self._tokens[position + 1].kind != "{":
                    return
        self._position = len(self._tokens) - 1

    def _next(self) -> Token:
        token = self._tokens[self._position]
        if token.kind != "end":
            self._position += 1
        return token

    def _span(self, token: Token) -> Span:
        return self._source.span(token.start, token.end)
