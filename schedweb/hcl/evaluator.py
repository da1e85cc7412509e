"""Evaluating expressions."""

from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from schedweb.hcl import nodes
from schedweb.hcl.calls import Names, call
from schedweb.hcl.context import Context, Namespace
from schedweb.hcl.conversion import as_list, convert, to_bool, to_string, unify
from schedweb.hcl.diagnostics import (
    Diagnostic,
    HclError,
    InvalidValue,
    LimitExceeded,
    MissingFile,
    error,
    quote,
)
from schedweb.hcl.limits import STEPS_PER_ERROR
from schedweb.hcl.operators import UnknownKey, apply_binary, apply_unary, get_attribute, get_index
from schedweb.hcl.source import compose
from schedweb.hcl.values import Absent, ListValue, SetValue, Value, entries, present, type_of, weigh

T = TypeVar("T")


class Evaluator:
    """`names` are those bound by loops and dynamic blocks; `var` and `local` are the context's.

    A `constant` evaluator, for variables' values, allows no other names and no functions.
    """

    def __init__(self, context: Context, *, constant: bool = False) -> None:
        self.context = context
        self._constant = constant
        self._budget = context.budget

    def value(self, node: nodes.Expression, names: Names) -> Value:
        """The node's value, which may hold Absent elements."""
        self._budget.spend()
        try:
            return _HANDLERS[type(node)](self, node, names)
        except InvalidValue as problem:
            raise self._located(problem, node) from None

    def whole(self, node: nodes.Expression, names: Names) -> Value:
        """The node's value, known throughout and paid for by its size."""
        return weigh(self.value(node, names), self._budget)

    def converted(self, node: nodes.Expression, names: Names, to: Callable[[Value], T]) -> T:
        try:
            return to(self.value(node, names))
        except InvalidValue as problem:
            raise self._located(problem, node) from None

    def _located(self, problem: InvalidValue, node: nodes.Node) -> HclError:
        self._budget.spend(STEPS_PER_ERROR)
        if isinstance(problem, UnknownKey):
            problem.suggestion = self.context.suggest(problem.name, node.span, problem.known)
        return problem.at(node.span)

    def attempt(self, node: nodes.Expression, names: Names) -> Value | HclError:
        """The value, or the error that stands in its way."""
        try:
            return self.value(node, names)
        except LimitExceeded:
            raise
        except HclError as problem:
            self._budget.spend(STEPS_PER_ERROR)
            return problem

    def _element(self, node: nodes.Expression, names: Names) -> Value:
        try:
            return self.value(node, names)
        except MissingFile as missing:
            self._budget.spend(STEPS_PER_ERROR)
            return Absent.because(missing)

    def _literal(self, node: nodes.Literal, names: Names) -> Value:
        return node.value

    def _parentheses(self, node: nodes.Parentheses, names: Names) -> Value:
        return self.value(node.inner, names)

    def _name(self, node: nodes.Name, names: Names) -> Value:
        if node.name in names:
            return present(names[node.name])
        if namespace := self._namespace(node):
            return namespace.everything()
        return self._runtime_text(node)

    def _runtime_text(self, node: nodes.Name) -> str:
        if node.runtime_text[:-1].rstrip().endswith("}"):
            message = "Nomad repeats the } that follows this reference. To avoid that, write $${."
            self.context.report(Diagnostic(message, node.span, "warning"))
        return node.runtime_text

    def _traversal(self, node: nodes.Traversal, names: Names) -> Value:
        source, steps = node.source, node.steps
        if not isinstance(source, nodes.Name) or source.name in names:
            return self._follow(self.value(source, names), steps, names)
        if namespace := self._namespace(source):
            return self._member(namespace, node, names)
        self._budget.spend(len(steps))
        return self._follow(self._runtime_text(source), steps[nodes.fixed_steps(steps) :], names)

    def _namespace(self, node: nodes.Name) -> Namespace | None:
        if self._constant:
            raise error(
                f"A variable's value cannot refer to {quote(node.name)}. Put text in quotes, "
                "write $${ for a runtime reference, or compute the value in a locals block.",
                node.span,
            )
        return self.context.namespaces.get(node.name)

    def _member(self, namespace: Namespace, node: nodes.Traversal, names: Names) -> Value:
        match first := node.steps[0]:
            case nodes.GetAttribute():
                name = first.name
            case nodes.Index():
                name = self.converted(first.key, names, to_string)
            case _:
                return self._follow(namespace.everything(), node.steps, names)
        member = namespace.member(name, node.source.span.through(first.span))
        return self._follow(member, node.steps[1:], names)

    def _follow(self, value: Value, steps: tuple[nodes.Step, ...], names: Names) -> Value:
        self._budget.spend(len(steps))
        for step in steps:
            try:
                if isinstance(step, nodes.GetAttribute):
                    value = get_attribute(value, step.name)
                elif isinstance(step, nodes.Index):
                    value = get_index(value, self.value(step.key, names))
                else:
                    value = self._splat(value, step, names)
            except InvalidValue as problem:
                raise self._located(problem, step) from None
        return value

    def _splat(self, value: Value, splat: nodes.Splat, names: Names) -> Value:
        items = value if isinstance(value, list) else [] if value is None else [value]
        self._budget.spend(len(items))
        results = [self._follow(present(item), splat.steps, names) for item in items]
        if isinstance(value, ListValue | SetValue):
            return as_list(weigh(results, self._budget))
        return results

    def _template(self, node: nodes.Template, names: Names) -> Value:
        if node.unwrapped:
            return self.value(node.parts[0], names)
        return self._joined([self.converted(part, names, self._text) for part in node.parts])

    def _template_for(self, node: nodes.TemplateFor, names: Names) -> Value:
        return self._joined([to_string(self.value(node.body, n)) for n in self._loop(node, names)])

    def _text(self, value: Value) -> str:
        return value if isinstance(value, str) else to_string(self._paid(value))

    def _joined(self, texts: list[str]) -> str:
        self._budget.spend_text(sum(map(len, texts)))
        return compose("".join(texts))

    def _tuple(self, node: nodes.TupleExpression, names: Names) -> Value:
        return [self._element(item, names) for item in node.items]

    def _object(self, node: nodes.ObjectExpression, names: Names) -> Value:
        result = {}
        for key, item in node.items:
            if _is_dotted_name(key):
                message = "Put a key with dots in quotes, or in parentheses if it is a reference."
                raise error(message, key.span)
            name = self.converted(key, names, self._text)
            result[name] = self._element(item, names)
        return result

    def _unary(self, node: nodes.Unary, names: Names) -> Value:
        return apply_unary(node.operator, self.value(node.operand, names))

    def _binary(self, node: nodes.Binary, names: Names) -> Value:
        result = self.value(node.first, names)
        for symbol, operand in node.rest:
            right = self.value(operand, names)
            if result is not None and right is not None:
                self._paid(result)
                self._paid(right)
            elif symbol in ("==", "!="):
                result = (result is right) == (symbol == "==")
                continue
            try:
                result = apply_binary(symbol, result, right)
            except InvalidValue as problem:
                span = node.span.through(operand.span)
                raise problem.at(span, f"cannot apply {symbol}: ") from None
        return result

    def _paid(self, value: Value) -> Value:
        return value if type(value) is int else weigh(value, self._budget)

    def _conditional(self, node: nodes.Conditional, names: Names) -> Value:
        taken, other = node.if_true, node.if_false
        if not self.converted(node.condition, names, to_bool):
            taken, other = other, taken
        result = self.value(taken, names)
        if result is None:
            return result
        # The branch not taken may fail, but if it has a value, it has a say in the result's type.
        is_text = isinstance(other, nodes.Template) and not other.unwrapped
        rival = "" if is_text else self.attempt(other, names)
        if rival is None or isinstance(rival, HclError):
            return result
        if type(result) is type(rival) and not isinstance(result, list | dict):
            return result
        weigh([result, rival], self._budget, allow_absent=True)
        try:
            return convert(result, unify([type_of(result), type_of(rival)]))
        except InvalidValue as problem:
            raise problem.at(node.span, "the two results do not agree: ") from None

    def _for(self, node: nodes.For, names: Names) -> Value:
        rounds = (
            inner
            for inner in self._loop(node, names)
            if node.condition is None or self.converted(node.condition, inner, to_bool)
        )
        if node.key is None:
            return [self._element(node.value, inner) for inner in rounds]
        groups: dict[str, list[Value]] = {}
        for inner in rounds:
            key = self.converted(node.key, inner, self._text)
            if key in groups and not node.groups:
                message = f"Two items have the key {quote(key)}. To group them, add ... at the end."
                raise error(message, node.key.span)
            groups.setdefault(key, []).append(self._element(node.value, inner))
        return {key: items if node.groups else items[0] for key, items in groups.items()}

    def _loop(self, node: nodes.For | nodes.TemplateFor, names: Names) -> Iterator[Names]:
        pairs = self.converted(node.collection, names, entries)
        self._budget.spend(len(pairs))
        inner = dict(names)
        for key, item in pairs:
            if node.key_name:
                inner[node.key_name] = key
            inner[node.value_name] = item
            yield inner

    def _call(self, node: nodes.Call, names: Names) -> Value:
        if self._constant:
            raise InvalidValue("a variable's value cannot call functions. Use a locals block")
        return call(self, node, names)


def _is_dotted_name(node: nodes.Expression) -> bool:
    if not isinstance(node, nodes.Traversal) or not isinstance(node.source, nodes.Name):
        return False
    return nodes.fixed_steps(node.steps) == len(node.steps)


_HANDLERS: dict[type[nodes.Expression], Callable[[Evaluator, Any, Names], Value]] = {
    nodes.Literal: Evaluator._literal,
    nodes.Parentheses: Evaluator._parentheses,
    nodes.Name: Evaluator._name,
    nodes.Traversal: Evaluator._traversal,
    nodes.Template: Evaluator._template,
    nodes.TemplateFor: Evaluator._template_for,
    nodes.TupleExpression: Evaluator._tuple,
    nodes.ObjectExpression: Evaluator._object,
    nodes.Unary: Evaluator._unary,
    nodes.Binary: Evaluator._binary,
    nodes.Conditional: Evaluator._conditional,
    nodes.For: Evaluator._for,
    nodes.Call: Evaluator._call,
}
