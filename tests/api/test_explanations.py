import pytest

from tests.api.calling import job_file

WEB_TIER = 'constraint {\nattribute = "${meta.tier}"\nvalue = "web"\n}'


@pytest.fixture
def evaluation(api, work):
    """Of a job that suits n0 and n2, but not n1."""
    api.add_nodes(3, 'meta = { tier = ["web", "db"] }')
    id = api.submit(job=WEB_TIER)["evaluation"]
    work()
    return f"evaluations/{id}/"


def test_every_node_is_listed_best_first_with_its_failures(api, evaluation):
    nodes = api.results(f"{evaluation}nodes/", group="app")
    assert [(node["node"], node["rank"]) for node in nodes] == [("n0", 1), ("n2", 2), ("n1", None)]
    (failure,) = nodes[2]["failures"]
    assert (failure["rule"], failure["actual"], failure["line"]) == ("constraint", "db", 2)
    assert nodes[0]["score"] == pytest.approx(nodes[0]["scores"]["binpack"])
    assert [node["node"] for node in api.results(f"{evaluation}nodes/", show="failing")] == ["n1"]


def test_an_unknown_group_is_told_from_the_known(api, evaluation):
    assert "app" in api.get(f"{evaluation}nodes/", 404, group="db")["errors"][0]["message"]


def test_why_not_is_answered_for_then_and_for_now(api, evaluation):
    assert api.get(evaluation)["outdated"] is False
    api.add_nodes(3, 'meta = { tier = "web" }')
    assert api.get(evaluation)["outdated"] is True
    assert api.get(f"{evaluation}why-not/", node="n1")["outcome"] == "unfit"
    assert api.get("jobs/web/why-not/", node="n1")["verdict"]["failures"] == []
    assert api.get("jobs/web/nodes/", show="fitting")["count"] == 3


def test_an_allocation_says_why_it_is_there_and_can_be_moved_or_stopped(api, evaluation, work):
    (first,) = api.results("allocations/", job="web", live=True)
    assert api.get(f"allocations/{first['id']}/")["why_here"]["runner_up"]["node"] == "n2"
    _, unfit, fit = (node["id"] for node in api.results("nodes/"))
    assert "tier" in api.refusal(f"allocations/{first['id']}/move/", {"node_id": unfit})["message"]
    api.post(f"allocations/{first['id']}/move/", {"node_id": fit})
    (moved,) = api.results("allocations/", node="n2")
    api.post(f"allocations/{moved['id']}/stop/")
    work()
    assert [a["desired"] for a in api.results("allocations/")] == ["stop", "stop", "run"]


def test_an_eviction_is_accounted_for_everywhere(api, work):
    api.call("patch", "", {"preempt": ["service"]})
    api.add_nodes(1)
    api.submit("low", memory=3000, job="priority = 10")
    work()
    body = {"hcl": job_file("high", memory=3000, job="priority = 90")}
    (foreseen,) = api.post("plan/", body)["preemptions"]
    id = api.post("jobs/", body, 202)["evaluation"]
    work()
    (victim,) = api.get(f"evaluations/{id}/")["preemptions"]
    assert victim == foreseen
    assert (victim["job"], victim["node"], victim["fate"]["state"]) == ("low", "n0", "waiting")
    evicted = api.get(f"allocations/{victim['allocation_id']}/")
    assert (evicted["desired"], evicted["evicted"]["short"]) == ("evict", {"memory": 1904})
    assert api.get(f"allocations/{evicted['evicted_by']}/")["made_room"] == evicted["evicted"]


def test_what_does_not_fit_waits_in_the_queue_as_a_blocked_evaluation(api, work):
    api.add_nodes(1)
    id = api.submit(memory=9000)["evaluation"]
    work()
    (blocked,) = api.results("evaluations/", status="blocked")
    assert api.get(f"evaluations/{id}/")["blocked"] == blocked["id"]
    assert api.get(f"evaluations/{blocked['id']}/")["status"] == "blocked"
    (waiter,) = api.results("queue/", state="unschedulable")
    assert (waiter["name"], waiter["last_attempt"]) == ("web", id)
    assert "short of memory" in waiter["why"]
    assert waiter["wakes_on"].startswith("Memory is freed")
    assert api.results("queue/", kind="reservation") == []


def test_a_waiting_gang_says_how_much_of_it_fits(api, work):
    api.add_nodes(2)
    id = api.submit(count=3, memory=3000, job='meta { schedweb_gang = "hard" }')["evaluation"]
    work()
    gang = api.get(f"evaluations/{id}/")["gang"]
    assert (gang["fit"], gang["total"]) == (2, 3)
    assert api.get("jobs/web/")["gang_state"] == "gathering"
