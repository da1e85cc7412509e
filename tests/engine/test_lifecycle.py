from collections import Counter

import pytest
from msgspec.structs import replace

from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.job import (
    MAX_ALLOCATIONS,
    Parameterized,
    Periodic,
    ReschedulePolicy,
    UpdatePolicy,
)
from schedweb.engine.lifecycle import allocations, deployments, jobs, launches, nodes
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.state.change import Change
from schedweb.engine.state.status import group_counts, job_status
from tests.builders import cluster, constraint, group, job, key, live, node, placed_on
from tests.engine.chance import act_as_machines

WEB = key("web")


def do(simulation, operation, *arguments, **options):
    simulation.apply(operation(simulation.snapshot, *arguments, **options))
    simulation.run()


def report(simulation, allocation, status):
    do(simulation, allocations.report, allocation.job, allocation.id, status, simulation.now)


def versions(simulation, id="web"):
    return Counter(allocation.version for allocation in live(simulation, id))


def web(image="1", count=3, **update):
    return job("web", group(count=count, image=image, update=UpdatePolicy(**update)))


def running(first, *machines):
    simulation = cluster(*machines or [node("a"), node("b")], mode="reported")
    simulation.submit(first)
    act_as_machines(simulation)
    return simulation


def newest(simulation):
    return max(live(simulation, "web"), key=lambda allocation: allocation.version)


def test_submitting_the_same_job_changes_nothing():
    simulation = running(web())
    assert not simulation.submit(web())[0].change
    assert simulation.snapshot.jobs[WEB].version == 0


def test_a_submission_against_an_older_version_is_a_conflict():
    simulation = running(web())
    with pytest.raises(Conflict, match="version 0"):
        jobs.submit(simulation.snapshot, web("2"), simulation.now, expected_version=-1)


def test_scaling_keeps_the_lowest_indexes_where_they_are():
    simulation = running(web())
    first = live(simulation, "web")[0].id
    do(simulation, jobs.scale, WEB, "app", 1, simulation.now)
    assert [(a.id, a.version) for a in live(simulation, "web")] == [(first, 1)]


def test_a_refused_count_names_the_limit_that_holds():
    job = web()
    simulation = running(replace(job, groups=(replace(job.groups[0], scaling=(1, 10**9)),)))
    with pytest.raises(Refused, match=f"from 1 to {MAX_ALLOCATIONS:,}, not"):
        jobs.scale(simulation.snapshot, WEB, "app", MAX_ALLOCATIONS + 1, simulation.now)


def test_a_job_that_only_waits_for_room_can_be_scaled_and_never_times_out():
    simulation = running(web(), node("small", memory=600))
    simulation.advance(3600)
    assert simulation.snapshot.deployments[WEB].status == "running"
    with pytest.raises(Refused, match="deployment"):
        jobs.scale(simulation.snapshot, WEB, "app", 2, simulation.now, strict=True)
    do(simulation, jobs.scale, WEB, "app", 2, simulation.now)
    assert WEB not in simulation.snapshot.waiting


def test_a_rollout_keeps_max_parallel_unhealthy_at_most():
    simulation = running(web(count=5, max_parallel=2))
    simulation.submit(web("2", count=5, max_parallel=2))
    assert versions(simulation) == {0: 3, 1: 2}
    report(simulation, newest(simulation), "running")
    assert versions(simulation) == {0: 2, 1: 3}
    act_as_machines(simulation)
    assert versions(simulation) == {1: 5}
    assert simulation.snapshot.jobs[WEB].stable


def test_a_rollout_goes_on_when_a_drain_takes_the_turn_of_its_next_step():
    simulation = cluster(node("a"), node("b"), node("c"), strategy="spread")
    simulation.submit(web())
    simulation.apply(jobs.submit(simulation.snapshot, web("2"), simulation.now))
    simulation.apply(evaluate(simulation.snapshot, WEB, simulation.now, "first step").change)
    do(simulation, nodes.drain, newest(simulation).node_id, simulation.now, 0)
    assert versions(simulation) == {1: 3}
    assert simulation.snapshot.deployments[WEB].status == "successful"


def test_canaries_run_beside_the_old_version_until_promoted():
    simulation = running(web(canary=1))
    simulation.submit(web("2", canary=1))
    with pytest.raises(Refused, match="healthy"):
        deployments.promote(simulation.snapshot, WEB)
    act_as_machines(simulation)
    simulation.advance(3600)
    assert versions(simulation) == {0: 3, 1: 1}
    do(simulation, deployments.promote, WEB)
    act_as_machines(simulation)
    assert [(a.index, a.version) for a in live(simulation, "web")] == [(0, 1), (1, 1), (2, 1)]


def test_a_rollout_ends_in_the_new_version_though_its_canary_is_lost_as_it_is_promoted():
    simulation = cluster(node("a"), node("b"), strategy="spread")
    simulation.submit(web(count=1, canary=1))
    simulation.submit(web("2", count=1, canary=1))
    simulation.apply(deployments.promote(simulation.snapshot, WEB))
    do(simulation, nodes.set_status, newest(simulation).node_id, "down", simulation.now)
    assert versions(simulation) == {1: 1}
    assert simulation.snapshot.deployments[WEB].status == "successful"


