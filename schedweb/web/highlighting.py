"""A job file's lines in the editor's colours, for pages that only show it."""

from collections.abc import Sequence

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from pygments.lexer import inherit
from pygments.lexers.configs import TerraformLexer
from pygments.lexers.data import JsonLexer
from pygments.token import Comment, Keyword, Name, Number, String, Whitespace

MOST_COLOURED = 200_000  # characters; the rest is shown plain, so that the page stays quick

# The first that includes a token's type gives its class in the style sheet.
_CLASSES = {
    Comment: "comment",
    String: "string",
    Number: "constant",
    Name.Constant: "constant",
    Keyword.Constant: "constant",
    Keyword.Reserved: "keyword",
    Name.Builtin: "keyword",
    Name.Tag: "label",
    Name.Variable: "reference",
}


class _JobLexer(TerraformLexer):
    """Terraform's lexer knows only its own labelled blocks, and ends a string at the last quote."""

    tokens = {
        "root": [
            (r'"(?:[^"\\\n]|\\.)*+"?', String),
            (r'[a-z_][\w-]*+(?=[ \t]++["{])', Keyword.Reserved),
            (r"[0-9]+\.[0-9]+", Number),
            (r"\s+", Whitespace),
            inherit,
        ]
    }


def highlighted(lines: Sequence[str], format: str = "hcl") -> list[SafeString]:
    text = "".join(f"{line}\n" for line in lines)
    lexer = JsonLexer() if format == "json" else _JobLexer()
    pieces, done = [], 0
    for start, token, value in lexer.get_tokens_unprocessed(text[:MOST_COLOURED]):
        if start >= done:  # the lines of a heredoc that is cut off come twice
            kind = next((name for family, name in _CLASSES.items() if token in family), "")
            pieces += [escape(text[done:start]), _coloured(value, kind)]
            done = start + len(value)
    html = "".join([*pieces, escape(text[done:])])
    return [mark_safe(line) for line in html.split("\n")[:-1]]


def _coloured(text: str, kind: str) -> str:
    """Each line by itself, since a heredoc or a comment may have several."""
    return "\n".join(
        f'<span class="syntax-{kind}">{line}</span>' if kind and line else line
        for line in escape(text).split("\n")
    )
