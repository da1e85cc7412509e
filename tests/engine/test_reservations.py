import pytest

from schedweb.domain.errors import Refused
from schedweb.domain.job import DeviceRequest, Gang, JobKey
from schedweb.domain.reservation import Owner, Reservation
from schedweb.engine.evaluation.gangs import placeholders_of
from schedweb.engine.lifecycle import jobs, nodes, reservations
from schedweb.engine.state.change import Change
from schedweb.engine.state.occupancy import MEMORY
from tests.builders import NOW, cluster, constraint, gpus, group, job, key, live, node, placed_on


def reserve(simulation, memory=1000, **fields):
    asked = Reservation("launch", 100, memory, **{"owners": (Owner("shop-*"),)} | fields)
    simulation.apply(reservations.create(simulation.snapshot, asked, simulation.now))
    return simulation.run()[0]


def held(simulation):
    return simulation.snapshot.reservations["launch"]


def stop(simulation, id):
    simulation.apply(jobs.stop(simulation.snapshot, key(id), simulation.now))
    simulation.run()


def test_others_see_the_room_as_taken_and_are_told_by_whom_and_until_when():
    simulation = cluster(node("n", memory=1000), preempt=("service",))
    reserve(simulation, expires_at=NOW + 60)
    (record,) = simulation.submit(job("other", priority=100))[0].record.groups
    assert [(k.reservation, k.until) for k in record.kept_out] == [("launch", NOW + 60)]
    simulation.advance(60)
    assert placed_on(simulation, "other") == ["n"]


def test_an_owner_prefers_its_reservation_and_is_counted_once():
    simulation = cluster(node("roomy"))
    reserve(simulation, allocate_once=False)
    simulation.apply(Change.of(node("snug", memory=400)))
    simulation.submit(job("shop-web", group(memory=400)))
    assert placed_on(simulation, "shop-web") == ["roomy"]
    assert simulation.snapshot.used[MEMORY].tolist() == [1000, 0]
    stop(simulation, "shop-web")
    assert (held(simulation).phase, simulation.snapshot.used[MEMORY, 0]) == ("available", 1000)


def test_under_allocate_once_each_hold_serves_one_owner_and_the_rest_is_freed():
    simulation = cluster(node("n", memory=2000, devices=(gpus(2),)))
    device = (DeviceRequest("gpu"),)
    reserve(simulation, count=2, devices=device)
    simulation.submit(job("other", group(memory=1200)))
    (decision, _) = simulation.submit(job("shop-web", group(count=2, memory=400, devices=device)))
    assert decision.change.reservations["launch"].phase == "succeeded"
    assert len(live(simulation, "other")) == 1


def test_a_reservation_never_evicts():
    simulation = cluster(node("n", memory=1000), preempt=("service",))
    simulation.submit(job("low", priority=1))
    assert reserve(simulation, priority=100).record.groups[0].no_eviction.reason == "reservation"
    assert (held(simulation).phase, len(live(simulation, "low"))) == ("pending", 1)


def test_an_unschedulable_reservation_is_tried_again_only_when_that_could_help():
    simulation = cluster(node("small", memory=500))
    reserve(simulation)
    simulation.submit(job("unrelated"))
    stop(simulation, "unrelated")
    simulation.apply(Change.of(node("other-pool", pool="gpu"), node("small-too", memory=999)))
    simulation.advance(299)
    assert held(simulation).attempts == 1
    simulation.apply(Change.of(node("large")))
    simulation.run()
    assert (held(simulation).phase, held(simulation).attempts) == ("available", 2)
    assert JobKey.of_reservation("launch") not in simulation.snapshot.waiting


def test_a_hold_on_a_lost_node_is_placed_again():
    simulation = cluster(node("a"), node("b"), node("c"))
    reserve(simulation, count=2, distinct_hosts=True)
    simulation.apply(nodes.set_status(simulation.snapshot, "a", "down", NOW))
    simulation.run()
    assert [hold.node_id for hold in held(simulation).holds] == ["b", "c"]


def test_every_problem_of_a_reservation_is_named():
    with pytest.raises(Refused, match=r"count.*memory.*expiry"):
        reserve(cluster(), memory=-1, count=0, expires_at=NOW)


