import json

import pytest

from schedweb.domain.errors import NotFound
from schedweb.engine.record import archive
from schedweb.explain.report import find_group
from schedweb.explain.verdicts import NodeVerdicts
from schedweb.formats.evaluation import evaluation_document, unrecorded_document, verdict_document
from tests.builders import cluster, group, job, node
from tests.explain.scenes import api, decided, mixed_cluster


def as_sent(document):
    return json.loads(json.dumps(document, allow_nan=False))


@pytest.fixture(scope="module")
def eviction():
    simulation = cluster(node("a"), preempt=("service",))
    simulation.submit(job("low", group(count=2, memory=4000), priority=20))
    return decided(simulation, job("high", group(count=2, memory=8000)))[0]


def test_the_document_has_the_groups_and_their_placements():
    document = as_sent(evaluation_document(decided(mixed_cluster(), api())[0]))
    (web,), (placement,) = document["groups"], document["placements"]
    assert (document["status"], document["fits"], document["preemptions"]) == (
        "complete",
        False,
        [],
    )
    assert (web["name"], web["wanted"], web["placed"]) == ("web", 2, 1)
    assert web["summary"].startswith("api.web: 1 of 2 placed.")
    assert [step["remaining"] for step in web["funnel"]] == [6, 3, 0]
    assert (placement["group"], placement["node"]) == ("web", "web-1")
    assert placement["score"] == placement["scores"]["binpack"] == web["candidates"][0]["score"]


def test_a_placement_has_its_runner_up():
    record, _ = decided(cluster(node("a"), node("b", memory=4000)), job())
    (placement,) = as_sent(evaluation_document(record))["placements"]
    assert (placement["node"], placement["decided_by"]) == ("b", "score")
    assert placement["runner_up"]["node"] == "a"
    assert placement["runner_up"]["score"] < placement["score"]


def test_each_victim_has_a_reason_and_the_account(eviction):
    victims = as_sent(evaluation_document(eviction))["preemptions"]
    assert [(v["job"], v["group"], v["node"]) for v in victims] == [("low", "app", "a")] * 2
    assert "for high.app[0] (priority 50), which lacked 7,808 MB" in victims[0]["reason"]
    assert victims[0]["account"]["short"] == {"memory": 7808}


def test_a_stored_record_gives_the_same_words(eviction):
    packed = archive.pack(eviction)
    stored = as_sent(evaluation_document(archive.unpack(packed.data, packed.blobs.__getitem__)))
    fresh = as_sent(evaluation_document(eviction))
    assert (stored["summary"], stored["preemptions"]) == (fresh["summary"], fresh["preemptions"])
    for part in ("funnel", "misses", "no_eviction"):
        assert stored["groups"][0][part] == fresh["groups"][0][part]


def test_an_undecided_evaluation_has_the_same_lists():
    document = unrecorded_document("pending")
    assert document["status"] == "pending"
    assert document["groups"] == document["placements"] == document["preemptions"] == []


def test_a_nodes_row():
    row = as_sent(verdict_document(NodeVerdicts(*decided(mixed_cluster(), api())).find("db-1")))
    (failure,) = row["failures"]
    assert (row["node"], row["rank"], row["score"], row["scores"]) == ("db-1", None, None, {})
    assert (failure["rule"], failure["wanted"], failure["actual"]) == (
        "constraint",
        '= "web"',
        "db",
    )
    assert {"message", "line"} <= failure.keys()


def test_the_group_to_show_is_the_one_that_fell_short_unless_named():
    record, _ = decided(cluster(node("a")), job("web", group("small"), group("huge", memory=9000)))
    assert (find_group(record).name, find_group(record, "small").name) == ("huge", "small")
    with pytest.raises(NotFound, match="only small and huge"):
        find_group(record, "typo")
