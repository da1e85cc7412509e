"""Advice for a namespace with a quota."""

import pytest

from schedweb.advice.capacity.headroom import headroom
from schedweb.advice.fixes.search import find_fixes
from schedweb.advice.forecast.answer import ForecastQuestion, forecast
from schedweb.advice.fork import Fork
from schedweb.advice.moves.bounds import obstacle
from schedweb.advice.what_if.changes import LoseNodes, SetQuota
from schedweb.advice.what_if.outcome import what_if
from schedweb.cli.what_if_changes import read_change
from schedweb.domain.errors import NotFound, Refused
from schedweb.domain.namespace import Namespace, Quota
from schedweb.engine import Change
from schedweb.jobspec import job_source, read_job
from tests.builders import NOW, cluster, node

JOB = """
job "web" {
  group "app" {
    count = %d
    task "main" {
      driver = "docker"
      resources {
        cpu    = 100
        memory = 500
      }
    }
  }
}
"""


def limited(count, policy=None, **limits):
    simulation = cluster(node("a"), node("b"), **policy or {})
    simulation.apply(Change.of(Namespace("default", quota=Quota(**limits))))
    simulation.submit(read_job(job_source((JOB % count).encode())).job)
    (job,) = simulation.snapshot.jobs.values()
    return Fork.at_rest(simulation.snapshot, NOW), job


def test_fixes_offer_the_least_quota_or_less_work_and_no_nodes():
    fixes = find_fixes(*limited(4, memory=1200), is_stored=True).fixes
    assert {fix.change for fix in fixes} == {
        "raise the memory quota of default to 2,000 MB",
        "memory = 300 (line 9)",
        "count = 2 (line 4)",
    }


@pytest.mark.parametrize(
    ("block", "count", "update", "expected"),
    [
        ("job", 1, "canary = 1", {"canary = 0 (line 4)"}),
        (
            "group",
            2,
            "canary = 2\nauto_promote = true",
            {"canary = 1 (line 5)", "canary = 0 (line 5) and auto_promote = false (line 6)"},
        ),
    ],
)
def test_canaries_are_offered_the_least_quota_or_their_removal(block, count, update, expected):
    fork, _ = limited(count, memory=500 * count)
    opening = {"job": 'job "web" {\n', "group": 'group "app" {\n'}[block]
    text = (JOB % count).replace(opening, f"{opening}update {{\n{update}\n}}\n")
    newer = read_job(job_source(text.replace("= 100", "= 101").encode())).job
    fixes = [fix for fix in find_fixes(fork, newer).fixes if fix.kind in ("quota", "canary")]
    raised = f"raise the memory quota of default to {1000 * count:,} MB"
    assert {fix.change for fix in fixes} == {raised, *expected}


def test_a_second_limit_is_raised_only_if_it_would_bind():
    fixes = find_fixes(*limited(4, memory=1200, cpu=350, gpus=0), is_stored=True).fixes
    assert [fix.change for fix in fixes if fix.kind == "quota"] == [
        "raise the cpu quota of default to 400 MHz and"
        " raise the memory quota of default to 2,000 MB"
    ]


@pytest.mark.parametrize(
    ("change", "placed"), [("memory=1.5GiB", 1), ("lift=true", 2), ("cpu=1", 0)]
)
def test_a_what_if_changes_it(change, placed):
    fork, _ = limited(4, memory=1200)
    assert len(what_if(fork, [read_change(f"quota default {change}", None, None)]).placed) == placed


def test_a_what_if_refuses_a_misspelt_namespace_and_a_budget():
    with pytest.raises(NotFound, match='Did you mean "default"'):
        SetQuota(namespace="defualt").change(limited(1)[0])
    with pytest.raises(Refused, match="only a budget"):
        SetQuota(namespace="default", cpu=1).change(limited(1, {"as_nomad": True})[0])


def test_work_at_the_limit_survives_the_loss_of_its_node():
    fork, job = limited(2, memory=1000)
    (node_id,) = {a.node_id for a in fork.snapshot.allocations_of(job.key).values()} - {"b"}
    assert what_if(fork, [LoseNodes(nodes=(node_id,))]).stranded == []


def test_moves_are_said_not_to_help():
    fork, job = limited(4, memory=1200)
    assert obstacle(fork.snapshot, job.key).startswith("the quota of its namespace")


def test_headroom_ends_at_it():
    answer = headroom(*limited(1, memory=2200))
    assert (answer.more, answer.limits[0].text) == (3, "2 ruled out by the memory quota")


def test_a_forecast_buys_nothing_for_growth_that_it_refuses():
    answer = forecast(limited(2, memory=1000)[0], ForecastQuestion(grow=50))
    assert (answer.nodes, answer.places_all) == (0, False)
    assert "A quota holds back web" in answer.summary
    assert "memory quota of 1,000 MB" in answer.left[0].shortage.explanation
