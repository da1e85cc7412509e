from tests.api.calling import Api

CLUSTERS = "/api/v1/clusters/"


def test_a_cluster_is_created_with_its_settings(api):
    made = api.post(CLUSTERS, {"name": "lab", "mode": "reported", "strategy": "spread"}, 201)
    assert (made["mode"], made["strategy"], made["is_default"]) == ("reported", "spread", False)
    assert api.get(f"{CLUSTERS}lab/") == made
    assert [one["name"] for one in api.results(CLUSTERS, mode="reported")] == ["lab"]


def test_a_name_that_is_taken_is_a_conflict(api):
    assert "already" in api.refusal(CLUSTERS, {"name": "main"}, 409)["message"]


def test_a_patch_changes_only_what_it_gives(api):
    api.call("patch", "", {"preempt": ["service"], "heartbeat_ttl": "30s"})
    changed = api.call("patch", "", {"strategy": "tight"})
    assert (changed["preempt"], changed["heartbeat_ttl"]) == (["service"], 30)
    assert changed["strategy"] == "tight"


def test_the_default_passes_to_another_cluster(api, metal):
    assert metal.call("patch", "", {"is_default": True})["is_default"] is True
    assert api.get("")["is_default"] is False


def test_a_fork_has_the_nodes_and_outlives_its_source(api):
    api.add_nodes(2)
    assert api.post("fork/", {"name": "copy"}, 201)["mode"] == "simulated"
    api.delete("", 204)
    api.get("", 404)
    assert Api(api.client, "copy").get("nodes/")["count"] == 2
