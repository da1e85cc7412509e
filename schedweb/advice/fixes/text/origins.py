"""Following an expression back through variables, locals and iterators to where it is written."""

from collections.abc import Mapping
from typing import NamedTuple

from schedweb import hcl
from schedweb.hcl import nodes

_LONGEST_CHAIN = 50

# For each iterator of the enclosing dynamic blocks: its for_each, and the element's key.
Iterators = Mapping[str, tuple[nodes.Expression, object]]


class Origin(NamedTuple):
    written: nodes.Expression | None  # None if a variable's value is given from outside the text
    holder: str = ""  # the last variable or local on the way: "var.memory"


class Tracer:
    """Finds where the value of an expression is written in one file."""

    def __init__(self, module: hcl.Module, given: set[str]) -> None:
        self._module, self._given = module, given

    def origin(
        self, expression: nodes.Expression, scope: hcl.Scope, iterators: Iterators
    ) -> Origin | None:
        """None if the value is computed, or is only a part of what a variable is given."""
        keys: list[object] = []
        holder = ""
        for _ in range(_LONGEST_CHAIN):
            match expression, keys:
                case nodes.Parentheses(inner=e) | nodes.Template(parts=(e,), unwrapped=True), _:
                    expression = e
                case nodes.Traversal(source=source, steps=steps), _:
                    expression, keys = source, [_key(step, scope) for step in steps] + keys
                case nodes.Name(name=root), ["value", *rest] if root in iterators:
                    expression, key = iterators[root]
                    keys = [key, *rest]
                case nodes.Name(name="var"), [str(name)] if name in self._given:
                    return Origin(None, f"var.{name}")
                case nodes.Name(name=root), [str(name), *rest] if found := self._value(root, name):
                    expression, keys, holder = found, rest, f"{root}.{name}"
                case _, [key, *rest] if found := _member(expression, key):
                    expression, keys = found, rest
                case nodes.Literal() | nodes.TupleExpression(), []:
                    return Origin(expression, holder)
                case _:
                    break
        return None

    def _value(self, root: str, name: str) -> nodes.Expression | None:
        if root == "local" and name in self._module.locals:
            return self._module.locals[name].expression
        if root == "var" and name in self._module.variables.keys() - self._given:
            return self._module.variables[name].default
        return None


def holders_in(expression: nodes.Expression) -> list[str]:
    used = (r for r in hcl.references(expression) if r.root in ("var", "local"))
    return list(dict.fromkeys(f"{r.root}.{r.name}" for r in used))


def _key(step: nodes.Step, scope: hcl.Scope) -> object:
    if isinstance(step, nodes.GetAttribute):
        return step.name
    return scope.evaluate(step.key) if isinstance(step, nodes.Index) else None


def _member(collection: nodes.Expression, key: object) -> nodes.Expression | None:
    match collection, key:
        case nodes.TupleExpression(items=items), int(position) if 0 <= position < len(items):
            return items[position]
        case nodes.ObjectExpression(items=pairs), str():
            named = {k.value: value for k, value in pairs if isinstance(k, nodes.Literal)}
            return named.get(key)
    return None
