"""Splitting text into tokens. A string or heredoc is one token, which holds its pieces."""

import re

import msgspec

from schedweb.hcl.diagnostics import HclError, error, quote
from schedweb.hcl.limits import MAX_DEPTH, MAX_TOKENS, exceeded, too_deep
from schedweb.hcl.source import BYTE_ORDER_MARK, Source
from schedweb.hcl.syntax.causes import bad_character


class Token(msgspec.Struct, gc=False):
    """`kind` is name, number, string, heredoc, newline, end, invalid, or the symbol itself.

    An invalid token's `text` says what is wrong with it.
    """

    kind: str
    start: int
    end: int
    text: str = ""
    pieces: "tuple[Text | Embedded, ...]" = ()


class Text(msgspec.Struct, gc=False):
    """Literal text in a template, with its escapes resolved."""

    start: int
    end: int
    value: str


class Embedded(msgspec.Struct, gc=False):
    """`${ ... }` or `%{ ... }`. The last of its tokens is an end token, at the closing brace."""

    start: int
    end: int
    is_directive: bool
    strips_before: bool
    strips_after: bool
    tokens: list[Token]


_NAME = r"[^\W\d][\w\u0300-\u036f-]*+"
# Before 3.11.5, and so on Debian 12, `(?:...)*+` may keep what a failed last round had read.
# A final alternative that never matches, `(?!)`, makes it go back.
_TOKEN = re.compile(
    rf"""(?:[ \t]++|/\*.*?\*/|(?!))*+(?:
      (?P<name>{_NAME}(?:::{_NAME})*+)
    | (?P<newline>(?:(?:\r?\n|(?:\#|//)[^\n]*+\n?)[ \t]*+)++)
    | (?P<string>")
    | (?P<number>[0-9](?:\.*+(?:[0-9]++|[eE][+-]?[0-9])|(?!))*+)
    | (?P<heredoc><<-?(?P<marker>{_NAME})\r?\n)
    | (?P<broken><<|/\*)
    | (?P<symbol>\.\.\.|=>|[=!<>]=|&&|\|\||~}}|[-+*/%<>=!?:.,(){{}}\[\]])
    | (?P<end>\Z)
    | (?P<invalid>.)
    )""",
    re.VERBOSE | re.DOTALL,
)
_QUOTED_TEXT = re.compile(r'(?:[^"\\$%\r\n]++|\\[^\r\n]|\$\$\{|%%\{|[$%](?!\{)|(?!))*+')
_HEREDOC_TEXT = re.compile(r"(?:[^$%\n]++|\$\$\{|%%\{|[$%](?!\{)|(?!))*+\n?")
_LONE_NAME = re.compile(rf"^[^\S\n]*+({_NAME})[^\S\r\n]*+(?=\r*+$)", re.MULTILINE)
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)|\$\$\{|%%\{")
_ESCAPED = {r"\n": "\n", r"\r": "\r", r"\t": "\t", r"\"": '"', "\\\\": "\\"}
_ESCAPED |= {"$${": "${", "%%{": "%{"}
_BROKEN = {
    "/*": "This comment is never closed: add */ where it ends.",
    "<<": "A heredoc starts with << or <<-, then a name such as EOT, then at once a line break.",
}
_OPENERS = frozenset("([{")
_CLOSERS = frozenset((")", "]", "}", "~}"))


def scan(source: Source) -> tuple[list[Token], Token | None]:
    """Every token, the last being an end token; and the first stray character, if there is one.

    Scanning stops where a string, heredoc or comment is left open.
    """
    scanner = _Scanner(source)
    tokens: list[Token] = []
    try:
        scanner.read_tokens(tokens, inside=None)
    except _Unterminated as stop:
        size = len(source.text)
        tokens += [stop.token, Token("end", size, size)]
    return tokens, scanner.first_stray


def is_name(text: str) -> bool:
    return re.fullmatch(_NAME, text) is not None


def without_outer_line_breaks(tokens: list[Token]) -> list[Token]:
    """The tokens of a lone expression, where a line break matters only inside brackets."""
    kept = []
    depth = 0
    for token in tokens:
        depth += (token.kind in _OPENERS) - (token.kind in _CLOSERS)
        if token.kind != "newline" or depth > 0:
            kept.append(token)
    return kept


class _Unterminated(Exception):
    """After this, no one can tell what is text and what is code."""

    def __init__(self, start: int, end: int, message: str) -> None:
        self.token = Token("invalid", start, end, message)


class _Scanner:
    def __init__(self, source: Source) -> None:
        self.first_stray: Token | None = None
        self._source = source
        self._text = source.text
        self._position = 1 if source.text.startswith(BYTE_ORDER_MARK) else 0
        self._depth = 0
        self._count = 0

    def read_tokens(self, tokens: list[Token], inside: int | None) -> None:
        """Read to the end of the file, or of the `${` or `%{` that opened at `inside`."""
        floor = self._depth
        braces = 0
        while True:
            token = self._token()
            tokens.append(token)
            kind = token.kind
            if kind in _OPENERS:
                braces += kind == "{"
                self._descend(token.start)
            elif kind in _CLOSERS:
                braces -= kind.endswith("}")
                self._depth = max(floor, self._depth - 1)
                if inside is not None and braces < 0:
                    token.kind, self._depth = "end", floor
                    return
            elif kind == "end":
                if inside is not None:
                    raise self._unclosed(inside)
                return

    def _token(self) -> Token:
        match = _TOKEN.match(self._text, self._position)
        assert match is not None
        assert match.lastgroup is not None
        kind = match.lastgroup
        start, end = match.span(kind)
        self._position = end
        if kind == "newline":
            return Token(kind, start, start)
        self._count_token(start)
        text = match[kind]
        match kind:
            case "string":
                return self._string(start)
            case "heredoc":
                return self._heredoc(start, match["marker"])
            case "broken":
                raise _Unterminated(start, end, _BROKEN[text])
            case "invalid":
                return self._stray(Token(kind, start, end, bad_character(text)))
        return Token(text if kind == "symbol" else kind, start, end, text)

    def _string(self, start: int) -> Token:
        pieces: list[Text | Embedded] = []
        problem = None
        while True:
            begin, end = self._take(_QUOTED_TEXT)
            if end > begin:
                try:
                    pieces.append(Text(begin, end, self._unescape(begin, end)))
                except HclError as bad:
                    problem = problem or bad.diagnostics[0]
            if self._text.startswith('"', end):
                break
            if not self._text.startswith(("${", "%{"), end):
                stop = self._open_string(start, end)
                self._stray(stop.token)
                raise stop
            pieces.append(self._embedded())
        self._position += 1
        if problem and problem.span:
            return Token("invalid", problem.span.start, problem.span.end, problem.message)
        return Token("string", start, self._position, pieces=tuple(pieces))

    def _unescape(self, start: int, end: int) -> str:
        def resolve(match: re.Match[str]) -> str:
            escape = match[0]
            if escape in _ESCAPED:
                return _ESCAPED[escape]
            code = int(escape[2:], 16) if len(escape) > 2 else -1
            if 0 <= code < 0xD800 or 0xDFFF < code <= 0x10FFFF:
                return chr(code)
            raise error(
                f"{escape} is not an escape that HCL knows. For a backslash, write two: \\{escape}",
                self._source.span(start + match.start(), start + match.end()),
            )

        return _ESCAPE.sub(resolve, self._text[start:end])

    def _heredoc(self, start: int, marker: str) -> Token:
        opening = self._text[start : self._position].rstrip()
        pieces: list[Text | Embedded] = []
        begin = self._position
        while not (last := _LONE_NAME.match(self._text, self._position)) or last[1] != marker:
            line_start, end = self._take(_HEREDOC_TEXT)
            if end == len(self._text):
                line = self._source.span(start, start).line
                message = f"The heredoc on line {line} never ends: no line is just {quote(marker)}."
                raise _Unterminated(end, end, message)
            if end == line_start or self._text[end - 1] != "\n":
                pieces += [*self._heredoc_text(begin, end), self._embedded()]
                begin = self._position
        pieces += self._heredoc_text(begin, self._position)
        self._position = last.end()
        return Token("heredoc", start, self._position, opening, tuple(pieces))

    def _heredoc_text(self, start: int, end: int) -> list[Text]:
        value = self._text[start:end].replace("$${", "${").replace("%%{", "%{")
        return [Text(start, end, value)] if value else []

    def _embedded(self) -> Embedded:
        start = self._position
        strips_before = self._text.startswith("~", start + 2)
        self._position += 3 if strips_before else 2
        self._count_token(start)
        self._descend(start)
        tokens: list[Token] = []
        self.read_tokens(tokens, inside=start)
        self._depth -= 1
        is_directive, strips_after = self._text[start] == "%", tokens[-1].text == "~}"
        return Embedded(start, self._position, is_directive, strips_before, strips_after, tokens)

    def _stray(self, token: Token) -> Token:
        self.first_stray = self.first_stray or token
        return token

    def _take(self, pattern: re.Pattern[str]) -> tuple[int, int]:
        match = pattern.match(self._text, self._position)
        assert match is not None
        self._position = match.end()
        return match.span()

    def _open_string(self, start: int, end: int) -> _Unterminated:
        if curly := re.search("[“”]", self._text[start:end]):
            at = start + curly.start()
            return _Unterminated(at, at + 1, bad_character(curly[0]))
        message = (
            "This string is not closed on its line. Add the closing quote, "
            "or for several lines write \\n or use a heredoc."
        )
        line_start = self._text.rfind("\n", 0, end) + 1
        if start < line_start:  # it got here inside a ${ }, and Nomad too blames this line
            line = self._source.span(start, start).line
            message = f'The string that starts on line {line} is not closed. Is }}" missing there?'
        return _Unterminated(max(start, line_start), end, message)

    def _unclosed(self, start: int) -> _Unterminated:
        sign = self._text[start]
        message = f"This {sign}{{ is never closed. To keep it as plain text, write {sign}{sign}{{."
        return _Unterminated(start, start + 2, message)

    def _descend(self, at: int) -> None:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise too_deep(self._source.span(at, at + 1))

    def _count_token(self, at: int) -> None:
        self._count += 1
        if self._count > MAX_TOKENS:
            message = f"The file has more than {MAX_TOKENS:,} names, values and symbols, the limit."
            raise exceeded(message, self._source.span(at, at))
