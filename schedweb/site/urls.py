from django.contrib import admin
from django.urls import include, path

from schedweb.site.guard import healthz
from schedweb.site.metrics import metrics

admin.autodiscover()  # here, so that workers and commands start without it

urlpatterns = [
    path("healthz", healthz, name="healthz"),
    path("metrics", metrics, name="metrics"),
    path("v1/", include("schedweb.api.nomad.urls")),
    path("api/", include("schedweb.api.urls")),
    path("admin/", admin.site.urls),
    path("", include("schedweb.web.urls")),
]

handler400 = "schedweb.web.views.errors.bad_request"
handler403 = "schedweb.web.views.errors.forbidden"
handler404 = "schedweb.web.views.errors.not_found"
handler500 = "schedweb.web.views.errors.server_error"
