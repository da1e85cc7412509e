"""The changes in a what-if's body. Each is read by the serializer that its `kind` names."""

from functools import cache
from itertools import takewhile
from typing import Any, ClassVar, TypeAlias

import msgspec
from drf_spectacular.utils import PolymorphicProxySerializer, extend_schema_field
from rest_framework.exceptions import ValidationError
from rest_framework.serializers import Field, ListField

from schedweb.advice.parameters import Parameter, parameters
from schedweb.advice.selection import Selection
from schedweb.advice.what_if.changes import KINDS, Step, SubmitJob
from schedweb.advice.what_if.play import MAX_CHANGES
from schedweb.api.fields import Body, Duration, Flag, Labels, Moment, Text, Whole, Word
from schedweb.api.routes.submissions import JobText, source_of
from schedweb.domain.value import Value

AnyField: TypeAlias = "Field[Any, Any, Any, Any]"


class DerivedBody(Body):
    """A body with a field for each parameter of `question`."""

    question: ClassVar[type[msgspec.Struct]]

    def get_fields(self) -> dict[str, AnyField]:
        return super().get_fields() | {p.name: _field(p) for p in parameters(self.question)}


def _field(parameter: Parameter) -> AnyField:
    options: dict[str, Any] = {"help_text": parameter.input.description}
    if parameter.default is None:
        options["required"] = parameter.required
    else:
        options["default"] = parameter.default
    match parameter.kind:
        case "number":
            return Whole(*parameter.input.limits, **options)
        case "flag":
            return Flag(**options)
        case "duration":
            return Duration(allow_zero=True, allow_null=True, **options)
        case "choice":
            return Word(parameter.choices, **options)
        case "choices":
            return ListField(child=Word(parameter.choices), **options)
        case "names":
            return ListField(child=Text(), **options)
        case "pairs":
            return Labels(child=Text(allow_blank=True), **options)
        case _:
            return Text(allow_blank=parameter.input.allow_blank, **options)


class SubmitChange(JobText):
    """A job, as for a plan."""

    kind = Text()
    expected_version = None  # type: ignore[assignment]
    revision = None  # type: ignore[assignment]


@cache
def _derived(name: str, question: type[msgspec.Struct]) -> type[Body]:
    own_classes = takewhile(lambda each: each is not Value, question.__mro__)
    doc = next((each.__doc__ for each in own_classes if each.__doc__), Body.__doc__)
    return type(name, (DerivedBody,), {"question": question, "kind": Text(), "__doc__": doc})


def _serializer(kind: str, change: type[Step]) -> type[Body]:
    """Its class name is that of its schema in the OpenAPI document."""
    if change is SubmitJob:
        return SubmitChange
    if change.__struct_fields__ == Selection.__struct_fields__:
        return _derived("NodesChange", Selection)
    return _derived(f"{kind.title()}Change", change)


_KINDS: dict[str, Any] = {kind: _serializer(kind, change) for kind, change in KINDS.items()}


@extend_schema_field(PolymorphicProxySerializer("WhatIfChange", _KINDS, "kind"))
class AnyChange(Field[Step, object, object, None]):
    def to_internal_value(self, data: object) -> Step:
        kind = data.get("kind") if isinstance(data, dict) else None
        if not isinstance(kind, str) or kind not in _KINDS:
            raise ValidationError(f'Send an object whose "kind" is one of {", ".join(_KINDS)}.')
        given = _KINDS[kind].read(data)
        if kind == "submit":
            return SubmitJob(source=source_of(given))
        step: Step = msgspec.convert(given, Step)
        return step


class WhatIfQuestion(Body):
    changes = ListField(
        child=AnyChange(), min_length=1, max_length=MAX_CHANGES, help_text="Made in this order."
    )
    at = Moment(required=False, allow_null=True, help_text="A past moment to ask it of.")
