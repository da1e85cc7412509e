"""Each kind of fix, on a cluster that calls for it. Nodes have 4,000 MHz and 8,192 MB."""

from types import SimpleNamespace

from msgspec.structs import replace

from schedweb.advice import budget
from schedweb.advice.fixes.search import find_fixes
from schedweb.advice.fork import Fork
from schedweb.domain.reservation import Reservation
from schedweb.engine.lifecycle import reservations
from schedweb.engine.placement import decision_context
from tests.advice.fixes.applying import job_file, only, read, search, where
from tests.builders import cluster, gpus, group, job, key, node


def changes(found, kind=None):
    return [fix.change.partition(" (")[0] for fix in found.fixes if kind in (None, fix.kind)]


def reserve(simulation, reservation):
    simulation.apply(reservations.create(simulation.snapshot, reservation, simulation.now))
    simulation.run()
    return simulation.snapshot.reservations[reservation.name]


def test_a_job_that_fits_needs_none():
    found = search(cluster(node("a")), job_file())
    assert (found.fits, found.fixes) == (True, [])


def test_the_least_change_comes_first():
    found = search(cluster(node("a"), node("b")), job_file(4, "memory = 4200"))
    assert [fix.summary for fix in found.fixes] == [
        "memory = 4096 (line 11): places all 4",
        "count = 2 (line 4): places 2 of 4",
        "add 2 nodes like a: places all 4",
    ]


def test_each_amount_can_be_lowered():
    simulation = cluster(node("a", devices=(gpus(2),)))
    for text, expected in [
        (job_file(1, "cpu = 5000"), "cpu = 4000"),
        (job_file(1, "cores = 6"), "cores = 4"),
        (job_file(1, 'device "gpu" { count = 3 }'), "gpu count = 2"),
        (job_file(group="ephemeral_disk { size = 200000 }"), "ephemeral_disk size = 100000"),
    ]:
        assert changes(search(simulation, text)) == [expected]


def test_a_size_is_one_that_the_rollout_can_reach():
    """Four of 2,048 MB fill the node, but the missing one must first start beside the old three."""
    simulation, text = cluster(node("a")), job_file(4, "memory = 2500")
    simulation.submit(read(text))
    fix = only(search(simulation, text), "memory")
    assert fix.change.startswith("memory = 692 ")
    assert "3 of its running allocations" in fix.cost


def test_an_update_whose_canary_has_no_room_is_stuck_too():
    simulation, canary = cluster(node("a")), "update { canary = 1 }"
    simulation.submit(read(job_file(2, "memory = 3000", group=canary)))
    found = search(simulation, job_file(2, "memory = 3001", group=canary))
    assert changes(found, "add_nodes") == ["add 1 node like a"]


def test_no_count_is_offered_below_the_scaling_minimum():
    scaling = "scaling {\nmin = 3\nmax = 9\n}"
    assert changes(search(cluster(node("a")), job_file(4, group=scaling)), "count") == []


def test_the_smallest_set_of_constraints_is_dropped():
    simulation = cluster(
        node("a", meta={"x": "1", "y": "no", "z": "no"}),
        node("b", meta={"x": "no", "y": "1", "z": "1"}),
    )
    text = job_file(job="".join(where(f"${{meta.{name}}}", "1") for name in "xyz"))
    assert changes(search(simulation, text)) == ['drop the constraint ${meta.x} = "1"']


def test_several_constraints_are_dropped_if_no_one_is_enough():
    simulation = cluster(node("a", meta={"x": "1"}))
    text = job_file(
        job=where("${meta.x}", "no") + where("${meta.x}", "1") + where("${meta.x}", "off")
    )
    assert [
        each.value for each in read(only(search(simulation, text), "constraint").hcl).constraints
    ] == ["1"]


def test_a_typo_is_corrected_before_anything_is_dropped():
    simulation = cluster(node("a", meta={"tier": "web"}))
    for attribute, value, expected in [
        ("${meta.teir}", "web", "correct ${meta.teir} to ${meta.tier}"),
        ("${attr.tier}", "web", "correct ${attr.tier} to ${meta.tier}"),
        ("meta.tier", "web", "correct meta.tier to ${meta.tier}"),
        ("${meta.tier}", "Web", 'correct "Web" to "web"'),
        ("${meta.tier}", "wbe", 'correct "wbe" to "web"'),
    ]:
        assert changes(search(simulation, job_file(job=where(attribute, value))))[0] == expected


def test_a_constraint_that_is_only_implied_cannot_be_dropped():
    found = search(cluster(node("a")), job_file(task="vault {}"))
    assert (found.fixes, found.fits, found.complete) == ([], False, True)
    assert "None of the changes" in found.note


def test_as_many_datacenters_are_added_as_it_takes():
    simulation = cluster(*(node(name, datacenter=name) for name in ("east", "north", "west")))
    found = search(simulation, job_file(3, "memory = 8000", job='datacenters = ["east"]'))
    assert changes(found, "datacenter") == ["add datacenters north and west"]


def test_another_pool_or_all_of_them():
    simulation = cluster(node("a", memory=1000), node("b", pool="big"))
    assert changes(search(simulation, job_file()), "pool") == ['node_pool = "big"']
    found = search(simulation, job_file(9, "memory = 1000"))
    assert changes(found, "pool") == ['node_pool = "all"']


