"""The API's description of itself, and its answer to a route that it does not have."""

from functools import cache
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.views import ApiView
from schedweb.control import access
from schedweb.control.access import Ability
from schedweb.domain.errors import NotFound


@cache
def openapi_document() -> dict[str, Any]:
    document = dict(SchemaGenerator().get_schema(public=True))  # type: ignore[no-untyped-call]
    for schema in document["components"]["schemas"].values():
        _blank_upload_options(schema)
    return document


def _blank_upload_options(schema: dict[str, Any]) -> None:
    """Swagger UI would fill each optional part of an upload with the word "string"."""
    parts = schema.get("properties", {})
    if parts.get("file", {}).get("format") == "binary":
        for name in parts.keys() - schema["required"]:
            parts[name]["example"] = [] if parts[name].get("type") == "array" else ""


class OpenApiDocument(ApiView):
    reading = None
    schema = None

    def get(self, request: Request) -> Response:
        return Response(openapi_document())


@require_safe
def openapi_page(request: HttpRequest) -> HttpResponse:
    access.require(request.user, Ability.READ)
    return render(request, "api/reference.html")


class UnknownRoute(ApiView):
    reading = writing = None
    schema = None

    def get(self, request: Request) -> Response:
        if not request.path.endswith("/"):
            # Unlike Django's own 301, this keeps the method and the body.
            location = request.get_full_path(force_append_slash=True)
            return Response(status=308, headers={"Location": location})
        raise NotFound("There is no such route. They are listed at /api/docs/.")

    post = put = patch = delete = get
