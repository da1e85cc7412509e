"""Says what an unknown attribute or block was probably meant to be."""

from functools import cache

from schedweb.hcl import nodes, quote
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.fields import Block
from schedweb.jobspec.schema.jobs import JOB

_MOST_HOMES = 3
_RETIRED = {
    "consul_token": "Nomad 1.10 removed it in favour of workload identities.",
    "vault_token": "Nomad 1.10 removed it in favour of workload identities.",
}


def report_unknown(
    node: nodes.Attribute | nodes.Block, block: Block, parent: str, report: Report
) -> None:
    if isinstance(node, nodes.Attribute):
        noun, name, span = "attribute", node.name, node.name_span
    elif node.type == "dynamic" and node.labels:
        noun, name, span = "block", node.labels[0].value, node.labels[0].span
    else:
        noun, name, span = "block", node.type, node.type_span
    message, suggestion = f"There is no {noun} {quote(name)} in {parent}.", None
    if name in block.blocks:
        message = f'"{name}" is a block: write {name} {{ ... }}, with no "=".'
    elif name in block.attributes:
        message = f'"{name}" is an attribute: write {name} = ...'
    elif advice := _RETIRED.get(name) or _where_it_belongs(name):
        message = f"{message} {advice}"
    else:
        suggestion = report.suggest(name, [*block.attributes, *block.blocks])
    report.error(span, message, suggestion)


def _where_it_belongs(name: str) -> str | None:
    homes = _homes().get(name, [])
    return f"It belongs in {' or '.join(homes)}." if 0 < len(homes) <= _MOST_HOMES else None


@cache
def _homes() -> dict[str, list[str]]:
    """For each name, the blocks that may hold it, outermost first."""
    homes: dict[str, list[str]] = {}
    blocks = [("job", JOB)]
    for parent, block in blocks:
        for name, field in (block.attributes | block.blocks).items():
            if parent not in homes.setdefault(name, []):
                homes[name].append(parent)
            if field.block:
                blocks.append((name, field.block))
    return homes
