"""A plan says whether the work that it evicts finds another place."""

import pytest

from schedweb.advice.rollouts import follow_evictions
from schedweb.domain.job import UpdatePolicy
from schedweb.engine import plan
from schedweb.explain.headline import impact
from tests.builders import cluster, constraint, group, job, node

ON_A = (constraint("node.unique.name", "=", "a"),)
URGENT = job("urgent", group(memory=8000), priority=90, constraints=ON_A)


def effect(simulation, planned=URGENT, seconds=60):
    first = plan(simulation.snapshot, planned, simulation.now)
    follow_evictions(simulation.snapshot, planned, first, seconds)
    return impact(first.record)


def running(*jobs, nodes="a", **policy):
    simulation = cluster(*map(node, nodes), preempt=("service",), **policy)
    for each in jobs:
        simulation.submit(each)
    return simulation


@pytest.mark.parametrize("mode", ["simulated", "reported"])
@pytest.mark.parametrize(("nodes", "strands"), [("a", 1), ("ab", 0)])
def test_a_victim_is_stranded_only_if_no_node_takes_it(nodes, strands, mode):
    found = effect(running(job("low", group(memory=5000), priority=10), nodes=nodes, mode=mode))
    assert (found.evicts, found.strands) == (1, strands)
    assert ("That leaves 1 of low.app with no place." in found.text) == bool(strands)


def test_what_the_victim_evicts_in_turn_is_counted():
    middle, low = (job(id, group(memory=5000), priority=p) for id, p in (("mid", 50), ("low", 10)))
    assert "That leaves 1 of low.app with" in effect(running(middle, low, nodes="ab")).text


def test_what_the_victim_lacked_already_is_not_counted():
    assert effect(running(job("low", group(count=4, memory=5000), priority=10))).strands == 1


def test_the_victims_of_a_rollouts_later_steps_are_counted():
    def web(memory):
        return job("web", group(count=2, memory=memory, update=UpdatePolicy()), priority=90)

    simulation = running(web(1000), job("low", group(memory=4000), priority=10))
    assert effect(simulation, web(3000)).strands == 1


def test_an_answer_that_ran_out_of_time_is_not_known():
    found = effect(running(job("low", group(memory=5000), priority=10)), seconds=-1)
    assert found.strands is None
    assert "could not be worked out in time" in found.text
