"""Who may do what under /v1, and what a viewer is shown."""

import pytest
from django.test import Client

from schedweb.control.services.users import user_update
from tests.api.calling import job_file
from tests.api.nomad.samples import BATCH, NODE_IDS, on_tier

SECRETS = job_file(
    image="hunter2",
    job='meta {\n key = "hunter2"\n schedweb_preemptible = false\n }',
    group=on_tier("db"),
    task="""
      env { PASSWORD = "hunter2" }
      artifact { source = "https://me:hunter2@example.com/a" }
      template {
        data        = "hunter2"
        destination = "local/x"
      }
    """,
)
NODE = f"node/{NODE_IDS['c']}"


def test_a_token_is_taken_from_either_header(api):
    bearer = Client().get("/v1/jobs", headers={"Authorization": f"Bearer {api.token}"})

    assert bearer.json() == api.get("jobs") == []


@pytest.mark.parametrize("headers", [{}, {"X-Nomad-Token": "sw_no"}, {"Authorization": "Basic x"}])
def test_without_a_good_token_permission_is_denied(cluster, headers):
    response = Client().get("/v1/jobs", headers=headers)

    assert response.status_code == 403
    assert response.text.startswith("Permission denied")


def test_a_host_that_is_not_allowed_is_refused(api):
    assert api.client.get("/v1/jobs", headers={"Host": "elsewhere.example"}).status_code == 400


def test_a_browser_session_is_not_enough(cluster, admin, client_of):
    assert client_of(admin).delete("/v1/job/web").status_code == 403


def test_a_viewer_plans_but_changes_nothing(api, viewer, nomad_of, work, cluster):
    api.run(job_file())
    work()
    client, job = nomad_of(viewer), {"Job": api.parse(job_file(count=2))}
    deployment, allocation = api.get("deployments")[0]["ID"], api.get("allocations")[0]["ID"]
    before = api.send("GET", "jobs")["X-Nomad-Index"]
    writes = {
        "jobs": job,
        "job/web": job,
        "job/web/scale": {"Count": 2, "Target": {"Group": "app"}},
        "job/web/revert": {},
        "job/web/evaluate": {},
        "job/web/dispatch": {},
        "job/web/periodic/force": {},
        f"{NODE}/eligibility": {"Eligibility": "ineligible"},
        f"{NODE}/drain": {"DrainSpec": {}},
        f"{NODE}/purge": {},
        f"allocation/{allocation}/stop": {},
        f"deployment/promote/{deployment}": {"All": True},
        f"deployment/fail/{deployment}": {},
        f"deployment/pause/{deployment}": {},
        "operator/scheduler/configuration": {"SchedulerAlgorithm": "spread"},
    }

    statuses = {route: client.send("PUT", route, b).status_code for route, b in writes.items()}

    assert statuses == dict.fromkeys(writes, 403)
    assert client.send("DELETE", "job/web").status_code == 403
    assert client.plan(job_file(count=2))["Diff"]["Type"] == "Edited"
    assert api.send("GET", "jobs")["X-Nomad-Index"] == before


def test_only_an_admin_configures_the_scheduler(api, admin, nomad_of):
    route, spread = "operator/scheduler/configuration", {"SchedulerAlgorithm": "spread"}

    assert api.send("PUT", route, spread).status_code == 403
    assert nomad_of(admin).put(route, spread)["Updated"]


def test_a_viewer_sees_no_secrets(api, viewer, nomad_of, work):
    api.run(SECRETS.replace("hunter2", "hunter2-before"))
    api.run(SECRETS)
    work()
    client, allocation = nomad_of(viewer), api.get("allocations")[0]["ID"]
    routes = [
        "job/web",
        "jobs?meta=true",
        "job/web/versions?diffs=true",
        "job/web/submission?version=1",
        f"allocation/{allocation}",
        f"{NODE}/allocations",
    ]

    assert [route for route in routes if "hunter2" in api.send("GET", route).text] == routes
    assert [route for route in routes if "hunter2" in client.send("GET", route).text] == []
    assert "hunter2" in str(api.plan(job_file()))
    assert "hunter2" not in str(client.plan(job_file()))
    assert len(api.get('jobs?filter=Meta.key matches "^h"')) == 1
    assert client.get('jobs?filter=Meta.key matches "^h"') == []


def test_a_viewer_sees_what_bears_on_scheduling(api, viewer, nomad_of):
    api.run(SECRETS)

    job = nomad_of(viewer).get("job/web")

    (group,) = job["TaskGroups"]
    assert job["Meta"] == {"schedweb_preemptible": "false"}
    assert group["Constraints"][0]["RTarget"] == "db"
    assert group["Tasks"][0]["Resources"]["MemoryMB"] == 256


def test_a_viewer_sees_no_payload(api, viewer, nomad_of):
    api.run(job_file(job=BATCH + "parameterized {}"))
    child = api.put("job/web/dispatch", {"Payload": "aGk="})["DispatchedJobID"]

    assert api.get(f"job/{child}")["Payload"] == "aGk="
    assert nomad_of(viewer).get(f"job/{child}")["Payload"] is None


def test_a_machine_reads_only_the_work_of_a_node(api, machine, nomad_of, work):
    api.run(job_file(group=on_tier("db")))
    work()
    client = nomad_of(machine)

    assert [a["Name"] for a in client.get(f"{NODE}/allocations")] == ["web.app[0]"]
    assert {client.send("GET", r).status_code for r in ("jobs", "job/web", NODE)} == {403}


def test_a_limited_user_learns_nothing_of_other_clusters(api, reported, operator):
    user_update(user=None, account=operator, is_limited=True, clusters=[reported])

    assert api.get("regions") == ["metal"]
    assert api.get("nodes?region=metal") == []
    assert api.send("GET", "nodes").status_code == 404
    assert api.send("GET", "nodes?region=main").text == 'There is no cluster named "main".'
