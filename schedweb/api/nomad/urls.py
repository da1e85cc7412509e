"""A job's id may hold slashes, so `job/:id` itself comes after everything beneath it."""

from functools import partial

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

# These serve a caller who has only some namespaces, from rows and snapshots that hold no others.
_by_namespace = partial(endpoint, by_namespace=True)

_job = [
    path("<path:job_id>/plan", _by_namespace(put=submissions.plan)),
    path("<path:job_id>/allocations", _by_namespace(get=allocations.of_job)),
    path("<path:job_id>/evaluations", _by_namespace(get=evaluations.of_job)),
    path("<path:job_id>/deployment", _by_namespace(get=deployments.latest)),
    path("<path:job_id>/deployments", _by_namespace(get=deployments.of_job)),
    path("<path:job_id>/summary", _by_namespace(get=jobs.summary)),
    path("<path:job_id>/versions", _by_namespace(get=jobs.versions)),
    path("<path:job_id>/submission", _by_namespace(get=jobs.submission)),
    path("<path:job_id>/scale", _by_namespace(get=jobs.scale_status, put=job_actions.scale)),
    path("<path:job_id>/revert", _by_namespace(put=job_actions.revert)),
    path("<path:job_id>/evaluate", _by_namespace(put=job_actions.evaluate)),
    path("<path:job_id>/dispatch", _by_namespace(put=job_actions.dispatch)),
    path("<path:job_id>/periodic/force", _by_namespace(put=job_actions.launch)),
    re_path(r"^.+/(?:actions?|services|stable|versions/[^/]+/tag)$", not_served),
    path(
        "<path:job_id>",
        _by_namespace(get=jobs.read, put=submissions.register, delete=job_actions.stop),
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
    path("<deployment_id>", _by_namespace(get=deployments.read)),
    path("allocations/<deployment_id>", _by_namespace(get=allocations.of_deployment)),
    path("promote/<deployment_id>", _by_namespace(put=deployments.promote)),
    path("fail/<deployment_id>", _by_namespace(put=deployments.fail)),
    path("pause/<deployment_id>", _by_namespace(put=deployments.pause)),
]

urlpatterns = [
    path("evaluation/<evaluation_id>", _by_namespace(get=evaluations.read)),
    path("evaluation/<evaluation_id>/allocations", _by_namespace(get=allocations.of_evaluation)),
    path("evaluations", _by_namespace(get=evaluations.listed)),
    path("jobs", _by_namespace(get=jobs.listed, put=submissions.register)),
    path("jobs/parse", _by_namespace(put=submissions.parse)),
    path("validate/job", _by_namespace(put=submissions.validate)),
    path("job/", include(_job)),
    path("nodes", endpoint(get=nodes.listed)),
    path("node/", include(_node)),
    path("allocations", _by_namespace(get=allocations.listed)),
    path("allocation/<allocation_id>", _by_namespace(get=allocations.read)),
    path("allocation/<allocation_id>/stop", _by_namespace(put=allocations.stop)),
    path("volumes", _by_namespace(get=volumes.listed)),
    re_path(r"^volume/(?P<type>csi|host)/(?P<volume_id>.+)$", _by_namespace(get=volumes.read)),
    path("plugins", endpoint(get=volumes.plugins)),
    path("plugin/csi/<plugin_id>", endpoint(get=volumes.plugin)),
    path("deployments", _by_namespace(get=deployments.listed)),
    path("deployment/", include(_deployment)),
    path(
        "operator/scheduler/configuration",
        endpoint(get=clusters.scheduler, put=clusters.set_scheduler),
    ),
    path("event/stream", stream_endpoint(events.stream)),
    path("namespaces", _by_namespace(get=namespaces.listed)),
    path("namespace/<name>", _by_namespace(get=namespaces.read)),
    path("regions", _by_namespace(get=clusters.regions)),
    path("search", _by_namespace(put=clusters.search)),
    path("status/leader", _by_namespace(get=clusters.leader)),
    path("status/peers", _by_namespace(get=clusters.peers)),
    re_path("", not_served),
]
