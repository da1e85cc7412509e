"""Every list is `{"count", "next", "previous", "results"}`."""

from typing import Any

from rest_framework.pagination import LimitOffsetPagination
from rest_framework.request import Request

from schedweb.api.fields import Query, Whole

DEFAULT_LIMIT, MAX_LIMIT = 100, 1000


class PageQuery(Query):
    limit = Whole(1, default=DEFAULT_LIMIT)
    offset = Whole(default=0)


class Paging(LimitOffsetPagination):
    limit_query_description = (
        f"Results on a page: {DEFAULT_LIMIT} unless given, {MAX_LIMIT} at most."
    )
    offset_query_description = "How many results to skip."

    def get_limit(self, request: Request) -> int:
        return min(int(PageQuery.read(request.query_params)["limit"]), MAX_LIMIT)

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": ["string", "null"]}
        fields = {"count": {"type": "integer"}, "next": link, "previous": link, "results": schema}
        return {"type": "object", "required": list(fields), "properties": fields}
