"""Where rollouts meet failures, drains, volumes and full nodes."""

from collections import Counter

import pytest
from msgspec.structs import replace

from schedweb.domain.job import Periodic, ReschedulePolicy, Spread, UpdatePolicy, VolumeRequest
from schedweb.engine.lifecycle import deployments, jobs, nodes
from schedweb.engine.state.change import Change
from schedweb.explain.summary import summary
from tests.builders import cluster, group, job, live, node, placed_on
from tests.engine.chance import act_as_machines
from tests.engine.histories import History
from tests.engine.test_lifecycle import WEB, do, newest, report, running, versions, web


def status(simulation):
    return simulation.snapshot.deployments[WEB].status


def agent(image="1", memory=300, **update):
    return job(
        "web", group(image=image, memory=memory, update=UpdatePolicy(**update)), type="system"
    )


def by_node(simulation):
    return {allocation.node_id: allocation.version for allocation in live(simulation, "web")}


def down(simulation, name):
    do(simulation, nodes.set_status, name, "down", simulation.now)


def add(simulation, *machines):
    do(simulation, nodes.register, machines, simulation.now)


@pytest.mark.parametrize("seed", [*range(80), 1178, 1540])
@pytest.mark.slow
def test_every_history_converges(seed):
    History(seed).play()


def test_a_fix_replaces_every_allocation_that_has_failed_for_good():
    simulation = running(web())
    for allocation in live(simulation, "web"):
        report(simulation, allocation, "failed")
    simulation.submit(web("2"))
    act_as_machines(simulation)
    assert (versions(simulation), status(simulation)) == ({1: 3}, "successful")


def test_each_lost_allocation_returns_in_the_version_that_it_ran():
    simulation = running(web(), node("a"))
    simulation.submit(web("2"))
    simulation.submit(web("3", canary=1))
    assert versions(simulation) == {0: 2, 1: 1, 2: 1}
    add(simulation, node("b"))
    down(simulation, "a")
    assert versions(simulation) == {0: 2, 1: 1, 2: 1}


@pytest.mark.parametrize(
    "halt",
    [lambda s, _: deployments.pause(s, WEB, True), lambda s, now: deployments.fail(s, WEB, now)],
)
def test_a_halted_version_does_not_spread_through_a_lost_node(halt):
    simulation = running(web(), node("a"))
    simulation.submit(web("2"))
    do(simulation, halt, simulation.now)
    add(simulation, node("b"))
    down(simulation, "a")
    assert versions(simulation) == {0: 2, 1: 1}


def test_a_failure_that_cannot_be_rescheduled_fails_the_deployment_at_once():
    simulation = running(web())
    simulation.submit(web("2"))
    report(simulation, newest(simulation), "failed")
    assert "cannot be rescheduled" in simulation.snapshot.deployments[WEB].reason


def test_a_canary_that_turns_healthy_in_a_pause_can_be_promoted():
    simulation = running(web(canary=1))
    simulation.submit(web("2", canary=1))
    do(simulation, deployments.pause, WEB, True)
    act_as_machines(simulation)
    do(simulation, deployments.promote, WEB)
    assert (versions(simulation), status(simulation)) == ({0: 2, 1: 1}, "paused")


def test_canaries_do_not_let_a_drain_move_more_at_once():
    simulation = running(web(canary=3), node("a"))
    do(simulation, nodes.set_eligibility, "a", False)
    add(simulation, node("b"))
    simulation.submit(web("2", canary=3))
    act_as_machines(simulation)
    do(simulation, nodes.drain, "a", simulation.now, 3600)
    assert placed_on(simulation, "web").count("a") == 2


def test_a_system_update_that_fits_nowhere_leaves_the_old_version_running():
    simulation = running(agent(), node("a", memory=600), node("b", memory=600))
    (decision,) = simulation.submit(agent(memory=900))
    assert by_node(simulation) == {"a": 0, "b": 0}
    (memory,) = (c for c in decision.record.groups[0].failure if c.rule == "memory")
    assert memory.amounts.tolist() == [600, 600]  # the old one's room counts
    simulation.advance(600)
    assert (by_node(simulation), status(simulation)) == ({"a": 0, "b": 0}, "failed")


