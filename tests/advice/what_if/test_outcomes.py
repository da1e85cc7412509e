"""What a what-if says befalls each allocation. Nodes have 8,192 MB."""

import pytest

from schedweb.advice.fork import Fork
from schedweb.advice.what_if.changes import (
    AddNodes,
    ChangeSettings,
    DrainNodes,
    LoseNodes,
    ScaleJob,
    StopJob,
    SubmitJob,
)
from schedweb.advice.what_if.outcome import what_if
from schedweb.domain.errors import Refused
from schedweb.domain.reservation import Reservation
from schedweb.engine.lifecycle import reservations
from schedweb.jobspec import job_source
from tests.advice.fixes.applying import job_file, read
from tests.builders import cluster, group, job, node


def ask(simulation, *steps):
    return what_if(Fork.at_rest(simulation.snapshot, simulation.now), steps)


def trips(entries):
    return [(entry.allocation, entry.node, entry.to) for entry in entries]


def submit(*arguments, **parts):
    return SubmitJob(source=job_source(job_file(*arguments, **parts)))


@pytest.fixture
def tight():
    """Two allocations on a, one on b, and room for one more."""
    simulation = cluster(node("a", meta={"rack": "r1"}), node("b", datacenter="west"))
    simulation.submit(job("web", group(count=3, memory=4000)))
    return simulation


@pytest.mark.parametrize(
    "which", [{"nodes": ("a",)}, {"rack": "r1"}, {"datacenter": "dc1"}, {"where": {"name": "a"}}]
)
def test_a_loss_moves_what_fits_and_explains_the_rest(tight, which):
    outcome = ask(tight, LoseNodes(**which))
    assert trips(outcome.moved) == [("web.app[0]", "a", "b")]
    (stranded,) = outcome.stranded
    assert stranded.explanation.startswith("Lost with a. web.app: 2 of 3 placed.")
    assert "1 short of memory" in stranded.explanation
    assert (outcome.safe, outcome.before.allocations, outcome.after.allocations) == (False, 3, 2)
    assert [(each.before, each.after, each.stranded) for each in outcome.groups] == [(3, 2, 1)]
    assert [each.job for each in outcome.explanations] == ["web"]


def test_a_later_change_can_rescue_what_an_earlier_one_stranded(tight):
    outcome = ask(tight, LoseNodes(nodes=("a",)), AddNodes(like="a"))
    assert outcome.safe
    assert sorted(entry.to for entry in outcome.moved) == ["b", "new-1"]


def test_a_drain_with_no_room_stalls_until_its_deadline(tight):
    tight.submit(job("filler", group(memory=4000)))
    assert len(ask(tight, DrainNodes(nodes=("a",))).stranded) == 2
    causes = [each.cause for each in ask(tight, DrainNodes(nodes=("a",), deadline=None)).stranded]
    assert causes == ["drained", "stalled"]


def test_evictions_are_followed_to_their_end():
    simulation = cluster(node("a"), node("b"), node("c", memory=4096), preempt=("service",))
    for name, memory, priority in (("high", 8000, 90), ("mid", 4000, 50), ("pad", 4000, 85)):
        simulation.submit(job(name, group(memory=memory), priority=priority))
    outcome = ask(simulation, LoseNodes(nodes=("a",)), ChangeSettings(priority_gap=1))
    assert ("high.app[0]", "a", "b") in trips(outcome.moved)
    assert {entry.job for entry in outcome.evicted} == {"mid", "pad"}
    assert [(entry.job, entry.cause) for entry in outcome.stranded] == [("mid", "evicted")]


def test_system_allocations_go_with_their_node_and_come_with_a_new_one(tight):
    tight.submit(job("agent", group(memory=100), type="system"))
    outcome = ask(tight, AddNodes(like="a"), LoseNodes(nodes=("b",)))
    assert trips(outcome.stopped) == [("agent.app[0]", "b", None)]
    assert trips(outcome.placed) == [("agent.app[0]", None, "new-1")]
    assert outcome.safe


def test_what_waited_already_is_not_blamed_on_the_change(tight):
    tight.submit(job("huge", group(memory=9000)))
    outcome = ask(tight, DrainNodes(nodes=("b",)), ScaleJob(job="web", count=2))
    assert (outcome.safe, outcome.stranded) == (True, [])
    assert "not counted as stranded" in outcome.notes[-1]


def test_stopping_a_job_lets_waiting_work_in(tight):
    tight.submit(job("big", group(memory=8000)))
    outcome = ask(tight, StopJob(job="web"))
    assert (len(outcome.stopped), [each.job for each in outcome.placed]) == (3, ["big"])


def test_a_submitted_job_counts_all_that_it_lacks(tight):
    outcome = ask(tight, submit(3))
    assert ([e.index for e in outcome.placed], [e.index for e in outcome.stranded]) == ([0], [1, 2])


def test_an_update_is_rolled_out_past_its_canary():
    simulation, canary = cluster(node("a")), "update { canary = 1 }"
    simulation.submit(read(job_file(2, "memory = 1000", group=canary)))
    outcome = ask(simulation, submit(2, "memory = 1001", group=canary))
    assert (len(outcome.restarted), outcome.safe) == (2, True)
    assert not ask(simulation, submit(2, "memory = 7000", group=canary)).safe


def test_a_periodic_job_that_is_there_can_be_submitted_again(tight):
    parts = {"job": 'type = "batch"\nperiodic { crons = ["@daily"] }'}
    tight.submit(read(job_file(**parts)))
    assert len(ask(tight, submit(**parts)).placed) == 1


def test_a_reservation_that_loses_its_room_is_not_safe():
    simulation = cluster(node("a"))
    simulation.apply(reservations.create(simulation.snapshot, Reservation("r", 1, 1), 0))
    simulation.run()
    outcome = ask(simulation, LoseNodes(nodes=("a",)))
    assert (outcome.safe, outcome.stranded) == (False, [])
    assert "1 reservation would lose room" in outcome.summary


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (LoseNodes(), "Change 2: Say which nodes"),
        (LoseNodes(rack="R1"), 'Change 2: No node has rack "R1". Did you mean "r1"'),
        (DrainNodes(nodes=("z",)), 'Change 2: There is no node named "z"'),
        (AddNodes(), "Change 2: Say which node the new ones are like"),
        (AddNodes(like="a", memory=2**70), "Change 2: A node's cpu, memory and disk are from 0"),
        (ScaleJob(job="nope", count=1), 'Change 2: There is no job "nope"'),
        (SubmitJob(source=job_source("job {")), "Change 2: line 1"),
    ],
)
def test_a_change_that_cannot_be_made_is_named(tight, step, message):
    with pytest.raises(Refused, match=message):
        ask(tight, AddNodes(like="a"), step)
