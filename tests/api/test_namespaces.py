"""Declaring namespaces, and the priority limit, through the APIs."""

from tests.mirroring import job_text

LOCKED = {"name": "locked", "capabilities": {"disabled_task_drivers": ["docker"]}}


def test_a_declared_namespace_limits_its_jobs_and_any_other_is_still_taken(api):
    assert api.post("namespaces/", LOCKED).status_code == 201
    refused = api.post("jobs/", {"hcl": job_text("web", 1, 300, "locked")})
    assert (refused.status_code, "does not allow the driver" in refused.text) == (400, True)
    api.post("jobs/", {"hcl": job_text("web", 1, 300, "other")})
    names = [each["name"] for each in api.get("namespaces/").json()["results"]]
    assert names == ["default", "locked", "other"]


def test_declaring_it_again_changes_only_what_is_given(api):
    api.post("namespaces/", LOCKED)
    answer = api.post("namespaces/", {"name": "locked", "description": "No containers"})
    assert (answer.status_code, answer.json()["description"]) == (200, "No containers")
    assert answer.json()["capabilities"]["disabled_task_drivers"] == ["docker"]
    assert api.post("namespaces/", {"name": "a b"}).status_code == 400


def test_the_priority_limit_is_a_setting(api):
    urgent = {"hcl": job_text("web", 1, 300).replace("group", "priority = 500\ngroup")}
    assert api.post("plan/", urgent).json()["errors"][0]["line"] == 3
    assert api.patch("", {"max_priority": 500}).json()["max_priority"] == 500
    assert api.post("plan/", urgent).status_code == 200