def test_a_promotion_takes_in_what_ran_the_new_version_for_want_of_a_stable_one():
    simulation = cluster(node("a"), node("b"), mode="reported", strategy="spread")
    simulation.submit(web(count=2, canary=1))
    simulation.submit(web("2", count=2, canary=1))
    second = live(simulation, "web")[-1]
    do(simulation, allocations.stop, WEB, second.id)
    act_as_machines(simulation)
    do(simulation, deployments.promote, WEB)
    act_as_machines(simulation)
    assert versions(simulation) == {1: 2}
    assert simulation.snapshot.deployments[WEB].status == "successful"


def test_a_system_rollout_goes_on_past_nodes_that_a_distinct_property_now_shuts_out():
    simulation = cluster(*(node(name, meta={"rack": "r1"}) for name in "abc"))
    one_a_rack = (constraint("meta.rack", "distinct_property", "1"),)
    for image, rules in (("1", ()), ("2", one_a_rack)):
        agent = group(image=image, update=UpdatePolicy(), constraints=rules)
        simulation.submit(job("web", agent, type="system"))
    assert versions(simulation) == {1: 1}
    assert simulation.snapshot.deployments[WEB].status == "successful"


def test_while_canaries_are_on_trial_a_lost_allocation_returns_in_the_stable_version():
    simulation = running(web(canary=1))
    simulation.submit(web("2", canary=1))
    do(simulation, nodes.set_status, "a", "down", simulation.now)
    assert versions(simulation) == {0: 3, 1: 1}
    assert set(placed_on(simulation, "web")) == {"b"}


def test_a_rollout_that_makes_no_progress_fails_at_its_deadline_and_reverts():
    simulation = running(web(auto_revert=True))
    simulation.submit(web("2", auto_revert=True))
    simulation.advance(599)
    assert simulation.snapshot.jobs[WEB].version == 1
    simulation.advance(1)
    act_as_machines(simulation)
    assert versions(simulation) == {2: 3}
    assert simulation.snapshot.jobs[WEB].groups == web(auto_revert=True).groups


def test_a_paused_rollout_stands_still_until_resumed():
    simulation = running(web())
    simulation.submit(web("2"))
    do(simulation, deployments.pause, WEB, True)
    act_as_machines(simulation)
    assert versions(simulation) == {0: 2, 1: 1}
    do(simulation, deployments.pause, WEB, False)
    act_as_machines(simulation)
    assert versions(simulation) == {1: 3}


def test_an_old_allocation_runs_on_while_its_replacement_has_no_room():
    simulation = running(job("web", group(memory=1000)), node("n", memory=2000))
    simulation.submit(job("web", group(memory=3000)))
    assert versions(simulation) == {0: 1}
    do(simulation, nodes.register, [node("large")], simulation.now)
    assert placed_on(simulation, "web") == ["large"]


def test_a_sticky_disk_keeps_a_replacement_on_its_node():
    simulation = running(job("web", group(sticky=True)), node("roomy"))
    simulation.apply(Change.of(node("snug", memory=400)))
    (choice,) = (
        simulation.submit(job("web", group(sticky=True, image="2")))[0].record.groups[0].choices
    )
    assert (placed_on(simulation, "web"), choice.decided_by) == (["roomy"], "sticky")


@pytest.mark.parametrize(
    ("function", "delays"),
    [
        ("constant", [10, 10, 10, 10, 10]),
        ("exponential", [10, 20, 40, 45, 45]),
        ("fibonacci", [10, 10, 20, 30, 45]),
    ],
)
def test_failures_are_rescheduled_after_growing_delays(function, delays):
    policy = ReschedulePolicy(delay=10, delay_function=function, max_delay=45)
    simulation = running(job("web", group(reschedule=policy)))
    for delay in delays:
        report(simulation, live(simulation, "web")[0], "failed")
        simulation.advance(delay - 2)
        assert not live(simulation, "web")
        simulation.advance(2)
        assert len(live(simulation, "web")) == 1


def test_a_batch_job_runs_out_of_attempts_and_avoids_the_node_where_it_failed():
    policy = ReschedulePolicy(1, 3600, 5, "constant", unlimited=False)
    simulation = running(job("web", group(reschedule=policy), type="batch"))
    report(simulation, live(simulation, "web")[0], "failed")
    simulation.advance(5)
    assert placed_on(simulation, "web") == ["b"]
    report(simulation, live(simulation, "web")[0], "failed")
    simulation.advance(7200)
    assert job_status(simulation.snapshot, WEB) == "dead"


def test_finished_batch_work_runs_again_only_for_a_new_version():
    simulation = running(job("web", type="batch"))
    report(simulation, live(simulation, "web")[0], "complete")
    assert not simulation.submit(job("web", type="batch"))[0].placements
    assert group_counts(simulation.snapshot, simulation.snapshot.jobs[WEB])["app"].complete == 1
    assert simulation.submit(job("web", group(image="2"), type="batch"))[0].placements


