from schedweb.domain.job import Constraint
from schedweb.engine.operations.decide import plan
from schedweb.formats.nomad.metrics import failed_groups, placement_metrics
from tests.builders import NOW, cluster, constraint, group, job, node

WEB, LIVE = constraint("meta.tier", "=", "web"), constraint("meta.stage", "=", "live")


def record_of(wanted, *nodes):
    return plan(cluster(*nodes).snapshot, wanted, NOW).record


def test_a_job_that_fits_has_no_failures():
    assert failed_groups(record_of(job(), node("a"))) is None


def test_every_failed_filter_is_listed_but_only_of_ready_nodes_in_scope():
    record = record_of(
        job("web", group(count=3, constraints=(WEB, LIVE)), datacenters=("dc1", "north")),
        node("both"),
        node("one", meta={"tier": "web"}),
        node("down", status="down"),
        node("elsewhere", datacenter="dc2"),
    )

    metrics = failed_groups(record)["app"]

    assert metrics["ConstraintFiltered"] == {"${meta.tier} = web": 1, "${meta.stage} = live": 2}
    assert metrics["NodesAvailable"] == {"dc1": 2, "north": 0}
    assert (metrics["NodesEvaluated"], metrics["NodesFiltered"]) == (2, 2)
    assert metrics["CoalescedFailures"] == 2


def test_a_node_is_exhausted_once_and_only_if_no_filter_has_it():
    record = record_of(
        job("web", group(cpu=5000, memory=9000, constraints=(WEB,))),
        node("both", meta={"tier": "web"}),
        node("memory", meta={"tier": "web"}, cpu=8000),
        node("filtered"),
    )

    metrics = failed_groups(record)["app"]

    assert metrics["DimensionExhausted"] == {"cpu": 1, "memory": 1}
    assert metrics["NodesExhausted"] == 2


def test_a_constraint_that_is_written_twice_counts_a_node_once():
    record = record_of(job("web", group(constraints=(WEB,)), constraints=(WEB,)), node("a"))

    assert failed_groups(record)["app"]["ConstraintFiltered"] == {"${meta.tier} = web": 1}


def test_a_distinct_property_names_each_value():
    racks = Constraint("${meta.rack}", "distinct_property")
    nodes = [node(name, meta={"rack": "r1"}) for name in "ab"] + [node("bare")]

    record = record_of(job("web", group(count=2, constraints=(racks,))), *nodes)

    assert failed_groups(record)["app"]["ConstraintFiltered"] == {
        "distinct_property: ${meta.rack}=r1 used by 1 allocs": 2,
        'missing property "${meta.rack}"': 1,
    }


def test_for_a_system_job_filtered_is_failed_only_when_it_runs_nowhere():
    agent = job("agent", group(constraints=(WEB,)), type="system")
    suits, full = node("a", meta={"tier": "web"}), node("b", meta={"tier": "web"}, memory=100)

    short = failed_groups(record_of(agent, suits, full, node("other")))["app"]
    nowhere = failed_groups(record_of(agent, node("other")))["app"]

    assert failed_groups(record_of(agent, suits, node("other"))) is None
    assert failed_groups(record_of(agent, node("down", status="down"))) is None
    assert (short["ConstraintFiltered"], short["DimensionExhausted"]) == (None, {"memory": 1})
    assert nowhere["ConstraintFiltered"] == {"${meta.tier} = web": 1}


def test_the_first_placement_has_the_best_five_and_a_later_one_its_runner_up():
    record = record_of(job("web", group(count=2)), *map(node, "abcdefg"))

    first, second = (placement_metrics(record, record.groups[0], n) for n in (0, 1))

    assert [score["NodeID"] for score in first["ScoreMetaData"]] == list("abcde")
    assert [score["NodeID"] for score in second["ScoreMetaData"]] == ["b", "c"]
    assert first["ScoreMetaData"][0]["Scores"]["binpack"] > 0
