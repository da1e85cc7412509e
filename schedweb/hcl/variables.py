"""Declaring variables, and holding their values to the declaration."""

from collections.abc import Iterator

import msgspec

from schedweb.hcl import nodes
from schedweb.hcl.conversion import convert, is_open, to_bool, to_string
from schedweb.hcl.diagnostics import Diagnostic, HclError, InvalidValue, Span, error, quote
from schedweb.hcl.scope import Scope
from schedweb.hcl.shapes import check_shape
from schedweb.hcl.syntax.scanner import is_name
from schedweb.hcl.type_syntax import read_type
from schedweb.hcl.types import Type
from schedweb.hcl.values import Value, type_of


class Rule(msgspec.Struct, frozen=True):
    """A `validation` block."""

    condition: nodes.Expression
    message: str


class Variable(msgspec.Struct, frozen=True):
    """A declaration. With no `type` written, the default's type is used; with neither, None."""

    name: str
    span: Span
    type: Type | None = None
    description: str = ""
    default: nodes.Expression | None = None
    rules: tuple[Rule, ...] = ()

    def accept(self, value: Value, span: Span) -> Value:
        """The value as this variable's type."""
        try:
            return value if self.type is None else convert(value, self.type)
        except InvalidValue as problem:
            raise self.refusal(problem, span) from None

    def refusal(self, problem: InvalidValue, span: Span) -> HclError:
        kind = f" of type {quote(str(self.type))[1:-1]}" if self.type else ""
        return problem.at(span, f"bad value for the variable {quote(self.name)}{kind}: ")

    def broken_rules(self, value: Value, span: Span, scope: Scope) -> Iterator[Diagnostic]:
        inner = scope.bind({"var": {self.name: value}})
        for rule in self.rules:
            try:
                holds = to_bool(inner.evaluate(rule.condition))
            except InvalidValue as problem:
                raise problem.at(rule.condition.span, "bad condition: ") from None
            if not holds:
                yield Diagnostic(
                    f"The variable {quote(self.name)} is refused: {rule.message}", span
                )


def declare(block: nodes.Block, scope: Scope) -> Variable:
    """Read a `variable` block."""
    check_shape(block, labels=1, optional=["type", "default", "description"], blocks=["validation"])
    label = block.labels[0]
    if not is_name(label.value):
        message = "A variable's name is a letter or _, and then letters, digits, _ and -."
        raise error(message, label.span)
    given = {name: attribute.expression for name, attribute in block.body.attributes.items()}
    default = given.get("default")
    return Variable(
        name=label.value,
        span=block.header_span,
        type=_exact_type(given["type"]) if "type" in given else _type_of_default(default, scope),
        description=_text(given["description"], scope) if "description" in given else "",
        default=default,
        rules=tuple(_rule(inner, label.value, scope) for inner in block.body.blocks),
    )


def declare_short(attribute: nodes.Attribute, scope: Scope) -> Variable:
    """Read one line of a `variables` block."""
    kind = _type_of_default(attribute.expression, scope)
    return Variable(attribute.name, attribute.name_span, kind, default=attribute.expression)


def _exact_type(expression: nodes.Expression) -> Type:
    kind = read_type(expression)
    if is_open(kind):
        message = 'Nomad does not allow "any" here. Give an exact type, or leave the type out.'
        raise error(message, expression.span)
    return kind


def _type_of_default(default: nodes.Expression | None, scope: Scope) -> Type | None:
    return None if default is None else type_of(scope.evaluate_constant(default))


def _text(expression: nodes.Expression, scope: Scope) -> str:
    try:
        return to_string(scope.evaluate_constant(expression))
    except InvalidValue as problem:
        raise problem.at(expression.span) from None


def _check_condition(condition: nodes.Expression, name: str) -> None:
    parts = list(nodes.walk(condition))
    loops = [part for part in parts if isinstance(part, nodes.For | nodes.TemplateFor)]
    bound = {loop_name for loop in loops for loop_name in (loop.key_name, loop.value_name)}
    used = [part for part in parts if isinstance(part, nodes.Name) and part.name not in bound]
    own = {r.span.start for r in nodes.references(condition) if (r.root, r.name) == ("var", name)}
    others = [part for part in used if part.span.start not in own]
    if others or not own:
        span = others[0].span if others else condition.span
        raise error(f"This condition must test var.{name}, and refer to nothing else.", span)


def _rule(block: nodes.Block, name: str, scope: Scope) -> Rule:
    check_shape(block, required=["condition", "error_message"])
    condition = block.body.attributes["condition"].expression
    wording = block.body.attributes["error_message"].expression
    _check_condition(condition, name)
    message = _text(wording, scope)
    if not message:
        raise error("An error_message cannot be empty.", wording.span)
    return Rule(condition, message)
