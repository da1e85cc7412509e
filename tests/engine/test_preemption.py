import pytest
from msgspec.structs import replace

from schedweb.domain.allocation import VICTIM_CLASSES
from schedweb.domain.job import DeviceRequest, Port
from schedweb.engine.operations.decide import plan
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.fit import passing
from schedweb.engine.placement.preemption.search import Search
from schedweb.engine.placement.preemption.victims import cheapest_removal
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.placement.rules import judge
from schedweb.engine.state.change import Change
from tests.builders import cluster, constraint, gpus, group, job, key, live, node, placed_on
from tests.engine import reference
from tests.engine.chance import Chance

SERVICES = ("service", "system")


def full_node(*residents, **policy):
    """One node of 4,000 MB, with a job for each (id, priority, group)."""
    simulation = cluster(node("n", memory=4000), **{"preempt": SERVICES} | policy)
    for id, priority, resident in residents:
        simulation.submit(job(id, resident, priority=priority))
    return simulation


def urgent(simulation, priority=90, **asked):
    return simulation.submit(job("urgent", group(**asked), priority=priority))[0]


def victims(decision):
    return sorted(victim.name for victim in decision.victims)


def test_an_originator_at_priority_5_stays_while_an_ordinary_one_at_15_goes():
    simulation = full_node(
        ("spark", 5, group(memory=2000, originator=True)), ("plain", 15, group(memory=2000))
    )
    decision = urgent(simulation, memory=2000)
    assert victims(decision) == ["plain.app[0]"]
    (eviction,) = decision.record.groups[0].evictions
    assert eviction.short == {"memory": 2000}
    assert [(t.job.id, t.spared) for t in eviction.spared] == [("spark", "class")]


def test_only_allocation_0_is_the_originator():
    simulation = full_node(("spark", 5, group(count=4, memory=1000, originator=True)))
    assert victims(urgent(simulation, memory=3000)) == [f"spark.app[{i}]" for i in (1, 2, 3)]


def test_opting_out_protects_until_there_is_nobody_else():
    residents = ("shy", 5, group(memory=2000, preemptible=False)), ("plain", 15, group(memory=2000))
    assert victims(urgent(full_node(*residents), memory=2000)) == ["plain.app[0]"]
    assert len(victims(urgent(full_node(*residents), memory=4000))) == 2


def test_a_small_victim_is_spared_when_a_large_one_must_go_anyway():
    simulation = full_node(("small", 10, group(memory=500)), ("large", 15, group(memory=3500)))
    assert victims(urgent(simulation, memory=3000)) == ["large.app[0]"]


@pytest.mark.parametrize(
    "asked", [{"ports": (Port("www", 80),)}, {"cores": 3}, {"devices": (DeviceRequest("gpu", 2),)}]
)
def test_the_holder_of_a_port_core_or_device_goes_rather_than_the_lowest(asked):
    simulation = cluster(node("n", cpu=9000, devices=(gpus(2),)), preempt=SERVICES)
    simulation.submit(job("lowest", priority=5))
    simulation.submit(job("holder", group(**asked), priority=30))
    assert victims(urgent(simulation, **asked)) == ["holder.app[0]"]


def test_a_victim_moves_and_is_linked_to_its_evictor_and_its_replacement():
    simulation = cluster(node("big", memory=4000), preempt=SERVICES)
    simulation.submit(job("low", group(memory=1000), priority=10))
    simulation.apply(Change.of(node("small", memory=1000)))
    decision = urgent(simulation, memory=4000)
    victim = simulation.history[decision.victims[0].id]
    assert (victim.desired, victim.evicted_by) == ("evict", decision.placements[0].id)
    assert simulation.history[victim.next_id].node_id == "small"


@pytest.mark.parametrize(
    ("asked", "evicted", "decided_by"),
    [
        ({"count": 1}, ["small.app[3]"], "size"),
        ({"count": 4}, ["large.app[0]"], "room"),
        ({"count": 5}, ["large.app[0]", "small.app[3]"], "room"),
        ({"count": 2, "ports": (Port("www", 80),)}, ["large.app[0]", "small.app[3]"], "size"),
    ],
)
def test_one_victim_that_makes_room_for_several_goes_rather_than_several(
    asked, evicted, decided_by
):
    simulation = cluster(node("a", memory=4000), preempt=SERVICES)
    simulation.submit(job("small", group(count=4, memory=1000), priority=10))
    simulation.apply(Change.of(node("b", memory=4000)))
    simulation.submit(job("large", group(memory=4000), priority=10))
    decision = urgent(simulation, memory=1000, **asked)
    assert victims(decision) == evicted
    assert decision.record.groups[0].evictions[0].decided_by == decided_by


def test_victims_are_still_found_after_nodes_come_and_go():
    simulation = cluster(*(node(name, memory=1000) for name in "bcd"), preempt=SERVICES)
    for id, priority in (("on-b", 85), ("on-c", 30), ("on-d", 10)):
        simulation.submit(job(id, group(memory=1000), priority=priority))
    assert simulation.snapshot.allocation_columns.allocations.size
    simulation.apply(Change(removed_nodes={"b"}))
    simulation.apply(Change.of(node("a", memory=10), node("a2", memory=10)))
    assert placed_on(simulation, "on-d") == ["d"]
    assert victims(urgent(simulation, memory=1000)) == ["on-d.app[0]"]


