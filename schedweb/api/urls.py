"""The routes of the REST API."""

from django.urls import include, path

from schedweb.api.routes import clusters, inventories, mirrors, reports

app_name = "api"

_in_cluster = [
    path("", clusters.ClusterDetail.as_view(), name="cluster"),
    path("fork/", clusters.ClusterFork.as_view(), name="cluster-fork"),
    path("mirror/", mirrors.MirrorDetail.as_view(), name="mirror"),
    path("mirror/refresh/", mirrors.MirrorRefresh.as_view(), name="mirror-refresh"),
    path("nodes/import/", inventories.NodeImport.as_view(), name="node-import"),
    path("nodes/<path:id>/status/", reports.NodeStatus.as_view(), name="node-status"),
    path("allocations/<id>/status/", reports.AllocationStatus.as_view(), name="allocation-status"),
]

urlpatterns = [
    path("v1/clusters/", clusters.ClusterList.as_view(), name="clusters"),
    path("v1/mirrors/", mirrors.MirrorCreate.as_view(), name="mirrors"),
    path("v1/clusters/<cluster>/", include(_in_cluster)),
]
