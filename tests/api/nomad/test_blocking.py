"""Queries that wait for the cluster to change."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from schedweb.api.nomad import calls, evaluations
from schedweb.control.selectors import clusters
from tests.api.calling import job_file
from tests.support import eventually


@pytest.fixture
def waits(monkeypatch):
    """The seconds that each query was ready to wait."""
    noted, wait = [], calls.cluster_after

    def noting(cluster, index, seconds, check):
        noted.append(seconds)
        return wait(cluster, index, seconds, check)

    monkeypatch.setattr(calls, "cluster_after", noting)
    return noted


@pytest.fixture
def in_background(api):
    def get(route):
        try:
            return api.send("GET", route)
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        yield lambda route: threads.submit(get, route)


def index_of(response):
    return int(response["X-Nomad-Index"])


def test_a_query_is_held_until_something_changes(api, waits, in_background):
    index = index_of(api.send("GET", "jobs"))
    held = in_background(f"jobs?index={index}&stale=")
    eventually(lambda: waits)
    assert not held.done()

    api.run(job_file())

    assert [job["ID"] for job in held.result().json()] == ["web"]
    assert index_of(held.result()) > index


def test_a_query_gives_up_with_the_same_index(api):
    index = index_of(api.send("GET", "jobs"))

    assert index_of(api.send("GET", f"jobs?index={index}&wait=10ms")) == index


def test_a_pending_evaluation_is_held_for_a_moment(api, waits, in_background, work, monkeypatch):
    route = f"evaluation/{api.run(job_file())['EvalID']}"
    assert api.get(route)["Status"] == "pending"

    monkeypatch.setattr(evaluations, "LINGER_SECONDS", 60)
    held = in_background(route)
    eventually(lambda: len(waits) == 2)
    work()

    assert held.result().json()["Status"] == "complete"


def test_a_query_ends_when_its_client_has_left(api, monkeypatch):
    monkeypatch.setattr(clusters, "_CHECK_SECONDS", 0)
    looks = iter([False, False, True])
    answer = api.client.get("/v1/jobs?index=999", **{calls.HAS_LEFT: lambda: next(looks)})

    assert answer.content == b"The client has left."


def test_no_query_waits_longer_than_the_limit(api, waits):
    for wait in ("", "2s", "10m", "0s"):
        api.get(f"jobs?index=1&wait={wait}")

    assert waits == [30, 2, 30, 30]


def test_when_every_place_is_taken_a_query_is_answered_at_once(
    api, waits, in_background, monkeypatch
):
    monkeypatch.setattr(calls, "_waiting", threading.BoundedSemaphore(1))
    route = f"jobs?index={index_of(api.send('GET', 'jobs'))}"
    held = in_background(route)
    eventually(lambda: waits)

    assert api.get(route) == []
    assert len(waits) == 1

    api.run(job_file())
    held.result()
    api.get(route)
    assert len(waits) == 2  # the place is free again
