"""Groups that a what-if or a sweep leaves with nothing running for a while."""

import pytest

from schedweb.advice.fork import Fork
from schedweb.advice.resilience.sweep import begin, sweep
from schedweb.advice.what_if.changes import DrainNodes, LoseNodes, StopJob
from schedweb.advice.what_if.outcome import what_if
from schedweb.engine import Change
from tests.builders import NOW, cluster, distinct_hosts, group, job, node

MEMBERS = ("a", "b", "c")


def quorum(max_parallel=1):
    """Three members in rack r1, and room for them in r2."""
    simulation = cluster(*(node(name, meta={"rack": "r1"}) for name in MEMBERS))
    members = group(count=3, constraints=(distinct_hosts(),), migrate_max_parallel=max_parallel)
    simulation.submit(job("etcd", members))
    spare = (node(f"spare-{n}", meta={"rack": "r2"}) for n in range(9))
    return Fork.at_rest(simulation.snapshot.apply(Change.of(*spare)), NOW)


@pytest.mark.parametrize(
    ("max_parallel", "steps", "is_interrupted"),
    [
        (1, [LoseNodes(nodes=MEMBERS)], True),
        (1, [LoseNodes(nodes=MEMBERS[:2])], False),
        (1, [LoseNodes(nodes=(name,)) for name in MEMBERS], False),
        (1, [DrainNodes(nodes=MEMBERS)], False),
        (3, [DrainNodes(nodes=MEMBERS)], True),
        (1, [DrainNodes(nodes=MEMBERS, deadline=0)], True),
        (1, [StopJob(job="etcd")], False),
    ],
)
def test_a_what_if_names_a_group_that_stops_altogether(max_parallel, steps, is_interrupted):
    outcome = what_if(quorum(max_parallel), steps)
    assert not outcome.stranded
    assert [(o.name, o.allocations) for o in outcome.outages] == [("etcd.app", 3)] * is_interrupted
    assert ("etcd.app has nothing running for a while." in outcome.summary) == is_interrupted


@pytest.mark.parametrize("play_all", [False, True])
def test_a_sweep_names_it_whether_or_not_the_loss_is_played(play_all):
    rest = quorum()
    *_, found = sweep(rest, begin(rest.snapshot, "rack"), play_all=play_all)
    assert [(each.name, each.domain) for each in found.outages] == [("etcd.app", "r1")]
    assert (found.harmful, found.other_outages) == (0, [])


def test_a_sweep_names_a_group_that_a_loss_evicts():
    simulation = cluster(node("a"), node("b"), node("c", memory=4000), preempt=("service",))
    simulation.submit(job("high", group(memory=8000), priority=90))
    simulation.submit(job("low", group(memory=4000, cpu=3900), priority=10))
    simulation.submit(job("last", group(memory=4000), priority=10))
    rest = Fork.at_rest(simulation.snapshot, NOW)
    *_, found = sweep(rest, begin(rest.snapshot, "node"))
    (home,) = (each.domain for each in found.concentrated if each.job == "high")
    assert {each.domain for each in found.other_outages} == {home}
