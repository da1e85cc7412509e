"""Parsing and rendering. Every answer is JSON, and so is every body that is not an upload."""

import json
from collections.abc import Iterable, Mapping
from typing import IO, Any

import msgspec
from rest_framework.negotiation import BaseContentNegotiation
from rest_framework.parsers import BaseParser
from rest_framework.renderers import BaseRenderer
from rest_framework.request import Request

from schedweb.formats.problems import Problem, Unreadable
from schedweb.formats.repeats import Repeated, without_repeats

MULTIPART = "multipart/form-data"


class JsonParser(BaseParser):
    """The standard library accepts NaN and huge numbers, so a serializer can name their field."""

    media_type = "application/json"

    def parse(
        self,
        stream: IO[Any],
        media_type: str | None = None,
        parser_context: Mapping[str, Any] | None = None,
    ) -> Any:
        try:
            return json.loads(stream.read() or "{}", object_pairs_hook=without_repeats)
        except Repeated as error:
            problem = Problem(f"In the body, {error}")
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            problem = Problem(f"The body is not JSON: {error.msg.lower()} at {place}.")
        except UnicodeError:
            problem = Problem("The body is not JSON: it is not text in UTF-8.")
        except (ValueError, RecursionError):
            problem = Problem("The body has a number that is too long, or is nested too deeply.")
        raise Unreadable([problem])


class JsonRenderer(BaseRenderer):
    media_type = "application/json"
    format = "json"
    charset = None

    def render(
        self,
        data: object,
        accepted_media_type: str | None = None,
        renderer_context: Mapping[str, Any] | None = None,
    ) -> bytes:
        return b"" if data is None else msgspec.json.encode(data) + b"\n"


class Negotiation(BaseContentNegotiation):
    """Reads every body but an upload as JSON, since `curl -d` labels it as a form."""

    def select_parser(self, request: Request, parsers: Iterable[BaseParser]) -> BaseParser | None:
        wanted = MULTIPART if is_upload(request) else JsonParser.media_type
        return next((parser for parser in parsers if parser.media_type == wanted), None)

    def select_renderer(
        self, request: Request, renderers: Iterable[BaseRenderer], format_suffix: str | None = None
    ) -> tuple[BaseRenderer, str]:
        renderer = next(iter(renderers))
        return renderer, renderer.media_type


def is_upload(request: Request) -> bool:
    return request.content_type.lower().startswith(MULTIPART)
