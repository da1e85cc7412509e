import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from schedweb.control import models
from tests.api.calling import job_file

NOMAD_JOB = {"ID": "web", "TaskGroups": [{"Name": "g", "Tasks": [{"Name": "t", "Driver": "exec"}]}]}
VARIABLES = """
variable "count" { type = number }
variable "zones" { type = list(string) }
variable "labels" { type = map(string) }
variable "apart" { type = bool }
""" + job_file(
    count="var.count",
    job="datacenters = var.zones\nmeta = var.labels\nconstraint { distinct_hosts = var.apart }",
)


def test_a_submission_is_accepted_and_then_evaluated(api, work):
    api.add_nodes()
    accepted = api.submit(count=2)
    assert (accepted["job"], accepted["version"]) == ("web", 0)
    path = f"evaluations/{accepted['evaluation']}/"
    assert (api.get(path)["status"], api.get(path)["placements"]) == ("pending", [])
    work()
    assert (api.get(path)["status"], len(api.get(path)["placements"])) == ("complete", 2)


@pytest.mark.parametrize(
    "body", [{"job": NOMAD_JOB}, {"Job": NOMAD_JOB}, NOMAD_JOB, {"hcl": json.dumps(NOMAD_JOB)}]
)
def test_nomads_json_is_taken_in_every_wrapping(api, body):
    api.post("jobs/", body, 202)
    assert api.get("jobs/web/")["groups"][0]["tasks"][0]["driver"] == "exec"


@pytest.mark.parametrize(
    "variables",
    [
        {"count": 2, "zones": ["a"], "labels": {"k": "${é}"}, "apart": False},
        {"count": "2", "zones": '["a"]', "labels": '{ k = "$${é}" }', "apart": "false"},
    ],
)
def test_variables_are_json_values_or_text(api, variables):
    api.post("jobs/", {"hcl": VARIABLES, "variables": variables}, 202)
    job = api.get("jobs/web/")
    assert (job["groups"][0]["count"], job["datacenters"], job["distinct_hosts"]) == (
        2,
        ["a"],
        False,
    )
    assert job["document"]["Meta"] == {"k": "${é}"}


def test_unset_variables_are_named(api):
    body = {"hcl": VARIABLES, "variables": {"count": 1}, "var_files": ["apart = true"]}
    assert api.post("jobs/", body, 400)["unset_variables"] == ["zones", "labels"]


def test_an_upload_brings_its_variables_and_companion_files(api):
    text = 'variable "n" {}\nvariable "dc" {}\n' + job_file(
        count="var.n", job='datacenters = [var.dc]\nmeta { note = file("conf/note.txt") }'
    )
    form = {
        "file": SimpleUploadedFile("web.hcl", text.replace("\n", "\r\n").encode("utf-16")),
        "variables": '{"n": 3}',
        "var_files": [SimpleUploadedFile("east.vars", b'dc = "east"')],
        "files": [SimpleUploadedFile("note.txt", b"hello")],
        "expected_version": "-1",
    }
    api.post("jobs/", form, 202, format="multipart")
    job = api.get("jobs/web/")
    assert (job["wanted"], job["datacenters"]) == (3, ["east"])
    assert job["document"]["Meta"] == {"note": "hello"}


def test_companion_files_may_be_sent_as_text(api):
    text = job_file(job='meta { note = file("note.txt") }')
    api.post("jobs/", {"hcl": text, "files": {"note.txt": "hello"}}, 202)
    assert api.get("jobs/web/source/")["files"] == {"note.txt": "aGVsbG8="}


@pytest.mark.parametrize("route", ["jobs/", "plan/"])
def test_a_bad_file_gets_its_line_and_column_and_stores_nothing(api, route):
    error = api.refusal(route, {"hcl": job_file(group="cuont = 2")})
    assert (error["line"], error["column"]) == (5, 5)
    assert '"count"' in error["message"]
    assert not models.JobVersion.objects.exists()
    assert not models.Evaluation.objects.exists()


def test_an_error_in_a_json_job_points_into_the_body_as_it_was_sent(api):
    body = '{"Job": {\n\n"ID": "web", "Priority": "high",\n"TaskGroups": []}}'
    assert api.refusal("jobs/", body, content_type="application/json")["line"] == 3


def test_warnings_come_with_the_acceptance(api):
    (warning,) = api.submit(job="meta { schedweb_gnag = true }")["warnings"]
    assert (warning["line"], "schedweb_gang" in warning["message"]) == (2, True)


@pytest.mark.parametrize(("expected", "status"), [(0, 202), (1, 409), (-1, 409)])
def test_an_expected_version_guards_against_a_lost_update(api, expected, status):
    api.submit()
    api.post("jobs/", {"hcl": job_file(count=2), "expected_version": expected}, status)
    assert api.get("jobs/web/")["version"] == (1 if status == 202 else 0)


def test_a_viewers_plan_explains_and_stores_nothing(api, as_viewer):
    api.add_nodes()
    index = api.get("")["index"]
    text = job_file(count=5, group="constraint { distinct_hosts = true }")
    plan = as_viewer.post("plan/", {"hcl": text})
    (group,) = plan["groups"]
    assert (plan["status"], group["wanted"], group["placed"]) == ("complete", 5, 3)
    assert "distinct_hosts" in group["summary"]
    assert sorted(placement["node"] for placement in plan["placements"]) == ["n0", "n1", "n2"]
    assert (api.get("")["index"], api.get("jobs/")["count"]) == (index, 0)
