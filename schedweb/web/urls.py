from django.urls import URLPattern, URLResolver, include, path, register_converter

from schedweb.control.actions.allocations import MarkComplete, MarkFailed
from schedweb.control.actions.allocations import Stop as StopAllocation
from schedweb.control.actions.jobs import Launch, Purge, Stop
from schedweb.control.actions.nodes import CancelDrain, Drain, MarkDown, MarkReady, Remove
from schedweb.web import origins
from schedweb.web.converters import JobConverter, NameConverter
from schedweb.web.editor import completions
from schedweb.web.editor import views as editor
from schedweb.web.views import (
    accounts,
    alerts,
    allocations,
    capacity,
    capacity_map,
    clusters,
    compare,
    evaluations,
    fixes,
    history,
    inventory,
    job_actions,
    job_versions,
    jobs,
    maintenance,
    mirrors,
    moves,
    namespaces,
    node_actions,
    nodes,
    overview,
    pools,
    queue,
    reservations,
    resilience,
    search,
    single_sign_on,
    tokens,
    volumes,
    why_not,
)
from schedweb.web.what_if import previews
from schedweb.web.what_if import views as what_if

register_converter(NameConverter, "name")
register_converter(JobConverter, "job")

Routes = list[URLPattern | URLResolver]

_job_routes: Routes = [
    path("", jobs.job_page, name="job"),
    path("allocations/", jobs.job_allocations, name="job-allocations"),
    path("evaluations/", jobs.job_evaluations, name="job-evaluations"),
    path("events/", jobs.job_events, name="job-events"),
    path("why/", jobs.job_why, name="job-why"),
    path("nodes/", why_not.today, name="job-why-not"),
    path("edit/", editor.edit, name="job-edit"),
    path("source/", job_versions.source, name="job-source"),
    path("versions/", job_versions.versions, name="job-versions"),
    path("versions/<int:version>/revert/", job_versions.revert, name="job-revert"),
    path("versions/<int:version>/revert/preview/", previews.revert, name="job-revert-preview"),
    path("scale/<name:group>/", job_actions.scale, name="job-scale"),
    path("scale/<name:group>/preview/", previews.scale, name="job-scale-preview"),
    path("stop/", job_actions.change, {"action": Stop}, "job-stop"),
    path("start/", job_actions.start, name="job-start"),
    path("purge/", job_actions.change, {"action": Purge}, "job-purge"),
    path("evaluate/", job_actions.evaluate, name="job-evaluate"),
    path("launch/", job_actions.change, {"action": Launch}, "job-launch"),
    path("dispatch/", job_actions.dispatch, name="job-dispatch"),
    path("deployments/<name:id>/promote/", job_actions.promote, name="deployment-promote"),
    path("deployments/<name:id>/pause/", job_actions.pause, name="deployment-pause"),
    path("deployments/<name:id>/fail/", job_actions.fail, name="deployment-fail"),
]

_node_routes: Routes = [
    path("", nodes.node_page, name="node"),
    path("why-not/", why_not.of_named_job, name="node-why-not"),
    path("drain/", node_actions.change, {"action": Drain}, "node-drain"),
    path("drain/preview/", previews.drain, name="node-drain-preview"),
    path("cancel-drain/", node_actions.change, {"action": CancelDrain}, "node-cancel-drain"),
    path("eligibility/", node_actions.eligibility, name="node-eligibility"),
    path("down/", node_actions.change, {"action": MarkDown}, "node-down"),
    path("down/preview/", previews.loss, name="node-loss-preview"),
    path("ready/", node_actions.change, {"action": MarkReady}, "node-ready"),
    path("remove/", node_actions.change, {"action": Remove}, "node-remove"),
]

_allocation_routes: Routes = [
    path("", allocations.allocation_page, name="allocation"),
    path("stop/", allocations.end, {"action": StopAllocation}, "allocation-stop"),
    path("fail/", allocations.end, {"action": MarkFailed}, "allocation-fail"),
    path("complete/", allocations.end, {"action": MarkComplete}, "allocation-complete"),
]

_alert_routes: Routes = [
    path("", alerts.alert_list, name="alerts"),
    path("silences/new/", alerts.silence_new, name="silence-new"),
    path("silences/<int:id>/end/", alerts.silence_end, name="silence-end"),
    path("channels/", alerts.channel_list, name="alert-channels"),
    path("channels/new/", alerts.channel_new, name="channel-new"),
    path("channels/<name:name>/edit/", alerts.channel_edit, name="channel-edit"),
    path("channels/<name:name>/test/", alerts.channel_test, name="channel-test"),
    path("channels/<name:name>/delete/", alerts.channel_delete, name="channel-delete"),
    path("messages/<int:id>/retry/", alerts.delivery_retry, name="delivery-retry"),
    path("daily-sweep/", alerts.daily_sweep, name="daily-sweep"),
]

