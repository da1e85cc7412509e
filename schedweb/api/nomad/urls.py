"""A job's id may hold slashes, so `job/:id` itself comes after everything beneath it."""

from django.urls import include, path, re_path

from schedweb.api.nomad import (
    allocations,
    clusters,
    deployments,
    evaluations,
    events,
    job_actions,
    jobs,
    namespaces,
    nodes,
    submissions,
    volumes,
)
from schedweb.api.nomad.endpoints import endpoint, not_served, stream_endpoint
from schedweb.control.access import Ability

_job = [
    path("<path:job_id>/plan", endpoint(put=submissions.plan)),
    path("<path:job_id>/allocations", endpoint(get=allocations.of_job)),
    path("<path:job_id>/evaluations", endpoint(get=evaluations.of_job)),
    path("<path:job_id>/deployment", endpoint(get=deployments.latest)),
    path("<path:job_id>/deployments", endpoint(get=deployments.of_job)),
    path("<path:job_id>/summary", endpoint(get=jobs.summary)),
    path("<path:job_id>/versions", endpoint(get=jobs.versions)),
    path("<path:job_id>/submission", endpoint(get=jobs.submission)),
    path("<path:job_id>/scale", endpoint(get=jobs.scale_status, put=job_actions.scale)),
    path("<path:job_id>/revert", endpoint(put=job_actions.revert)),
    path("<path:job_id>/evaluate", endpoint(put=job_actions.evaluate)),
    path("<path:job_id>/dispatch", endpoint(put=job_actions.dispatch)),
    path("<path:job_id>/periodic/force", endpoint(put=job_actions.launch)),
    re_path(r"^.+/(?:actions?|services|stable|versions/[^/]+/tag)$", not_served),
    path(
        "<path:job_id>", endpoint(get=jobs.read, put=submissions.register, delete=job_actions.stop)
    ),
]
_node = [
    path("pools", endpoint(get=nodes.pools)),
    path("pool/<name>", endpoint(get=nodes.pool)),
    path("pool/<name>/nodes", endpoint(get=nodes.of_pool)),
    path("<node_id>", endpoint(get=nodes.read)),
    path("<node_id>/allocations", endpoint(get=allocations.of_node, ability=Ability.READ_WORK)),
    path("<node_id>/eligibility", endpoint(put=nodes.set_eligibility)),
    path("<node_id>/drain", endpoint(put=nodes.drain)),
    path("<node_id>/purge", endpoint(put=nodes.purge)),
]
_deployment = [
    path("<deployment_id>", endpoint(get=deployments.read)),
    path("allocations/<deployment_id>", endpoint(get=allocations.of_deployment)),
    path("promote/<deployment_id>", endpoint(put=deployments.promote)),
    path("fail/<deployment_id>", endpoint(put=deployments.fail)),
    path("pause/<deployment_id>", endpoint(put=deployments.pause)),
]

urlpatterns = [
    path("evaluation/<evaluation_id>", endpoint(get=evaluations.read)),
    path("evaluation/<evaluation_id>/allocations", endpoint(get=allocations.of_evaluation)),
    path("evaluations", endpoint(get=evaluations.listed)),
    path("jobs", endpoint(get=jobs.listed, put=submissions.register)),
    path("jobs/parse", endpoint(put=submissions.parse)),
    path("validate/job", endpoint(put=submissions.validate)),
    path("job/", include(_job)),
    path("nodes", endpoint(get=nodes.listed)),
    path("node/", include(_node)),
    path("allocations", endpoint(get=allocations.listed)),
    path("allocation/<allocation_id>", endpoint(get=allocations.read)),
    path("allocation/<allocation_id>/stop", endpoint(put=allocations.stop)),
    path("volumes", endpoint(get=volumes.listed)),
    re_path(r"^volume/(?P<type>csi|host)/(?P<volume_id>.+)$", endpoint(get=volumes.read)),
    path("plugins", endpoint(get=volumes.plugins)),
    path("plugin/csi/<plugin_id>", endpoint(get=volumes.plugin)),
    path("deployments", endpoint(get=deployments.listed)),
    path("deployment/", include(_deployment)),
    path(
        "operator/scheduler/configuration",
        endpoint(get=clusters.scheduler, put=clusters.set_scheduler),
    ),
    path("event/stream", stream_endpoint(events.stream)),
    path("namespaces", endpoint(get=namespaces.listed)),
    path("namespace/<name>", endpoint(get=namespaces.read)),
    path("regions", endpoint(get=clusters.regions)),
    path("search", endpoint(put=clusters.search)),
    path("status/leader", endpoint(get=clusters.leader)),
    path("status/peers", endpoint(get=clusters.peers)),
    re_path("", not_served),
]
