"""The routes of the REST API. A job's id may hold slashes, so its bare route comes last."""

from django.urls import URLPattern, URLResolver, include, path, re_path

from schedweb.api import reference
from schedweb.api.routes import (
    activity,
    allocations,
    capacity,
    clusters,
    deployments,
    evaluations,
    fixes,
    gate,
    inventories,
    jobs,
    mirrors,
    moves,
    namespaces,
    nodes,
    reports,
    reservations,
    resilience,
    tokens,
    verdicts,
    versions,
    volumes,
    what_ifs,
)

app_name = "api"

_nodes = [
    path("", nodes.NodeList.as_view(), name="nodes"),
    path("import/", inventories.NodeImport.as_view(), name="node-import"),
    path("import/preview/", inventories.NodeImportPreview.as_view(), name="node-import-preview"),
    path("<str:id>/status/", reports.NodeStatus.as_view(), name="node-status"),
    path("<str:id>/heartbeat/", reports.NodeHeartbeat.as_view(), name="node-heartbeat"),
    path("<str:id>/work/", allocations.NodeWork.as_view(), name="node-work"),
    path("<str:id>/drain/", nodes.NodeDrain.as_view(), name="node-drain"),
    path("<str:id>/eligibility/", nodes.NodeEligibility.as_view(), name="node-eligibility"),
    path("<str:id>/", nodes.NodeDetail.as_view(), name="node"),
]
_jobs = [
    path("", jobs.JobList.as_view(), name="jobs"),
    path("<path:job>/stop/", jobs.JobStop.as_view(), name="job-stop"),
    path("<path:job>/scale/", jobs.JobScale.as_view(), name="job-scale"),
    path("<path:job>/evaluate/", jobs.JobEvaluate.as_view(), name="job-evaluate"),
    path("<path:job>/dispatch/", jobs.JobDispatch.as_view(), name="job-dispatch"),
    path("<path:job>/launch/", jobs.JobLaunch.as_view(), name="job-launch"),
    path("<path:job>/revert/", versions.JobRevert.as_view(), name="job-revert"),
    path("<path:job>/source/", versions.JobSource.as_view(), name="job-source"),
    path("<path:job>/diff/", versions.JobDiff.as_view(), name="job-diff"),
    path("<path:job>/versions/", versions.VersionList.as_view(), name="job-versions"),
    path("<path:job>/versions/<int:number>/", versions.VersionDetail.as_view(), name="job-version"),
    path("<path:job>/nodes/", verdicts.JobNodes.as_view(), name="job-nodes"),
    path("<path:job>/why-not/", verdicts.JobWhyNot.as_view(), name="job-why-not"),
    path("<path:job>/", jobs.JobDetail.as_view(), name="job"),
]
_allocations = [
    path("", allocations.AllocationList.as_view(), name="allocations"),
    path("<str:id>/status/", reports.AllocationStatus.as_view(), name="allocation-status"),
    path("<str:id>/stop/", allocations.AllocationStop.as_view(), name="allocation-stop"),
    path("<str:id>/move/", allocations.AllocationMove.as_view(), name="allocation-move"),
    path("<str:id>/", allocations.AllocationDetail.as_view(), name="allocation"),
]
_evaluations = [
    path("", evaluations.EvaluationList.as_view(), name="evaluations"),
    path("<str:id>/", evaluations.EvaluationDetail.as_view(), name="evaluation"),
    path("<str:id>/fixes/", fixes.EvaluationFixes.as_view(), name="evaluation-fixes"),
    path("<str:id>/nodes/", verdicts.EvaluationNodes.as_view(), name="evaluation-nodes"),
    path("<str:id>/why-not/", verdicts.EvaluationWhyNot.as_view(), name="evaluation-why-not"),
]
_deployments = [
    path("", deployments.DeploymentList.as_view(), name="deployments"),
    path("<str:id>/", deployments.DeploymentDetail.as_view(), name="deployment"),
    path("<str:id>/promote/", deployments.DeploymentPromote.as_view(), name="deployment-promote"),
    path("<str:id>/pause/", deployments.DeploymentPause.as_view(), name="deployment-pause"),
    path("<str:id>/fail/", deployments.DeploymentFail.as_view(), name="deployment-fail"),
]
_in_cluster: list[URLPattern | URLResolver] = [
    path("allocations/", include(_allocations)),
    path("nodes/", include(_nodes)),
    path("jobs/", include(_jobs)),
    path("evaluations/", include(_evaluations)),
    path("deployments/", include(_deployments)),
    path("", clusters.ClusterDetail.as_view(), name="cluster"),
    path("fork/", clusters.ClusterFork.as_view(), name="cluster-fork"),
    path("plan/", evaluations.JobPlan.as_view(), name="plan"),
    path("plan/fixes/", fixes.PlanFixes.as_view(), name="plan-fixes"),
    path("gate/", gate.Gate.as_view(), name="gate"),
    path("what-if/", what_ifs.WhatIfList.as_view(), name="what-ifs"),
    path("what-if/<str:id>/", what_ifs.WhatIfDetail.as_view(), name="what-if"),
    path("what-if/<str:id>/repeat/", what_ifs.WhatIfRepeat.as_view(), name="what-if-repeat"),
    path("reservations/", reservations.ReservationList.as_view(), name="reservations"),
    path("reservations/<path:name>/", reservations.ReservationDetail.as_view(), name="reservation"),
    path("namespaces/", namespaces.NamespaceList.as_view(), name="namespaces"),
    path("volumes/", volumes.VolumeList.as_view(), name="volumes"),
    path("volumes/<path:id>/", volumes.VolumeDetail.as_view(), name="volume"),
    path("resilience/", resilience.SweepList.as_view(), name="sweeps"),
    path("resilience/<int:id>/", resilience.SweepDetail.as_view(), name="sweep"),
    path("resilience/<int:id>/cancel/", resilience.SweepCancel.as_view(), name="sweep-cancel"),
    path("capacity/headroom/", capacity.CapacityHeadroom.as_view(), name="capacity-headroom"),
    path("capacity/growth/", capacity.CapacityGrowth.as_view(), name="capacity-growth"),
    path("capacity/removable/", capacity.CapacityRemovable.as_view(), name="capacity-removable"),
    path("capacity/forecast/", capacity.CapacityForecast.as_view(), name="capacity-forecast"),
    path("make-room/", moves.MakeRoom.as_view(), name="make-room"),
    path("rebalance/", moves.Rebalance.as_view(), name="rebalance"),
    path("moves/", moves.MovesApply.as_view(), name="moves"),
    path("queue/", activity.Queue.as_view(), name="queue"),
    path("events/", activity.EventList.as_view(), name="events"),
    path("mirror/", mirrors.MirrorDetail.as_view(), name="mirror"),
    path("mirror/refresh/", mirrors.MirrorRefresh.as_view(), name="mirror-refresh"),
]

urlpatterns = [
    path("v1/clusters/<str:cluster>/", include(_in_cluster)),
    path("v1/clusters/", clusters.ClusterList.as_view(), name="clusters"),
    path("v1/mirrors/", mirrors.MirrorCreate.as_view(), name="mirrors"),
    path("v1/me/", tokens.Me.as_view(), name="me"),
    path("v1/tokens/", tokens.TokenList.as_view(), name="tokens"),
    path("v1/tokens/<int:id>/", tokens.TokenDetail.as_view(), name="token"),
    path("v1/audit/", activity.AuditTrail.as_view(), name="audit"),
    path("schema/", reference.OpenApiDocument.as_view(), name="schema"),
    path("docs/", reference.openapi_page, name="docs"),
    re_path("^v1/", reference.UnknownRoute.as_view(), name="unknown"),
]
