"""Sweeps, capacity and move plans over the API, on stored clusters."""

import pytest
from django.apps import apps

from schedweb.control import limits
from schedweb.control.models import Cluster
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.services.samples import sample
from schedweb.control.services.sweep_work import sweeps_work
from schedweb.control.store.snapshots import forget, load_afresh, snapshot_of
from tests.api.calling import job_file

QUESTIONS = {
    "capacity/growth/": {},
    "capacity/removable/": {},
    "capacity/forecast/": {"grow": 30, "shapes": "name,cpu,memory,price\nm,4 GHz,8 GiB,9"},
    "capacity/headroom/": {"hcl": job_file("new")},
    "make-room/": {"job": "big"},
    "rebalance/": {"job": "small", "attribute": "node"},
}


def allocations(api, job):
    return [a for a in api.results("allocations/", job=job) if a["desired"] == "run"]


def report(api, allocation, status):
    api.post(f"allocations/{allocation['id']}/status/", {"status": status})


def scatter(api, work):
    """Two nodes with 2,596 MB free each, and a job that waits for 3,000."""
    api.add_nodes(2)
    for id, count, memory in (("small", 2, 1500), ("big", 1, 3000)):
        api.submit(id, count, memory)
        work()
    return api


@pytest.fixture
def scattered(api, work):
    return scatter(api, work)


def stored():
    models = (m for m in apps.get_app_config("control").get_models() if hasattr(m, "cluster_id"))
    rows = {m: list(m.objects.values()) for m in (*models, Cluster) if m.__name__ != "Sweep"}
    return rows, load_afresh(Cluster.objects.get())


def as_mirror():
    row = Cluster.objects.get()
    Cluster.objects.update(mode="mirror", policy_data='{"mode": "mirror"}', stamp="mirrored")
    forget(row.pk)


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_viewer_gets_every_answer_and_nothing_changes(scattered, as_viewer, mirrored):
    if mirrored:
        as_mirror()
    before = stored()
    answers = (as_viewer.post(*question) for question in QUESTIONS.items())
    growth, removable, forecast, headroom, room, spread = answers
    assert ([(a["shape"], a["count"]) for a in forecast["add"]], forecast["cost"]) == (
        [("m", 1)],
        9,
    )
    assert as_viewer.post("capacity/removable/", {"margin": {"survive": "node"}})["nodes"] == []
    sweep = as_viewer.post("resilience/", {"attribute": "datacenter"}, 202)
    sweeps_work()

    assert (growth["options"][0]["nodes"], growth["options"][0]["clears"]) == (1, True)
    assert (len(removable["nodes"]), headroom["more"], spread["misplaced"]) == (1, 20, 0)
    assert (len(room["moves"]), room["places"], room["fewest"]) == (1, 1, True)
    assert as_viewer.get("capacity/headroom/", job="small")["more"] == 2
    found = as_viewer.get(f"resilience/{sweep['id']}/")
    assert (found["status"], found["safe"], found["losses"][0]["stranded"]) == (
        "complete",
        False,
        2,
    )
    assert stored() == before
    assert snapshot_of(Cluster.objects.get()) == before[1]

    as_viewer.post("moves/", room["proposal"], 403)
    if mirrored:
        assert "read-only" in scattered.refusal("moves/", room["proposal"])["message"]


def test_an_applied_plan_places_the_job_explains_the_move_and_is_not_applied_twice(scattered, work):
    plan = scattered.post("make-room/", {"job": "big"})
    scattered.post("moves/", plan["proposal"])
    work()
    (move,), (big,) = plan["moves"], allocations(scattered, "big")
    assert big["node"] == move["node"]
    reasons = [scattered.get(f"allocations/{a['id']}/") for a in allocations(scattered, "small")]
    assert sorted(each["why_here"]["decided_by"] == "moved" for each in reasons) == [False, True]
    assert not cluster_faults(Cluster.objects.get())
    assert "no longer holds" in scattered.refusal("moves/", plan["proposal"], 409)["message"]


