"""Checking the language's own blocks: `variable`, `validation`, `locals` and `dynamic`."""

from collections.abc import Collection, Iterator

from schedweb.hcl import nodes
from schedweb.hcl.diagnostics import Diagnostic, HclError, did_you_mean, quote
from schedweb.hcl.limits import MAX_ERRORS


def check_shape(
    block: nodes.Block,
    *,
    labels: int = 0,
    required: Collection[str] = (),
    optional: Collection[str] = (),
    blocks: Collection[str] = (),
) -> None:
    """Raise unless the block has this many labels, and only these attributes and blocks."""
    problems = list(_strangers(block, dict.fromkeys([*required, *optional]), blocks))
    if len(block.labels) != labels:
        wanted = "one label" if labels else "no label"
        problems.insert(0, Diagnostic(f"A {block.type} block takes {wanted}.", block.header_span))
    present = block.body.attributes
    problems += [
        Diagnostic(f"A {block.type} block needs {quote(name)}.", block.header_span)
        for name in required
        if name not in present
    ]
    if problems:
        raise HclError(*problems)


def _strangers(
    block: nodes.Block, attributes: Collection[str], blocks: Collection[str]
) -> Iterator[Diagnostic]:
    for item in block.body.items[:MAX_ERRORS]:
        if isinstance(item, nodes.Attribute):
            noun, name, span, known = "setting", item.name, item.name_span, attributes
        else:
            noun, name, span, known = "block", item.type, item.type_span, blocks
        if name not in known:
            message = f"A {block.type} block has no {noun} named {quote(name)}."
            yield Diagnostic(message, span, suggestion=did_you_mean(name, known))
