"""How a function is declared and called."""

from collections.abc import Callable
from itertools import chain, repeat
from typing import TypeVar

import msgspec

from schedweb.hcl.context import Context
from schedweb.hcl.conversion import as_list, mismatch, to_string
from schedweb.hcl.diagnostics import InvalidValue
from schedweb.hcl.types import STRING
from schedweb.hcl.values import ListValue, Value, clean_text, present, weigh

Parameter = Callable[[Value], object]
Implementation = TypeVar("Implementation", bound=Callable[..., Value])

_STEPS_PER_CALL = 4


class Function(msgspec.Struct, frozen=True):
    run: Callable[..., Value]
    parameters: tuple[Parameter, ...]
    rest: Parameter | None
    uses_context: bool
    shallow: bool
    steps: int

    def call(self, arguments: list[Value], context: Context) -> Value:
        self._check_count(len(arguments))
        budget = context.budget
        budget.spend(self.steps)
        if not self.shallow:
            for argument in arguments:
                weigh(argument, budget)
        converted = self._converted(arguments)
        result = self.run(context, *converted) if self.uses_context else self.run(*converted)
        if self.shallow:
            return present(result)
        if isinstance(result, str):
            budget.spend_text(len(result))
            return clean_text(result)
        return weigh(result, budget)

    def _check_count(self, count: int) -> None:
        wanted = len(self.parameters)
        if count < wanted or (count > wanted and self.rest is None):
            amount = f"at least {wanted}" if self.rest else str(wanted)
            noun = "argument" if wanted == 1 else "arguments"
            raise InvalidValue(f"it takes {amount} {noun}, not {count}")

    def _converted(self, arguments: list[Value]) -> list[object]:
        parameters = chain(self.parameters, repeat(self.rest or anything))
        converted = []
        for number, (argument, parameter) in enumerate(zip(arguments, parameters, strict=False), 1):
            try:
                converted.append(parameter(argument))
            except InvalidValue as problem:
                raise InvalidValue(f"in argument {number}, {problem}") from None
        return converted


class Library:
    """One module's functions."""

    def __init__(self) -> None:
        self.functions: dict[str, Function] = {}

    def define(
        self,
        name: str,
        *parameters: Parameter,
        rest: Parameter | None = None,
        uses_context: bool = False,
        shallow: bool = False,
        steps: int = _STEPS_PER_CALL,
    ) -> Callable[[Implementation], Implementation]:
        """Each parameter converts its argument, and `rest` converts any further ones.

        A call costs `steps`, plus the size of its arguments and result. A `shallow` function never
        looks inside the elements it is given, and itself pays for any that it copies.
        """

        def register(run: Implementation) -> Implementation:
            self.functions[name] = Function(run, parameters, rest, uses_context, shallow, steps)
            return run

        return register


def anything(value: Value) -> Value:
    return value


def not_null(value: Value) -> Value:
    if value is None:
        raise mismatch("a value", value)
    return value


def to_strings(value: Value) -> list[str]:
    return [to_string(item) for item in as_list(value, STRING)]


def string_list(items: list[str]) -> Value:
    return ListValue(items, STRING)
