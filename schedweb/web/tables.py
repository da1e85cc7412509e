"""Tables that are searched, sorted and paged on the server, and exported as CSV.

All of a table's state is in the URL: `q`, `sort` (a leading "-" reverses it), `page` and `export`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any, Generic, NamedTuple, TypeVar, cast

from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest, StreamingHttpResponse

from schedweb.control.models.scoping import same_reader, searchable
from schedweb.control.selectors.rows import containing, rows_at
from schedweb.control.store.history import storable
from schedweb.web import moments
from schedweb.web.export import csv_response

R = TypeVar("R")

MAX_SEARCH_LENGTH = 200


def search_text(request: HttpRequest, name: str) -> str:
    return storable(request.GET.get(name, "")).strip()[:MAX_SEARCH_LENGTH]


class Column(NamedTuple):
    title: str
    sort: str = ""  # the attribute or field that orders it, if any does
    style: str = ""  # a class: "num" for numbers, "wide-only" to leave it out on a phone
    hint: str = ""


class Heading(NamedTuple):
    column: Column
    url: str  # sorts by it, or the other way if it already does
    direction: str  # "ascending", "descending" or ""


class Filter(NamedTuple):
    """A drop-down above a table, or with `input` a field of that type. The view applies it."""

    name: str
    label: str
    options: list[tuple[str, str]]  # each value and its label; "" is the usual value
    value: str
    input: str = ""

    @classmethod
    def typed(cls, request: HttpRequest, name: str, label: str) -> "Filter":
        return cls(name, label, [], search_text(request, name), "search")

    @classmethod
    def of(
        cls, request: HttpRequest, name: str, label: str, options: Mapping[str, str] | Iterable[str]
    ) -> "Filter":
        """Given labels by value, one that is not offered counts as "".

        Plain values get "any" before them, and the URL's own after: if the last node that was down
        has come back, a list of those that are down must be empty, and not show them all.
        """
        value = storable(request.GET.get(name, ""))
        if not isinstance(options, Mapping):
            options = {"": f"{label}: any"} | {each: each for each in (*options, value) if each}
        return cls(name, label, list(options.items()), value if value in options else "")


@dataclass(frozen=True)
class Table(Generic[R]):
    """A table's declaration. Its `of` methods give the page of it that a request asks for."""

    name: str  # a plural noun: it names the table, its element and its file
    row_template: str  # the cells of one `row`
    columns: Sequence[Column]
    csv: Mapping[str, Callable[[R], object]] = field(default_factory=dict)
    sort: str = ""  # the usual order; "" keeps that of the rows
    size: int = 50
    prefix: str = ""  # for its parameters, on a page with another table

    def of(
        self,
        request: HttpRequest,
        find: Callable[[str, str], Sequence[R]],
        filters: Sequence[Filter] = (),
        narrowed: bool = False,
    ) -> "TablePage[R]":
        """`find` takes the search and the sort, and gives the rows. They may be lazy.

        `narrowed` says that it leaves rows out for a reason of its own.
        """
        search = search_text(request, f"{self.prefix}q")
        sort = request.GET.get(f"{self.prefix}sort", "")
        if sort.removeprefix("-") not in {column.sort for column in self.columns if column.sort}:
            sort = self.sort
        narrowed = narrowed or bool(search) or any(each.value for each in filters)
        return TablePage(self, request, find(search, sort), search, sort, filters, narrowed)

    def of_list(
        self,
        request: HttpRequest,
        rows: Iterable[R],
        text: Callable[[R], str],
        filters: Sequence[Filter] = (),
    ) -> "TablePage[R]":
        """A search looks in each row's `text`."""

        def find(search: str, sort: str) -> list[R]:
            found = [row for row in rows if not search or search.lower() in text(row).lower()]
            if sort:
                found.sort(key=attrgetter(sort.removeprefix("-")), reverse=sort.startswith("-"))
            return found

        return self.of(request, find, filters)

    def of_query(
        self,
        request: HttpRequest,
        rows: QuerySet[Any],
        fields: Sequence[str],
        filters: Sequence[Filter] = (),
    ) -> "TablePage[R]":
        """A search looks in those `fields`."""

        def find(search: str, sort: str) -> Sequence[R]:
            found = rows
            if search:
                tests = (containing(name, search) for name in searchable(rows, fields))
                found = found.filter(Q(*tests, _connector=Q.OR))
            if sort:
                found = found.order_by(sort, "-pk" if sort.startswith("-") else "pk")
            return cast(Sequence[R], found)

        return self.of(request, find, filters)


@dataclass
class TablePage(Generic[R]):
    """A table as one request asked for it."""

    table: Table[R]
    request: HttpRequest
    rows: Sequence[R]
    search: str
    sort: str
    filters: Sequence[Filter]
    is_narrowed: bool

    @cached_property
    def page(self) -> Page[R]:
        number = self.request.GET.get(f"{self.table.prefix}page")
        page = Paginator(self.rows, self.table.size).get_page(number)
        rows = self.rows
        is_costly = page.has_previous() or self.sort != self.table.sort
        if is_costly and isinstance(rows, QuerySet) and not rows.query.annotations:
            # Sorting whole rows only to skip most of them takes many times longer than their keys.
            start = max(page.start_index() - 1, 0)
            keys = rows.values_list("pk", flat=True)[start : page.end_index()]
            page.object_list = rows_at(same_reader(rows), list(keys))
        return page

    @property
    def is_blank(self) -> bool:
        """Whether there is nothing to show, however one searches."""
        return not self.page.paginator.count and not self.is_narrowed

    @property
    def headings(self) -> list[Heading]:
        direction = "descending" if self.sort.startswith("-") else "ascending"
        headings = []
        for column in self.table.columns:
            wanted = f"-{column.sort}" if column.sort == self.sort else column.sort
            url = self._url(sort=wanted, page="") if column.sort else ""
            is_sorted = url and column.sort == self.sort.removeprefix("-")
            headings.append(Heading(column, url, direction if is_sorted else ""))
        return headings

    @property
    def previous_url(self) -> str:
        return self._url(page=str(self.page.number - 1)) if self.page.has_previous() else ""

    @property
    def next_url(self) -> str:
        return self._url(page=str(self.page.number + 1)) if self.page.has_next() else ""

    @property
    def export_url(self) -> str:
        return self._url(export=self.table.name, page="") if self.table.csv else ""

    @property
    def kept(self) -> list[tuple[str, str]]:
        """The parameters that a new search must carry over."""
        prefix = self.table.prefix
        own = {
            f"{prefix}q",
            f"{prefix}page",
            moments.PARAMETER,
            *(each.name for each in self.filters),
        }
        return [(name, self.request.GET.get(name, "")) for name in self.request.GET.keys() - own]

    @property
    def is_exported(self) -> bool:
        asked = self.request.GET.get(f"{self.table.prefix}export")
        return bool(self.table.csv) and asked == self.table.name

    def as_csv(self) -> StreamingHttpResponse:
        """Every row that matches, and not only this page's."""
        rows: Iterator[R] = (
            self.rows.iterator() if isinstance(self.rows, QuerySet) else iter(self.rows)
        )
        cells = ([read(row) for read in self.table.csv.values()] for row in rows)
        return csv_response(self.table.name, list(self.table.csv), cells)

    def _url(self, **changes: str) -> str:
        query = self.request.GET.copy()
        for name, value in changes.items():
            query.setlist(self.table.prefix + name, [value] if value else [])
        return f"?{query.urlencode()}"