@pytest.mark.parametrize(
    ("now_has", "held_on"),
    [
        ({"datacenter": "dc2"}, "b"),
        ({"pool": "gpu"}, "b"),
        ({"meta": {"tier": "db"}}, "b"),
        ({"memory": 999}, "b"),
        ({"memory": 1000, "meta": {"tier": "web"}}, "a"),
    ],
)
def test_a_hold_leaves_a_node_that_is_changed_so_that_it_would_not_go_there(now_has, held_on):
    simulation = cluster(node("a"), node("b"))
    reserve(simulation, datacenters=("dc1",), constraints=(constraint("meta.tier", "!=", "db"),))
    simulation.apply(nodes.register(simulation.snapshot, [node("a", **now_has)], NOW))
    simulation.run()
    assert [hold.node_id for hold in held(simulation).holds] == [held_on]


def test_a_hold_stays_on_a_node_that_is_only_ineligible():
    simulation = cluster(node("a"), node("b"))
    reserve(simulation)
    simulation.apply(nodes.set_eligibility(simulation.snapshot, "a", False))
    assert [hold.node_id for hold in held(simulation).holds] == ["a"]


def gang(id="gang", count=3, style="hard", **fields):
    return job(id, group(count=count, memory=1000), gang=Gang(style, 100), **fields)


def one_slot_taken(**policy):
    """Three slots of 1,000 MB, of which a small job has one."""
    simulation = cluster(node("n", memory=3000), **policy)
    simulation.submit(job("small", group(memory=1000), priority=20))
    return simulation


def placeholders(simulation, id="gang"):
    found = placeholders_of(simulation.snapshot, key(id))
    return len(found.holds) if found else 0


def test_a_waiting_gang_places_nothing_and_cannot_be_starved():
    simulation = one_slot_taken()
    record = simulation.submit(gang())[0].record
    assert (record.gang.fit, record.gang.total, live(simulation, "gang")) == (2, 3, [])
    simulation.submit(job("latecomer"))
    assert not live(simulation, "latecomer")
    stop(simulation, "small")
    assert (len(live(simulation, "gang")), placeholders(simulation)) == (3, 0)


def test_placeholders_yield_only_what_higher_priority_needs():
    simulation = one_slot_taken()
    simulation.submit(gang())
    simulation.submit(job("urgent", priority=51))
    assert (len(live(simulation, "urgent")), placeholders(simulation)) == (1, 1)


def test_only_the_first_gang_in_line_holds_placeholders():
    simulation = one_slot_taken()
    simulation.submit(gang("first"))
    simulation.advance(1)
    assert simulation.submit(gang("second"))[0].record.gang.behind == key("first")
    assert (placeholders(simulation, "first"), placeholders(simulation, "second")) == (2, 0)
    stop(simulation, "first")
    assert (placeholders(simulation, "first"), placeholders(simulation, "second")) == (0, 2)
    simulation.submit(gang("boss", priority=60))
    assert (placeholders(simulation, "boss"), placeholders(simulation, "second")) == (2, 0)


def test_a_gang_that_could_never_fit_holds_nothing():
    simulation = one_slot_taken()
    assert not simulation.submit(gang(count=4))[0].record.gang.could_ever_fit
    assert placeholders(simulation) == 0


@pytest.mark.parametrize(("count", "evicted"), [(3, 1), (4, 0)])
def test_a_gang_evicts_only_if_all_of_it_then_fits(count, evicted):
    simulation = one_slot_taken(preempt=("service",))
    assert len(simulation.submit(gang(count=count))[0].victims) == evicted
    assert len(live(simulation, "small")) == 1 - evicted


@pytest.mark.parametrize(("style", "placed"), [("hard", 0), ("soft", 2)])
def test_at_its_timeout_a_hard_gang_fails_and_a_soft_one_takes_what_fits(style, placed):
    simulation = one_slot_taken()
    simulation.submit(gang(style=style))
    simulation.advance(100)
    assert (len(live(simulation, "gang")), placeholders(simulation)) == (placed, 0)
    assert (key("gang") in simulation.snapshot.waiting) == (style == "soft")


def test_a_gang_that_comes_first_in_line_starts_at_once_in_the_room_that_another_held():
    simulation = one_slot_taken()
    simulation.submit(gang("older", count=4))
    simulation.advance(1)
    simulation.submit(gang("younger"))
    simulation.submit(gang("older", count=1))
    assert (len(live(simulation, "older")), placeholders(simulation, "younger")) == (1, 1)
