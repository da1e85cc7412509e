"""The OpenAPI document. Answers are Structs, and their schemas come from those very types."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, get_args, get_origin

import msgspec
from drf_spectacular import openapi
from drf_spectacular.extensions import OpenApiAuthenticationExtension, OpenApiSerializerExtension
from drf_spectacular.plumbing import ResolvedComponent
from drf_spectacular.utils import Direction, OpenApiExample, OpenApiResponse, extend_schema
from rest_framework.serializers import Serializer

from schedweb.api.authentication import BearerAuthentication
from schedweb.api.errors import Refusal
from schedweb.api.examples import BODIES
from schedweb.api.fields import Body, Query

Schema = dict[str, Any]
Handler = TypeVar("Handler", bound=Callable[..., object])

_REFUSALS = {
    400: "The request is malformed, or makes no sense in the cluster's present state.",
    401: "There is no valid token or session.",
    403: "The role does not allow it.",
    404: "Something that it names is not there.",
    503: "The database is busy, full or down.",
}
_WRITE_REFUSALS = {
    409: "It was made against a state that has since changed.",
    413: "The body is too large.",
}
_BUDGET_REFUSALS = {
    422: "Working out the answer took too long, or too much memory.",
    429: "The user has spent their time, or too many questions are under way. See Retry-After.",
}


class Shape(Serializer[None]):
    """Stands for a Struct, since drf-spectacular expects a serializer."""

    struct: type


@cache
def shape(struct: type) -> type[Shape]:
    return type(struct.__name__, (Shape,), {"struct": struct})


def documented(
    name: str,
    answer: object = None,
    *,
    status: int = 200,
    body: type[Body] | dict[str, Any] | None = None,
    query: type[Query] | None = None,
    budgeted: bool = False,
) -> Callable[[Handler], Handler]:
    """Describe a handler. `name` is like "job_stop"; `answer` is a Struct, or a list to page."""

    def decorate(handler: Handler) -> Handler:
        refusals = _REFUSALS | (_BUDGET_REFUSALS if budgeted else {})
        refusals |= _WRITE_REFUSALS if handler.__name__ != "get" else {}
        responses = {code: OpenApiResponse(shape(Refusal), why) for code, why in refusals.items()}
        summary, _, description = (handler.__doc__ or "").partition("\n")
        return extend_schema(
            operation_id=name,
            summary=summary.rstrip("."),
            description=" ".join(description.split()) or summary,
            tags=[handler.__module__.rpartition(".")[2].replace("_", " ")],
            parameters=[query] if query else None,
            request=body,
            examples=_examples(name),
            responses={status: _success(answer)} | dict(sorted(responses.items())),
        )(handler)

    return decorate


def _examples(name: str) -> list[OpenApiExample]:
    return [OpenApiExample("Example", BODIES[name], request_only=True)] if name in BODIES else []


def _success(answer: Any) -> OpenApiResponse:
    if get_origin(answer) is list:
        return OpenApiResponse(shape(get_args(answer)[0])(many=True), "One page of the list.")
    return OpenApiResponse(shape(answer) if answer else None, "Done.")


class Operations(openapi.AutoSchema):
    def _is_list_view(self, serializer: Any = None) -> bool:
        """drf-spectacular does not look into a response, and would omit paging and filters."""
        answers = self.get_response_serializers()
        if serializer is None and isinstance(answers, dict):
            serializer = answers[min(answers)].response or Shape
        return super()._is_list_view(serializer)


class ShapeExtension(OpenApiSerializerExtension):  # type: ignore[no-untyped-call]
    target_class = Shape
    match_subclasses = True

    def map_serializer(self, auto_schema: openapi.AutoSchema, direction: Direction) -> Schema:
        struct = self.target.struct
        _, parts = msgspec.json.schema_components(
            [struct], ref_template="#/components/schemas/{name}"
        )
        own: Schema = parts.pop(struct.__name__)
        for name, schema in parts.items():
            part = ResolvedComponent(name, ResolvedComponent.SCHEMA, schema, object=name)  # type: ignore[no-untyped-call]
            auto_schema.registry.register_on_missing(part)
        return own

    def get_identity(self, auto_schema: openapi.AutoSchema, direction: Direction) -> str:
        return str(self.target.struct.__name__)


class BearerScheme(OpenApiAuthenticationExtension):  # type: ignore[no-untyped-call]
    target_class = BearerAuthentication
    name = "token"

    def get_security_definition(self, auto_schema: openapi.AutoSchema) -> Schema:
        return {"type": "http", "scheme": "bearer", "description": "A token from /tokens/."}