def test_a_drain_paces_services_then_stops_batch_and_system_work_at_its_deadline():
    simulation = running(job("web", group(count=4, migrate_max_parallel=2)), node("old"))
    simulation.submit(job("crunch", type="batch"))
    simulation.submit(job("agent", type="system"))
    do(simulation, nodes.register, [node("new")], simulation.now)
    do(simulation, nodes.drain, "old", simulation.now, 600)
    assert placed_on(simulation, "web") == ["new", "new", "old", "old"]
    act_as_machines(simulation)
    simulation.advance(599)
    assert sorted(a.job.id for a in simulation.snapshot.occupancy("old").allocations) == [
        "agent",
        "crunch",
    ]
    simulation.advance(1)
    act_as_machines(simulation)
    assert simulation.snapshot.occupancy("old").allocations == ()
    assert simulation.snapshot.node("old").state == "ineligible"


def test_a_system_job_follows_the_nodes():
    simulation = cluster(node("a", meta={"role": "web"}), node("b"))
    only_web = (constraint("meta.role", "=", "web"),)
    simulation.submit(job("agent", type="system", constraints=only_web))
    steps = [
        (nodes.register, [node("c", meta={"role": "web"})], ["a", "c"]),
        (nodes.register, [node("b", meta={"role": "web"})], ["a", "b", "c"]),
        (nodes.register, [node("b", meta={"role": "web"}, pool="other")], ["a", "c"]),
        (nodes.remove, "c", ["a"]),
    ]
    for operation, argument, expected in steps:
        do(simulation, operation, argument, simulation.now)
        assert placed_on(simulation, "agent") == expected
    for status, expected in (("down", []), ("ready", ["a"])):
        do(simulation, nodes.set_status, "a", status, simulation.now)
        assert placed_on(simulation, "agent") == expected


def test_a_purged_job_is_forgotten_but_keeps_its_room_until_it_has_ended():
    simulation = running(web())
    do(simulation, jobs.purge, WEB)
    assert (simulation.snapshot.jobs, bool(simulation.snapshot.used.any())) == ({}, True)
    act_as_machines(simulation)
    assert (simulation.snapshot.allocations, bool(simulation.snapshot.used.any())) == ({}, False)


@pytest.mark.parametrize(("prohibit_overlap", "launched"), [(False, 3), (True, 1)])
def test_a_periodic_job_launches_on_its_schedule(prohibit_overlap, launched):
    schedule = Periodic(("@hourly",), "Asia/Kolkata", prohibit_overlap)
    simulation = running(job("nightly", type="batch", periodic=schedule))
    simulation.advance(3 * 3600)
    children = [j for j in simulation.snapshot.jobs.values() if j.parent_id == "nightly"]
    assert [child.submitted_at % 3600 for child in children] == [1800] * launched
    assert all(live(simulation, child.id) for child in children)


def test_a_dispatch_must_match_what_the_job_declares():
    declared = Parameterized("forbidden", meta_required=("customer",))
    simulation = running(job("web", type="batch", parameterized=declared))
    for meta, payload, word in [({}, b"", "customer"), ({"customer": "a"}, b"x", "payload")]:
        with pytest.raises(Refused, match=word):
            launches.dispatch(simulation.snapshot, WEB, meta, payload, simulation.now, "n")
    do(simulation, launches.dispatch, WEB, {"customer": "a"}, b"", simulation.now, "n")
    assert [d.job.id.partition("-")[0] for d in simulation.decisions if d.placements] == [
        "web/dispatch"
    ]


def test_changing_only_a_schedweb_key_updates_in_place():
    simulation = running(job("web"))
    (before,) = live(simulation, "web")
    simulation.submit(job("web", replace(group(), originator=True)))
    assert [(a.id, a.victim_class) for a in live(simulation, "web")] == [(before.id, "originator")]


def test_growing_under_canaries_leaves_each_index_once():
    simulation = running(web(count=2))
    simulation.submit(web("2", count=4, canary=3, auto_promote=True))
    act_as_machines(simulation)
    assert [(a.index, a.version) for a in live(simulation, "web")] == [(i, 1) for i in range(4)]


def test_a_service_allocation_that_exits_is_replaced_after_a_pause():
    simulation = running(job("web"))
    report(simulation, live(simulation, "web")[0], "complete")
    assert not simulation.advance(29)
    assert simulation.advance(1)[0].placements


def test_forcing_a_reschedule_respects_rescheduling_that_is_off():
    simulation = running(job("web", group(reschedule=None)))
    report(simulation, live(simulation, "web")[0], "failed")
    do(simulation, jobs.reevaluate, WEB, force_reschedule=True)
    assert not live(simulation, "web")


def test_a_sysbatch_job_that_loses_a_node_does_not_start_on_a_later_one():
    simulation = running(job("patch", type="sysbatch"))
    do(simulation, nodes.register, [node("late")], simulation.now)
    do(simulation, nodes.set_status, "a", "down", simulation.now)
    assert placed_on(simulation, "patch") == ["b"]
