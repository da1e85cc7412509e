"""Every list is `{"count", "next", "previous", "results"}`."""

from typing import Any

from django.db.models import QuerySet
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.request import Request

from schedweb.api.fields import Query, Whole
from schedweb.control.selectors.rows import rows_at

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

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> Any:
        """Choose the page's keys first: sorting and skipping whole rows would read every one."""
        if not isinstance(queryset, QuerySet):
            return super().paginate_queryset(queryset, request, view)
        keys = super().paginate_queryset(queryset.values_list("pk", flat=True), request, view) or []
        return rows_at(queryset, keys)

    def get_paginated_response_schema(self, schema: dict[str, Any]) -> dict[str, Any]:
        link = {"type": ["string", "null"]}
        fields = {"count": {"type": "integer"}, "next": link, "previous": link, "results": schema}
        return {"type": "object", "required": list(fields), "properties": fields}
