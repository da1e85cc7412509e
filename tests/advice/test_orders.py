import time

import pytest

from schedweb.advice.fork import Fork
from schedweb.advice.losses import losing, losing_in_order
from schedweb.advice.orders import orders_note, orders_of, try_orders
from schedweb.advice.resilience.sweep import begin, sweep
from schedweb.advice.what_if.changes import LoseNodes
from schedweb.advice.what_if.outcome import what_if
from schedweb.engine.lifecycle.nodes import register
from tests.advice.lived_in import SEEDS, at_rest, lost, really, remove
from tests.builders import cluster, group, job, node


def one_spare_for_two(spares=1):
    """At once, `important` is first to the spare node. If a fails first, `minor` is."""
    rack = {"meta": {"rack": "r1"}}
    simulation = cluster(node("a", **rack))
    simulation.submit(job("minor", group(memory=6000), priority=45))
    add(simulation, node("b", **rack))
    simulation.submit(job("important", group(memory=6000)))
    for number in range(spares):
        add(simulation, node(f"s{number}", meta={"rack": "r2"}))
    return Fork.at_rest(simulation.snapshot, simulation.now)


def add(simulation, added):
    simulation.apply(register(simulation.snapshot, [added], simulation.now))


def test_a_what_if_names_an_order_that_strands_other_work():
    outcome = what_if(one_spare_for_two(), [LoseNodes(rack="r1")])

    assert [entry.job for entry in outcome.stranded] == ["minor"]
    assert outcome.other_order.nodes == ["a", "b"]
    assert outcome.notes[0] == (
        "The 2 nodes are lost in one instant. Lost one after another in the order a then b,"
        " they would strand 1 of important.app."
    )
    assert "one after another" in outcome.summary


def test_a_what_if_says_so_when_no_order_matters():
    outcome = what_if(one_spare_for_two(spares=2), [LoseNodes(rack="r1")])

    assert (outcome.safe, outcome.other_order) == (True, None)
    assert "stranded no other work, in the 2 orders played." in outcome.notes[0]


def test_one_node_has_no_order():
    assert what_if(one_spare_for_two(), [LoseNodes(nodes=("a",))]).notes == []


def test_a_sweep_lists_the_racks_whose_order_matters():
    rest = one_spare_for_two()
    *_, by_rack = sweep(rest, begin(rest.snapshot, "rack"))
    *_, by_node = sweep(rest, begin(rest.snapshot, "node"))

    (found,) = by_rack.order_dependent
    assert (found.domain, [each.job for each in found.order.short]) == ("r1", ["important"])
    assert "lost in one instant. Lost one after another, those of r1 can" in by_rack.summary
    assert "instant" not in by_node.summary


def test_orders_that_run_out_of_time_promise_nothing():
    rest = one_spare_for_two()
    nodes = [rest.snapshot.node("a"), rest.snapshot.node("b")]
    at_once, rest.deadline = losing(rest, nodes), time.monotonic() - 1
    orders = try_orders(rest, at_once, [nodes], lambda start, each: losing_in_order(start, each[0]))

    assert orders_note(orders) == "No other order could be played in time."


def test_many_nodes_get_a_few_distinct_orders_of_them_all():
    orders = [[each.id for each in order] for order in orders_of([*map(node, "abcdefghi")])]

    assert len(set(map(tuple, orders))) == 8
    assert all(sorted(order) == list("abcdefghi") for order in orders)


@pytest.mark.slow
def test_an_order_that_is_named_really_leaves_that_work_short():
    checked = 0
    for seed in SEEDS:
        rest = at_rest(seed)
        names = tuple(each.name for each in rest.snapshot.nodes)[:3]
        if order := what_if(rest, [LoseNodes(nodes=names)]).other_order:
            real = really(rest)
            for name in order.nodes:
                remove(real, [name])
            gone = {id for id, _ in lost(rest.snapshot, real.snapshot)}
            counted = [s for s in order.short if s.is_reservation or not is_system(rest, s.key)]
            assert {each.job for each in counted} <= gone
            checked += len(counted)
    assert checked


def is_system(rest, key):
    return rest.snapshot.job(key).is_system