def test_the_lowest_priority_names_its_victims_and_their_fate():
    simulation = cluster(node("a"), preempt=("service",))
    simulation.submit(job("low", group(memory=4000), priority=45))
    simulation.submit(job("high", group(memory=4000), priority=70))
    fix = only(search(simulation, job_file()), "priority")
    assert fix.change.startswith("priority = 55 ")
    assert [(each.allocation, each.to) for each in fix.evicts] == [("low.app[0]", None)]
    assert fix.cost == "Up from 50. Evicts 1 of low.app; 1 would find no other place."


def test_a_fix_that_leaves_other_work_without_a_place_comes_last():
    simulation = cluster(node("a"), preempt=("service",))
    simulation.submit(job("low", group(memory=8000), priority=45))
    kinds = [fix.kind for fix in search(simulation, job_file()).fixes]
    assert (kinds[-1], "add_nodes" in kinds) == ("priority", True)


def test_no_priority_helps_a_type_that_may_not_evict():
    simulation = cluster(node("a"))
    simulation.submit(job("low", group(memory=8000), priority=10))
    assert changes(search(simulation, job_file()), "priority") == []


def test_nodes_are_added_of_the_shape_that_takes_most_and_for_the_queue_ahead():
    simulation = cluster(node("small", memory=4096), node("large", memory=16_384))
    text = job_file(13)
    assert changes(search(simulation, text), "add_nodes") == ["add 2 nodes like large"]
    simulation.submit(job("ahead", group(count=2, memory=16_000), priority=90))
    assert changes(search(simulation, text), "add_nodes") == ["add 4 nodes like large"]


def test_only_an_ineligible_node_that_would_help_is_named():
    simulation = cluster(
        node("a", memory=100, eligible=False), node("b", eligible=False), node("c", status="down")
    )
    assert only(search(simulation, job_file()), "eligible").what_if == [
        {"kind": "eligible", "nodes": ("b",)}
    ]


def test_only_the_reservation_that_is_in_the_way_is_released():
    simulation = cluster(node("a"))
    reserve(simulation, Reservation("large", 100, 6000))
    reserve(simulation, Reservation("little", 100, 100))
    assert changes(search(simulation, job_file()), "release") == ["release reservation large"]


def test_two_are_combined_only_when_no_one_is_enough():
    found = search(cluster(node("a")), job_file(1, "cpu = 5000\nmemory = 9000"))
    assert [fix.change for fix in found.fixes] == [
        "memory = 8192 (line 12) and cpu = 4000 (line 11)"
    ]
    assert found.fixes[0].kind == "combined"


def test_a_gang_is_fixed_as_a_whole():
    simulation = cluster(node("a"))
    text = job_file(3, job='type = "batch"\nmeta { schedweb_gang = "hard" }')
    simulation.submit(read(text))
    assert changes(search(simulation, text)) == ["memory = 2730", "count = 2", "add 1 node like a"]


def test_a_system_job_is_made_to_fit_every_node():
    simulation = cluster(node("a"), node("b", memory=2000))
    (fix,) = search(simulation, job_file(job='type = "system"')).fixes
    assert fix.summary == "memory = 2000 (line 11): places 2 allocations"


def test_a_periodic_job_is_fixed_for_one_launch():
    simulation = cluster(node("a"))
    text = job_file(1, "memory = 9000", job='type = "batch"\nperiodic { crons = ["@daily"] }')
    simulation.submit(read(text))
    assert changes(search(simulation, text)) == ["memory = 8192"]


def test_a_reservation_is_told_which_fields_to_change():
    simulation = cluster(node("a"))
    found = search(simulation, reserve(simulation, Reservation("held", 100, 9000)))
    assert [(fix.reservation, fix.hcl) for fix in found.fixes] == [({"memory": 8192}, None)]


def test_a_job_without_its_text_gets_the_same_fixes():
    simulation = cluster(node("a"), node("b", datacenter="west"))
    ports = 'network {\nport "www" { static = 80 }\n}'
    written = read(job_file(2, "memory = 5000", job='datacenters = ["dc1"]', group=ports))
    simulation.submit(written)
    with_text = search(simulation, written)
    without = search(simulation, replace(simulation.snapshot.job(key("api")), source=None))
    assert changes(without) == changes(with_text) != []
    assert all(fix.hcl is None for fix in without.fixes)


def test_nothing_of_the_text_shows_without_leave():
    text = "variables { secret_size = 9000 }\n" + job_file(1, "memory = var.secret_size")
    (fix,) = search(cluster(node("a")), text, with_source=False).fixes
    assert fix.change == "memory = 8192 (line 12)"
    assert "secret" not in repr(fix)


def test_running_out_of_time_is_said_and_keeps_what_was_found(monkeypatch):
    simulation, stuck = cluster(node("a"), node("b")), read(job_file(4, "memory = 4200"))
    ticks = iter(range(10**6))
    for module in (budget, decision_context):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    seen = set()
    for allowed in range(0, 200, 12):
        found = find_fixes(Fork(simulation.snapshot, simulation.now, next(ticks) + allowed), stuck)
        assert found.complete != ("ran out of time" in found.note)
        seen.add((len(found.fixes), found.complete))
    assert seen == {(0, False), (1, False), (2, False), (3, True)}
