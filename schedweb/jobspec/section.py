"""A block of a job while it is being read: Nomad's JSON, with its schema and positions."""

from collections.abc import Mapping
from typing import Any

from schedweb.hcl import Span
from schedweb.jobspec.schema.fields import Block

Document = dict[str, Any]


class Section(dict[str, Any]):
    """Holds what is set. Anything else in the schema reads as its zero, or as empty.

    `spans` is keyed like the section, with "" for the block's header and "Meta.KEY" for an entry.
    """

    __slots__ = ("block", "implied_by", "spans")

    def __init__(self, block: Block, span: Span | None = None, /, **values: Any) -> None:
        if values:
            self.update(values)
        self.block = block
        self.spans: dict[str, Span] = {"": span} if span else {}
        self.implied_by = ""  # the block that made the server add this one

    def __missing__(self, key: str) -> Any:
        return self.block.empties[key]

    def __bool__(self) -> bool:
        """An empty block is still present, and `parameterized {}` has an effect."""
        return True

    def span(self, key: str = "") -> Span | None:
        """Where `key` was written, or else the block."""
        spans = self.spans
        return spans.get(key) or spans.get(key.partition(".")[0]) or spans.get("")

    def line(self, key: str = "") -> int | None:
        span = self.span(key)
        return span.line if span else None

    def name_of(self, key: str) -> str:
        """What a job file calls `key`."""
        return self.block.by_key[key].name

    def sections(self, key: str) -> list["Section"]:
        """The blocks under `key`, whether it holds one, a list or a map."""
        value = self[key]
        if isinstance(value, Section):
            return [value]
        if isinstance(value, dict):
            return list(value.values())
        return value or []

    def find(self, *keys: str) -> "Section | None":
        """The block at the end of a path of single blocks, if it is there."""
        section = self
        for key in keys:
            if (section := section[key]) is None:
                break
        return section

    def children(self) -> list[tuple[str, "Section"]]:
        nested = self.block.nested
        return [(key, inner) for key in self if key in nested for inner in self.sections(key)]

    def over(self, base: "Section | None") -> "Section":
        """A copy of this section, with what it leaves unset taken from `base`."""
        merged = Section(self.block)
        for layer in (base, self) if base else (self,):
            merged.update(layer)
            merged.spans.update(layer.spans)
        return merged


def published(block: Block, values: Mapping[str, Any]) -> Document:
    """As Nomad writes it: plain data in which every field is present."""
    document = {**block.zeros, **values}
    for key, inner in block.nested.items():
        if (value := document[key]) is None:
            continue
        if isinstance(value, list):
            document[key] = [published(inner, item) for item in value]
        elif block.stored[key].kind == "named blocks":
            document[key] = {name: published(inner, item) for name, item in value.items()}
        else:
            document[key] = published(inner, value)
    return document
