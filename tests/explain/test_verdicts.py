import pytest

from schedweb.domain.errors import Refused
from schedweb.explain.funnel import funnel
from schedweb.explain.verdicts import NodeVerdicts
from tests.builders import cluster, job
from tests.explain.scenes import api, decided, mixed_cluster


@pytest.fixture(scope="module")
def decision():
    return decided(mixed_cluster(), api())


def names(decision, **options):
    return [verdict.node for verdict in NodeVerdicts(*decision, **options)]


def test_ranked_nodes_come_first_then_those_that_came_closest(decision):
    assert names(decision) == ["web-1", "web-3", "web-2", "bare-1", "db-1", "db-2", "west-1"]


def test_the_rank_is_from_the_first_placement_and_failures_from_the_first_failure(decision):
    first = NodeVerdicts(*decision)[0]
    assert (first.rank, first.placed, first.scores["binpack"]) == (1, 1, first.score)
    assert [(f.rule, f.actual, f.shortfall) for f in first.failures] == [("memory", 904, 3192)]


def test_a_row_has_every_failure_and_a_verdict_for_each_column(decision):
    table = NodeVerdicts(*decision)
    row = table.find("db-2")
    assert (row.rank, row.score) == (None, None)
    assert [failure.rule for failure in row.failures] == ["constraint", "memory"]
    assert [v.rule for v in row.verdicts] == [step.rule for step in funnel(*decision, every=True)]


def test_a_funnel_step_keeps_the_nodes_that_dropped_out_there(decision):
    assert [names(decision, step=step.index, sort="node") for step in funnel(*decision)] == [
        ["west-1"],
        ["bare-1", "db-1", "db-2"],
        ["web-1", "web-2", "web-3"],
    ]


def test_it_searches_and_filters(decision):
    assert names(decision, search=" DB-") == ["db-1", "db-2"]
    assert names(decision, search="nothing") == []
    assert names(decision, show="fitting") == names(decision, show="placed") == ["web-1"]
    assert len(names(decision, show="failing")) == 7


def test_it_sorts_by_any_column_either_way(decision):
    columns = {step.rule: step.index for step in funnel(*decision, every=True)}
    assert names(decision, sort="-node")[0] == "west-1"
    assert names(decision, sort="-score")[0] == "web-1"
    assert names(decision, sort="-failures")[:2] == ["db-2", "west-1"]
    assert names(decision, sort=f"rule:{columns['memory']}")[:3] == ["web-1", "db-2", "west-1"]
    by_tier = names(decision, sort=f"rule:{columns['constraint']}")
    assert (by_tier[:2], by_tier[-1]) == (["db-1", "db-2"], "bare-1")


def test_it_pages_like_a_list(decision):
    table = NodeVerdicts(*decision)
    assert len(table) == 7
    assert [row.node for row in table[5:50]] == ["db-2", "west-1"]
    assert table[-1].node == "west-1"


@pytest.mark.parametrize(
    "options", [{"sort": "colour"}, {"sort": "rule:99"}, {"step": 99}, {"step": -1}, {"show": "x"}]
)
def test_a_bad_option_is_refused(decision, options):
    with pytest.raises(Refused):
        NodeVerdicts(*decision, **options)


def test_an_empty_cluster_has_an_empty_table():
    assert names(decided(cluster(), job())) == []
