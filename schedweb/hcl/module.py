"""Loading a file: giving its variables and locals their values."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import msgspec

from schedweb.hcl import nodes
from schedweb.hcl.context import Namespace
from schedweb.hcl.diagnostics import (
    Diagnostic,
    HclError,
    LimitExceeded,
    MissingFile,
    Span,
    error,
    quote,
)
from schedweb.hcl.files import Files
from schedweb.hcl.inputs import Inputs, read_given, read_var_file
from schedweb.hcl.scope import Scope
from schedweb.hcl.shapes import check_shape
from schedweb.hcl.values import Value
from schedweb.hcl.variables import Variable, declare, declare_short

_DECLARATIONS = ("variable", "variables", "locals")
_STEPS_PER_RETRY = 40
_OTHER_TOOLS = {
    **dict.fromkeys(
        ("resource", "provider", "terraform", "module", "data", "output"),
        "This is a Terraform file, not a Nomad job. If it has a nomad_job resource, "
        "use the job file that its jobspec holds.",
    ),
    "pack": "This is a nomad-pack's metadata, not a job. Use the output of nomad-pack render.",
    **dict.fromkeys(
        ("server", "client"), "This is the configuration of a Nomad agent, not a job file."
    ),
}


class Module(msgspec.Struct, frozen=True):
    """A loaded file. `body` is what is left of it without its variable and locals blocks."""

    body: nodes.Body
    scope: Scope
    variables: dict[str, Variable]
    unset: list[Variable]
    locals: dict[str, nodes.Attribute]

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """Problems with variables and locals, and warnings from evaluation so far."""
        return self.scope.context.diagnostics


def load(body: nodes.Body, inputs: Inputs | None = None, files: Files | None = None) -> Module:
    """Problems are gathered in the module's `diagnostics`; only LimitExceeded is raised."""
    scope = Scope(files)
    variables = _Variables(scope)
    variables.declare_all(body)
    variables.assign(inputs or Inputs())
    unset = variables.settle()
    definitions = _local_definitions(body, scope)
    _evaluate_locals(definitions, scope)
    dropped = {*_DECLARATIONS, *_blocks_of_other_tools(body, scope)}
    rest = [i for i in body.items if not (isinstance(i, nodes.Block) and i.type in dropped)]
    return Module(nodes.Body(body.span, tuple(rest)), scope, variables.declared, unset, definitions)


def _blocks_of_other_tools(body: nodes.Body, scope: Scope) -> list[str]:
    foreign = [block for block in body.blocks if block.type in _OTHER_TOOLS]
    if not foreign or any(block.type == "job" for block in body.blocks):
        return []
    scope.context.report(Diagnostic(_OTHER_TOOLS[foreign[0].type], foreign[0].header_span))
    return [block.type for block in foreign]


@contextmanager
def _reporting(
    scope: Scope, namespace: Namespace | None = None, name: str | None = None
) -> Iterator[None]:
    """Report an error and go on. The named member gives the same error wherever it is used."""
    try:
        yield
    except LimitExceeded:
        raise
    except HclError as problem:
        scope.context.report(*problem.diagnostics)
        if namespace is not None and name is not None:
            namespace.members[name] = problem