_cluster_routes: Routes = [
    path("", overview.overview, name="overview"),
    path("search/", search.search, name="search"),
    path("map/", capacity_map.capacity_map, name="map"),
    path("queue/", queue.queue, name="queue"),
    path("resilience/", resilience.sweep_list, name="sweeps"),
    path("resilience/waves/", maintenance.waves_page, name="waves"),
    path("resilience/<int:id>/", resilience.sweep_page, name="sweep"),
    path("resilience/<int:id>/progress/", resilience.progress, name="sweep-progress"),
    path("resilience/<int:id>/cancel/", resilience.cancel, name="sweep-cancel"),
    path("capacity/", capacity.headroom, name="capacity"),
    path("capacity/growth/", capacity.growth, name="capacity-growth"),
    path("capacity/removable/", capacity.removable, name="capacity-removable"),
    path("capacity/forecast/", capacity.forecast, name="capacity-forecast"),
    path("moves/", moves.move_list, name="moves"),
    path("moves/room/<job:key>/", moves.make_room, name="make-room"),
    path("moves/rebalance/<job:key>/", moves.rebalance, name="rebalance"),
    path("moves/apply/", moves.apply, name="moves-apply"),
    path("events/", history.events, name="events"),
    path("causes/", origins.origins, name="origins"),
    path("namespaces/-/new/", namespaces.create, name="namespace-new"),
    path("namespaces/<name:name>/", namespaces.namespace_page, name="namespace"),
    path("namespaces/<name:name>/edit/", namespaces.edit, name="namespace-edit"),
    path("pools/<name:name>/", pools.pool_page, name="pool"),
    path("compare/", compare.compare, name="compare"),
    path("alerts/", include(_alert_routes)),
    path("settings/", clusters.settings, name="settings"),
    path("settings/fork/", clusters.fork, name="cluster-fork"),
    path("settings/delete/", clusters.delete, name="cluster-delete"),
    path("mirror/", mirrors.mirror_status, name="mirror"),
    path("mirror/edit/", mirrors.mirror_edit, name="mirror-edit"),
    path("mirror/refresh/", mirrors.mirror_refresh, name="mirror-refresh"),
    path("mirror/runbooks/new/", maintenance.runbook_new, name="runbook-new"),
    path("mirror/runbooks/<id>/", maintenance.runbook_page, name="runbook"),
    path("mirror/runbooks/<id>/script/", maintenance.runbook_script, name="runbook-script"),
    path("mirror/runbooks/<id>/delete/", maintenance.runbook_delete, name="runbook-delete"),
    path("jobs/", jobs.job_list, name="jobs"),
    path("editor/", editor.new, name="job-new"),
    path("editor/names/", completions.names, name="editor-names"),
    path("editor/values/", completions.values, name="editor-values"),
    path("jobs/<job:key>/", include(_job_routes)),
    path("nodes/", nodes.node_list, name="nodes"),
    path("nodes/add/inventory/", inventory.from_inventory, name="nodes-add"),
    path("nodes/add/shape/", inventory.from_shape, name="nodes-add-shape"),
    path("nodes/<name:id>/", include(_node_routes)),
    path("volumes/", volumes.volume_list, name="volumes"),
    path("volumes/<name:namespace>/<name:id>/", volumes.volume_page, name="volume"),
    path("volumes/<name:namespace>/<name:id>/remove/", volumes.remove, name="volume-remove"),
    path("evaluations/", evaluations.evaluation_list, name="evaluations"),
    path("evaluations/<name:id>/", evaluations.evaluation_page, name="evaluation"),
    path("evaluations/<name:id>/fixes/", fixes.of_evaluation, name="evaluation-fixes"),
    path("evaluations/<name:id>/why-not/", why_not.back_then, name="evaluation-why-not"),
    path(
        "evaluations/<name:id>/placements/<name:group>/<int:choice>/",
        evaluations.placement,
        name="evaluation-placement",
    ),
    path("allocations/", allocations.allocation_list, name="allocations"),
    path("allocations/<name:id>/", include(_allocation_routes)),
    path("what-if/", what_if.compose, name="what-if"),
    path("what-if/<name:id>/", what_if.answer, name="what-if-answer"),
    path("what-if/<name:id>/repeat/", what_if.repeat, name="what-if-repeat"),
    path("what-if/<name:id>/delete/", what_if.delete, name="what-if-delete"),
    path("reservations/", reservations.reservation_list, name="reservations"),
    path("reservations/-/new/", reservations.create, name="reservation-new"),
    path("reservations/<name:name>/", reservations.reservation_page, name="reservation"),
    path("reservations/<name:name>/release/", reservations.release, name="reservation-release"),
]

urlpatterns: Routes = [
    path("", clusters.home, name="home"),
    path("clusters/", clusters.cluster_list, name="clusters"),
    path("clusters/new/", clusters.create, name="cluster-new"),
    path("clusters/mirror/", mirrors.mirror_new, name="mirror-new"),
    path("c/<name:cluster>/", include(_cluster_routes)),
    path("sign-in/", accounts.SignIn.as_view(), name="sign-in"),
    path("sign-in/<str:secret>/", accounts.sign_in_link, name="sign-in-link"),
    path("sso/", single_sign_on.start, name="single-sign-on"),
    path("sso/return/", single_sign_on.finish, name="single-sign-on-return"),
    path("sign-out/", accounts.SignOut.as_view(), name="sign-out"),
    path("password/", accounts.password, name="password"),
    path("tokens/", tokens.token_list, name="tokens"),
    path("tokens/<int:id>/revoke/", tokens.revoke, name="token-revoke"),
    path("audit/", history.audit_trail, name="audit"),
]
