"""A mirror takes the word of a real Nomad for what is short, and predicts what it will do."""

from dataclasses import replace

import pytest

from schedweb.advice.what_if.changes import AddNodes, SubmitJob
from schedweb.cli.cluster_options import at_rest
from schedweb.control.models import Cluster
from schedweb.control.selectors.causes import causes
from schedweb.control.selectors.evaluations import evaluation_latest, evaluation_record
from schedweb.control.selectors.job_health import job_healths
from schedweb.control.selectors.metrics import cluster_figures
from schedweb.control.selectors.shortfalls import shortfalls
from schedweb.control.services import mirrors
from schedweb.control.services.clusters import cluster_fork
from schedweb.control.services.fixes import evaluation_fixes
from schedweb.control.services.jobs import job_plan
from schedweb.control.services.moves import moves_make_room
from schedweb.control.services.what_ifs import what_if_preview
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import Source
from schedweb.explain.report import explain
from schedweb.formats.nomad import client
from schedweb.formats.nomad.connection import Connection
from schedweb.formats.sources import load_snapshot
from schedweb.jobspec import read_job
from tests.builders import key
from tests.control.test_mirrors import NODES, live
from tests.mirroring import job_text, refresh_mirrors
from tests.nomad_server import nomad_server
from tests.support import eventually
from tests.web.reading import text_of


@pytest.fixture
def nomad(db):
    with nomad_server() as server:
        server.register(NODES[0])
        mirrors.mirror_create(user=None, name="prod", connection=Connection(server.address))
        yield server


@pytest.fixture
def browser(client_of, viewer):
    return client_of(viewer)


@pytest.fixture
def overstate_memory(monkeypatch):
    """Makes nodes look larger to us than to Nomad, as a rule that we lack would."""
    get = client.NomadClient.get

    def overstated(self, route, **query):
        answer = get(self, route, **query)
        body = answer.body.replace(b'"MemoryMB":4096', b'"MemoryMB":9000')
        return replace(answer, body=body) if route.startswith("node/") else answer

    return lambda: monkeypatch.setattr(client.NomadClient, "get", overstated)


def refreshed():
    refresh_mirrors()
    cluster = Cluster.objects.get(name="prod")
    assert not mirrors.mirror_get(cluster).failure
    return cluster


def latest(cluster, name):
    evaluation = evaluation_latest(cluster, key(name))
    return evaluation, explain(evaluation_record(evaluation)).groups[0]


def fixes_of(cluster, name):
    return evaluation_fixes(cluster=cluster, user=None, evaluation=latest(cluster, name)[0])


def planned(cluster, text):
    run = job_plan(cluster=cluster, user=None, job=read_job(Source(text)).job)
    return explain(run.decision.record)


def typed(text, job_type):
    return text.replace("group", f'type = "{job_type}"\n group', 1)


def report(nomad, allocation, status):
    update = {"ID": allocation["ID"], "NodeID": allocation["NodeID"], "ClientStatus": status}
    nomad.call_as_node(allocation["NodeID"], "Node.UpdateAlloc", {"Alloc": [update]})
    nomad.settle()


def page(browser, path):
    return text_of(browser.get(f"/c/prod/{path}"))


def pause_broker(nomad):
    nomad.call("PUT", "operator/scheduler/configuration", {"PauseEvalBroker": True})


def test_where_only_we_find_room_we_say_so_and_assume_nothing(nomad, overstate_memory):
    overstate_memory()
    nomad.run(job_text("big", 1, 5000))
    cluster = refreshed()
    evaluation, group = latest(cluster, "big")
    assert (evaluation.fits, evaluation.placed, group.placed) == (False, 0, 0)
    assert (group.nomad.disagrees, group.nomad.room) == (True, 1)
    assert group.nomad.reason == '"memory" exhausted on 1 node'
    assert "disagree" in shortfalls(cluster, [key("big")])[key("big")].headline
    assert cluster_figures(cluster).disagreements == 1
    assert refreshed().index == cluster.index

    assert not fixes_of(cluster, "big").fits
    assert not what_if_preview(cluster=cluster, user=None, steps=[AddNodes(like="a")]).placed
    assert not planned(cluster, job_text("big", 1, 5000)).fits
    assert planned(cluster, job_text("big", 1, 4500)).not_known
    assert not live(at_rest(load_snapshot(nomad.address, environment={}).snapshot).snapshot, "big")
    assert cluster_figures(cluster_fork(cluster=cluster, user=None)).disagreements is None

    nomad.run(job_text("big", 1, 500))
    cluster = refreshed()
    assert (latest(cluster, "big")[0].fits, cluster_figures(cluster).disagreements) == (True, 0)


def test_nomad_is_given_time_to_use_new_room(nomad, overstate_memory, clock):
    nomad.run(job_text("big", 1, 5000))
    assert latest(refreshed(), "big")[1].nomad.cause == "no-node"
    overstate_memory()
    nomad.register(NODES[1])
    assert latest(refreshed(), "big")[1].nomad.cause == "pending"
    clock.advance(11)
    assert latest(refreshed(), "big")[1].nomad.cause == "disagreement"


def test_an_evaluation_that_nomad_has_not_run_is_no_disagreement(nomad, clock):
    nomad.run(job_text("blocked", 2, 3000))
    pause_broker(nomad)
    job = nomad.call("PUT", "jobs/parse", {"JobHCL": job_text("new", 1, 100), "Canonicalize": True})
    nomad.call("PUT", "jobs", {"Job": job})
    nomad.settle = lambda: None
    nomad.register(NODES[1])
    refreshed()
    clock.advance(60)
    cluster = refreshed()
    for name, placed in (("new", 0), ("blocked", 1)):
        evaluation, group = latest(cluster, name)
        assert (group.nomad.cause, evaluation.placed) == ("pending", placed)
    assert cluster_figures(cluster).disagreements == 0


