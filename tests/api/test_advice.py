"""Fixes and what-ifs. The three nodes have 4,096 MB each."""

import json

import pytest

from schedweb.control.services import what_ifs
from tests.api.calling import job_file

SECRET = 'env { PASSWORD = "hunter2" }'


def lose(*nodes):
    return {"changes": [{"kind": "lose", "nodes": list(nodes)}]}


@pytest.fixture
def stuck(api, work):
    api.add_nodes()
    evaluation = api.submit("web", 4, 3000, task=SECRET)["evaluation"]
    work()
    return f"evaluations/{evaluation}/fixes/"


def test_the_edited_text_of_a_fix_places_what_it_says(api, stuck, work):
    fixes = api.get(stuck)["fixes"]
    assert {fix["kind"] for fix in fixes} == {"count", "memory", "add_nodes"}
    (smaller,) = [fix for fix in fixes if fix["kind"] == "memory"]
    api.post("jobs/", {"hcl": smaller["hcl"]}, 202)
    work()
    running = api.results("allocations/", job="web", desired="run")
    assert len(running) == smaller["places"] == 4
    assert "at version 1" in api.get(stuck)["note"]


def test_a_fix_to_the_cluster_can_be_asked_as_a_what_if(api, stuck):
    (fix,) = [fix for fix in api.get(stuck)["fixes"] if fix["what_if"]]
    assert "hcl" not in fix
    assert [
        each["job"] for each in api.post("what-if/", {"changes": fix["what_if"]})["placed"]
    ] == ["web"]


def test_a_viewer_gets_the_same_fixes_without_the_text(api, as_viewer, stuck):
    theirs = as_viewer.get(stuck)
    assert [f["summary"] for f in theirs["fixes"]] == [
        f["summary"] for f in api.get(stuck)["fixes"]
    ]
    assert not any("hcl" in fix or fix["diff"] for fix in theirs["fixes"])


def test_a_viewer_gets_their_own_text_back(as_viewer, stuck):
    found = as_viewer.post("plan/fixes/", {"hcl": job_file("new", 1, 5000)})
    assert [fix["hcl"] for fix in found["fixes"]] == [job_file("new", 1, 1096)]


def test_an_evaluation_that_is_still_pending_has_its_fixes(api):
    api.add_nodes(1)
    evaluation = api.submit("web", 1, 5000)["evaluation"]
    assert api.get(f"evaluations/{evaluation}/fixes/")["fixes"][0]["kind"] == "memory"


def test_what_fits_has_none(api, work):
    api.add_nodes(1)
    evaluation = api.submit()["evaluation"]
    work()
    found = api.get(f"evaluations/{evaluation}/fixes/")
    assert (found["fixes"], found["fits"]) == ([], True)


def test_a_reservation_has_fixes(api, work):
    api.add_nodes(1)
    held = api.post("reservations/", {"name": "r", "memory": 5000}, 201)
    work()
    (fix,) = api.get(f"evaluations/{held['evaluation']}/fixes/")["fixes"]
    assert fix["reservation"] == {"memory": 4096}


def test_out_of_time_fixes_say_so_and_a_what_if_is_refused(api, stuck, settings):
    settings.ADVICE_SECONDS = -1
    assert api.get(stuck)["complete"] is False
    api.refusal("what-if/", lose("n0"), 422)


def test_a_what_if_is_kept_and_can_be_asked_again(api, stuck, work):
    first = api.post("what-if/", lose("n0"))
    assert [(each["job"], each["group"]) for each in first["stranded"]] == [("web", "app")]
    assert (first["moved"], first["evicted"]) == ([], [])
    assert api.get(f"what-if/{first['id']}/") == first
    api.add_nodes(5)
    work()
    again = api.post(f"what-if/{first['id']}/repeat/")
    assert (len(again["moved"]), again["safe"]) == (1, True)
    assert [(w["safe"], w["outdated"]) for w in api.results("what-if/")] == [
        (True, False),
        (False, True),
    ]


def test_every_kind_of_change_is_taken(api, stuck, work):
    api.post("reservations/", {"name": "r", "memory": 10}, 201)
    changes = [
        {"kind": "settings", "strategy": "spread", "preempt": [], "priority_gap": 5},
        {"kind": "add", "count": 2, "cpu": 9000, "memory": 9000, "meta": {"rack": "r9"}},
        {"kind": "eligible", "rack": "r9"},
        {"kind": "drain", "where": {"name": "n0"}, "deadline": "10m"},
        {"kind": "submit", "hcl": job_file("new")},
        {"kind": "scale", "job": "new", "count": 2},
        {"kind": "stop", "job": "web"},
        {"kind": "release", "reservation": "r"},
        {"kind": "quota", "namespace": "default", "gpus": 0},
    ]
    answer = api.post("what-if/", {"changes": changes})
    assert (len(answer["changes"]), len(answer["placed"]), len(answer["stopped"])) == (9, 2, 3)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ([], "changes: Ensure this field has at least 1"),
        (["lose"], 'changes[0]: Send an object whose "kind"'),
        ([{"kind": ["lose"]}], 'changes[0]: Send an object whose "kind"'),
        (
            [{"kind": "lose", "node": ["n0"]}],
            'changes[0].node: There is no such field. Did you mean "nodes"',
        ),
        ([{"kind": "lose", "nodes": []}], "Change 1: Say which nodes"),
        ([{"kind": "lose", "nodes": ["n9"]}], 'Change 1: There is no node named "n9"'),
        ([{"kind": "add", "like": "n0", "count": 10**6}], "changes[0].count: Ensure"),
        ([{"kind": "submit", "hcl": "job {"}], "Change 1: line 1"),
    ],
)
def test_a_bad_change_is_named_and_nothing_is_kept(api, changes, message):
    api.add_nodes(1)
    assert api.refusal("what-if/", {"changes": changes})["message"].startswith(message)
    assert api.results("what-if/") == []


def test_a_submitted_text_is_not_in_the_answer(api, as_viewer, stuck):
    asked = api.post("what-if/", {"changes": [{"kind": "submit", "hcl": job_file(task=SECRET)}]})
    assert "hunter2" not in json.dumps(as_viewer.post(f"what-if/{asked['id']}/repeat/"))


def test_each_user_keeps_their_latest_and_a_viewer_deletes_only_their_own(
    api, as_viewer, monkeypatch
):
    monkeypatch.setattr(what_ifs, "KEPT_PER_USER", 2)
    api.add_nodes(1)
    others = api.post("what-if/", lose("n0"))["id"]
    own = [as_viewer.post("what-if/", lose("n0"))["id"] for _ in range(3)]
    as_viewer.delete(f"what-if/{others}/", 403)
    as_viewer.delete(f"what-if/{own[2]}/", 204)
    assert [each["id"] for each in api.results("what-if/")] == [own[1], others]


def test_in_a_reported_cluster_the_machines_are_taken_to_do_their_part(metal, work):
    metal.add_nodes(2)
    metal.submit("web", 3, 1000)
    work()
    answer = metal.post("what-if/", {"changes": [{"kind": "drain", "nodes": ["n0"]}]})
    assert (len(answer["moved"]), answer["stranded"]) == (2, [])
