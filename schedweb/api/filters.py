"""What the lists' filters have in common."""

from functools import reduce
from operator import or_
from typing import Any

from django.db.models import QuerySet
from django_filters import CharFilter, FilterSet

from schedweb.control.models.scoping import searchable
from schedweb.control.selectors.rows import containing


class Exact(CharFilter):  # type: ignore[misc]
    def __init__(self, column: str | None = None, about: str = "") -> None:
        super().__init__(column, help_text=about, strip=False)


class Search(CharFilter):  # type: ignore[misc]
    def __init__(self, *columns: str) -> None:
        super().__init__(help_text="Text to look for, in any case.", max_length=1024)
        self.columns = columns

    def filter(self, rows: QuerySet[Any], text: str) -> QuerySet[Any]:
        anywhere = reduce(
            or_, (containing(column, text) for column in searchable(rows, self.columns))
        )
        return rows.filter(anywhere) if text else rows


class Filters(FilterSet):  # type: ignore[misc]
    pass


class JobFilters(Filters):
    job = Exact("job_id", "A job's id.")
    namespace = Exact()