class _Variables:
    def __init__(self, scope: Scope) -> None:
        self.declared: dict[str, Variable] = {}
        self._scope = scope
        self._namespace = scope.context.add_namespace("var", "variable")
        self._values: dict[str, tuple[Value, Span]] = {}

    def declare_all(self, body: nodes.Body) -> None:
        for block in body.blocks:
            if block.type == "variable":
                with self._about(block.labels[0].value if block.labels else None):
                    self._add(declare(block, self._scope))
            elif block.type == "variables":
                for attribute in _plain_attributes(block, self._scope):
                    with self._about(attribute.name):
                        self._add(declare_short(attribute, self._scope))

    def _add(self, variable: Variable) -> None:
        if (first := self.declared.setdefault(variable.name, variable)) is not variable:
            message = f"{quote(variable.name)} is already declared, on line {first.span.line}."
            raise error(message, variable.span)
        if default := variable.default:
            self._set(variable, self._scope.evaluate_constant(default), default.span)

    def assign(self, inputs: Inputs) -> None:
        for name, text in inputs.from_environment():
            if name in self.declared:
                self._give(name, text)
        for file in inputs.var_files:
            with _reporting(self._scope):
                for name, value, span in read_var_file(file, self._scope):
                    if variable := self._find(name, span):
                        with self._about(name):
                            self._set(variable, value, span)
        for name, given in {**inputs.typed, **inputs.values}.items():
            self._give(name, given)

    def _give(self, name: str, given: object) -> None:
        if variable := self._find(name, None):
            with self._about(name):
                self._set(variable, read_given(variable, given, self._scope), variable.span)

    def _find(self, name: str, span: Span | None) -> Variable | None:
        if name not in self.declared and name not in self._namespace.members:
            message = f"A value was given for {quote(name)}, but the job has no such variable."
            suggestion = self._scope.context.suggest(name, span, self.declared)
            self._scope.context.report(Diagnostic(message, span, suggestion=suggestion))
        return self.declared.get(name)

    def _set(self, variable: Variable, value: Value, span: Span) -> None:
        self._values[variable.name] = (variable.accept(value, span), span)

    def settle(self) -> list[Variable]:
        """Validate each variable's last value. Returns those that have none."""
        usable = [v for name, v in self.declared.items() if name not in self._namespace.members]
        for variable in usable:
            with self._about(variable.name):
                self._namespace.members[variable.name] = self._validated(variable)
        return [variable for variable in usable if variable.name not in self._values]

    def _validated(self, variable: Variable) -> Value:
        if variable.name not in self._values:
            kind = f" ({variable.type})" if variable.type else ""
            message = f"The variable {quote(variable.name)}{kind} has no default and needs a value."
            raise error(message, variable.span)
        value, span = self._values[variable.name]
        if broken := list(variable.broken_rules(value, span, self._scope)):
            raise HclError(*broken)
        return value

    def _about(self, name: str | None) -> AbstractContextManager[None]:
        return _reporting(self._scope, self._namespace, name)


def _plain_attributes(block: nodes.Block, scope: Scope) -> list[nodes.Attribute]:
    attributes = block.body.attributes
    with _reporting(scope):
        check_shape(block, optional=attributes)
    return list(attributes.values())


def _local_definitions(body: nodes.Body, scope: Scope) -> dict[str, nodes.Attribute]:
    definitions: dict[str, nodes.Attribute] = {}
    for block in body.blocks:
        for attribute in _plain_attributes(block, scope) if block.type == "locals" else ():
            if earlier := definitions.get(attribute.name):
                message = f"This replaces the local of the same name on line {earlier.span.line}."
                scope.context.report(Diagnostic(message, attribute.name_span, "warning"))
            definitions[attribute.name] = attribute
    return definitions


def _evaluate_locals(definitions: dict[str, nodes.Attribute], scope: Scope) -> None:
    """One pass is enough, unless a local is named by a computed key or in a branch not taken."""
    namespace = scope.context.add_namespace("local", "local")
    namespace.pending.update(definitions)
    waiting = _in_dependency_order(definitions)
    while True:
        failures = {
            name: failure
            for name in waiting
            if (failure := _evaluate_local(definitions[name], namespace, scope))
        }
        if len(failures) == len(waiting):
            break
        waiting = list(failures)
        scope.context.budget.spend(_STEPS_PER_RETRY * len(waiting))
    for failure in failures.values():
        scope.context.report(*failure.diagnostics)


def _evaluate_local(local: nodes.Attribute, namespace: Namespace, scope: Scope) -> HclError | None:
    outcome: Value | HclError
    try:
        outcome = scope.evaluate_partly(local.expression)
    except LimitExceeded:
        raise
    except HclError as problem:
        outcome = problem
    namespace.members[local.name] = outcome
    namespace.pending.discard(local.name)
    # A missing file matters only to whoever uses the local.
    if isinstance(outcome, HclError) and not isinstance(outcome, MissingFile):
        return outcome
    return None


def _in_dependency_order(definitions: dict[str, nodes.Attribute]) -> list[str]:
    """Depth first, with a stack of its own, because a chain of locals may be very long."""
    order: list[str] = []
    seen: set[str] = set()
    stack = [(name, False) for name in reversed(definitions)]
    while stack:
        name, is_ready = stack.pop()
        if is_ready:
            order.append(name)
        elif name in definitions and name not in seen:
            seen.add(name)
            used = nodes.references(definitions[name].expression)
            stack.append((name, True))
            stack += [(found.name, False) for found in used if found.root == "local"]
    return order