def test_a_system_update_reaches_a_full_node_once_it_has_room():
    simulation = cluster(node("a", memory=1000), preempt=())
    simulation.submit(job("other"))
    add(simulation, node("b"))
    simulation.submit(agent())
    simulation.submit(agent(memory=900))
    assert by_node(simulation) == {"a": 0, "b": 1}
    do(simulation, jobs.stop, job("other").key, simulation.now)
    assert (by_node(simulation), status(simulation)) == ({"a": 1, "b": 1}, "successful")


def test_a_system_canary_goes_where_it_fits_and_new_nodes_get_the_old_version():
    simulation = running(agent(), node("a", memory=600), node("b"), node("c"))
    simulation.submit(agent(memory=900, canary=25))
    add(simulation, node("d"))
    assert by_node(simulation) == {"a": 0, "b": 1, "c": 0, "d": 0}


def test_a_failed_system_canary_gives_its_node_back_to_the_old_version():
    simulation = running(agent())
    simulation.submit(agent("2", canary=50))
    do(simulation, deployments.fail, WEB, simulation.now)
    assert by_node(simulation) == {"a": 0, "b": 0}


def test_superseded_system_canaries_are_all_replaced_at_the_usual_pace():
    simulation = running(agent(), *map(node, "abcd"))
    simulation.submit(agent("2", canary=50, max_parallel=2))
    act_as_machines(simulation)
    simulation.submit(agent("3", canary=25))
    assert versions(simulation) == {0: 2, 1: 1, 2: 1}
    act_as_machines(simulation)
    assert versions(simulation) == {0: 2, 2: 2}


def test_an_allocation_that_keeps_exiting_in_a_deployment_does_not_spin():
    simulation = running(agent())
    simulation.submit(agent("2"))
    report(simulation, newest(simulation), "complete")
    assert versions(simulation) == {0: 1, 1: 1}
    report(simulation, newest(simulation), "complete")
    assert versions(simulation) == {0: 1}
    simulation.advance(30)
    assert versions(simulation) == {0: 1, 1: 1}


@pytest.mark.parametrize("ending", ["complete", "failed"])
def test_a_system_allocation_that_ends_is_replaced_after_a_pause(ending):
    simulation = running(agent())
    report(simulation, live(simulation, "web")[0], ending)
    assert not simulation.advance(29)
    simulation.advance(1)
    assert placed_on(simulation, "web") == ["a", "b"]


@pytest.mark.parametrize(
    "leave",
    [
        lambda s, now: nodes.set_status(s, "tiny", "down", now),
        lambda s, now: nodes.remove(s, "tiny", now),
        lambda s, now: nodes.drain(s, "tiny", now, 0),
    ],
)
def test_a_periodic_sysbatch_job_launches_again_once_its_full_node_has_gone(leave):
    hourly = Periodic(("@hourly",), prohibit_overlap=True)
    simulation = cluster(node("big"), node("tiny", memory=100))
    simulation.submit(job("web", type="sysbatch", periodic=hourly))
    simulation.advance(3600)
    (child,) = simulation.snapshot.waiting
    report(simulation, live(simulation, child.id)[0], "complete")
    do(simulation, leave, simulation.now)
    assert not simulation.snapshot.waiting
    simulation.advance(3600)
    assert len(simulation.snapshot.jobs) == 3


@pytest.mark.parametrize("kind", ["batch", "sysbatch"])
def test_batch_work_that_a_drain_stopped_runs_again_only_in_a_new_version(kind):
    simulation = running(job("web", type=kind), node("a"))
    do(simulation, nodes.drain, "a", simulation.now, 0)
    act_as_machines(simulation)
    do(simulation, nodes.set_eligibility, "a", True)
    do(simulation, jobs.reevaluate, WEB, force_reschedule=True)
    assert not live(simulation, "web")
    simulation.submit(job("web", group(image="2"), type=kind))
    assert placed_on(simulation, "web") == ["a"]


def disks(count, **fields):
    return job(
        "web",
        group(count=count, volumes=(VolumeRequest("data", "disk", per_alloc=True),), **fields),
    )


def with_disk(index, **fields):
    return node(f"v{index}", volumes={f"disk[{index}]": False}, **fields)


def test_each_index_of_a_per_alloc_volume_waits_wakes_and_is_explained_by_itself():
    simulation = cluster(with_disk(1), with_disk(3))
    (decision,) = simulation.submit(disks(4))
    assert placed_on(simulation, "web") == ["v1", "v3"]
    assert all(f"volume disk[{index}]" in summary(decision.record) for index in (0, 2))
    add(simulation, with_disk(2))
    assert placed_on(simulation, "web") == ["v1", "v2", "v3"]


