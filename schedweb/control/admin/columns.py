"""How the admin displays a row's fields."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import msgspec
from django.contrib import admin
from django.db import models
from django.template.defaultfilters import filesizeformat
from django.urls import reverse
from django.utils.html import format_html
from django.utils.http import urlencode
from django.utils.text import Truncator

Column = Callable[[Any], object]

_WIDEST_CELL = 140


def column(field: "models.Field[Any, Any]") -> Column | str:
    """What to put in `list_display` for a field."""
    is_worded = isinstance(field, models.TextField | models.FloatField | models.BooleanField)
    if not is_worded or field.choices:
        return field.name

    @admin.display(description=label(field), ordering=field.name)
    def cell(row: models.Model) -> object:
        value = reading(row, field)
        is_text = isinstance(field, models.TextField) and value
        return Truncator(str(value)).chars(_WIDEST_CELL) if is_text else value

    cell.__name__ = field.name  # it names the cell's CSS class
    return cell


def short_id(name: str) -> Callable[[Any], str]:
    """The first eight characters of an id, as Nomad shows them."""

    @admin.display(description="id")
    def id(row: models.Model) -> str:
        return str(getattr(row, name))[:8]

    return id


def label(field: "models.Field[Any, Any]") -> str:
    name = str(field.verbose_name)
    return "time" if name == "at" else name.removesuffix(" at")


def reading(row: models.Model, field: "models.Field[Any, Any]") -> object:
    value = getattr(row, field.name)
    if value is None or value == "":
        return None
    if isinstance(field, models.BooleanField):
        return "yes" if value else "no"
    if isinstance(field, models.BinaryField):
        return filesizeformat(len(value))
    if isinstance(value, models.Model):
        return format_html('<a href="{}">{}</a>', row_url(value), value)
    if isinstance(value, datetime):
        return _time(value.timestamp())
    if isinstance(field, models.FloatField):
        return _time(value) if _is_time(field.name) else f"{value:g}"
    if isinstance(field, models.JSONField):
        return _indented(msgspec.json.encode(value).decode()) if value else None
    return _indented(value) if field.name.endswith(("data", "totals")) else value


def row_url(row: models.Model) -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_change", args=[row.pk])


def list_url(model: type[models.Model], **filters: object) -> str:
    path = reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_changelist")
    return f"{path}?{urlencode(filters)}" if filters else path  # type: ignore[arg-type]


def _is_time(name: str) -> bool:
    return name.rpartition("_")[2] in ("at", "until", "since", "due")


def _time(epoch: float) -> object:
    if not epoch:
        return None
    return format_html("<time>{}</time>", f"{datetime.fromtimestamp(epoch, UTC):%Y-%m-%d %H:%M:%S}")


def _indented(json: str) -> str:
    return format_html("<pre>{}</pre>", msgspec.json.format(json, indent=2))
