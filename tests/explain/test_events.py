import pytest

from schedweb.domain.job import Gang, UpdatePolicy
from schedweb.domain.reservation import Owner
from schedweb.engine.lifecycle import allocations, deployments, jobs, nodes, reservations, timers
from schedweb.engine.operations.decide import evaluate
from schedweb.explain.events import MAX_MESSAGE_BYTES, events_of
from tests.builders import NOW, cluster, constraint, group, job, key, live, node
from tests.explain.scenes import reserve


def told(simulation, operation, *arguments):
    """The events of one of the engine's operations."""
    before = simulation.snapshot
    return events_of(before, simulation.apply(operation(before, *arguments)))


def scheduled(simulation, submitted):
    """The events of a job's first evaluation."""
    simulation.apply(jobs.submit(simulation.snapshot, submitted, NOW))
    before = simulation.snapshot
    decision = evaluate(before, submitted.key, NOW, "e1")
    return events_of(before, simulation.apply(decision.change), decision)


def brief(events):
    return [(event.reason, event.message) for event in events]


def test_a_placement_is_one_event_however_many_allocations():
    (event,) = scheduled(cluster(node("a")), job("web", group(count=20), namespace="shop"))
    assert (event.type, event.reason, event.object) == ("Normal", "Scheduled", "job/shop/web")
    assert (event.job, event.evaluation_id) == (("shop", "web"), "e1")
    assert event.message == "shop/web.app: 20 of 20 placed."


def test_an_evaluation_that_changes_nothing_is_no_event():
    simulation = cluster(node("a"))
    simulation.submit(job())
    assert scheduled(simulation, job()) == []


def test_a_failure_is_a_warning_capped_at_a_whole_character():
    wordy = job(constraints=(constraint("meta.x", "=", "é" * 2000),))
    (event,) = scheduled(cluster(node("a")), wordy)
    assert (event.type, event.reason) == ("Warning", "FailedScheduling")
    assert MAX_MESSAGE_BYTES - 1 <= len(event.message.encode()) <= MAX_MESSAGE_BYTES
    assert event.message.endswith("é…")


@pytest.mark.parametrize(
    ("memory", "reason", "message"),
    [
        (1000, "Scheduled", "1 of 1 held, on a."),
        (9000, "FailedScheduling", "0/1 nodes are available: 1 short of memory."),
    ],
)
def test_a_reservation_is_scheduled_or_not(memory, reason, message):
    simulation = cluster(node("a"))
    before = simulation.snapshot
    reserve(simulation, memory=memory)
    (decision,) = simulation.decisions
    (event,) = events_of(before, decision.change, decision)
    assert (event.reason, event.message) == (reason, message)
    assert (event.object, event.reservation, event.job) == ("reservation/spare", "spare", None)


def test_each_victim_is_told_who_evicted_it():
    simulation = cluster(node("a"))
    simulation.submit(job("low", group(memory=8000), priority=20))
    (victim,) = live(simulation, "low")
    _, event = scheduled(simulation, job("agent", type="system"))
    assert (event.reason, event.job, event.node_id) == ("Preempted", key("low"), "a")
    assert event.allocation_id == victim.id
    assert event.message == (
        "low.app[0] (priority 20) is evicted from a for agent.app[0] (priority 50), "
        "which lacked 108 MB of memory."
    )


def test_a_mass_eviction_is_one_event_for_each_job():
    simulation = cluster(*(node(f"n{n}") for n in range(30)))
    simulation.submit(job("low", group(count=30, memory=8000), priority=20))
    assert brief(scheduled(simulation, job("agent", type="system")))[1:] == [
        ("Preempted", "low: 30 allocations evicted for agent (priority 50).")
    ]


def test_a_reservation_is_used_released_lost_or_expires():
    simulation = cluster(node("a"))
    reserve(simulation, "mine", owners=(Owner("web"),), disk=300)
    reserve(simulation, "freed")
    reserve(simulation, "brief", count=2, expires_at=NOW + 60)
    reserve(simulation, "unlucky")
    assert brief(scheduled(simulation, job()))[1:] == [
        ("ReservationUsed", "Used by 1 allocation of web.")
    ]
    assert brief(told(simulation, reservations.release, "freed")) == [
        ("ReservationReleased", "Released, freeing 1 hold.")
    ]
    assert brief(told(simulation, timers.tick, NOW + 60)) == [
        ("Expired", "Expired, freeing 2 holds.")
    ]
    lost = told(simulation, nodes.set_status, "a", "down", NOW)
    assert [e.reservation for e in lost if e.reason == "ReservationLost"] == ["unlucky"]


