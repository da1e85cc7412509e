"""Making room and rebalancing: each plan is then really carried out, under watch."""

from collections import Counter

import pytest
from msgspec.structs import replace

from benchmarks import optimality
from schedweb.advice.backlog import lacking
from schedweb.advice.fork import Fork
from schedweb.advice.moves import search
from schedweb.advice.moves.proposals import checked_steps
from schedweb.advice.moves.rebalance import rebalance
from schedweb.advice.moves.room import make_room
from schedweb.advice.moves.spreads import misplaced
from schedweb.domain.errors import Conflict
from schedweb.domain.job import Gang, Port, Spread, SpreadTarget
from schedweb.domain.reservation import Reservation
from schedweb.engine.lifecycle import allocations, jobs, reservations
from schedweb.engine.state.change import Change
from tests.advice.lived_in import SEEDS, lived_in, lost
from tests.builders import (
    NOW,
    cluster,
    constraint,
    distinct_hosts,
    group,
    job,
    key,
    live,
    node,
    placed_on,
)
from tests.engine.chance import Chance, act_as_machines
from tests.engine.test_properties import Watched

BIG, WEB = key("big"), key("web")


def plan_of(simulation, subject=BIG, planner=make_room, **options):
    snapshot = simulation.snapshot
    return planner(snapshot, Fork.at_rest(snapshot, simulation.now), subject, **options)


def carry_out(simulation, plan):
    before = simulation.snapshot
    watched = Watched(before, simulation.now + 0.5)
    for step in checked_steps(before, plan.proposal, watched.now):
        assert step.allocation.victim_class == "ordinary"
        watched.apply(step.change(watched.snapshot, watched.now))
    act_as_machines(watched)
    watched.run()
    act_as_machines(watched)
    assert getattr(plan, "evicts", 0) or not lost(before, watched.snapshot)
    return watched


def put(simulation, id, on, **fields):
    """Run a job of one allocation on a given node, with nothing to tie it there."""
    others = [each for each in simulation.snapshot.nodes if each.id != on]
    simulation.apply(Change.of(*(replace(each, eligible=False) for each in others)))
    simulation.submit(job(id, group(**fields)))
    simulation.apply(Change.of(*others))
    act_as_machines(simulation)


def half_full(mode="simulated", **fields):
    """Two nodes with 5,192 MB free each."""
    simulation = cluster(node("a"), node("b"), mode=mode)
    for name in "ab":
        put(simulation, f"on-{name}", name, memory=3000, **fields)
    return simulation


def with_big(simulation, count=1, **fields):
    simulation.submit(job("big", group(count=count, memory=7000), **fields))
    return simulation


@pytest.mark.slow
def test_plans_on_random_clusters_make_the_room_that_they_promise(monkeypatch):
    monkeypatch.setattr(search, "_EFFORT", 40)  # most of the time goes to searches that must fail
    kept = Counter()
    for seed in SEEDS:
        simulation, chance = Watched(*lived_in(seed)), Chance(seed)
        simulation.submit(job("crumbs", group(count=8, cpu=200, memory=600)))
        cpu, memory = chance.choice([1500, 3000]), chance.choice([3500, 6500])
        simulation.submit(job("big", group(count=4, cpu=cpu, memory=memory)))
        act_as_machines(simulation)
        for subject in simulation.snapshot.waiting:
            plan = plan_of(simulation, subject)
            if plan.moves:
                after = carry_out(simulation, plan).snapshot
                assert plan.waiting - lacking(after, subject).total() == plan.places > 0
                kept[simulation.snapshot.policy.mode] += 1
    assert min(kept["simulated"], kept["reported"]) >= 2, kept


@pytest.mark.slow
def test_no_plan_beats_brute_force_or_is_wrongly_called_fewest():
    counts = optimality.tally(optimality.moves_case, 6)
    assert counts["wrong"] == 0
    assert counts["equal"] >= 4


@pytest.mark.parametrize("mode", ["simulated", "reported"])
def test_one_move_makes_the_room(mode):
    simulation = with_big(half_full(mode))
    plan = plan_of(simulation)
    assert (len(plan.moves), plan.places, plan.fewest) == (1, 1, True)
    assert placed_on(carry_out(simulation, plan), "big") == [plan.moves[0].node]


@pytest.mark.parametrize(
    "tie",
    [{"originator": True}, {"preemptible": False}, {"sticky": True}, {"ports": (Port("w", 80),)}],
)
def test_what_may_not_move_stays(tie):
    plan = plan_of(with_big(half_full(**tie)))
    assert (plan.moves, plan.proposal) == ([], None)


def test_an_allocation_gets_its_room_by_a_third_move_but_not_where_machines_take_time():
    for mode, expected in (("simulated", ["small", "picky"]), ("reported", [])):
        fast = {"meta": {"disk": "ssd"}}
        nodes = node("a", **fast), node("b", memory=5000, **fast), node("c", memory=3000)
        simulation = cluster(*nodes, mode=mode)
        put(
            simulation,
            "picky",
            "a",
            memory=4000,
            constraints=(constraint("meta.disk", "=", "ssd"),),
        )
        put(simulation, "small", "b", memory=2000)
        assert [move.job for move in plan_of(with_big(simulation)).moves] == expected


