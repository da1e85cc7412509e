"""The schema as plain data, for an editor's completions."""

from typing import Any

from schedweb.hcl.durations import duration_text
from schedweb.jobspec.extensions import GANG, GANG_TIMEOUT, SETTINGS
from schedweb.jobspec.schema.fields import Block, Field, block
from schedweb.jobspec.schema.jobs import JOB


def outline() -> dict[str, Any]:
    """Each block has `labels`, `hint`, `attributes` and `blocks`, the last two by name.

    An attribute has `type`, `hint`, `values` and `default`. `open` marks a block that takes any
    attribute, such as `env`.
    """
    return {"job": _block(block("job", "", JOB, hint="What to run, and where it may go."), "")}


def _block(field: Field, parent: str) -> dict[str, Any]:
    body = field.block or Block()
    attributes = {name: _attribute(inner) for name, inner in body.attributes.items()}
    return {
        "labels": [body.label.lower()] if body.label else [],
        "hint": field.hint,
        "open": field.block is None,
        "attributes": _settings(parent) if field.name == "meta" else attributes,
        "blocks": {name: _block(inner, field.name) for name, inner in body.blocks.items()},
    }


def _attribute(field: Field) -> dict[str, Any]:
    timed = field.kind == "duration" and field.default is not None
    return {
        "type": field.kind,
        "hint": field.hint,
        "values": list(field.values),
        "default": duration_text(field.default) if timed else field.default,
    }


def _settings(level: str) -> dict[str, Any]:
    kinds = {
        GANG: Field(GANG, "", "string", values=("hard", "soft")),
        GANG_TIMEOUT: Field(GANG_TIMEOUT, "", "duration"),
    }
    return {
        name: _attribute(kinds.get(name, Field(name, "", "bool"))._replace(hint=hint))
        for name, (levels, hint) in SETTINGS.items()
        if level in levels
    }
