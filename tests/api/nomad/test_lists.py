"""Prefixes, namespaces, filters and pages."""

from urllib.parse import quote

import pytest

from schedweb.api.nomad import pages as lists
from schedweb.control.services.reservations import reservation_create
from schedweb.domain.reservation import Owner, Reservation
from tests.api.calling import job_file
from tests.api.nomad.samples import NODE_IDS, PERIODIC


def ids(documents):
    return [document["ID"] for document in documents]


def pages(api, route):
    found, token = [], ""
    while token is not None:
        response = api.send("GET", f"{route}&next_token={token}")
        found.append(ids(response.json()))
        token = response.get("X-Nomad-NextToken")
    return found


@pytest.fixture
def jobs(api, work):
    for name in ("web-2", "Web", "web", "café&co"):
        api.run(job_file(name))
    api.run(job_file("web"), "?namespace=prod")
    work()


def test_a_prefix_is_exact_and_the_shortest_match_comes_first(api, jobs):
    assert ids(api.get("jobs?prefix=we")) == ["web", "web-2"]
    assert api.get("jobs?prefix=w_b") == []
    assert ids(api.get("jobs?prefix=caf")) == ["café&co"]
    assert ids(api.get("nodes?prefix=bb")) == [NODE_IDS["b"]]


def test_lists_keep_to_a_namespace(api, jobs):
    for route in ("jobs", "allocations", "evaluations", "deployments"):
        sizes = [len(api.get(f"{route}?namespace={name}")) for name in ("", "prod", "*", "nope")]
        assert sizes == [4, 1, 5, 0]
    assert [space["Name"] for space in api.get("namespaces")] == ["default", "prod"]


@pytest.mark.parametrize("route", ["jobs", "allocations"])
def test_pages_add_up_to_the_list_in_either_direction(api, jobs, route):
    whole = ids(api.get(f"{route}?namespace=*"))
    backwards = whole[::-1]

    assert pages(api, f"{route}?namespace=*&per_page=2") == [whole[:2], whole[2:4], whole[4:]]
    assert pages(api, f"{route}?namespace=*&per_page=1&reverse=true") == [[i] for i in backwards]


def test_a_filter_applies_before_paging(api):
    route = 'nodes?per_page=1&filter=Meta.tier == "web" and Name != "x"'

    assert pages(api, route) == [[NODE_IDS["a"]], [NODE_IDS["b"]]]


def test_a_filter_finds_the_same_allocations_with_and_without_the_tables_help(api, jobs):
    route = "allocations?namespace=*&filter="
    for field, value in api.get("allocations?namespace=*")[0].items():
        if isinstance(value, str):
            test = quote(f'{field} == "{value}"')
            assert api.get(f"{route}{test}") == api.get(f"{route}({test})") != []
    assert len(api.get(f'{route}JobID == "Web" or JobID == "web-2"')) == 2
    assert api.get(f'{route}JobID == "\\u0000"') == []


def test_a_filter_on_jobs_sees_the_whole_job(api):
    api.run(job_file("nightly", job=PERIODIC))
    api.run(job_file("web"))
    api.put("job/nightly/periodic/force")

    assert ids(api.get("jobs?filter=Periodic is not nil")) == ["nightly"]
    assert ids(api.get('jobs?filter=Status == "pending" and ParentID == ""')) == ["web"]


def test_evaluations_are_chosen_by_status_and_job(api, work):
    api.run(job_file("huge", memory=9000))
    work()
    pending = api.run(job_file())["EvalID"]

    assert ids(api.get("evaluations?status=pending&per_page=1")) == [pending]
    assert [e["Status"] for e in api.get("evaluations?job=huge")] == ["complete", "blocked"]


def test_the_evaluations_of_reservations_are_left_out(api, cluster):
    room = Reservation("room", count=1, cpu=100, memory=100, owners=(Owner(job="web"),))
    outcome = reservation_create(cluster=cluster, user=None, reservation=room)

    assert api.get("evaluations?namespace=*") == []
    assert api.send("GET", f"evaluation/{outcome.evaluation_id}").status_code == 404


def test_search_finds_ids_by_their_beginning(api, jobs):
    found = api.put("search", {"Prefix": "web", "Context": "all"})["Matches"]

    assert {context: ids for context, ids in found.items() if ids} == {"jobs": ["web", "web-2"]}


def test_the_number_of_queries_does_not_grow_with_a_list(api, jobs, django_assert_max_num_queries):
    for route in ("jobs", "allocations", "evaluations", "deployments", "nodes"):
        with django_assert_max_num_queries(6 if route == "jobs" else 4):
            api.get(f"{route}?namespace=*")


@pytest.mark.parametrize("query", ["", "&per_page=4", "&filter=Stop==false"])
def test_a_long_list_comes_in_parts_and_says_the_same(api, jobs, monkeypatch, query):
    route = f"jobs?namespace=*{query}"
    whole = api.send("GET", route)
    monkeypatch.setattr(lists, "PART_BYTES", 100)
    monkeypatch.setattr(lists, "_BATCH", 2)
    streamed = api.send("GET", route)

    assert len(parts := list(streamed.streaming_content)) > 2
    assert (b"".join(parts), len(whole.json())) == (whole.content, 4 if "page" in query else 5)
    assert streamed.get("X-Nomad-NextToken") == whole.get("X-Nomad-NextToken")


def test_a_filter_that_fails_late_in_a_long_list_is_still_a_400(api, jobs, monkeypatch):
    monkeypatch.setattr(lists, "PART_BYTES", 100)
    expression = quote('Namespace == "default" or Colour == "red"')
    assert api.send("GET", f"jobs?namespace=*&filter={expression}").status_code == 400
