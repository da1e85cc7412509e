"""The base of every model's admin: a quick list, and a page that shows one row."""

from typing import Any, ClassVar, TypeVar

from django.contrib import admin
from django.core.exceptions import ValidationError
from django.db import models
from django.http import Http404, HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.urls import URLPattern
from django.utils.text import capfirst

from schedweb.control.admin import columns
from schedweb.control.models.clusters import JobRow

M = TypeVar("M", bound=models.Model)
Links = dict[str, str]  # addresses, by their text

MAX_KEY_DIGITS = 18
_BULKY = ("data", "digests", "packed_steps", "packed_outcome")


class RowAdmin(admin.ModelAdmin[M]):
    """Read-only. Django's own saving and deleting stay off in every subclass too."""

    secrets: ClassVar[tuple[str, ...]] = ()  # fields that are never shown or filtered on
    ordering = ["-pk"]
    list_per_page = 50
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    def links(self, row: M) -> Links:
        """Where one may want to go from a row's page."""
        return {}

    def facts(self, row: M) -> list[tuple[str, object, str]]:
        """The label, value and help text of each field."""
        return [
            (columns.label(field), columns.reading(row, field), str(field.help_text))
            for field in self.opts.concrete_fields
            if field.name not in ("id", *self.secrets)
        ]

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        """The audit trail takes the place of Django's history."""
        kept = ("_changelist", "_add", "_change", "_delete")
        return [url for url in super().get_urls() if (url.name or "").endswith(kept)]

    def get_queryset(self, request: HttpRequest) -> models.QuerySet[M]:
        bulky = [field.name for field in self.opts.concrete_fields if field.name in _BULKY]
        return super().get_queryset(request).defer(*bulky)

    def get_list_display(self, request: HttpRequest) -> list[Any]:
        fields = {field.name: field for field in self.opts.concrete_fields}
        return [columns.column(fields[c]) if c in fields else c for c in self.list_display]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """Only whole values, so that no filter can spell out a secret letter by letter."""
        name = lookup.removesuffix("__exact").removesuffix("__isnull").removesuffix("__id")
        field = next((each for each in self.opts.concrete_fields if each.name == name), None)
        if field is None or name in (*self.secrets, *_BULKY):
            return False
        return "\0" not in value and (len(value) <= MAX_KEY_DIGITS or not field.is_relation)

    def changelist_view(
        self, request: HttpRequest, extra_context: dict[str, Any] | None = None
    ) -> HttpResponse:
        return super().changelist_view(request, {"title": capfirst(self.opts.verbose_name_plural)})

    def changeform_view(
        self,
        request: HttpRequest,
        object_id: str | None = None,
        form_url: str = "",
        extra_context: dict[str, Any] | None = None,
    ) -> HttpResponse:
        if object_id is None or request.method == "POST":
            return super().changeform_view(request, object_id)  # which refuses
        return self.row_page(request, self.row_or_404(request, object_id))

    def row_or_404(self, request: HttpRequest, object_id: str) -> M:
        try:
            return self.get_queryset(request).get(pk=object_id)
        except (self.model.DoesNotExist, ValidationError, ValueError):  # type: ignore[attr-defined]
            raise Http404 from None

    def row_page(
        self, request: HttpRequest, row: M, status: int = 200, **more: object
    ) -> HttpResponse:
        shown = {"row": row, "facts": self.facts(row), "links": self.links(row)}
        return self.page(request, "row", str(row), status, **shown, **more)

    def page(
        self, request: HttpRequest, template: str, title: str, status: int = 200, **more: object
    ) -> HttpResponse:
        context = self.admin_site.each_context(request) | {"opts": self.opts, "title": title}
        return TemplateResponse(request, f"admin/{template}.html", context | more, status=status)


def of_same_job(row: JobRow, model: type[models.Model]) -> str:
    """The address of the list of that job's versions, allocations or the like."""
    return columns.list_url(
        model, cluster__id__exact=row.cluster_id, namespace=row.namespace, job_id=row.job_id
    )
