"""What to take pictures of. Names in braces are those that `stage.stage` returns."""

from collections.abc import Callable
from typing import NamedTuple


class View(NamedTuple):
    path: str
    then: Callable | None = None  # given the page, once it has loaded
    signed_in: bool = True


def _scale_up(page):
    page.locator("#id_count").fill("9000")
    page.wait_for_selector('a[href*="9000"]')  # the link to the same as a what-if


def _submit_form(page):
    page.locator("main form").first.evaluate("form => form.noValidate = true")
    page.locator("main .button.primary").first.click()


def _submit_stale_form(page):
    page.locator("[name=csrfmiddlewaretoken]").evaluate("token => token.remove()")
    _submit_form(page)


def _ask_without_answer(page):
    """A large cluster shows a notice until the answer comes, which here it never does."""
    page.route("**/*wait=1", lambda route: route.fulfill(status=204))
    page.goto(C + "capacity/growth/", wait_until="commit")
    page.wait_for_selector("main")


def _paste_inventory(page):
    page.locator("#id_text").fill("name,cpu,memory\neast-web-04,8000,16384\nnew-01,8000,16384\n")
    page.wait_for_selector("#preview .button")


def _type_mistake(page):
    page.get_by_role("textbox", name="Job file").fill('job "web" {\n  prioriti = 70\n}')
    page.wait_for_selector(".problems")
    page.wait_for_timeout(2000)  # until the draft is kept, so that it can be dropped
    page.evaluate("localStorage.clear()")


def _make_token(page):
    page.locator("#id_name").fill("deploys")
    page.get_by_role("button", name="Create token").click()


def _press_drain(page):
    page.locator(".row-actions .button").first.click()


def _search(page):
    page.locator("#search").fill("e")
    page.wait_for_selector("#suggestions .results")


C = "/c/demo/"
SHORT = C + "jobs/default/{short}/"
SPREAD = C + "jobs/default/{spread}/"
CANARY = C + "jobs/default/checkout/"
NODE = C + "nodes/{node_id}/"