@pytest.mark.parametrize(
    ("style", "then"), [("hard", "it has failed"), ("soft", "it now takes what fits")]
)
def test_a_gang_times_out_and_its_placeholders_go_without_saying(style, then):
    simulation = cluster(node("a"))
    simulation.submit(job("other"))
    gang = job("train", group(count=2, memory=4096), gang=Gang(style))
    assert [event.reason for event in scheduled(simulation, gang)] == ["FailedScheduling"]
    assert brief(told(simulation, timers.tick, NOW + 900)) == [
        ("GangTimedOut", f"train: the whole gang did not fit within 15m, so {then}.")
    ]


def test_a_gang_that_starts_has_not_timed_out():
    events = scheduled(cluster(node("a")), job(gang=Gang("hard")))
    assert [event.reason for event in events] == ["Scheduled"]


def test_a_bulk_import_is_one_event():
    (event,) = told(cluster(), nodes.register, [node(f"n{n}") for n in range(500)], NOW)
    assert (event.object, event.message) == (
        "cluster",
        "500 nodes joined: n0, n1, n2 and 497 more.",
    )


def test_a_nodes_life():
    simulation = cluster()

    def reasons(operation, *arguments):
        events = told(simulation, operation, *arguments)
        assert all((event.object, event.node_id) == ("node/a", "a") for event in events)
        return [event.reason for event in events]

    assert reasons(nodes.register, [node("a")], NOW) == ["NodeJoined"]
    assert reasons(nodes.register, [node("a")], NOW) == []
    assert reasons(nodes.register, [node("a", memory=9000)], NOW) == ["NodeUpdated"]
    assert reasons(nodes.set_eligibility, "a", False) == ["NodeIneligible"]
    assert reasons(nodes.set_eligibility, "a", True) == ["NodeEligible"]
    assert reasons(nodes.set_status, "a", "down", NOW) == ["NodeDown"]
    assert reasons(nodes.set_status, "a", "ready", NOW) == ["NodeReady"]
    assert reasons(nodes.remove, "a", NOW) == ["NodeRemoved"]


def test_a_drain_begins_and_ends():
    simulation = cluster(node("a"), mode="reported")
    simulation.submit(job())
    assert brief(told(simulation, nodes.drain, "a", NOW, None)) == [
        ("NodeDrainStarted", "a began to drain.")
    ]
    ended = told(simulation, nodes.cancel_drain, "a")
    assert [event.reason for event in ended] == ["NodeDrainEnded", "NodeEligible"]


def test_failed_and_lost_allocations():
    simulation = cluster(node("a"), mode="reported")
    simulation.submit(job("web", group(count=25)))
    first = live(simulation, "web")[0]
    (failed,) = told(simulation, allocations.report, key("web"), first.id, "failed", NOW)
    assert (failed.reason, failed.message) == ("AllocationFailed", "web.app[0] failed on a.")
    assert (failed.allocation_id, failed.node_id) == (first.id, "a")
    events = told(simulation, nodes.set_status, "a", "down", NOW)
    before = simulation.snapshot
    decision = simulation.run()[0]
    events += events_of(before, decision.change, decision)
    assert [e.message for e in events if e.reason == "AllocationLost"] == [
        "web: 24 allocations lost on a."
    ]


def test_a_rollout_succeeds_is_paused_promoted_or_fails():
    simulation, web = cluster(node("a")), key("web")
    assert brief(scheduled(simulation, job("web", group(count=2, update=UpdatePolicy()))))[1:] == [
        ("DeploymentSuccessful", "web: the rollout of version 0 succeeded.")
    ]
    simulation.submit(job("web", group(count=2, image="2", update=UpdatePolicy(canary=1))))

    def reasons(operation, *arguments):
        return [event.reason for event in told(simulation, operation, web, *arguments)]

    assert reasons(deployments.pause, True) == ["DeploymentPaused"]
    assert reasons(deployments.pause, False) == ["DeploymentResumed"]
    assert reasons(deployments.promote) == ["DeploymentPromoted"]
    (failed,) = told(simulation, deployments.fail, web, NOW)
    assert failed.type == "Warning"
    assert failed.message.startswith("web: the rollout of version 1 failed: ")
