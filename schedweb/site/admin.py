"""The admin site, which leaves signing in to the pages."""

from typing import Any

from django.conf import settings
from django.contrib import admin
from django.contrib.admin.apps import SimpleAdminConfig
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.urls import URLPattern, URLResolver

_SECTIONS = {  # a model that is not named here goes in the last
    "Clusters": ("Cluster", "Mirror", "Node", "Reservation"),
    "Work": ("Job", "JobVersion", "Allocation", "Deployment"),
    "Decisions": ("Evaluation", "Waiting", "Event", "WhatIf", "Sweep", "Runbook"),
    "Access": ("User", "Token", "SignInLink", "AccessAttempt", "AccessLog", "AuditEntry"),
    "Storage": (),
}
_UNUSED_ROUTES = ("autocomplete", "view_on_site", "password_change", "password_change_done")


class Site(admin.AdminSite):
    site_title = site_header = "schedweb admin"
    index_title = "Every table"
    enable_nav_sidebar = False  # the tables need the width
    final_catch_all_view = False

    def has_permission(self, request: HttpRequest) -> bool:
        if request.user.is_authenticated and not request.user.is_staff:
            raise PermissionDenied("The admin is for admins who are not limited to some clusters.")
        return request.user.is_authenticated

    def get_urls(self) -> list[URLResolver | URLPattern]:
        return [url for url in super().get_urls() if getattr(url, "name", "") not in _UNUSED_ROUTES]

    @login_not_required
    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Use the pages' sign-in form, so that one throttle covers all passwords."""
        query = request.GET.urlencode() or "next=/admin/"
        return HttpResponseRedirect(f"{settings.LOGIN_URL}?{query}")

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        """Group the models by subject, since nearly all are in one app."""
        apps = super().get_app_list(request)
        models = {model["object_name"]: model for app in apps for model in app["models"]}
        sections = [
            {"name": title, "app_label": title.lower(), "models": [models.pop(n) for n in names]}
            for title, names in _SECTIONS.items()
        ]
        sections[-1]["models"] = list(models.values())
        return [section | {"app_url": f"{self.site_url}admin/#"} for section in sections]


class Config(SimpleAdminConfig):
    default_site = "schedweb.site.admin.Site"
