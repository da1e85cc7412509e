import random

import pytest

from schedweb.advice.fork import Fork
from schedweb.advice.moves.rebalance import rebalance
from schedweb.engine.lifecycle.nodes import register
from tests.builders import cluster, group, job, key, node


def planned(running, room):
    """Each zone is one node, which runs so many of `web` and has room for so many in all."""
    simulation, total = cluster(), 0
    for zone, number in enumerate(running):
        size = {"memory": max(number * 300, 100), "meta": {"zone": f"z{zone}"}}
        simulation.apply(register(simulation.snapshot, [node(f"n{zone}", **size)], simulation.now))
        simulation.submit(job("web", group(count=(total := total + number))))
    grown = [
        node(f"n{zone}", memory=max(number * 300, 100), meta={"zone": f"z{zone}"})
        for zone, number in enumerate(room)
    ]
    simulation.apply(register(simulation.snapshot, grown, simulation.now))
    rest = Fork.at_rest(simulation.snapshot, simulation.now)
    return rebalance(simulation.snapshot, rest, key("web"), "zone")


def test_no_move_is_offered_that_leaves_as_many_out_of_place():
    plan = planned(running=[5, 3, 0], room=[9, 9, 0])

    assert (plan.misplaced, plan.left, plan.moves, plan.proposal) == (2, 2, [], None)
    assert "No move would help" in plan.summary


@pytest.mark.parametrize("seed", range(30))
def test_each_move_puts_one_more_in_its_place(seed):
    chance = random.Random(seed)
    running = [chance.randint(0, 9) for _ in range(chance.randint(3, 5))]
    plan = planned(running, [number + chance.choice([0, 0, 1, 9]) for number in running])

    assert len(plan.moves) == plan.misplaced - plan.left
