"""Where a system update does not fit, Nomad stops the job on every such node."""

import time

import pytest

from schedweb.domain.job import UpdatePolicy
from schedweb.engine import decide
from tests.builders import cluster, group, job, node, placed_on


def agent(memory, canary=0):
    return job("agent", group(memory=memory, update=UpdatePolicy(canary=canary)), type="system")


@pytest.mark.parametrize("canary", [0, 25])
def test_an_update_that_fits_nowhere_stops_the_job_everywhere(canary):
    simulation = cluster(*map(node, "abcd"), as_nomad=True)
    simulation.submit(agent(300, canary))
    simulation.deadline = time.monotonic() + 20  # so that a rollout that never ends fails
    first, *_ = simulation.submit(agent(10_000, canary))
    assert first.record.groups[0].stopped_for_update == 4
    assert placed_on(simulation, "agent") == []


def test_a_plan_shows_the_nodes_without_room_though_the_first_has_some():
    simulation = cluster(node("a", memory=32_000), node("b"), node("c"), as_nomad=True)
    simulation.submit(agent(300))
    record = decide.plan(simulation.snapshot, agent(10_000), simulation.now).record
    assert (record.fits, record.groups[0].stopped_for_update) == (False, 2)
    simulation.submit(agent(10_000))
    assert placed_on(simulation, "agent") == ["a"]
