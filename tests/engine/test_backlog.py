"""Freed room wakes as much of a backlog as it can take, in order, and loses no wake-up."""

import random

import pytest
from msgspec.structs import replace

from schedweb.domain.job import DeviceRequest, Port
from schedweb.engine.lifecycle import allocations, jobs, nodes
from schedweb.engine.lifecycle.room import Room
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.state.change import Change
from tests.builders import cluster, distinct_hosts, gpus, group, job, key, live, node
from tests.engine.test_rollouts import add


def queue(simulation, count, prefix="t", priority=50, pool="default", **asked):
    for number in range(count):
        simulation.now += 0.01
        task = group(**{"cpu": 1000} | asked)
        simulation.submit(
            job(f"{prefix}{number}", task, type="batch", priority=priority, pool=pool)
        )


def finishing(simulation, id):
    (allocation,) = live(simulation, id)
    s = simulation.snapshot
    return allocations.report(s, allocation.job, allocation.id, "complete", simulation.now)


def evaluated(simulation, change):
    simulation.apply(change)
    return [decision.job.id for decision in simulation.run()]


def test_one_free_slot_wakes_the_oldest_job_alone():
    simulation = cluster(node("a"))
    queue(simulation, 50)
    assert evaluated(simulation, finishing(simulation, "t0")) == ["t4"]


def test_priority_goes_before_age():
    simulation = cluster(node("a"))
    queue(simulation, 10)
    queue(simulation, 2, "urgent", priority=55)
    assert evaluated(simulation, finishing(simulation, "t0")) == ["urgent0"]


def test_small_jobs_pass_one_that_does_not_fit():
    simulation = cluster(node("a"))
    queue(simulation, 4)
    queue(simulation, 3, "large", cpu=2000)
    queue(simulation, 5, "small", cpu=500)
    assert evaluated(simulation, finishing(simulation, "t0")) == ["small0", "small1"]


def test_a_backlog_for_gpus_is_not_woken_by_idle_cpu_or_by_another_pool():
    simulation = cluster(node("a", devices=(gpus(1),), pool="gpu"), node("b", devices=(gpus(8),)))
    queue(simulation, 20, pool="gpu", cpu=10, devices=(DeviceRequest("gpu"),))
    assert evaluated(simulation, finishing(simulation, "t0")) == ["t1"]


def test_new_nodes_take_a_backlog_that_is_larger_than_one_waking():
    simulation = cluster(node("a"))
    queue(simulation, 150, cpu=4000)
    done = len(simulation.decisions)
    add(simulation, *(node(f"n{i}") for i in range(140)))
    assert [d.job.id for d in simulation.decisions[done:]] == [f"t{i}" for i in range(1, 141)]


@pytest.mark.parametrize("withdraw", [jobs.stop, lambda s, id, _: jobs.purge(s, id)])
def test_the_turn_passes_on_if_the_woken_job_is_withdrawn(withdraw):
    simulation = cluster(node("a"))
    queue(simulation, 8)
    simulation.apply(finishing(simulation, "t0"))
    evaluated(simulation, withdraw(simulation.snapshot, key("t4"), simulation.now))
    assert live(simulation, "t5")


def test_one_that_is_kept_out_by_more_than_its_size_does_not_hold_up_the_rest():
    simulation = cluster(node("a"))
    queue(simulation, 1, "www", ports=(Port("www", 80),))
    queue(simulation, 3)
    queue(simulation, 2, "second-www", ports=(Port("www", 80),))
    queue(simulation, 2, "later")
    assert evaluated(simulation, finishing(simulation, "t0")) == ["later0"]


def test_jobs_whose_evaluations_crash_are_passed_over_and_not_woken_again():
    simulation = cluster(node("a"))
    queue(simulation, 7)
    woken = simulation.apply(finishing(simulation, "t0")).triggers
    for id in ("t4", "t5"):
        assert [trigger.job.id for trigger in woken] == [id]
        crashed = replace(simulation.snapshot.waiting[key(id)], fruitless=1)
        woken = simulation.apply(Change.of(crashed)).triggers
    assert [trigger.job.id for trigger in woken] == ["t6"]


def test_a_stuck_update_goes_on_when_the_allocation_that_it_could_not_replace_ends():
    simulation = cluster(node("a", cpu=1000), node("b", cpu=1000))
    simulation.submit(job("t0", group(count=2, cpu=1000), type="batch"))
    first, second = live(simulation, "t0")
    simulation.apply(nodes.set_eligibility(simulation.snapshot, first.node_id, False))
    simulation.submit(job("t0", group(count=2, cpu=1000, image="2"), type="batch"))
    s = simulation.snapshot
    evaluated(simulation, allocations.report(s, first.job, first.id, "complete", simulation.now))
    assert [(a.node_id, a.version) for a in live(simulation, "t0")] == [(second.node_id, 1)]


@pytest.mark.parametrize("ports", [(), (Port("www", 80),)], ids=["room", "port"])
def test_what_cannot_fit_is_passed_over_without_being_read(monkeypatch, ports):
    simulation = cluster(node("a", cpu=2000))
    queue(simulation, 1, "www", ports=ports)
    queue(simulation, 1)
    for number in range(40):  # each of another size
        queue(simulation, 1, f"w{number}-", ports=ports, cpu=(900 if ports else 1100) + number)
    queue(simulation, 1, "last")
    read, rows_for = [], Room._rows

    def spy(room, entry, waiting):
        read.append(entry.job.id)
        return rows_for(room, entry, waiting)

    monkeypatch.setattr(Room, "_rows", spy)
    assert evaluated(simulation, finishing(simulation, "t0")) == ["last0"]
    assert set(read) == {"w0-0", "last0"}


def test_a_job_that_its_own_allocation_keeps_out_does_not_rule_out_its_like():
    simulation = cluster(node("a"))
    queue(simulation, 3)
    for id in ("first", "second"):
        simulation.now += 1
        apart = group(count=2, cpu=1000, constraints=(distinct_hosts(),))
        simulation.submit(job(id, apart, type="batch"))
    assert evaluated(simulation, finishing(simulation, "t0")) == ["second"]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.slow
def test_a_mixed_backlog_is_worked_off_in_order_with_nothing_left_that_fits(seed):
    chance, simulation = random.Random(seed), cluster(node("a"), node("b", memory=2000))
    for number in range(30):
        asked = {"cpu": chance.choice([500, 1500, 3000]), "memory": chance.choice([300, 1900])}
        asked["ports"] = chance.choice([(), (), (Port("www", 80),)])
        queue(simulation, 1, f"j{number}-", priority=chance.choice([50, 55]), **asked)
    while running := [id for _, id in simulation.snapshot.jobs if live(simulation, id)]:
        simulation.now += 20  # past any back-off
        simulation.apply(finishing(simulation, chance.choice(running)))
        freed, now = simulation.snapshot, simulation.now
        line = sorted(freed.waiting.values(), key=lambda entry: (-entry.priority, entry.since))
        first = next((e.job for e in line if evaluate(freed, e.job, now).placements), None)
        assert next((d.job for d in simulation.run() if d.placements), None) == first
        settled = simulation.snapshot
        assert not any(evaluate(settled, id, now).placements for id in settled.waiting)
    assert not simulation.snapshot.waiting
