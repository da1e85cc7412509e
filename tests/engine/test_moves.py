"""Moving one allocation, and handing over to it where machines report."""

import pytest

from schedweb.domain.errors import Refused
from schedweb.engine.lifecycle import allocations, jobs, nodes
from schedweb.engine.operations.moves import decide_move
from schedweb.engine.state.change import Change
from schedweb.explain.ranking import why_here
from tests.builders import cluster, job, key, live, node, placed_on
from tests.engine.chance import act_as_machines

WEB = key("web")


def web_on_a(mode):
    simulation = cluster(node("a"), mode=mode)
    simulation.submit(job("web"))
    act_as_machines(simulation)
    simulation.apply(Change.of(node("b"), node("c"), node("tiny", memory=100)))
    return simulation, *live(simulation, "web")


def move(simulation, allocation, node_id):
    decision = decide_move(simulation.snapshot, WEB, allocation.id, node_id, simulation.now)
    simulation.apply(decision.change)
    simulation.run()
    return decision


def do(simulation, operation, *arguments, **options):
    simulation.apply(operation(simulation.snapshot, *arguments, **options))
    simulation.run()


@pytest.fixture
def under_way():
    simulation, old = web_on_a("reported")
    return simulation, old, *move(simulation, old, "b").placements


def test_a_move_is_held_to_every_rule():
    simulation, old = web_on_a("simulated")
    with pytest.raises(Refused, match="200 MB short of memory"):
        move(simulation, old, "tiny")
    move(simulation, old, "b")
    assert [(a.node_id, a.previous_id) for a in live(simulation, "web")] == [("b", old.id)]


def test_a_moved_allocation_is_explained():
    decision = move(*web_on_a("simulated"), "b")
    record, (new,) = decision.record, decision.placements
    assert "moved it to b" in why_here(record, record.groups[0], new.choice).text


def test_the_old_one_runs_until_the_new_one_does(under_way):
    simulation, old, new = under_way
    do(simulation, jobs.reevaluate, WEB)
    assert placed_on(simulation, "web") == ["a", "b"]
    for either in (old, new):
        with pytest.raises(Refused, match="moving already"):
            move(simulation, either, "c")
    do(simulation, allocations.report, WEB, new.id, "running", simulation.now)
    assert placed_on(simulation, "web") == ["b"]


@pytest.mark.parametrize(("status", "healthy"), [("failed", None), ("running", False)])
def test_the_old_one_stays_if_the_new_one_does_not_start(under_way, status, healthy):
    simulation, old, new = under_way
    do(simulation, allocations.report, WEB, new.id, status, simulation.now, healthy)
    simulation.advance(3600)
    assert live(simulation, "web") == [old]


@pytest.mark.parametrize(("lost", "left"), [("a", "b"), ("b", "a")])
def test_losing_either_node_leaves_the_other_allocation(under_way, lost, left):
    simulation = under_way[0]
    do(simulation, nodes.set_status, lost, "down", simulation.now)
    assert placed_on(simulation, "web") == [left]


def test_a_drain_does_not_wait_past_its_deadline(under_way):
    simulation = under_way[0]
    do(simulation, nodes.drain, "a", simulation.now, 0)
    assert placed_on(simulation, "web") == ["b"]


def test_stopping_the_job_stops_both(under_way):
    simulation = under_way[0]
    do(simulation, jobs.stop, WEB, simulation.now)
    assert not live(simulation, "web")