def test_an_index_that_lacks_room_wakes_though_a_lower_one_lacks_its_volume():
    simulation = cluster(with_disk(1, memory=400))
    simulation.submit(job("other"))
    simulation.submit(disks(2))
    do(simulation, jobs.stop, job("other").key, simulation.now)
    assert placed_on(simulation, "web") == ["v1"]


def sticky(image="1", **fields):
    return job(
        "web", group(image=image, volumes=(VolumeRequest("data", "disk", sticky=True),), **fields)
    )


@pytest.fixture
def on_its_volume():
    """Node b has a volume of the same name, and scores higher."""
    simulation = cluster(node("a", volumes={"disk": False}))
    simulation.submit(sticky())
    add(simulation, node("b", memory=1000, volumes={"disk": False}))
    return simulation


def test_a_sticky_volume_is_waited_for(on_its_volume):
    down(on_its_volume, "a")
    assert "sticky volume disk, which is on a" in summary(on_its_volume.decisions[-1].record)
    do(on_its_volume, nodes.set_status, "a", "ready", on_its_volume.now)
    assert placed_on(on_its_volume, "web") == ["a"]


def test_a_sticky_volume_outlasts_stopping_and_scaling_but_not_purging(on_its_volume):
    simulation = on_its_volume
    do(simulation, jobs.stop, WEB, simulation.now)
    simulation.submit(sticky())
    do(simulation, jobs.scale, WEB, "app", 0, simulation.now)
    simulation.submit(sticky())
    simulation.submit(sticky("2", update=UpdatePolicy(canary=1)))
    assert placed_on(simulation, "web") == ["a", "a"]
    do(simulation, jobs.stop, WEB, simulation.now)
    do(simulation, jobs.purge, WEB)
    assert not simulation.snapshot.allocations
    simulation.submit(sticky())
    assert placed_on(simulation, "web") == ["b"]


def test_scaling_down_gives_up_the_failed_first():
    simulation = running(job("web", group(count=4, reschedule=ReschedulePolicy(delay=1800))))
    for allocation in live(simulation, "web")[:2]:
        report(simulation, allocation, "failed")
    do(simulation, jobs.scale, WEB, "app", 2, simulation.now)
    assert [allocation.index for allocation in live(simulation, "web")] == [2, 3]


def spread(image, count, **update):
    even = (Spread("${node.datacenter}", 100),)
    return job("web", group(count=count, image=image, spreads=even, update=UpdatePolicy(**update)))


def by_datacenter(simulation):
    return Counter(name[0] for name in placed_on(simulation, "web"))


@pytest.mark.parametrize("count", [2, 4, 8, 12])
@pytest.mark.parametrize("canaries", [0, 0.5, 1])
def test_an_update_spreads_the_new_version_however_the_old_one_lay(count, canaries):
    simulation = cluster(node("e1", datacenter="e"), node("e2", datacenter="e"))
    simulation.submit(spread("1", count))
    add(simulation, node("w1", datacenter="w"), node("w2", datacenter="w"))
    simulation.submit(spread("2", count, canary=int(count * canaries), auto_promote=True))
    assert by_datacenter(simulation) == {"e": count // 2, "w": count // 2}


@pytest.mark.parametrize("count", [3, 6])
def test_an_even_spread_stays_even_at_every_step_of_an_update(count):
    machines = [node(f"{name}{number}", datacenter=name) for name in "ews" for number in (1, 2)]
    simulation = running(spread("1", count), *machines)
    simulation.submit(spread("2", count))
    for _ in range(count):
        assert set(by_datacenter(simulation).values()) == {count // 3}
        (starting,) = (a for a in live(simulation, "web") if not a.healthy)
        report(simulation, starting, "running")


def test_nothing_is_placed_for_a_version_that_nomad_calls_dead():
    simulation = cluster(node("a"))
    simulation.apply(Change.of(replace(job("web", type="batch"), finished=True)))
    do(simulation, jobs.reevaluate, WEB)
    assert not live(simulation, "web")
    simulation.submit(job("web", group(image="2"), type="batch"))
    assert placed_on(simulation, "web") == ["a"]
