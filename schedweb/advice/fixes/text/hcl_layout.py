"""Adding and removing lines of HCL in the style of those around them."""

import json
import re
from collections.abc import Sequence

from schedweb.advice.fixes.text.base import JobText, Rewrite, Scalar
from schedweb.hcl import nodes

_COMMENT = re.compile(r"(?:#|//)[^\r\n]*|/\*.*?\*/", re.DOTALL)
_NODE_ATTRIBUTE = re.compile(r"\$\{(attr|meta|node)(\.[\w-]+)+\}")


def literal(value: Scalar) -> str:
    """Text that came from a node must stay text, so only a plain node attribute keeps its `${`."""
    written = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and _NODE_ATTRIBUTE.fullmatch(value):
        return written
    return written.replace("${", "$${").replace("%{", "%%{")


def inserted(text: JobText, body: nodes.Body, blocks: Sequence[str], statement: str) -> Rewrite:
    """Add a statement to a body, inside new `blocks` if there are any."""
    opening, closing = body.span.start, body.span.end - 1
    outer = text.indent_at(opening)
    first = body.items[0].span.start if body.items else None
    inner = text.indent_at(first) if first and text.starts_line(first) else ""
    step = inner.removeprefix(outer) or ("\t" if "\t" in outer else "  ")
    lines = [statement]
    for name in reversed(blocks):
        lines = [f"{name} {{", *(step + line for line in lines), "}"]

    def laid_out(lines: list[str]) -> str:
        return "".join(f"{outer}{step}{line}{text.newline}" for line in lines)

    if body.span.line == body.span.end_line:  # HCL allows a block on one line only one item
        held = text.text[opening + 1 : closing].strip()
        new = text.newline + laid_out([held, *lines] if held else lines) + outer
        return text.spliced(opening + 1, closing, new)
    goes_last = blocks and text.starts_line(closing)
    at = text.line_start(closing) if goes_last else text.line_end(opening)
    return text.spliced(at, at, laid_out(lines))


def removed(text: JobText, item: nodes.Attribute | nodes.Block) -> Rewrite:
    """Take an item out with its lines. Its comments stay."""
    start, end = item.span.start, item.span.end
    if not text.starts_line(start):
        return text.spliced(len(text.text[:start].rstrip(" \t")), end, "")
    indent, top, bottom = text.indent_at(start), text.line_start(start), text.line_end(end - 1)
    kept = [*_comments(text.text, item), text.text[end:bottom].strip()]
    new = "".join(f"{indent}{comment}{text.newline}" for comment in kept if comment)
    above = text.text[text.line_start(top - 1) : top].strip()
    below = text.text[bottom : text.line_end(bottom)].strip()
    if not new and not below and (not above or above.endswith("{")):
        bottom = text.line_end(bottom)
    elif not new and not above and below == "}":
        top = text.line_start(top - 1)
    return text.spliced(top, bottom, new)._replace(line=item.span.line)


def _comments(text: str, item: nodes.Attribute | nodes.Block) -> list[str]:
    """Those between its attributes, where no string can be taken for one."""
    spans = [n.span for n in nodes.walk(item) if isinstance(n, nodes.Attribute | nodes.Label)]
    starts = [item.span.start, *(span.end for span in spans)]
    ends = [*(span.start for span in spans), item.span.end]
    gaps = zip(starts, ends, strict=True)
    return [comment for start, end in gaps for comment in _COMMENT.findall(text, start, end)]
