"""Calling functions, and the few that need more than their arguments' values."""

from collections.abc import Mapping
from typing import Protocol

from schedweb.hcl import nodes
from schedweb.hcl.context import Context
from schedweb.hcl.conversion import convert, to_list
from schedweb.hcl.diagnostics import Diagnostic, HclError, InvalidValue, MissingFile, error
from schedweb.hcl.functions import find_function, unknown_function
from schedweb.hcl.limits import STEPS_PER_ERROR
from schedweb.hcl.type_syntax import read_type
from schedweb.hcl.values import Value, present, weigh

Names = Mapping[str, Value]


class Caller(Protocol):
    """What a call needs of the evaluator."""

    context: Context

    def value(self, node: nodes.Expression, names: Names) -> Value: ...

    def attempt(self, node: nodes.Expression, names: Names) -> Value | HclError: ...


def call(caller: Caller, node: nodes.Call, names: Names) -> Value:
    return _SPECIAL_FORMS.get(node.name, _apply)(caller, node, names)


def _apply(caller: Caller, node: nodes.Call, names: Names) -> Value:
    context = caller.context
    function = find_function(node.name)
    if function is None:
        raise unknown_function(node.name, node.name_span, context)
    arguments = [caller.value(argument, names) for argument in node.arguments]
    if node.spreads:
        spread = to_list(arguments.pop())
        context.budget.spend(len(spread))
        arguments += map(present, spread)
    try:
        return function.call(arguments, context)
    except InvalidValue as problem:
        context.budget.spend(STEPS_PER_ERROR)
        raise problem.at(node.span, f"cannot compute {node.name}(): ") from None
    except MissingFile as missing:
        raise MissingFile(missing.path, missing.diagnostics[0].span or node.span) from None


def _try(caller: Caller, node: nodes.Call, names: Names) -> Value:
    if node.spreads:
        raise InvalidValue("the arguments of try() cannot be spread with ... from a list")
    failure = error("try() needs at least one argument.", node.span)
    for argument in node.arguments:
        _note_fallback(caller.context, failure)
        outcome = caller.attempt(argument, names)
        if not isinstance(outcome, HclError):
            return outcome
        failure = outcome
    raise failure


def _can(caller: Caller, node: nodes.Call, names: Names) -> Value:
    if len(node.arguments) != 1:
        raise InvalidValue("the function can() takes one argument")
    outcome = caller.attempt(node.arguments[0], names)
    _note_fallback(caller.context, outcome)
    return not isinstance(outcome, HclError)


def _fileexists(caller: Caller, node: nodes.Call, names: Names) -> Value:
    try:
        return _apply(caller, node, names)
    except MissingFile as missing:
        _note_fallback(caller.context, missing)
        return False


def _note_fallback(context: Context, outcome: Value | HclError) -> None:
    """A file that was not uploaded may well exist, and then Nomad would go the other way."""
    if isinstance(outcome, MissingFile):
        cause = outcome.diagnostics[0]
        message = f"{cause.message} It is taken not to exist."
        context.report(Diagnostic(message, cause.span, "warning"))


def _convert(caller: Caller, node: nodes.Call, names: Names) -> Value:
    if len(node.arguments) != 2:
        raise InvalidValue("the function convert() takes a value and a type")
    subject, kind = node.arguments
    budget = caller.context.budget
    budget.spend(kind.span.end - kind.span.start)
    return convert(weigh(caller.value(subject, names), budget), read_type(kind))


_SPECIAL_FORMS = {"can": _can, "convert": _convert, "fileexists": _fileexists, "try": _try}
