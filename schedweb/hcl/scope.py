"""The names that an expression can see, and `dynamic` blocks, which add to them."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from schedweb.hcl import nodes
from schedweb.hcl.context import Context
from schedweb.hcl.conversion import to_string
from schedweb.hcl.diagnostics import LimitExceeded, Span, error
from schedweb.hcl.evaluator import Evaluator
from schedweb.hcl.files import Files
from schedweb.hcl.functions import FUNCTION_NAMES
from schedweb.hcl.limits import exceeded, too_deep
from schedweb.hcl.shapes import check_shape
from schedweb.hcl.values import Value, entries, weigh

# Whoever asked for a generated block goes on to decode it, which is work too.
_STEPS_PER_BLOCK = 20


class Scope:
    """Evaluates the expressions of one file, on one thread, within one budget."""

    function_names = FUNCTION_NAMES

    def __init__(self, files: Files | None = None) -> None:
        self.context = Context(files)
        self._evaluator = Evaluator(self.context)
        self._names: dict[str, Value] = {}
        self._constants = Evaluator(self.context, constant=True)

    def evaluate(self, expression: nodes.Expression) -> Value:
        """The expression's value. A name that nothing defines stays as text: "${attr.x}"."""
        with _limits_at(expression.span):
            return self._evaluator.whole(expression, self._names)

    def evaluate_partly(self, expression: nodes.Expression) -> Value:
        """As `evaluate`, but elements that need a missing file are Absent, not an error."""
        with _limits_at(expression.span):
            value = self._evaluator.value(expression, self._names)
            return weigh(value, self.context.budget, allow_absent=True)

    def evaluate_constant(self, expression: nodes.Expression) -> Value:
        """The value of an expression that may use no names and no functions."""
        with _limits_at(expression.span):
            return self._constants.whole(expression, {})

    def bind(self, names: Mapping[str, Value]) -> "Scope":
        """This scope with more names. The two share one budget."""
        inner = copy.copy(self)
        inner._names = {**self._names, **names}
        return inner

    def expand(self, block: nodes.Block) -> list[tuple[nodes.Block, "Scope"]]:
        """What a `dynamic` block generates, each with its scope. Other blocks give themselves."""
        if block.type != "dynamic":
            return [(block, self)]
        content = _content(block)
        kind = block.labels[0]
        attributes = block.body.attributes
        iterator = _iterator_name(attributes.get("iterator"), kind.value)
        labels = _label_expressions(attributes.get("labels"))
        for_each = attributes["for_each"].expression
        generated = []
        with _limits_at(for_each.span):
            pairs = self._evaluator.converted(for_each, self._names, entries)
            self.context.budget.spend(len(pairs) * _weight(content.body))
            for key, value in pairs:
                inner = self.bind({iterator: {"key": key, "value": value}})
                named = tuple(map(inner._label, labels))
                generated.append(
                    (nodes.Block(block.span, kind.value, kind.span, named, content.body), inner)
                )
        return generated

    def _label(self, expression: nodes.Expression) -> nodes.Label:
        text = self._evaluator.converted(expression, self._names, to_string)
        self.context.budget.spend_text(len(text))
        return nodes.Label(expression.span, text)


@contextmanager
def _limits_at(span: Span) -> Iterator[None]:
    """The budget does not know where it ran out, so the place is added here."""
    try:
        yield
    except LimitExceeded as limit:
        raise exceeded(limit.diagnostics[0].message, span) from None
    except RecursionError:
        raise too_deep(span) from None


def _content(block: nodes.Block) -> nodes.Block:
    check_shape(
        block, labels=1, required=["for_each"], optional=["iterator", "labels"], blocks=["content"]
    )
    contents = block.body.blocks
    if len(contents) != 1:
        span = contents[1].header_span if contents else block.header_span
        raise error("A dynamic block needs exactly one content block.", span)
    if contents[0].labels:
        message = "A content block has no labels. Set labels = [...] in the dynamic block."
        raise error(message, contents[0].header_span)
    return contents[0]


def _iterator_name(attribute: nodes.Attribute | None, default: str) -> str:
    if attribute is None:
        return default
    if not isinstance(attribute.expression, nodes.Name):
        raise error("The iterator is one plain name, with no quotes.", attribute.expression.span)
    return attribute.expression.name


def _label_expressions(attribute: nodes.Attribute | None) -> tuple[nodes.Expression, ...]:
    if attribute is None:
        return ()
    if (
        not isinstance(attribute.expression, nodes.TupleExpression)
        or not attribute.expression.items
    ):
        message = 'Write the labels out in brackets, as in labels = ["web"], or leave this out.'
        raise error(message, attribute.expression.span)
    return attribute.expression.items


def _weight(body: nodes.Body) -> int:
    return _STEPS_PER_BLOCK + sum(
        _weight(item.body) if isinstance(item, nodes.Block) else 1 for item in body.items
    )
