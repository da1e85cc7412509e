"""Allocations that are waited for when their node falls silent."""

import pytest

from schedweb.advice.fork import Fork
from schedweb.advice.losses import losing, shortages
from schedweb.domain.job import Disconnect, ReschedulePolicy
from schedweb.engine.lifecycle import allocations, jobs, nodes
from tests.builders import cluster, group, job, live, node
from tests.engine.chance import act_as_machines
from tests.engine.test_lifecycle import WEB, do, report, running
from tests.engine.test_rollouts import add
from tests.jobspec.helpers import job_of

HOUR = 3600


def patient(image="1", reschedule=ReschedulePolicy(), type="service", **policy):  # noqa: B008
    disconnect = Disconnect(HOUR, **policy)
    return job("web", group(image=image, disconnect=disconnect, reschedule=reschedule), type=type)


def becomes(simulation, status):
    do(simulation, nodes.set_status, "a", status, simulation.now)


def silent(first, spare=None):
    simulation = running(first, node("a"))
    add(simulation, spare or node("b"))
    becomes(simulation, "disconnected")
    return simulation


def statuses(simulation):
    return {allocation.node_id: allocation.status for allocation in live(simulation, "web")}


def returns(simulation):
    becomes(simulation, "ready")
    report(simulation, simulation.snapshot.occupancy("a").allocations[0], "running")
    act_as_machines(simulation)


def test_a_node_with_nothing_to_wait_for_is_down():
    simulation = silent(job("web"))
    assert (simulation.snapshot.node("a").status, statuses(simulation)) == (
        "down",
        {"b": "pending"},
    )


def test_it_keeps_its_room_is_replaced_after_the_delay_and_is_lost_in_the_end():
    simulation = silent(patient())
    assert statuses(simulation) == {"a": "unknown"}
    simulation.advance(30)
    act_as_machines(simulation)
    assert statuses(simulation) == {"a": "unknown", "b": "running"}
    simulation.advance(HOUR - 31)
    assert simulation.snapshot.node("a").status == "disconnected"
    simulation.advance(1)
    assert (simulation.snapshot.node("a").status, statuses(simulation)) == (
        "down",
        {"b": "running"},
    )


def test_with_rescheduling_off_it_is_replaced_only_once_lost():
    simulation = silent(patient(reschedule=None))
    simulation.advance(HOUR - 1)
    assert statuses(simulation) == {"a": "unknown"}
    simulation.advance(1)
    assert statuses(simulation) == {"b": "pending"}


def test_a_replacement_with_no_room_waits():
    simulation = silent(patient(), node("b", memory=100))
    simulation.advance(30)
    assert statuses(simulation) == {"a": "unknown"}
    add(simulation, node("c"))
    assert statuses(simulation) == {"a": "unknown", "c": "pending"}


def test_one_that_had_not_started_is_lost_at_once():
    simulation = cluster(node("a"), mode="reported")
    simulation.submit(patient())
    becomes(simulation, "disconnected")
    assert not live(simulation, "web")


@pytest.mark.parametrize("status", ["disconnected", "down"])
def test_without_replace_no_second_copy_ever_starts(status):
    simulation = running(patient(replace=False), node("a"))
    add(simulation, node("b"))
    becomes(simulation, status)
    simulation.advance(2 * HOUR)
    do(simulation, jobs.reevaluate, WEB)
    assert statuses(simulation) == {"a": "unknown"}
    returns(simulation)
    assert statuses(simulation) == {"a": "running"}


@pytest.mark.parametrize(
    "give_up",
    [
        lambda s, now: nodes.remove(s, "a", now),
        lambda s, now: allocations.stop(s, WEB, s.occupancy("a").allocations[0].id),
    ],
)
def test_an_operator_can_give_it_up(give_up):
    simulation = silent(patient(replace=False))
    do(simulation, give_up, simulation.now)
    assert statuses(simulation) == {"b": "pending"}


@pytest.mark.parametrize(
    ("strategy", "spare_memory", "has_started", "kept"),
    [
        ("keep_original", 400, True, "a"),
        ("longest_running", 400, True, "a"),
        ("keep_replacement", 64_000, False, "b"),
        ("best_score", 400, True, "b"),
        ("best_score", 400, False, "a"),
        ("best_score", 64_000, True, "a"),
    ],
)
def test_one_of_the_two_runs_on_when_the_node_returns(strategy, spare_memory, has_started, kept):
    simulation = silent(patient(reconcile=strategy), node("b", memory=spare_memory))
    simulation.advance(30)
    if has_started:
        act_as_machines(simulation)
    returns(simulation)
    assert statuses(simulation) == {kept: "running"}


def test_a_replacement_of_a_newer_version_wins():
    simulation = silent(patient(reconcile="keep_original"))
    simulation.advance(30)
    simulation.submit(patient("2", reconcile="keep_original"))
    returns(simulation)
    assert statuses(simulation) == {"b": "running"}


def test_one_that_its_returned_node_never_mentions_is_lost():
    simulation = silent(patient(reschedule=None))
    becomes(simulation, "ready")
    simulation.advance(HOUR)
    assert simulation.snapshot.node("a").status == "ready"
    assert list(statuses(simulation).values()) == ["pending"]


def test_stopping_the_job_stops_both():
    simulation = silent(patient())
    simulation.advance(30)
    do(simulation, jobs.stop, WEB, simulation.now)
    assert not live(simulation, "web")


def test_in_a_simulated_cluster_it_runs_again_as_soon_as_the_node_is_ready():
    simulation = cluster(node("a"))
    simulation.submit(patient(type="system", reschedule=None))
    (before,) = live(simulation, "web")
    becomes(simulation, "disconnected")
    assert statuses(simulation) == {"a": "unknown"}
    becomes(simulation, "ready")
    assert live(simulation, "web") == [before]


def test_a_job_file_s_block_reaches_the_scheduler():
    block = 'disconnect {lost_after = "2h"; replace = false; reconcile = "keep_original"}'
    assert job_of(group=block).groups[0].disconnect == Disconnect(2 * HOUR, False, "keep_original")
    assert job_of(group="disconnect {replace = false}").groups[0].disconnect is None


def test_losing_its_node_in_a_what_if_strands_one_that_may_not_be_replaced():
    simulation = cluster(node("a"), node("b"))
    simulation.submit(patient(replace=False))
    before = Fork.at_rest(simulation.snapshot, simulation.now)
    after = losing(before, [simulation.snapshot.node("a")])
    assert [(each.job, each.short) for each in shortages(before.snapshot, after)] == [("web", 1)]
