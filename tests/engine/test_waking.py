import pytest

from schedweb.domain.job import UpdatePolicy
from schedweb.domain.queue import WOKEN
from schedweb.domain.reservation import Owner, Reservation
from schedweb.engine.lifecycle import allocations, jobs, nodes, reservations
from schedweb.engine.operations.commit import rebase
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.state.change import Change
from tests.builders import NOW, cluster, constraint, group, job, key, live, node

UNMATCHED = (constraint("meta.tier", "=", "web"),)


def full(**policy):
    simulation = cluster(node("n", memory=1000), **policy)
    simulation.submit(job("resident", group(memory=1000)))
    return simulation


def free_the_room(simulation):
    simulation.apply(jobs.stop(simulation.snapshot, key("resident"), simulation.now))
    return [decision.job.id for decision in simulation.run()[1:]]


def undecided(simulation, asked):
    """Submit a job and decide, but do not commit."""
    simulation.apply(jobs.submit(simulation.snapshot, asked, NOW))
    return evaluate(simulation.snapshot, asked.key, NOW, "e1"), simulation.snapshot


def test_freed_memory_wakes_work_short_of_memory_and_not_work_with_an_unmatched_constraint():
    simulation = full()
    simulation.submit(job("hungry"))
    simulation.submit(job("picky", constraints=UNMATCHED))
    assert free_the_room(simulation) == ["hungry"]


def test_higher_priority_gets_freed_room_first_and_then_the_older():
    simulation = full()
    for id, priority in (("low", 10), ("old", 60), ("young", 60)):
        simulation.submit(job(id, group(memory=1000), priority=priority))
        simulation.advance(1)
    assert free_the_room(simulation) == ["old"]
    assert len(live(simulation, "old")) == 1


def test_lowering_a_priority_wakes_work_that_may_now_evict():
    simulation = full(preempt=("service",))
    simulation.submit(job("urgent", priority=55))
    simulation.submit(job("resident", group(memory=1000), priority=10))
    assert len(live(simulation, "urgent")) == 1


def test_the_end_of_a_hold_wakes_work_that_may_now_evict_its_tenant():
    simulation = cluster(node("n", memory=1000), preempt=("service",))
    held = Reservation("launch", 100, 1000, owners=(Owner("resident"),), allocate_once=False)
    simulation.apply(reservations.create(simulation.snapshot, held, NOW))
    simulation.run()
    simulation.submit(job("resident", group(memory=1000, disk=0)))
    simulation.submit(job("urgent", priority=90))
    assert not live(simulation, "urgent")
    simulation.apply(reservations.release(simulation.snapshot, "launch"))
    simulation.run()
    assert len(live(simulation, "urgent")) == 1


def test_a_group_gets_the_room_that_the_update_of_a_later_group_frees():
    simulation = cluster(node("n", memory=1000))
    simulation.submit(job("web", group("cache", memory=1000)))
    simulation.submit(job("web", group("app", memory=500), group("cache", memory=500)))
    assert sorted(a.group for a in live(simulation, "web")) == ["app", "cache"]


def test_the_stable_version_is_woken_by_room_though_its_canary_fits_nowhere():
    simulation = full()
    simulation.apply(Change.of(node("other", memory=1000)))
    update = UpdatePolicy(canary=1)
    simulation.submit(job("web", group(update=update)))
    simulation.submit(job("web", group(image="2", update=update, constraints=UNMATCHED)))
    simulation.apply(nodes.set_status(simulation.snapshot, "other", "down", NOW))
    simulation.run()
    free_the_room(simulation)
    assert [(a.version, a.node_id) for a in live(simulation, "web")] == [(0, "n")]


def test_recording_a_failure_asks_for_no_retry():
    (decision,) = full().submit(job("hungry"))
    assert decision.change.triggers == []


def test_the_sweep_retries_every_five_minutes_and_fruitless_attempts_back_off():
    simulation = full()
    simulation.submit(job("hungry"))
    waits = []
    for _ in range(6):
        assert (len(simulation.advance(299)), len(simulation.advance(1))) == (0, 1)
        waits.append(simulation.snapshot.waiting[key("hungry")].backoff_until - simulation.now)
    assert waits == [1, 2, 4, 8, 10, 10]


def test_room_that_appears_during_an_attempt_is_not_lost():
    simulation = full(mode="reported")
    (resident,) = live(simulation, "resident")
    decision, decided_on = undecided(simulation, job("hungry"))
    simulation.apply(allocations.report(decided_on, resident.job, resident.id, "failed", NOW))
    change = rebase(decision, decided_on, simulation.snapshot)
    assert [(t.job.id, t.reason) for t in change.triggers] == [("hungry", WOKEN)]


def test_a_decision_outlives_an_unrelated_change_but_not_one_to_its_node_or_job():
    simulation = cluster(node("a"), node("b"))
    decision, before = undecided(simulation, job("web"))
    rival = evaluate(before.apply(Change.of(job("rival"))), key("rival"), NOW, "e2").change

    def stands(change):
        return rebase(decision, before, before.apply(change)) is not None

    assert stands(nodes.set_status(before, "b", "down", NOW))
    assert not stands(nodes.set_status(before, "a", "down", NOW))
    assert not stands(jobs.stop(before, key("web"), NOW))
    assert not stands(rival)


@pytest.mark.parametrize(
    "leave",
    [
        lambda snapshot: nodes.remove(snapshot, "tiny", NOW),
        lambda snapshot: nodes.drain(snapshot, "tiny", NOW, None),
        lambda snapshot: nodes.set_status(snapshot, "tiny", "down", NOW),
        lambda snapshot: nodes.register(snapshot, [node("tiny", memory=100, pool="gpu")], NOW),
    ],
)
def test_a_system_job_waits_no_longer_once_the_node_that_it_lacked_has_left(leave):
    simulation = cluster(node("a"), node("tiny", memory=100))
    simulation.submit(job("agent", type="system"))
    assert key("agent") in simulation.snapshot.waiting
    simulation.apply(leave(simulation.snapshot))
    simulation.run()
    assert not simulation.snapshot.waiting
