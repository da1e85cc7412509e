"""Naming the real cause when text is not HCL: a word processor, or another tool's template."""

import re
import unicodedata

from schedweb.hcl.diagnostics import Diagnostic
from schedweb.hcl.source import Source

_CURLY = 'This is a curly quote, as word processors and chat tools write. Use a straight one: ".'
_CHARACTERS = {
    **dict.fromkeys("\u201c\u201d\u201e\u2018\u2019\u00ab\u00bb", _CURLY),
    **dict.fromkeys("\u2013\u2014\u2212", "This is a typographic dash. Use a plain one: -."),
    "\u00a0": "This is a no-break space, often copied from a web page. Use an ordinary space.",
    "'": 'Strings go in double quotes ("), not single ones.',
    "`": 'Strings go in double quotes ("), not backticks.',
    ";": "HCL has no semicolons. Put each setting on a line of its own.",
    "&": 'For "and", write &&.',
    "|": 'For "or", write ||.',
    "$": "A $ has no meaning outside quotes. Write var.name, or put the text in quotes.",
    "\r": "This line ends in a carriage return alone. Save the file with LF or CRLF line ends.",
}
_RENDER = "Render it first, and use the result."
_FOREIGN_LINES = (
    (
        r"\[\[-?\s*(?:template|var|meta)\s+\"|\[\[[^\]]*\.(?:my|nomad_pack)\.",
        f"This is a nomad-pack template ([[ ... ]]), not a job file yet. {_RENDER}",
    ),
    (
        r"\[\[-?\s*(?:[.$]|/\*|(?:if|else|end|range|with|or|define)\b|\w+ +[\".$(])",
        f"This is a Levant or nomad-pack template ([[ ... ]]), not a job file yet. {_RENDER}",
    ),
    (
        r"^[^\"]*\{\{-?\s*(?:[.$]|(?:if|end|range|with|template)\b)",
        f"This is a Go template ({{{{ ... }}}}), not a job file yet. {_RENDER}",
    ),
    (
        r"^(?:[^\"]|\"[^\"]*+\")*?\{[{%#]",
        f"This is a Jinja template ({{{{ ... }}}} or {{% ... %}}), not a job file yet. {_RENDER}",
    ),
    (r"^[^\"]*<%", f"This is an ERB template (<% ... %>), not a job file yet. {_RENDER}"),
    (
        r"^[^\"]*[$%]\{",
        "${ ... } and %{ ... } only work inside quotes. If this is a template for Terraform's "
        "templatefile or for envsubst, render it first; otherwise write var.name without them.",
    ),
    (r"^(?:<{7}|={7}|>{7})", "This is a merge conflict marker. Resolve the conflict first."),
    (r"^```", "This is a Markdown code fence. Remove it, and the one at the other end."),
    (
        r"^(?:---\s*$|(?:apiVersion|kind|version|services):)",
        "This looks like YAML, such as a Kubernetes or Compose file, not a Nomad job file.",
    ),
)
_LONGEST_LINE = 400


def bad_character(character: str) -> str:
    """Why this character cannot stand outside a string."""
    if character in _CHARACTERS:
        return _CHARACTERS[character]
    if character.isascii() and character.isprintable():
        return f"The character {character} has no meaning outside quotes."
    name = unicodedata.name(character, "a control character").lower()
    return f"The character U+{ord(character):04X} ({name}) cannot stand outside quotes."


def foreign_syntax(source: Source, problem: Diagnostic) -> Diagnostic | None:
    """A better diagnostic, if the problem's line is written in another tool's language."""
    if problem.span is None or "plain text" in problem.message:
        return None
    line = source.line_text(problem.span.line)[:_LONGEST_LINE]
    for pattern, message in _FOREIGN_LINES:
        if re.search(pattern, line):
            return Diagnostic(message, problem.span)
    return None