VIEWS = {
    "overview": View(C),
    "suggestions": View(C, _search),
    "search": View(C + "search/?q=e"),
    "queue": View(C + "queue/"),
    "events": View(C + "events/"),
    "namespace": View(C + "namespaces/ml/"),
    "namespace-edit": View(C + "namespaces/ml/edit/"),
    "namespace-new": View(C + "namespaces/-/new/"),
    "pool": View(C + "pools/gpu/"),
    "as-of-picker": View(C, lambda page: page.get_by_text("As of…").click()),
    "as-of-overview": View(C + "?at={moment}"),
    "as-of-jobs": View(C + "jobs/?at={moment}", lambda page: page.get_by_text("As of…").click()),
    "as-of-job": View(SHORT + "?at={moment}"),
    "as-of-why-not": View(SHORT + "nodes/?at={moment}"),
    "as-of-node": View(NODE + "?at={moment}"),
    "as-of-map": View(C + "map/?at={moment}"),
    "as-of-plan": View(SHORT + "edit/?at={moment}"),
    "as-of-fork": View(C + "settings/fork/?at={moment}"),
    "as-of-mirror": View("/c/production/?at={mirrored}"),
    "as-of-too-early": View(C + "?at=2020-01-01"),
    "compare": View(C + "compare/?since={moment}"),
    "map": View(C + "map/"),
    "map-by-rack": View(C + "map/?by=meta.rack&colour=job:{spread}.{group}"),
    "jobs": View(C + "jobs/"),
    "job-short": View(SHORT),
    "job-system": View(C + "jobs/default/node-exporter/"),
    "job-canary": View(CANARY),
    "job-menu": View(CANARY, lambda page: page.locator("main summary").first.click()),
    "job-gang": View(C + "jobs/default/training/"),
    "job-periodic": View(C + "jobs/default/nightly-backup/"),
    "job-evicted": View(C + "jobs/default/spark-etl/"),
    "job-nodes": View(SHORT + "nodes/"),
    "job-why-not": View(SHORT + "nodes/?node={node}"),
    "job-ranked": View(SPREAD + "nodes/?node={roomy}"),
    "job-allocations": View(SPREAD + "allocations/"),
    "job-evaluations": View(SHORT + "evaluations/"),
    "job-events": View(SHORT + "events/"),
    "job-versions": View(CANARY + "versions/"),
    "job-source": View(SHORT + "source/"),
    "job-revert": View(CANARY + "versions/0/revert/"),
    "job-scale": View(SPREAD + "scale/{group}/", _scale_up),
    "job-stop": View(SPREAD + "stop/"),
    "job-purge": View(SPREAD + "purge/"),
    "job-dispatch": View(C + "jobs/default/invoices/dispatch/"),
    "deployment-fail": View(CANARY + "deployments/{deployment}/fail/"),
    "editor-empty": View(C + "editor/"),
    "editor-short": View(SHORT + "edit/"),
    "editor-slip": View(C + "jobs/default/log-archiver/edit/"),
    "editor-refused": View(C + "editor/", _type_mistake),
    "editor-variables": View(C + "editor/?start=variables"),
    "evaluations": View(C + "evaluations/"),
    "evaluation-short": View(C + "evaluations/{short_evaluation}/"),
    "evaluation-spread": View(C + "evaluations/{spread_evaluation}/"),
    "evaluation-evicting": View(C + "evaluations/{evictor_evaluation}/"),
    "evaluation-gang": View(C + "jobs/default/training/why/"),
    "evaluation-why-not": View(C + "evaluations/{short_evaluation}/why-not/?node={node}"),
    "allocations": View(C + "allocations/"),
    "allocation": View(C + "allocations/{allocation}/"),
    "allocation-evicted": View(C + "allocations/{victim}/"),
    "allocation-stop": View(C + "allocations/{allocation}/stop/"),
    "allocation-fail": View(C + "allocations/{allocation}/fail/"),
    "allocation-complete": View(C + "allocations/{allocation}/complete/"),
    "nodes": View(C + "nodes/"),
    "node": View(NODE),
    "node-drain": View(NODE + "drain/"),
    "node-down": View(NODE + "down/"),
    "node-remove": View(NODE + "remove/"),
    "nodes-add": View(C + "nodes/add/inventory/", _paste_inventory),
    "nodes-add-shape": View(C + "nodes/add/shape/"),
    "volumes": View(C + "volumes/"),
    "volume": View(C + "volumes/default/orders-db~5B0~5D/"),
    "job-with-volumes": View(C + "jobs/default/orders-db/"),
    "reservations": View(C + "reservations/"),
    "reservation-held": View(C + "reservations/postgres-upgrade/"),
    "reservation-pending": View(C + "reservations/large-model/"),
    "reservation-new": View(C + "reservations/-/new/"),
    "reservation-refused": View(C + "reservations/-/new/", _submit_form),
    "reservation-release": View(C + "reservations/postgres-upgrade/release/"),
    "what-if": View(C + "what-if/"),
    "what-if-changes": View(C + "what-if/?from={what_if}"),
    "what-if-answer": View(C + "what-if/{what_if}/"),
    "what-if-delete": View(C + "what-if/{what_if}/delete/"),
    "sweeps": View(C + "resilience/"),
    "sweep": View(C + "resilience/{sweep}/"),
    "waves": View(C + "resilience/waves/?datacenter=east&accept=orders-db&wait=1"),
    "capacity": View(C + "capacity/?group=default/checkout/app&wait=1"),
    "capacity-growth": View(C + "capacity/growth/?wait=1"),
    "capacity-removable": View(C + "capacity/removable/?datacenter={datacenter}&wait=1"),
    "capacity-forecast": View(C + "capacity/forecast/?grow=30&survive=rack&wait=1"),
    "working": View(C + "capacity/", _ask_without_answer),
    "moves": View(C + "moves/"),
    "make-room": View(C + "moves/room/default/{short}/?wait=1"),
    "rebalance": View(C + "moves/rebalance/default/queue-workers/?wait=1"),
    "alerts": View(C + "alerts/"),
    "alerts-none": View("/c/staging/alerts/"),
    "alert-channels": View(C + "alerts/channels/"),
    "alert-channel-new": View(C + "alerts/channels/new/"),
    "alert-silence": View(C + "alerts/silences/new/?kind=job-short&object={short}"),
    "alert-daily-sweep": View(C + "alerts/daily-sweep/"),
    "settings": View(C + "settings/"),
    "cluster-fork": View(C + "settings/fork/"),
    "cluster-delete": View(C + "settings/delete/"),
    "clusters": View("/clusters/"),
    "cluster-new": View("/clusters/new/"),
    "mirror-new": View("/clusters/mirror/"),
    "mirror-overview": View("/c/production/"),
    "mirror": View("/c/production/mirror/"),
    "runbook": View("/c/production/mirror/runbooks/{runbook}/"),
    "mirror-edit": View("/c/production/mirror/edit/"),
    "cluster-empty": View("/c/staging/"),
    "tokens": View("/tokens/"),
    "token-revoke": View("/tokens/1/revoke/"),
    "token-made": View("/tokens/", _make_token),
    "password": View("/password/"),
    "audit": View("/audit/"),
    "sign-in": View("/sign-in/", signed_in=False),
    "sign-in-refused": View("/sign-in/", _submit_form, signed_in=False),
    "sign-in-link": View("{link}", signed_in=False),
    "not-found": View(C + "jobs/default/absent/"),
    "form-expired": View("/sign-in/", _submit_stale_form, signed_in=False),
    "api-reference": View("/api/docs/", lambda page: page.wait_for_selector(".opblock")),
    "admin": View("/admin/"),
    "admin-nodes": View("/admin/control/node/"),
    "admin-node": View("/admin/control/node/1/change/"),
    "admin-jobs": View("/admin/control/job/"),
    "admin-job": View("/admin/control/job/1/change/"),
    "admin-action": View("/admin/control/node/1/change/", _press_drain),
    "admin-user": View("/admin/control/user/1/change/"),
}
