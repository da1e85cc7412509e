import json
from urllib.parse import quote

import pytest

from schedweb.engine.lifecycle import admission
from tests.api.calling import job_file

SECRET = 'env { PASSWORD = "hunter2" }'


@pytest.mark.parametrize(
    ("block", "setting", "placed"),
    [
        ("constraint { distinct_hosts = false }", False, 5),
        ('constraint {\noperator = "distinct_hosts"\nvalue = "false"\n}', False, 5),
        ("constraint { distinct_hosts = true }", True, 3),
        ("", None, 5),
    ],
)
def test_distinct_hosts_is_returned_as_written_and_honoured(api, work, block, setting, placed):
    api.add_nodes()
    api.submit(count=5, group=block)
    work()
    job = api.get("jobs/web/")
    (group,) = job["groups"]
    written = [c["value"] for c in group["constraints"] if c["operator"] == "distinct_hosts"]
    assert written == ([] if setting is None else [json.dumps(setting)])
    assert (group["distinct_hosts"], job["placed"], job["queued"]) == (setting, placed, 5 - placed)


@pytest.mark.parametrize("id", ["team/web", "50%?#é<b>", "web/versions", "a..b", "-"])
def test_any_id_can_be_addressed(api, id):
    api.submit(id)
    api.post(f"jobs/-/scale/?id={quote(id)}", {"group": "app", "count": 2}, 202)
    assert api.get("jobs/-/", id=id)["wanted"] == 2
    if not id.endswith("/versions"):
        assert api.get(f"jobs/{quote(id)}/versions/")["count"] == 2


@pytest.mark.parametrize("id", ["..", "a/../..", "a/./b"])
def test_a_new_job_cannot_take_an_id_that_clients_resolve_to_another_route(api, id, monkeypatch):
    assert "is a step in the path" in str(api.post("jobs/", {"hcl": job_file(id)}, 400))
    with monkeypatch.context() as patched:  # as an earlier release or an import stored it
        patched.setattr(admission, "check_addressable", lambda *_: None)
        api.submit(id)
    api.submit(id, count=2)
    assert api.get("jobs/-/", id=id)["wanted"] == 2


def test_namespaces_keep_jobs_of_one_id_apart(api):
    api.submit(count=1)
    api.submit(count=2, job='namespace = "team"')
    assert api.get("jobs/web/", namespace="team")["wanted"] == 2
    assert [job["wanted"] for job in api.results("jobs/", namespace="default")] == [1]


def test_stopping_keeps_the_job_and_purging_forgets_it(api, work):
    api.add_nodes()
    api.submit()
    work()
    api.post("jobs/web/stop/", None, 202)
    work()
    assert api.get("jobs/web/")["status"] == "dead"
    assert [a["desired"] for a in api.results("allocations/", job="web")] == ["stop"]
    assert api.delete("jobs/web/", 202)["version"] is None
    api.get("jobs/web/", 404)
    api.get("jobs/web/versions/", 404)


def test_a_job_is_evaluated_on_request(api, work):
    first = api.submit()["evaluation"]
    work()
    assert api.post("jobs/web/evaluate/", None, 202)["evaluation"] not in (first, None)


def test_versions_are_compared_and_reverted(api):
    api.submit(image="app:1")
    api.submit(image="app:2")
    diff = api.get("jobs/web/diff/")
    (change,) = diff["changes"]
    assert change["path"] == ["group app", "task main", "Config", "image"]
    assert (change["old"], change["new"]) == ("app:1", "app:2")
    assert '+      config { image = "app:2" }' in diff["text"]
    api.post("jobs/web/revert/", {"version": 0, "expected_version": 0}, 409)
    api.post("jobs/web/revert/", {"version": 0}, 202)
    assert api.get("jobs/web/diff/", old=0)["changes"] == []
    versions = api.results("jobs/web/versions/")
    assert [(v["version"], v["submitted_by"]) for v in versions] == [
        (n, "admin") for n in (2, 1, 0)
    ]
    assert "app:2" in api.get("jobs/web/source/", version=1)["text"]


def test_viewers_see_no_secret(api, as_viewer):
    api.submit()
    api.submit(task=SECRET, job='meta { key = "hunter2" }')
    for path in ("jobs/web/", "jobs/web/versions/1/", "jobs/web/diff/"):
        assert "hunter2" in json.dumps(api.get(path))
        assert "hunter2" not in json.dumps(as_viewer.get(path))
    as_viewer.get("jobs/web/source/", 403)


@pytest.mark.parametrize("payload", [{"payload": "hello"}, {"payload_base64": "aGVsbG8="}])
def test_a_dispatch_makes_a_child_with_its_payload(api, payload):
    template = api.submit(job='type = "batch"\nparameterized { meta_required = ["day"] }')
    assert template["evaluation"] is None
    assert "day" in api.refusal("jobs/web/dispatch/", payload)["message"]
    child = api.post("jobs/web/dispatch/", payload | {"meta": {"day": "1"}}, 202)["job"]
    document = api.get(f"jobs/{child}/")["document"]
    assert (document["Payload"], document["Meta"]) == ("aGVsbG8=", {"day": "1"})


def test_a_periodic_job_is_launched_early(api):
    api.submit(job='type = "batch"\nperiodic { crons = ["@daily"] }')
    child = api.post("jobs/web/launch/", None, 202)["job"]
    assert [job["id"] for job in api.results("jobs/", parent="web")] == [child]


def test_canaries_are_paused_resumed_and_promoted(api, work):
    api.add_nodes()
    for image in ("app:1", "app:2"):
        api.submit(image=image, job="update { canary = 1 }")
        work()
    (running,) = api.results("deployments/", job="web", status="running")
    path = f"deployments/{running['id']}/"
    api.post(f"{path}pause/")
    assert api.get(path)["status"] == "paused"
    api.post(f"{path}pause/", {"paused": False})
    api.post(f"{path}promote/")
    work()
    assert (api.get(path)["status"], api.get(path)["groups"]["app"]["promoted"]) == (
        "successful",
        True,
    )


def test_only_the_newest_deployment_can_be_failed(metal, work):
    metal.add_nodes()
    for image in ("app:1", "app:2"):
        metal.submit(image=image)
        work()
    newest, older = metal.results("deployments/")
    metal.post(f"deployments/{older['id']}/fail/", None, 409)
    metal.post(f"deployments/{newest['id']}/fail/")
    assert metal.get(f"deployments/{newest['id']}/")["status"] == "failed"
