"""Maintenance waves."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from schedweb.advice.fork import Fork
from schedweb.advice.waves.plan import plan_waves
from schedweb.advice.waves.question import Maintenance
from schedweb.domain.errors import Refused
from schedweb.domain.job import VolumeRequest
from schedweb.engine import Change, nodes
from tests.advice.lived_in import at_rest, lost, really
from tests.builders import NOW, cluster, distinct_hosts, group, job, key, live, node


def planned(simulation, **question):
    return plan_waves(Fork.at_rest(simulation.snapshot, NOW), Maintenance(**question))


def apart(name="etcd", count=3, **fields):
    return job(name, group(count=count, constraints=(distinct_hosts(),), **fields))


def fleet(size, *jobs, **policy):
    simulation = cluster(
        *(node(f"n{i}", meta={"rack": f"r{i % 2}"}) for i in range(size)), **policy
    )
    for each in jobs:
        simulation.submit(each)
    return simulation


def services(snapshot, node_ids=None):
    present = (a for own in snapshot.allocations.values() for a in own.values())
    return Counter(
        (a.job, a.group)
        for a in present
        if a.job_type == "service" and a.is_serving and not a.canary
        if node_ids is None or a.node_id in node_ids
    )


def carry_out(rest, plan):
    """Drain each wave for real, with the clock running, and hold it to the rules."""
    simulation = really(rest)
    for wave in plan.waves:
        before = simulation.snapshot
        accepted = {tuple(name.split(".")) for name in wave.outages}
        for (job_key, name), leaving in services(before, wave.node_ids).items():
            limit = before.job(job_key).group(name).migrate_max_parallel
            hosts = sum((job_key, name) in services(before, [id]) for id in wave.node_ids)
            assert leaving <= limit or hosts == 1
        drains = (nodes.drain(before, id, simulation.now, None) for id in wave.node_ids)
        simulation.apply(Change.combined(drains))
        simulation.run()
        if not accepted:
            assert not lost(before, simulation.snapshot)
        forced = (nodes.drain(simulation.snapshot, id, simulation.now, 0) for id in wave.node_ids)
        simulation.apply(Change.combined(forced))
        simulation.run()
        assert {each[0] for each in lost(before, simulation.snapshot)} <= {a[0] for a in accepted}
        assert not any(simulation.snapshot.occupancy(id).allocations for id in wave.node_ids)
        for id in wave.node_ids:
            simulation.apply(
                nodes.set_eligibility(simulation.snapshot, id, before.node(id).eligible)
            )
        simulation.run()


def crowded(seed, size):
    chance = random.Random(seed)
    simulation = fleet(size, strategy=chance.choice(["binpack", "spread"]))
    for number in range(chance.randint(2, size + 1)):
        shape = {"memory": chance.choice([500, 1500, 3000]), "count": chance.randint(1, 4)}
        shape["constraints"] = (distinct_hosts(chance.choice(["true", "false"])),)
        limit = chance.choice([1, 1, 2])
        simulation.submit(job(f"j{number}", group(**shape, migrate_max_parallel=limit)))
    return Fork.at_rest(simulation.snapshot, NOW)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("make", [at_rest, crowded])
@pytest.mark.slow
def test_no_wave_strands_work_or_passes_a_limit(make, seed):
    rest = make(seed, 6)
    plan = plan_waves(rest, Maintenance())
    carry_out(rest, plan)
    assert not any(wave.outages for wave in plan.waves)
    listed = [id for w in plan.waves for id in w.node_ids] + [n.node_id for n in plan.left_out]
    assert sorted(listed) == sorted(each.id for each in rest.snapshot.nodes)
    assert plan.lower_bound <= len(plan.waves)
    if plan.outages:
        accepting = plan_waves(rest, Maintenance(accept=tuple(o.name for o in plan.outages)))
        carry_out(rest, accepting)
        assert accepting.node_count > plan.node_count


def test_a_quorum_loses_one_member_at_a_time():
    plan = planned(fleet(8, apart()))
    assert plan.summary == (
        "8 nodes in 4 waves. That is the fewest, as etcd.app may lose only 1 at a time,"
        " and at first has no patched node to move to."
        " Nothing is stranded, and no group loses more than its limit."
    )
    assert plan.safe


@pytest.mark.parametrize(
    ("minimums", "waves"),
    [({}, 6), ({"web": "3"}, 2), ({"*": "60%"}, 3), ({"*": "0", "default/web.app": "4"}, 3)],
)
def test_a_stated_minimum_takes_the_place_of_the_migrate_block(minimums, waves):
    simulation = fleet(12, apart("web", 6))
    hosts = tuple(a.node_id for a in simulation.snapshot.allocations_of(key("web")).values())
    assert planned(simulation, nodes=hosts, min_running=minimums).lower_bound == waves


def test_waves_keep_to_their_size_and_finish_one_rack_before_the_next():
    plan = planned(fleet(10), by="rack", max_nodes=3)
    assert [(w.domain, len(w.nodes)) for w in plan.waves] == [
        ("r0", 3),
        ("r0", 2),
        ("r1", 3),
        ("r1", 2),
    ]
    assert plan.lower_bound == 4


def test_room_bounds_the_waves_of_a_full_cluster():
    plan = planned(fleet(4, *(job(f"j{n}", group(memory=8192)) for n in range(3))))
    assert (len(plan.waves), plan.lower_bound) == (4, 4)
    assert "j0.app, j1.app and j2.app have nothing running for a while." in plan.summary


def test_work_tied_to_a_node_keeps_it_out_until_its_outage_is_accepted():
    simulation = cluster(node("a", volumes={"data": False}), node("b"))
    simulation.submit(job("db", group(volumes=(VolumeRequest("data", "data"),))))
    plan = planned(simulation)
    (outage,) = plan.outages
    assert (outage.name, outage.cause, outage.nodes) == ("db.app", "tied", ["a"])
    assert ([wave.nodes for wave in plan.waves], plan.safe) == ([["b"]], False)
    accepted = planned(simulation, accept=("db",))
    assert [(wave.nodes, wave.outages) for wave in accepted.waves] == [(["a", "b"], ["db.app"])]
    assert accepted.safe


def test_an_accepted_group_still_loses_only_its_limit_at_once():
    plan = planned(fleet(3, apart()), accept=("etcd.app",))
    assert [len(wave.nodes) for wave in plan.waves] == [1, 1, 1]
    assert plan.outages[0].explanation.endswith("It comes back with the node.")


def test_batch_work_and_a_minimum_that_cannot_be_kept_are_outages():
    plan = planned(fleet(3, job("etl", type="batch"), job("solo")), min_running={"solo": "1"})
    assert {each.name: each.cause for each in plan.outages} == {
        "etl.app": "batch",
        "solo.app": "limit",
    }


def test_an_unhealthy_member_counts_against_the_limit():
    simulation = fleet(4, apart())
    sick, *well = live(simulation, "etcd")
    simulation.apply(Change.of(replace(sick, healthy=False)))
    (outage,) = planned(simulation, nodes=(well[0].node_id,)).outages
    assert outage.explanation == "Of 2 running, 1 would be left, and its migrate block asks for 2."
    assert planned(simulation).safe  # its own node goes first


def test_a_plan_that_runs_out_of_time_is_not_safe():
    rest = Fork.at_rest(fleet(3, apart(count=2)).snapshot, NOW).branch()
    rest.deadline = 0
    plan = plan_waves(rest, Maintenance())
    assert (plan.complete, plan.safe, len(plan.left_out)) == (False, False, 3)


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ({"accept": ("etdc",)}, 'named "etdc". Did you mean "etcd"?'),
        ({"min_running": {"etcd": "4"}}, "has a count of 3"),
        ({"min_running": {"etcd": "half"}}, "Write a whole number"),
        ({"by": "rakc"}, 'Did you mean "rack"?'),
    ],
)
def test_a_slip_is_refused(question, message):
    with pytest.raises(Refused, match=message):
        planned(fleet(4, apart()), **question)


def test_an_outage_by_eviction_says_so():
    simulation = cluster(node("a"), preempt=("service",))
    simulation.submit(job("db", group(memory=6000), priority=90))
    simulation.apply(nodes.register(simulation.snapshot, [node("b")], NOW))
    simulation.submit(job("web", group(count=2, memory=4000), priority=20))
    simulation.apply(nodes.register(simulation.snapshot, [node(n, memory=4096) for n in "cd"], NOW))
    (outage,) = planned(simulation, nodes=("a",)).outages
    assert outage.explanation.endswith("asks for 1. The work that moves evicts 2 of them.")