def test_a_failed_deployment_with_nothing_placed_is_explained_and_has_fixes(nomad):
    nomad.run(job_text("big", 2, 5000))
    nomad.call("PUT", f"deployment/fail/{nomad.call('GET', 'job/big/deployment')['ID']}", {})
    nomad.settle()
    cluster = refreshed()
    evaluation, group = latest(cluster, "big")
    assert (evaluation.fits, group.nomad.cause) == (False, "deployment-failed")
    assert "short of memory" in evaluation.summary
    found = fixes_of(cluster, "big")
    assert not found.fits
    assert {fix.kind: fix.places for fix in found.fixes}["memory"] == 2
    assert not planned(cluster, job_text("big", 2, 5000)).fits
    moves = moves_make_room(cluster=cluster, user=None, key=key("big"))
    assert (moves.waiting, moves.places) == (2, 0)


def test_a_failed_deployment_that_has_room_now_needs_a_new_version(nomad):
    nomad.run(job_text("big", 2, 3000))
    nomad.call("PUT", f"deployment/fail/{nomad.call('GET', 'job/big/deployment')['ID']}", {})
    nomad.register(NODES[1])
    eventually(lambda: all(e["Status"] != "blocked" for e in nomad.call("GET", "evaluations")))
    cluster = refreshed()
    found = fixes_of(cluster, "big")
    assert (latest(cluster, "big")[0].fits, found.fits) == (False, False)
    assert [(fix.kind, fix.places) for fix in found.fixes] == [("resubmit", 2)]


def test_a_failed_allocation_leaves_its_job_short(nomad, browser):
    nomad.run(job_text("web", 1, 300))
    (allocation,) = nomad.call("GET", "job/web/allocations")
    report(nomad, allocation, "failed")
    cluster = refreshed()
    evaluation, group = latest(cluster, "web")
    assert (evaluation.fits, evaluation.placed, group.nomad.disagrees) == (False, 0, False)
    assert not fixes_of(cluster, "web").fits
    assert "does not replace that" in planned(cluster, job_text("web", 1, 300)).summary
    assert "web.app: 0 of 1 placed" in page(browser, "mirror/")
    assert "1 allocation failed" in page(browser, "")
    assert "has failed or exited" not in causes(cluster, job_healths(cluster))[0].cause


def test_no_page_says_that_all_is_well_while_a_job_cannot_be_read(nomad, browser):
    nomad.run(job_text("web", 1, 300))
    refreshed()
    assert "No job is short" in page(browser, "mirror/")
    assert "all is well" in page(browser, "")
    nomad.run(job_text("x" * 1100, 1, 5000))
    refreshed()
    assert "None among those that were read" in page(browser, "mirror/")
    assert "all is well" not in page(browser, "")


def test_a_reason_that_names_no_requirement_says_so(nomad):
    evicting = {"PreemptionConfig": {"ServiceSchedulerEnabled": True}}
    nomad.call("PUT", "operator/scheduler/configuration", evicting)
    nomad.run(job_text("web", 1, 300).replace('"docker"', '"rare"'))
    assert "does not say which requirement" in latest(refreshed(), "web")[1].nomad.reason


def test_an_address_counts_the_batch_work_that_waits(nomad):
    nomad.run(typed(job_text("crunch", 2, 3000), "batch"))
    waiting = at_rest(load_snapshot(nomad.address, environment={}).snapshot).snapshot.waiting
    created = min(e["CreateTime"] for e in nomad.call("GET", "job/crunch/evaluations"))
    assert waiting[key("crunch")].since == pytest.approx(created / 1e9, abs=0.001)


def test_a_system_update_that_does_not_fit_stops_what_nomad_stops(nomad):
    nomad.register(NODES[1])
    nomad.run(typed(job_text("agent", 1, 300), "system"))
    cluster, larger = refreshed(), typed(job_text("agent", 1, 5000), "system")
    plan = planned(cluster, larger)
    outcome = what_if_preview(cluster=cluster, user=None, steps=[SubmitJob(source=Source(larger))])
    assert "Nomad stops agent" in plan.summary
    assert not outcome.safe
    assert not planned(cluster_fork(cluster=cluster, user=None), larger).impact.stops

    nomad.run(larger)

    def is_stopped_everywhere():
        allocations = nomad.call("GET", "job/agent/allocations")
        for each in (each for each in allocations if each["DesiredStatus"] == "stop"):
            report(nomad, each, "complete")
        return all(each["DesiredStatus"] == "stop" for each in allocations)

    eventually(is_stopped_everywhere)
    assert plan.impact.stops == 2
    assert not latest(refreshed(), "agent")[0].fits


def test_our_keys_count_in_a_fork_and_not_in_its_mirror(nomad):
    meta = 'meta {\n schedweb_gang = "hard"\n schedweb_preemptible = false\n}\n group'
    gang = job_text("gang", 2, 3000).replace("group", meta, 1)
    plan = planned(refreshed(), gang)
    assert (plan.groups[0].placed, plan.gang) == (1, None)
    assert "Nomad ignores schedweb_gang" in plan.summary

    nomad.run(gang)
    cluster = refreshed()
    copies = (cluster, cluster_fork(cluster=cluster, user=None))
    allocations = (a for c in copies for a in snapshot_of(c).allocations_of(key("gang")).values())
    assert [a.victim_class for a in allocations] == ["ordinary", "opted-out"]