def test_room_is_made_for_a_whole_gang_or_not_at_all():
    simulation = cluster(*map(node, "abcd"))
    for name in "abc":
        put(simulation, f"on-{name}", name, memory=2000)
    plan = plan_of(with_big(simulation, 3, gang=Gang("hard")))
    assert len(live(carry_out(simulation, plan), "big")) == plan.places == 3
    assert not plan_of(with_big(simulation, 4, gang=Gang("hard"))).moves


def test_room_is_made_for_a_reservation():
    simulation, held = half_full(), Reservation("later", cpu=100, memory=7000)
    simulation.apply(reservations.create(simulation.snapshot, held, NOW))
    simulation.run()
    after = carry_out(simulation, plan_of(simulation, held.key)).snapshot
    assert after.reservations["later"].phase == "available"


def test_room_that_work_further_up_the_queue_takes_is_not_promised():
    simulation = half_full()
    simulation.submit(job("first", group(memory=7000), priority=90))
    assert not plan_of(with_big(simulation)).moves


@pytest.mark.parametrize(
    ("asks", "words"),
    [
        ({"memory": 9000}, "even when empty"),
        ({"constraints": (constraint("meta.rak", "=", "r1"),)}, "no node suits"),
        ({"memory": 5000, "count": 3}, "short of memory"),
        ({"count": 3, "constraints": (distinct_hosts(),)}, "distinct rules"),
        ({}, "lacks no room"),
    ],
)
def test_it_says_why_moves_cannot_help(asks, words):
    simulation = half_full()
    simulation.submit(job("big", group(**asks)))
    assert words in plan_of(simulation).summary


@pytest.mark.parametrize(
    ("meanwhile", "words"),
    [
        (lambda s, move: put(s, "late", move.to, memory=3000), "short of memory"),
        (lambda s, move: put(s, "late", move.node, memory=2000), "would place 0"),
        (lambda s, move: s.apply(jobs.stop(s.snapshot, BIG, NOW)), "would place 0"),
        (
            lambda s, move: s.apply(
                allocations.stop(s.snapshot, key(move.job), move.allocation_id)
            ),
            "has gone",
        ),
        (
            lambda s, move: s.submit(job(move.job, group(memory=3000, preemptible=False))),
            "opted out",
        ),
    ],
)
def test_a_stale_plan_is_refused(meanwhile, words):
    simulation = with_big(half_full())
    plan = plan_of(simulation)
    meanwhile(simulation, plan.moves[0])
    simulation.run()
    with pytest.raises(Conflict, match=words):
        checked_steps(simulation.snapshot, plan.proposal, NOW)


def zone_came_back(*spreads, mode="simulated", **fields):
    simulation = cluster(*(node(f"{dc}{n}", datacenter=dc) for dc in "xy" for n in "12"), mode=mode)
    simulation.submit(job("web", group(count=12, spreads=spreads, **fields)))
    simulation.apply(Change.of(node("z1", datacenter="z"), node("z2", datacenter="z")))
    act_as_machines(simulation)
    return simulation


@pytest.mark.parametrize("mode", ["simulated", "reported"])
@pytest.mark.parametrize(
    ("targets", "expected"),
    [
        ((), {"x": 4, "y": 4, "z": 4}),
        ((("x", 25), ("y", 25), ("z", 50)), {"x": 3, "y": 3, "z": 6}),
    ],
)
def test_a_spread_is_restored_once_a_zone_is_back(mode, targets, expected):
    spread = Spread("${node.datacenter}", targets=tuple(SpreadTarget(*each) for each in targets))
    simulation = zone_came_back(spread, mode=mode)
    plan = plan_of(simulation, WEB, rebalance)
    assert (len(plan.moves), plan.left, plan.fewest) == (expected["z"], 0, True)
    after = carry_out(simulation, plan)
    assert Counter(name[0] for name in placed_on(after, "web")) == expected
    assert {share.value: share.after for share in plan.spreads[0].shares} == expected
    assert not plan_of(after, WEB, rebalance).moves


def test_a_job_with_no_spread_block_is_evened_over_nodes_or_a_given_attribute():
    simulation = zone_came_back()
    after = carry_out(simulation, plan_of(simulation, WEB, rebalance))
    assert set(Counter(placed_on(after, "web")).values()) == {2}
    by_zone = plan_of(simulation, WEB, rebalance, attribute="datacenter")
    assert [share.after for share in by_zone.spreads[0].shares] == [4, 4, 4]


def test_rebalancing_leaves_those_who_opted_out():
    plan = plan_of(zone_came_back(preemptible=False), WEB, rebalance)
    assert (plan.misplaced, plan.moves, plan.fewest) == (4, [], False)


@pytest.mark.slow
def test_rebalancing_random_clusters_keeps_its_promise():
    planned = 0
    for seed in SEEDS:
        simulation = Watched(*lived_in(seed))
        simulation.apply(Change.of(*map(Chance(seed).node, ("back1", "back2"))))
        simulation.run()
        act_as_machines(simulation)
        for subject in simulation.snapshot.jobs.values():
            plan = None if subject.is_system else plan_of(simulation, subject.key, rebalance)
            if plan and plan.moves:
                after = carry_out(simulation, plan).snapshot
                assert misplaced(after, subject) == plan.left <= plan.misplaced
                planned += 1
    assert planned >= 5
