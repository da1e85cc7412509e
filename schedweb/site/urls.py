from django.contrib import admin
from django.urls import path

from schedweb.site.health import healthz

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("admin/", admin.site.urls),
]
