"""Masking a whole file, while holding it to HCL's rules for lines, labels and braces."""

import msgspec

from schedweb.hcl.diagnostics import Diagnostic, HclError, LimitExceeded, Span, error, quote
from schedweb.hcl.limits import MAX_ERRORS
from schedweb.hcl.source import Source
from schedweb.hcl.syntax.expressions import CLOSING, ExpressionMasker
from schedweb.hcl.syntax.mask import Mask, unexpected
from schedweb.hcl.syntax.scanner import Embedded, Token


class Section(msgspec.Struct):
    """One body's mask. Its blocks are empty there, and each has a section of its own.

    Bodies come in few shapes, so the library's work on one usually serves for many.
    """

    mask: Mask = msgspec.field(default_factory=Mask)
    statements: list[tuple[int, int]] = []
    blocks: "list[Section]" = []


class Layout:
    """The masks of a file's well-formed statements, and a problem for each of the others."""

    def __init__(self, source: Source, tokens: list[Token]) -> None:
        self.problems: list[Diagnostic] = []
        self.unclosed: Diagnostic | None = None
        self._source = source
        self._tokens = tokens
        self._position = 0
        self.top = self._body(None)

    def _body(self, opener: Token | None) -> Section:
        section = Section()
        names: dict[str, Token] = {}
        while (token := self._tokens[self._position]).kind != "end":
            if token.kind == "}" and opener:
                return section
            if token.kind == "newline":
                self._position += 1
            else:
                self._statement_or_skip(section, names)
        if opener and self.unclosed is None:
            message = "This block is never closed: a } is missing, here or in a block inside it."
            self.unclosed = Diagnostic(message, self._span(opener))
        return section

    def _statement_or_skip(self, section: Section, names: dict[str, Token]) -> None:
        start, masked = self._position, len(section.mask.tokens)
        blocks = len(section.blocks)
        try:
            self._statement(section, names)
            section.statements.append((masked, len(section.mask.tokens)))
        except LimitExceeded:
            raise
        except HclError as problem:
            self.problems += problem.diagnostics
            section.mask.truncate(masked)
            del section.blocks[blocks:]
            self._skip_statement(start)

    def _statement(self, section: Section, names: dict[str, Token]) -> None:
        name = self._name(section)
        if self._tokens[self._position].kind == "=":
            self._attribute(section)
            self._end_of_line("a line break after the value (one setting a line, no commas)")
            if (first := names.setdefault(name.text, name)) is not name:
                message = f"{quote(name.text)} is already set, on line {self._span(first).line}."
                raise error(message, self._span(name))
        else:
            self._block(section, name)
            self._end_of_line("a line break after the block's closing }")

    def _name(self, section: Section) -> Token:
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
        section.mask.add(token, "x")
        return token

    def _attribute(self, section: Section) -> None:
        section.mask.add(self._next(), "=")
        self._position = ExpressionMasker(self._source, self._tokens, section.mask).read(
            self._position
        )

    def _block(self, section: Section, name: Token) -> None:
        labelled = False
        while (token := self._next()).kind in ("name", "string"):
            self._check_label(token)
            section.mask.add(token, "x")
            labelled = True
        if token.kind != "{":
            wanted = "{ on the same line as" if labelled else "= or { after"
            raise unexpected(self._source, token, f"{wanted} {quote(name.text)}")
        section.mask.add(token, "{")
        if self._tokens[self._position].kind in ("newline", "end", "}"):
            section.blocks.append(self._body(token))
        else:
            section.blocks.append(self._one_line_body())
        section.mask.add(self._next(), "}")

    def _check_label(self, token: Token) -> None:
        for piece in token.pieces:
            if isinstance(piece, Embedded):
                raise error(
                    "A block's label is fixed text and cannot hold ${ ... }. To compute a job's "
                    "name, set its id and name; for other blocks, use a dynamic block. If this is "
                    "a template for Terraform or envsubst, render it first.",
                    self._source.span(piece.start, piece.end),
                )

    def _one_line_body(self) -> Section:
        section = Section()
        advice = "a block written on one line holds one setting; for more, break the line after {"
        self._name(section)
        if (token := self._tokens[self._position]).kind != "=":
            raise unexpected(self._source, token, f"= ({advice})")
        self._attribute(section)
        if (token := self._tokens[self._position]).kind != "}":
            raise unexpected(self._source, token, f"}} ({advice})")
        section.statements.append((0, len(section.mask.tokens)))
        return section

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
