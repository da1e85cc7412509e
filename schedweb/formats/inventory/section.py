"""Reading the values of one block in an HCL inventory, for each node or volume of it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple, TypeVar

from schedweb.hcl import (
    Diagnostic,
    HclError,
    InvalidValue,
    LimitExceeded,
    Scope,
    Span,
    Value,
    did_you_mean,
    error,
    quote,
    to_int,
    to_string,
)
from schedweb.hcl.conversion import to_map
from schedweb.hcl.nodes import Attribute, Block, Name, walk

T = TypeVar("T")
S = TypeVar("S", bound=str)


class Schema(NamedTuple):
    attributes: tuple[str, ...]
    maps: tuple[str, ...] = ()  # written as `meta = { ... }` or as `meta { ... }`
    blocks: dict[str, "Schema"] = {}
    labelled: bool = True
    repeats: bool = False  # each such block stands alone, and does not add to an earlier one


class _Setting:
    """An attribute, evaluated once unless it reads `count`."""

    def __init__(self, attribute: Attribute, scope: Scope) -> None:
        self.name, self.span = attribute.name, attribute.expression.span
        self._expression, self._scope = attribute.expression, scope
        self._varies = any(
            isinstance(n, Name) and n.name == "count" for n in walk(self._expression)
        )
        self._values: dict[int, Value] = {}

    def value(self, index: int) -> Value:
        index = index if self._varies else 0
        if index not in self._values:
            scope = self._scope.bind({"count": {"index": index}})
            self._values = {index: scope.evaluate(self._expression)}
        return self._values[index]


class Section:
    """A block's values. A bad one is reported in `diagnostics`, and then reads as absent."""

    def __init__(self, span: Span, diagnostics: list[Diagnostic]) -> None:
        self.span, self.diagnostics = span, diagnostics
        self._settings: dict[str, list[_Setting]] = {}  # the last one written comes first
        self._maps: list[tuple[str, _Setting, str]] = []  # with its key, if it is one entry
        self._blocks: dict[tuple[str, str], Section] = {}

    def add(self, block: Block, scope: Scope, schema: Schema) -> None:
        """Add the block's values, which override earlier ones."""
        for name, attribute in block.body.attributes.items():
            if name in schema.maps:
                self._maps.append((name, _Setting(attribute, scope), ""))
            elif name in schema.attributes:
                self._settings.setdefault(name, []).insert(0, _Setting(attribute, scope))
            else:
                self._unknown(name, attribute.name_span, schema)
        for written in block.body.blocks:
            for inner, inner_scope in scope.expand(written):
                self._add_block(inner, inner_scope, schema)

    def _add_block(self, block: Block, scope: Scope, schema: Schema) -> None:
        kind, inner = block.type, schema.blocks.get(block.type)
        if not inner and kind not in schema.maps:
            self._unknown(kind, block.type_span, schema)
        elif len(block.labels) != (labels := int(bool(inner and inner.labelled))):
            wanted = "one name, in quotes" if labels else "no name"
            self.diagnostics.append(
                Diagnostic(f"A {kind} block takes {wanted}.", block.header_span)
            )
        elif inner:
            label = block.labels[0].value if labels else ""
            key = (kind, str(len(self._blocks)) if inner.repeats else label)
            section = self._blocks.setdefault(key, Section(block.header_span, self.diagnostics))
            section.add(block, scope, inner)
        else:
            written = block.body.attributes.values()
            self._maps += [(kind, _Setting(entry, scope), entry.name) for entry in written]
            for stray in block.body.blocks:
                self.diagnostics.append(Diagnostic(f"{kind} holds no blocks.", stray.type_span))

    def _unknown(self, name: str, span: Span, schema: Schema) -> None:
        known = (*schema.attributes, *schema.maps, *schema.blocks)
        if name in known:
            form = f"{name} {{ ... }}" if name in schema.blocks else f"{name} = ..."
            self.diagnostics.append(Diagnostic(f"Write this as {form}", span))
        else:
            message = f"{quote(name)} is not expected here."
            self.diagnostics.append(Diagnostic(message, span, suggestion=did_you_mean(name, known)))

    def span_of(self, name: str) -> Span | None:
        """Where an attribute's value is written, if it is."""
        return next((setting.span for setting in self._settings.get(name, ())), None)

    def one(self, name: str, index: int, read: Callable[[Value], T]) -> T | None:
        """The value for the node at `index`. A list of values cycles."""
        return self.whole(name, index, lambda value: _read_present(_cycled(value, index), read))

    def whole(self, name: str, index: int, read: Callable[[Value], T]) -> T | None:
        """The value, without cycling. A null counts as unset, so the defaults block applies."""
        values = (self._read(setting, index, read) for setting in self._settings.get(name, ()))
        return next((value for value in values if value is not None), None)

    def texts(self, name: str, index: int) -> dict[str, str | None]:
        """A map's entries for the node at `index`. Each cycles by itself."""
        found: dict[str, str | None] = {}
        for kind, setting, key in self._maps:
            if kind == name:
                found |= self._read(setting, index, partial(entries, key, index)) or {}
        return found

    def blocks(self, kind: str) -> Iterator[tuple[str, "Section"]]:
        return ((label, block) for (of, label), block in self._blocks.items() if of == kind)

    def _read(self, setting: _Setting, index: int, read: Callable[[Value], T]) -> T | None:
        try:
            try:
                return _read_present(setting.value(index), read)
            except InvalidValue as problem:
                raise problem.at(setting.span, f"Bad {setting.name}: ") from None
            except ValueError as problem:
                raise error(f"Bad {setting.name}. {problem}", setting.span) from None
        except LimitExceeded:
            raise
        except HclError as problem:
            self.diagnostics += problem.diagnostics
            return None


def text(value: Value) -> str:
    """Refuse an unknown name, which a job would leave for run time: here it is a typo."""
    written = to_string(value)
    if "${" in written:
        raise InvalidValue(f"{quote(written)} names nothing that is defined. Text needs quotes")
    if "\0" in written:
        raise InvalidValue("it holds a NUL character")
    return written


def between(least: int, most: int) -> Callable[[Value], int]:
    def read(value: Value) -> int:
        if not least <= (number := to_int(value)) <= most:
            raise InvalidValue(f"it must be from {least} to {most:,}")
        return number

    return read


def one_of(words: Sequence[S]) -> Callable[[Value], S]:
    def read(value: Value) -> S:
        for word in words:
            if word == value:
                return word
        raise InvalidValue(f"it must be one of {', '.join(words)}")

    return read


def entries(key: str, index: int, value: Value) -> dict[str, str | None]:
    given = {key: value} if key else to_map(value)
    return {name: _read_present(_cycled(item, index), text) for name, item in given.items()}


def _cycled(value: Value, index: int) -> Value:
    if not isinstance(value, list):
        return value
    if not value:
        raise InvalidValue("the list has no values to cycle over")
    return value[index % len(value)]


def _read_present(value: Value, read: Callable[[Value], T]) -> T | None:
    return None if value is None else read(value)