def test_a_plan_whose_hole_has_shrunk_moves_nothing(scattered, work):
    plan = scattered.post("make-room/", {"job": "big"})
    pin = 'constraint {\nattribute = "${node.unique.name}"\nvalue = "%s"\n}'
    scattered.submit("late", memory=1500, group=pin % plan["moves"][0]["node"])
    work()
    before = stored()
    assert "would place 0" in scattered.refusal("moves/", plan["proposal"], 409)["message"]
    assert stored() == before


def test_where_machines_report_the_hole_opens_step_by_step(metal, work):
    scatter(metal, work)
    for each in (old := allocations(metal, "small")):
        report(metal, each, "running")
    plan = metal.post("make-room/", {"job": "big"})
    metal.post("moves/", plan["proposal"])
    work()
    (new,) = (a for a in allocations(metal, "small") if a["status"] == "pending")
    assert len(allocations(metal, "small")) == len(old) + 1
    assert not cluster_faults(Cluster.objects.get())

    report(metal, new, "running")
    work()
    assert (len(allocations(metal, "small")), allocations(metal, "big")) == (2, [])
    report(metal, {"id": plan["moves"][0]["allocation_id"]}, "complete")
    work()
    assert len(allocations(metal, "big")) == 1


def test_a_job_is_rebalanced_over_nodes_that_joined(api, work):
    api.add_nodes(1)
    api.submit("web", 3)
    work()
    api.add_nodes(3)
    api.post("moves/", api.post("rebalance/", {"job": "web"})["proposal"])
    assert sorted(a["node"] for a in allocations(api, "web")) == ["n0", "n1", "n2"]


def test_sweeps_are_listed_and_cancelled(scattered):
    sweep = scattered.post("resilience/", {}, 202)
    assert scattered.post(f"resilience/{sweep['id']}/cancel/")["status"] == "cancelled"
    assert [(each["total"], each["safe"]) for each in scattered.results("resilience/")] == [
        (2, None)
    ]
    scattered.get(f"resilience/{10**30}/", 404)


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("resilience/", {"attribute": "rack"}, 400, "meta.rack"),
        ("resilience/", {"attribute": "class"}, 400, "No node that is up has a value"),
        ("capacity/growth/", {"cpu": 100}, 400, "cpu and memory"),
        ("capacity/growth/", {"like": "n9"}, 400, "no node named"),
        ("capacity/forecast/", {"survive": "zone"}, 400, "meta.zone"),
        ("capacity/forecast/", {"shapes": "name,cpu\nm,4 GHz"}, 400, "Shapes: row 1"),
        ("capacity/removable/", {"datacenter": "mars"}, 400, "No node has datacenter"),
        ("make-room/", {}, 400, "either"),
        ("make-room/", {"job": "nope"}, 404, "no job"),
        ("make-room/", {"reservation": "nope"}, 404, "no unfinished reservation"),
        ("rebalance/", {"job": "small", "attribute": "zone"}, 400, "meta.zone"),
        ("moves/", {"job": "big", "places": 1, "moves": []}, 400, "at least 1"),
    ],
)
def test_bad_questions_are_refused_by_name(scattered, path, body, status, words):
    assert words in scattered.refusal(path, body, status)["message"]


def test_every_question_is_held_to_the_users_time(scattered, admin, settings):
    settings.ADVICE_SECONDS = -1
    scattered.post("capacity/growth/", {}, 422)
    limits.budget.charge(admin.pk, 2 * settings.PLANNING_BUDGET_SECONDS)
    for path, body in (*QUESTIONS.items(), ("resilience/", {})):
        scattered.post(path, body, 429)


def test_a_forecast_says_from_the_history_when_a_pool_fills(api, work, clock):
    api.add_nodes(2)
    for day in range(4):
        api.submit(f"day-{day}", 1, 1024)
        work()
        sample(Cluster.objects.get(name="main"))
        clock.now += 86_400
    (pool,) = api.post("capacity/forecast/", {})["fills"]
    assert (pool["resource"], pool["fills_at"]) == ("memory", clock.now + 4 * 86_400)
