"""Building a string's or heredoc's node from its pieces: strip markers, `<<-` and directives."""

import re
from collections.abc import Callable

from schedweb.hcl import nodes
from schedweb.hcl.diagnostics import HclError, Span, did_you_mean, error
from schedweb.hcl.limits import MAX_DEPTH, too_deep
from schedweb.hcl.source import Source, compose
from schedweb.hcl.syntax.mask import unexpected
from schedweb.hcl.syntax.scanner import Embedded, Text, Token, without_outer_line_breaks

# Parses the tokens of an embedded expression, found that many directives deep.
ParseEmbedded = Callable[[list[Token], int], nodes.Expression]

_DIRECTIVES = ("if", "else", "endif", "for", "endfor")
_LOOK_AROUND = 24
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def build_template(source: Source, token: Token, parse: ParseEmbedded) -> nodes.Expression:
    span = source.span(token.start, token.end)
    texts = _trimmed_texts(token)
    match token.pieces:
        case ():
            return nodes.Literal(span, "")
        case (Text(),):
            return nodes.Literal(span, texts[0])
    parts = _Builder(source, token.pieces, texts, parse).parts(0, None, ())
    alone = len(token.pieces) == 1 and token.kind == "string"
    return nodes.Template(span, parts, unwrapped=alone)


def runtime_text(text: str, start: int, end: int) -> str:
    """The reference `text[start:end]` as `${...}`, spelt exactly as Nomad passes it on.

    Nomad keeps the spaces inside the reference's own braces. In looking for them it also copies
    any } that follows, so that `{"port": ${NOMAD_PORT_http}}` gains a brace.
    """
    before = text[max(0, start - _LOOK_AROUND) : start]
    opening = before.rstrip(" ")
    if not opening.endswith("${"):
        return "${" + text[start:end] + "}"
    after = text[end + 1 : end + _LOOK_AROUND]
    run = after[: len(after) - len(after.lstrip(" }"))]
    copies = [text[end : end + 1 + index] for index, found in enumerate(run) if found == "}"]
    return "${" + before[len(opening) :] + text[start:end] + "".join(copies) + "}"


def _trimmed_texts(token: Token) -> list[str]:
    """Each piece's text, after strip markers and `<<-`. In a heredoc both work line by line."""
    pieces = token.pieces
    split = _LINE.findall if token.kind == "heredoc" else lambda text: [text]
    lines = [split(piece.value) if isinstance(piece, Text) else [] for piece in pieces]
    for index, piece in enumerate(pieces):
        if isinstance(piece, Embedded):
            if piece.strips_before and index and (before := lines[index - 1]):
                before[-1] = before[-1].rstrip()
            if piece.strips_after and index + 1 < len(lines) and (after := lines[index + 1]):
                after[0] = after[0].lstrip()
    if token.text.startswith("<<-"):
        _remove_indent(lines)
    return [compose("".join(piece)) for piece in lines]


def _remove_indent(pieces: list[list[str]]) -> None:
    indented: list[tuple[list[str], int]] = []
    starts_line = True
    for lines in pieces:
        if starts_line and not lines:
            return
        for index, line in enumerate(lines):
            ends_line = line.endswith("\n")
            if starts_line and not (ends_line and line.isspace()):
                indented.append((lines, index))
            starts_line = ends_line
    indent = min((len(lines[i]) - len(lines[i].lstrip()) for lines, i in indented), default=0)
    for lines, index in indented:
        lines[index] = lines[index][indent:]


class _Builder:
    def __init__(
        self,
        source: Source,
        pieces: tuple[Text | Embedded, ...],
        texts: list[str],
        parse: ParseEmbedded,
    ) -> None:
        self._source = source
        self._pending = zip(pieces, texts, strict=True)
        self._parse = parse
        self._closer: tuple[str, Span] | None = None

    def parts(
        self, depth: int, opener: Span | None, until: tuple[str, ...]
    ) -> tuple[nodes.Expression, ...]:
        """The parts up to one of the directives in `until`, which is left in `_closer`."""
        if depth > MAX_DEPTH:
            raise too_deep(opener)
        parts: list[nodes.Expression] = []
        for piece, text in self._pending:
            span = self._source.span(piece.start, piece.end)
            if isinstance(piece, Text):
                parts.append(nodes.Literal(span, text))
                continue
            tokens = without_outer_line_breaks(piece.tokens)
            if not piece.is_directive:
                parts.append(self._parse(tokens, depth))
            elif tokens[0].text in until:
                self._expect(tokens[1], "end", "}")
                self._closer = (tokens[0].text, span)
                return tuple(parts)
            else:
                parts.append(self._directive(tokens, span, depth))
        if until:
            raise error(f"This directive is never closed with %{{ {until[-1]} }}.", opener)
        return tuple(parts)

    def _directive(self, tokens: list[Token], span: Span, depth: int) -> nodes.Expression:
        if tokens[0].text == "if":
            return self._if(tokens, span, depth)
        if tokens[0].text == "for":
            return self._for(tokens, span, depth)
        raise _stray_directive(tokens[0].text, span)

    def _if(self, tokens: list[Token], span: Span, depth: int) -> nodes.Expression:
        condition = self._parse(tokens[1:], depth)
        if_true, closer, end = self._section(depth, span, ("else", "endif"))
        if_false = nodes.Template(end, ())
        if closer == "else":
            if_false, _, end = self._section(depth, span, ("endif",))
        return nodes.Conditional(span.through(end), condition, if_true, if_false)

    def _for(self, tokens: list[Token], span: Span, depth: int) -> nodes.Expression:
        names = [self._expect(tokens[1], "name", 'a name after "for"')]
        if tokens[2].kind == ",":
            names.append(self._expect(tokens[3], "name", "a name after the comma"))
        keyword, *rest = tokens[2 * len(names) :]
        if keyword.text != "in":
            raise unexpected(self._source, keyword, '"in"')
        collection = self._parse(rest, depth)
        body, _, end = self._section(depth, span, ("endfor",))
        key_name = names[0] if len(names) == 2 else None
        return nodes.TemplateFor(span.through(end), key_name, names[-1], collection, body)

    def _section(
        self, depth: int, opener: Span, until: tuple[str, ...]
    ) -> tuple[nodes.Template, str, Span]:
        parts = self.parts(depth + 1, opener, until)
        assert self._closer is not None
        closer, end = self._closer
        return nodes.Template(opener.through(end), parts), closer, end

    def _expect(self, token: Token, kind: str, wanted: str) -> str:
        if token.kind != kind:
            raise unexpected(self._source, token, wanted)
        return token.text


def _stray_directive(keyword: str, span: Span) -> HclError:
    if keyword in _DIRECTIVES:
        opener = "for" if keyword == "endfor" else "if"
        return error(f"This %{{ {keyword} }} has no open %{{ {opener} }} to belong to.", span)
    message = "%{ starts a directive, such as if or for. To keep it as plain text, write %%{."
    return error(message, span, did_you_mean(keyword, _DIRECTIVES))
