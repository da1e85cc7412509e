"""The syntax tree. Every node knows exactly which text it came from."""

from collections.abc import Iterator
from fractions import Fraction

import msgspec

from schedweb.hcl.diagnostics import Span


class Node(msgspec.Struct, frozen=True, gc=False):
    span: Span


class Expression(Node, frozen=True):
    """Anything that has a value."""


class Literal(Expression, frozen=True):
    """A number, true, false, null, or a string or heredoc with nothing to fill in."""

    value: str | int | Fraction | bool | None


class Name(Expression, frozen=True):
    """A bare name, such as the `var` of `var.region`.

    If nothing defines it, it and the fixed steps after it are worth `runtime_text`: "${attr.x}".
    """

    name: str
    runtime_text: str


class Parentheses(Expression, frozen=True):
    inner: Expression


class Template(Expression, frozen=True):
    """Text joined from parts. `"${x}"` alone is `unwrapped`: it has x's value, of any type."""

    parts: tuple[Expression, ...]
    unwrapped: bool = False


class TemplateFor(Expression, frozen=True):
    """`%{ for key, value in collection }body%{ endfor }`."""

    key_name: str | None
    value_name: str
    collection: Expression
    body: Expression


class TupleExpression(Expression, frozen=True):
    items: tuple[Expression, ...]


class ObjectExpression(Expression, frozen=True):
    """`{ key = value }`. A bare name used as a key is held as a Literal."""

    items: tuple[tuple[Expression, Expression], ...]


class Unary(Expression, frozen=True):
    operator: str
    operand: Expression


class Binary(Expression, frozen=True):
    """Operators applied from left to right, held flat so that a long sum is not a deep tree."""

    first: Expression
    rest: tuple[tuple[str, Expression], ...]


class Conditional(Expression, frozen=True):
    condition: Expression
    if_true: Expression
    if_false: Expression


class Call(Expression, frozen=True):
    """`name(arguments)`; with `spreads`, the last argument is followed by `...`."""

    name: str
    name_span: Span
    arguments: tuple[Expression, ...]
    spreads: bool = False


class For(Expression, frozen=True):
    """`[for ...]`, or `{for ...}` when it has a `key`. `groups` is the `...` after the value."""

    key_name: str | None
    value_name: str
    collection: Expression
    key: Expression | None
    value: Expression
    condition: Expression | None
    groups: bool = False


class GetAttribute(Node, frozen=True):
    name: str


class Index(Node, frozen=True):
    key: Expression


class Splat(Node, frozen=True):
    """`[*]` or `.*`, with the steps that it applies to each element."""

    steps: tuple["Step", ...]


Step = GetAttribute | Index | Splat


class Traversal(Expression, frozen=True):
    """`source.name[key]...`"""

    source: Expression
    steps: tuple[Step, ...]


class Attribute(Node, frozen=True):
    """`name = expression`."""

    name: str
    name_span: Span
    expression: Expression


class Label(Node, frozen=True):
    """A block's label. The span includes the quotes, if it has any."""

    value: str


class Block(Node, frozen=True):
    """`type "label" { body }`."""

    type: str
    type_span: Span
    labels: tuple[Label, ...]
    body: "Body"

    @property
    def header_span(self) -> Span:
        """The type and the labels."""
        return self.type_span.through(self.labels[-1].span) if self.labels else self.type_span


class Body(Node, frozen=True):
    """Attributes and blocks in written order. A block's body spans its braces too."""

    items: tuple[Attribute | Block, ...]

    @property
    def attributes(self) -> dict[str, Attribute]:
        return {item.name: item for item in self.items if isinstance(item, Attribute)}

    @property
    def blocks(self) -> list[Block]:
        return [item for item in self.items if isinstance(item, Block)]


class Reference(Node, frozen=True):
    """A use of `root.name` or `root["name"]`, such as `var.region` or `local.size`."""

    root: str
    name: str


def fixed_steps(steps: tuple[Step, ...]) -> int:
    """How many of the first steps are plain names and literal keys."""
    for count, step in enumerate(steps):
        match step:
            case GetAttribute() | Index(key=Literal()):
                continue
        return count
    return len(steps)


def walk(node: Node) -> Iterator[Node]:
    """The node and everything under it, in written order."""
    pending: list[object] = [node]
    while pending:
        item = pending.pop()
        if isinstance(item, Node):
            yield item
            pending.extend(reversed(msgspec.structs.astuple(item)))
        elif isinstance(item, tuple):
            pending.extend(reversed(item))


def references(node: Node) -> list[Reference]:
    """Every `root.name` used under the node."""
    return [found for item in walk(node) if (found := _leading_reference(item))]


def as_reference(expression: Expression) -> Reference | None:
    """The reference, when the expression is no more than `var.x`, `(var.x)` or `"${var.x}"`."""
    match expression:
        case Parentheses(inner=inner) | Template(parts=(inner,), unwrapped=True):
            return as_reference(inner)
        case Traversal(steps=(_,)):
            return _leading_reference(expression)
    return None


def _leading_reference(node: Node) -> Reference | None:
    if not isinstance(node, Traversal) or not isinstance(node.source, Name):
        return None
    match step := node.steps[0]:
        case GetAttribute(name=name) | Index(key=Literal(value=str(name))):
            return Reference(node.source.span.through(step.span), node.source.name, name)
    return None
