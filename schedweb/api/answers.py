"""Making an answer out of a domain value or a row, and the answer to a change."""

from typing import Any, TypeVar

from msgspec import Struct, defstruct
from msgspec.structs import fields

from schedweb.control.write.transaction import Outcome

S = TypeVar("S", bound=Struct)


def without(struct: type[Struct], name: str, *left_out: str) -> Any:
    """The type of an answer that has a struct's fields, less some. It gains any that are added."""
    return defstruct(name, [(f.name, f.type) for f in fields(struct) if f.name not in left_out])


def filled(answer: type[S], origin: object, /, **given: object) -> S:
    """An `answer` whose fields, but for those given, are the origin's of the same names."""
    rest = (name for name in answer.__struct_fields__ if name not in given)
    return answer(**given, **{name: in_full(getattr(origin, name)) for name in rest})


def in_full(value: object) -> Any:
    """A domain value with its defaults written out, which its stored form omits."""
    if isinstance(value, Struct):
        return {name: in_full(getattr(value, name)) for name in value.__struct_fields__}
    if isinstance(value, dict):
        return {key: in_full(inner) for key, inner in value.items()}
    return [in_full(inner) for inner in value] if isinstance(value, tuple) else value


class Receipt(Struct):
    """`index` is the cluster's after the change; `evaluations` are those that it asked for."""

    index: int
    evaluations: list[str]

    @classmethod
    def of(cls, outcome: Outcome) -> "Receipt":
        return cls(outcome.index, list(outcome.evaluations.values()))
