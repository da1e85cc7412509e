"""Values given for variables from outside the file."""

import re
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from schedweb.hcl import nodes
from schedweb.hcl.diagnostics import HclError, InvalidValue, LimitExceeded, Span, error
from schedweb.hcl.json_text import read_json
from schedweb.hcl.numbers import parse_number
from schedweb.hcl.scope import Scope
from schedweb.hcl.source import BYTE_ORDER_MARK, read_source
from schedweb.hcl.syntax.parser import parse, parse_expression
from schedweb.hcl.types import NUMBER, STRING
from schedweb.hcl.values import Value, from_plain, weigh
from schedweb.hcl.variables import Variable

_ENVIRONMENT_PREFIX = "NOMAD_VAR_"


class VarFile(msgspec.Struct, frozen=True):
    """A file of `name = value` lines, or a JSON object."""

    name: str
    content: str | bytes


class Inputs(msgspec.Struct, frozen=True):
    """As in Nomad, `values` win over `var_files`, and those over the `environment`.

    `values` are text, as after `--var`. `typed` is JSON data, where a string is read the same way.
    """

    values: Mapping[str, str] = {}
    typed: Mapping[str, object] = {}
    var_files: Sequence[VarFile] = ()
    environment: Mapping[str, str] = {}

    def from_environment(self) -> Iterator[tuple[str, str]]:
        for key, text in self.environment.items():
            if key.startswith(_ENVIRONMENT_PREFIX):
                yield key.removeprefix(_ENVIRONMENT_PREFIX), text


def read_given(variable: Variable, given: object, scope: Scope) -> Value:
    """Text is taken as it is for a string or untyped variable, and otherwise read as HCL."""
    try:
        value = weigh(from_plain(given), scope.context.budget)
        if not isinstance(value, str) or variable.type in (None, STRING):
            return value
        if variable.type == NUMBER:
            return parse_number(value)
        return _read_expression(value, scope)
    except InvalidValue as problem:
        raise variable.refusal(problem, variable.span) from None


def _read_expression(text: str, scope: Scope) -> Value:
    try:
        return scope.evaluate_constant(parse_expression(text))
    except LimitExceeded as limit:
        raise InvalidValue(str(limit).rstrip(".")) from None
    except HclError:
        raise InvalidValue(
            'write it as in HCL, such as true, ["a", "b"] or { key = "value" }'
        ) from None


def read_var_file(file: VarFile, scope: Scope) -> list[tuple[str, Value, Span]]:
    """Each name in the file, with its value and its place."""
    source = read_source(file.content, file.name)
    text = source.text.removeprefix(BYTE_ORDER_MARK)
    if file.name.endswith(".json") or re.match(r'\s*\{\s*["}]', text):
        top = source.span(len(source.text) - len(text), len(source.text))
        try:
            data = read_json(text, scope.context.budget)
        except InvalidValue as problem:
            raise problem.at(top) from None
        if not isinstance(data, dict):
            raise error("A JSON variable file holds one object of names and values.", top)
        return [(name, value, top) for name, value in data.items() if name != "//"]
    body = parse(source.text, file.name)
    for block in body.blocks:
        raise _stray_block(block)
    return [
        (name, scope.evaluate_constant(attribute.expression), attribute.span)
        for name, attribute in body.attributes.items()
    ]


def _stray_block(block: nodes.Block) -> HclError:
    message = 'A variable file holds only lines such as name = "value".'
    if block.type == "variable":
        message += " Variables are declared in the job file."
    return error(message, block.header_span)
