from django.contrib import admin
from django.urls import include, path

from schedweb.site.health import healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("v1/", include("schedweb.api.nomad.urls")),
    path("api/", include("schedweb.api.urls")),
    path("admin/", admin.site.urls),
]
