"""Fair share: who gets freed room."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from schedweb.domain.job import DeviceRequest, Gang, JobKey
from schedweb.domain.namespace import Namespace, Quota
from schedweb.engine import Change, evaluate, jobs, waking
from schedweb.engine.state.shares import Shares
from schedweb.explain.headline import headline
from tests.builders import NOW, cluster, gpus, group, job, node


def full(slots, weights, **policy):
    """A cluster in which the job "filler" has every slot of 100 MB."""
    nodes = (node(name, memory=slots * 50, cpu=10**6) for name in "ab")
    simulation = cluster(*nodes, **{"fair_share": True} | policy)
    simulation.apply(Change.of(*(Namespace(name, weight=w) for name, w in weights.items())))
    simulation.submit(job("filler", group(count=slots, memory=100, disk=0)))
    return simulation


def batch(namespace, id="work", count=1, **fields):
    asked = group(count=count, memory=100, disk=0)
    return job(id, asked, namespace=namespace, type="batch", **fields)


def free_all(simulation):
    simulation.apply(jobs.stop(simulation.snapshot, JobKey("default", "filler"), NOW))
    return simulation.run()


def alive(simulation):
    return [a for own in simulation.snapshot.allocations.values() for a in own.values() if a.live]


def running(simulation):
    return Counter(a.job.namespace for a in alive(simulation))


def finish(simulation, *allocations):
    simulation.now += 1
    simulation.apply(Change.of(*(replace(a, status="complete") for a in allocations)))
    simulation.run()


@pytest.mark.parametrize("preempt", [(), ("batch",)])
@pytest.mark.parametrize(("fair", "expected"), [(True, (10, 30)), (False, (40, 0))])
def test_large_jobs_divide_freed_room_by_weight(fair, expected, preempt):
    simulation = full(40, {"ml": 1, "web": 3}, fair_share=fair, preempt=preempt)
    for namespace in ("ml", "web"):
        simulation.submit(batch(namespace, count=100))
    decisions = free_all(simulation)
    assert (running(simulation)["ml"], running(simulation)["web"]) == expected
    assert len(decisions) <= 3


def test_what_one_namespace_does_not_want_goes_to_the_others():
    simulation = full(40, {"ml": 1, "web": 100})
    simulation.submit(batch("ml", count=100))
    simulation.submit(batch("web", count=4))
    free_all(simulation)
    assert running(simulation) == {"ml": 36, "web": 4}


def test_a_quota_caps_a_share_and_leaves_no_room_idle():
    simulation = full(20, {})
    simulation.apply(Change.of(Namespace("web", weight=9, quota=Quota(memory=500))))
    for namespace in ("web", "ml"):
        simulation.submit(batch(namespace, count=100))
    free_all(simulation)
    assert running(simulation) == {"ml": 15, "web": 5}


def test_priority_comes_first():
    simulation = full(10, {"ml": 1, "web": 100})
    simulation.submit(batch("web", count=10))
    simulation.submit(batch("ml", count=8, priority=51))
    free_all(simulation)
    assert running(simulation) == {"ml": 8, "web": 2}


def test_the_share_that_counts_is_of_the_resource_that_a_namespace_has_most_of():
    simulation = cluster(node("a", memory=1000, cpu=10**6, devices=(gpus(2),)), fair_share=True)
    simulation.submit(
        job("train", group(memory=100, devices=(DeviceRequest("gpu"),)), namespace="ml")
    )
    simulation.submit(batch("web", "first", count=3))
    simulation.submit(job("filler", group(memory=600)))
    for namespace in ("ml", "web"):
        simulation.submit(batch(namespace, count=9))
    standings = Shares(simulation.snapshot).standings()
    assert standings["ml"] == ("gpus", 0.5, pytest.approx(1 / 3))
    simulation.apply(jobs.stop(simulation.snapshot, JobKey("default", "filler"), NOW))
    simulation.run()
    assert running(simulation)["web"] in (5, 6)


def test_a_job_that_is_tried_out_of_turn_leaves_the_room_and_says_why():
    simulation = full(2, {})
    simulation.submit(batch("ml", count=5))
    simulation.submit(batch("web", count=5, id="older"))
    simulation.apply(Change.of(Namespace("ml", weight=1)))
    simulation.submit(batch("ml", "newer"))
    simulation.apply(jobs.stop(simulation.snapshot, JobKey("default", "filler"), NOW))
    simulation.take_turn(JobKey("default", "filler"), "stop")
    swept = evaluate(simulation.snapshot, JobKey("ml", "newer"), NOW)
    assert not swept.placements
    assert "left to other namespaces by fair share" in headline(swept.record)
    simulation.apply(Change.of(*map(waking.wake, simulation.snapshot.waiting.values())))
    simulation.run()
    assert running(simulation) == {"ml": 1, "web": 1}


def test_gangs_go_by_their_namespaces_share():
    simulation = full(4, {})
    simulation.apply(Change.of(node("c", memory=100, cpu=10**6)))
    simulation.submit(batch("ml", "running"))
    for namespace in ("ml", "web"):
        simulation.submit(batch(namespace, count=4, gang=Gang("soft")))
    free_all(simulation)
    assert running(simulation) == {"ml": 1, "web": 4}


@pytest.mark.parametrize("seed", range(4))
def test_backlogged_namespaces_converge_to_their_weights(seed):
    chance = random.Random(seed)
    weights = {name: chance.choice([1, 2, 5]) for name in ("ml", "web", "data")}
    simulation = full(24, weights)
    for namespace in weights:  # one team queues everything before the next
        size = chance.choice([3, 10, 90])
        for number in range(90 // size):
            simulation.submit(batch(namespace, f"job-{number}", size))
    simulation.apply(Change(policy=replace(simulation.snapshot.policy, fair_share=False)))
    free_all(simulation)
    assert running(simulation) == {"ml": 24}
    simulation.apply(Change(policy=replace(simulation.snapshot.policy, fair_share=True)))
    for _ in range(16):
        oldest = sorted(alive(simulation), key=lambda a: (a.created_at, a.id))
        finish(simulation, *oldest[: chance.randint(1, 4)])
        assert running(simulation).total() == 24
    for name, weight in weights.items():
        assert abs(running(simulation)[name] - 24 * weight / sum(weights.values())) < 2


def test_nobody_starves_where_only_one_allocation_fits():
    simulation = cluster(node("a", memory=100), fair_share=True)
    simulation.apply(Change.of(Namespace("ml", weight=100)))
    for namespace in ("ml", "web", "data"):
        simulation.submit(batch(namespace, count=50))
    served = set()
    for _ in range(4):
        finish(simulation, *alive(simulation))
        served |= running(simulation).keys()
    assert served == {"ml", "web", "data"}
