"""What all routes have in common: reading bodies, refusing bad ones, and paging."""

import json

import pytest
from django.db import OperationalError
from psycopg.errors import DiskFull

from schedweb.api.reference import openapi_document
from schedweb.control.services import heartbeats
from tests.api.calling import Api, job_file

CLUSTERS = "/api/v1/clusters/"
RESERVATION = {"name": "r", "cpu": 1}
HALF = "\ud800"


@pytest.mark.parametrize(
    ("path", "body", "field"),
    [
        (CLUSTERS, {}, "name"),
        (CLUSTERS, {"name": 5}, "name"),
        (CLUSTERS, {"name": "a\0"}, "name"),
        (CLUSTERS, {"name": "a", "mode": ["reported"]}, "mode"),
        (CLUSTERS, {"name": "a", "stratgy": "spread"}, "stratgy"),
        (CLUSTERS, {"name": "a", "seed": 10**30}, "seed"),
        (CLUSTERS, {"name": "a", "seed": True}, "seed"),
        (CLUSTERS, {"name": "a", "retention_days": float("nan")}, "retention_days"),
        (CLUSTERS, {"name": "a", "retention_days": 10**400}, "retention_days"),
        (CLUSTERS, {"name": "a", "preempt": ["batch", 1]}, "preempt[1]"),
        (CLUSTERS, {"name": "a", "is_default": "yes"}, "is_default"),
        ("jobs/", {}, "hcl"),
        ("jobs/", {"hcl": HALF}, "hcl"),
        ("jobs/", {"hcl": "", "variables": [1]}, "variables"),
        ("jobs/", {"hcl": "", "variables": {"a": [HALF]}}, "variables"),
        ("jobs/", {"hcl": "", "variables": {"a": {"b": "\0"}}}, "variables"),
        ("jobs/", {"hcl": "", "variables": {"a": float("inf")}}, "variables"),
        ("jobs/", {"hcl": "", "files": {HALF: ""}}, "files"),
        ("jobs/", {"job": {"ID": HALF}}, "job"),
        ("jobs/web/scale/", {"group": "app", "count": "2"}, "count"),
        ("jobs/web/scale/", {"group": "app", "count": 1.5}, "count"),
        ("jobs/web/dispatch/", {"meta": {"k": 1}}, "meta.k"),
        ("jobs/web/dispatch/", {"payload_base64": "é"}, "payload_base64"),
        ("nodes/n/status/", {"status": "asleep"}, "status"),
        ("nodes/n/drain/", {"deadline": -1}, "deadline"),
        ("reservations/", RESERVATION | {"ttl": "soon"}, "ttl"),
        ("reservations/", RESERVATION | {"ttl": "inf"}, "ttl"),
        ("reservations/", RESERVATION | {"ttl": 1, "expires_at": 2e9}, "ttl"),
        ("reservations/", RESERVATION | {"expires_at": "2030-01-01T00:00"}, "expires_at"),
        ("reservations/", RESERVATION | {"owners": [{}, {"job": 1}]}, "owners[1].job"),
        ("reservations/", RESERVATION | {"owners": ["web"]}, "owners[0]"),
    ],
)
def test_a_malformed_field_is_named(api, path, body, field):
    error = api.refusal(path, json.dumps(body), content_type="application/json")
    assert error["field"] == field
    assert error["message"].startswith(f"{field}: ")


@pytest.mark.parametrize("path", [CLUSTERS, "jobs/", "nodes/import/"])
def test_a_body_that_is_no_object_is_refused(api, path):
    for body in (b"{", b"null", b"[1]", b'"a"', b"\xff\xff\xff", b"[" * 100_000, b"9" * 5000):
        assert api.refusal(path, body, content_type="application/json")["message"]


@pytest.mark.parametrize(
    ("query", "field"),
    [("limit=0", "limit"), ("offset=x", "offset"), ("job=%00", "job"), ("status=x", "status")],
)
def test_a_malformed_parameter_is_named(api, query, field):
    assert api.get(f"allocations/?{query}", 400)["errors"][0]["field"] == field


@pytest.mark.parametrize("kind", ["nodes", "jobs", "allocations", "evaluations", "reservations"])
def test_a_nul_in_a_path_names_nothing(api, kind):
    api.get(f"{kind}/a%00b/", 404)


def test_json_is_read_under_the_type_that_curl_sends(api):
    form = "application/x-www-form-urlencoded"
    api.post("jobs/", "\ufeff" + json.dumps({"hcl": job_file()}), 202, content_type=form)


def test_following_next_gives_every_result_once(api):
    api.add_nodes(5)
    pages = [api.get("nodes/", limit=2)]
    while pages[-1]["next"]:
        pages.append(api.get(pages[-1]["next"].removeprefix("http://testserver")))
    assert [[node["name"] for node in page["results"]] for page in pages] == [
        ["n0", "n1"],
        ["n2", "n3"],
        ["n4"],
    ]
    assert {page["count"] for page in pages} == {5}


def test_an_unknown_route_or_method_is_told_in_json(api):
    assert "/api/docs/" in api.get("pods/", 404)["errors"][0]["message"]
    assert "PUT" in api.call("put", "jobs/", {}, 405)["errors"][0]["message"]


def test_a_missing_slash_redirects_without_losing_the_method(api):
    response = api.client.post(f"{api.root}plan?x=1", {})
    assert (response.status_code, response["Location"]) == (308, f"{api.root}plan/?x=1")


def test_a_body_over_its_limit_is_refused_unread(api):
    assert "1 MiB" in api.refusal(CLUSTERS, {"name": "x" * 2**20}, 413)["message"]


def test_a_full_disk_is_named(api, monkeypatch):
    def full(**arguments):
        raise OperationalError from DiskFull()

    monkeypatch.setattr(heartbeats, "node_heartbeat", full)
    assert "disk is full" in api.refusal("nodes/n/heartbeat/", None, 503)["message"]


def test_a_session_needs_its_csrf_token_to_write(client_of, operator, cluster):
    browser = Api(client_of(operator, enforce_csrf_checks=True))
    csv = {"body": "name,cpu,memory\na,1000,1000\n", "content_type": "text/csv"}
    assert "CSRF" in browser.refusal("nodes/import/", status=403, **csv)["message"]
    browser.client.get("/api/docs/")
    token = browser.client.cookies["csrftoken"].value
    assert browser.post("nodes/import/", headers={"X-CSRFToken": token}, **csv)["added"]


def test_the_openapi_document_names_each_lists_paging_and_filters():
    def parameters(route):
        operation = openapi_document()["paths"][f"/api/v1/clusters/{{cluster}}/{route}"]["get"]
        return {each["name"] for each in operation["parameters"]}

    assert {"limit", "offset", "job"} <= parameters("allocations/")
    assert {"limit", "offset", "reason"} <= parameters("events/")
    assert "limit" not in parameters("allocations/{id}/")