def test_a_system_job_evicts_on_every_node_where_it_must():
    simulation = cluster(*(node(name, memory=1000) for name in "abc"))
    simulation.submit(job("low", group(count=2, memory=1000), priority=10))
    decision = simulation.submit(job("agent", type="system"))[0]
    assert placed_on(simulation, "agent") == ["a", "b", "c"]
    assert sorted(victim.node_id for victim in decision.victims) == ["a", "b"]


def test_room_that_a_victim_has_not_yet_given_up_is_not_taken_from_another():
    simulation = full_node(
        ("first", 10, group(memory=2000)), ("second", 20, group(memory=2000)), mode="reported"
    )
    assert victims(urgent(simulation, memory=1000)) == ["first.app[0]"]
    later = simulation.submit(job("later", group(memory=1000), priority=90))[0]
    assert (len(later.placements), later.victims) == (1, [])


@pytest.mark.parametrize(
    ("policy", "priority", "asked", "reason"),
    [
        ({"preempt": ()}, 90, {"memory": 1000}, "off"),
        ({}, 59, {"memory": 1000}, "gap"),
        ({"priority_gap": 50}, 90, {"memory": 1000}, "gap"),
        ({}, 90, {"memory": 4001}, "not-enough"),
        ({}, 90, {"constraints": (constraint("meta.tier", "=", "web"),)}, "incurable"),
    ],
)
def test_the_record_says_why_nobody_was_evicted(policy, priority, asked, reason):
    simulation = full_node(("resident", 50, group(memory=4000)), **policy)
    decision = urgent(simulation, priority, **asked)
    assert decision.record.groups[0].no_eviction.reason == reason
    assert len(live(simulation, "resident")) == 1


def crowded(seed):
    """A random cluster that is full of mixed work, and a job that may evict most of it."""
    chance = Chance(seed)
    simulation = cluster(*(chance.node(f"n{i}") for i in range(6)))
    for number in range(14):
        kinds = {"originator": chance.random() < 0.3, "preemptible": chance.random() < 0.7}
        resident = chance.group(count=chance.randint(2, 6), **kinds)
        simulation.submit(job(f"j{number}", resident, priority=chance.choice([5, 15, 30, 85])))
    simulation.apply(Change(policy=replace(simulation.snapshot.policy, preempt=SERVICES)))
    asked = chance.group(count=1)
    (task,) = asked.tasks
    asked = replace(asked, tasks=(replace(task, memory=chance.choice([1500, 3000, 6000])),))
    return simulation, job("urgent", asked, priority=90)


@pytest.fixture(scope="module")
def evictions():
    cases = [crowded(seed) for seed in range(60)]
    decided = [(s, asked, plan(s.snapshot, asked, s.now)) for s, asked in cases]
    evicting = [case for case in decided if case[2].victims]
    assert len(evicting) > 20
    return evicting


def fits_without(snapshot, asked, node_id, gone):
    here = [a.resources for a in snapshot.occupancy(node_id).allocations if a.id not in gone]
    return reference.has_room(snapshot.node(node_id), asked, here, 0)


@pytest.mark.slow
def test_sparing_any_one_victim_makes_the_placement_fail(evictions):
    for simulation, asked, decision in evictions:
        gone, target = {victim.id for victim in decision.victims}, decision.placements[0].node_id
        assert fits_without(simulation.snapshot, asked, target, gone)
        assert not any(fits_without(simulation.snapshot, asked, target, gone - {id}) for id in gone)


@pytest.mark.slow
def test_a_later_class_is_touched_only_when_all_earlier_ones_would_not_do_anywhere(evictions):
    def turn(allocation):
        return VICTIM_CLASSES.index(allocation.victim_class), allocation.priority

    for simulation, asked, decision in evictions:
        snapshot, worst = simulation.snapshot, max(map(turn, decision.victims))
        earlier = {
            a.id for a in simulation.history.values() if turn(a) < worst and a.priority <= 80
        }
        suitable = [n for n in snapshot.nodes if reference.suits(n, asked, [])]
        assert not any(fits_without(snapshot, asked, n.id, earlier) for n in suitable)


@pytest.mark.parametrize("wanted", [1, 4])
def test_the_search_finds_the_nodes_that_trying_all_would(evictions, wanted):
    for simulation, asked, _ in evictions:
        plain = group(count=wanted, cpu=900, memory=asked.groups[0].tasks[0].memory // 2)
        for device_match in (asked.groups[0], plain):
            context = PlacementContext(
                ProposedUsage(simulation.snapshot, replace(asked, groups=(device_match,))),
                device_match,
            )
            checks = judge(context)
            rows = (passing(checks, shortages=False) & ~passing(checks)).nonzero()[0].tolist()
            removals = {row: cheapest_removal(context, row, device_match.count) for row in rows}
            costs = sorted((removal.cost, row) for row, removal in removals.items() if removal)
            found = Search(context, checks, device_match.count + 2).best_two(
                ~passing(checks), device_match.count
            )
            assert [(option.removal.cost, option.row) for option in found] == costs[:2]


@pytest.mark.slow
def test_no_chain_of_evictions_loops(evictions):
    for simulation, asked, _ in evictions:
        for decision in simulation.submit(asked):
            assert all(v.priority <= decision.record.priority - 10 for v in decision.victims)
        assert key("urgent") not in simulation.snapshot.waiting
        assert not [d for d in simulation.advance(1000) if d.victims]
