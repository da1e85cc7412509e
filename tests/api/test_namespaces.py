"""Declaring namespaces, and the priority limit, through the API."""

from tests.mirroring import job_text

LOCKED = {"name": "locked", "capabilities": {"disabled_task_drivers": ["docker"]}}


def test_a_declared_namespace_limits_its_jobs_and_any_other_is_still_taken(api):
    api.post("namespaces/", LOCKED, 201)
    (error,) = api.post("jobs/", {"hcl": job_text("web", 1, 300, "locked")}, 400)["errors"]
    assert "does not allow the driver" in error["message"]
    api.post("jobs/", {"hcl": job_text("web", 1, 300, "other")}, 202)
    names = [each["name"] for each in api.get("namespaces/")["results"]]
    assert names == ["default", "locked", "other"]


def test_declaring_it_again_changes_only_what_is_given(api):
    api.post("namespaces/", LOCKED, 201)
    answer = api.post("namespaces/", {"name": "locked", "description": "No containers"}, 201)
    assert answer["description"] == "No containers"
    assert answer["capabilities"]["disabled_task_drivers"] == ["docker"]
    api.post("namespaces/", {"name": "a b"}, 400)


def test_the_priority_limit_is_a_setting(api):
    urgent = {"hcl": job_text("web", 1, 300).replace("group", "priority = 500\ngroup")}
    assert api.post("plan/", urgent, 400)["errors"][0]["line"] == 3
    assert api.call("patch", "", {"max_priority": 500}, 200)["max_priority"] == 500
    api.post("plan/", urgent, 200)
