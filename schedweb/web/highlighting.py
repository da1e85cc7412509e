"""A job file's lines in the editor's colours, for pages that only show it."""

import re
from collections.abc import Sequence

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

# Each group is named for its class. No choice can fail once begun, so the time is linear.
_TOKEN = re.compile(
    r"""(?P<comment>(?:\#|//).*|/\*(?s:.*?)(?:\*/|\Z))
    |(?P<string>"(?:[^"\\\n]|\\.?)*+"?
        |<<-?(?P<end>\w{1,80})\r?\n(?s:.*?)(?:^[ \t]*+(?P=end)\r?$|\Z))
    |(?P<constant>\b(?:[0-9][\w.]*+|true\b|false\b|null\b))
    |(?P<keyword>^[ \t]*+[\w-]++(?=[ \t]++["{]))
    |[\w-]++""",
    re.VERBOSE | re.MULTILINE,
)


def highlighted(lines: Sequence[str]) -> list[SafeString]:
    text, pieces, done = "\n".join(lines), [], 0
    for token in _TOKEN.finditer(text):
        if token.lastgroup:
            pieces += [escape(text[done : token.start()]), _coloured(token[0], token.lastgroup)]
            done = token.end()
    return [mark_safe(line) for line in "".join([*pieces, escape(text[done:])]).split("\n")]


def _coloured(text: str, kind: str) -> str:
    """Each line by itself, since a heredoc or a comment may have several."""
    lines = escape(text).split("\n")
    return "\n".join(f'<span class="syntax-{kind}">{line}</span>' for line in lines)
