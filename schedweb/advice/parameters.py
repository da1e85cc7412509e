"""The fields of a question, described once for the API, the pages and the command line.

Each of those builds its own reader from `parameters`: a serializer, a form or a parser.
"""

from dataclasses import dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import msgspec

from schedweb.domain.job import Source
from schedweb.formats.inventory.quantities import Scale, core_count

Kind = Literal["text", "number", "flag", "duration", "choice", "choices", "names", "pairs", "job"]

_KINDS: dict[object, Kind] = {
    str: "text",
    int: "number",
    bool: "flag",
    float: "duration",  # in seconds
    tuple[str, ...]: "names",
    dict[str, str]: "pairs",
    Source: "job",
}


@dataclass(frozen=True, kw_only=True, eq=False)
class Input:
    """What a field's type does not say about it. Attach it with `Annotated`."""

    description: str | None = None  # in the API's reference
    label: str | None = None  # on a page, where the field's name will not do
    hint: str = ""  # under the field on a page
    suggest: str = ""  # the list that a page completes from; see `what_if_suggestions`
    limits: tuple[int, int] = (0, 2**53 - 1)  # of a number, both included
    scale: Scale | None = None  # of a number that may be typed with a unit
    is_capacity: bool = False  # a node's cpu or memory, read as in an inventory
    cores_field: str = ""  # takes the 8 of "8 x 2.4 GHz", unless it is given too
    allow_blank: bool = False  # the API takes "" as a value
    positional: bool = False  # comes first, and needs no `name=` on the command line
    prefix: str = ""  # on the command line, `PREFIX.key=value` gives one of these pairs


class Parameter(NamedTuple):
    """One field of a question."""

    name: str
    kind: Kind
    choices: tuple[str, ...]
    required: bool
    default: Any  # None if there is none, or it is empty
    input: Input

    def implied(self, typed: str) -> dict[str, int]:
        """What its text says of other fields."""
        cores = self.input.cores_field and core_count(typed)
        return {self.input.cores_field: cores} if cores else {}


@cache
def parameters(question: type[msgspec.Struct]) -> tuple[Parameter, ...]:
    found = map(_parameter, msgspec.structs.fields(question))
    return tuple(sorted(found, key=lambda parameter: not parameter.input.positional))


def _parameter(field: msgspec.structs.FieldInfo) -> Parameter:
    hint, details = field.type, Input()
    if get_origin(hint) is Annotated:
        hint, details = get_args(hint)
    if get_origin(hint) in (Union, UnionType):
        (hint,) = (option for option in get_args(hint) if option is not NoneType)
    kind: Kind
    if hint in _KINDS:
        kind, choices = _KINDS[hint], ()
    elif get_origin(hint) is Literal:
        kind, choices = "choice", get_args(hint)
    else:  # a tuple of a Literal
        kind, choices = "choices", get_args(get_args(hint)[0])
    default = None if field.default in (msgspec.NODEFAULT, "", ()) else field.default
    return Parameter(field.name, kind, choices, field.required, default, details)
