"""Delays, deadlines and cron, on a clock that the test moves."""

import time

import pytest

from schedweb.control import models
from schedweb.control.models import Event
from schedweb.control.selectors.allocations import reservation_get
from schedweb.control.selectors.queue import queue_entries
from schedweb.control.services.allocations import allocation_report
from schedweb.control.services.jobs import job_evaluate, job_scale, job_stop
from schedweb.control.services.nodes import node_drain
from schedweb.control.services.reservations import reservation_create, reservation_release
from schedweb.domain.job import Gang, Periodic, ReschedulePolicy, UpdatePolicy
from schedweb.domain.reservation import Reservation
from tests.builders import constraint, group, job, key, node
from tests.support import eventually


@pytest.fixture
def wait(clock, work):
    def advance(seconds):
        clock.advance(seconds)
        work()

    return advance


def fail(driver, allocation):
    driver.call(allocation_report, allocation_id=allocation.id, status="failed")
    driver.work()


def test_a_failed_allocation_is_replaced_after_its_delay(clock, wait, metal):
    metal.add(node("a"))
    metal.run(job("web", group(reschedule=ReschedulePolicy(delay=30))))
    fail(metal, metal.live("web")[0])
    (entry,) = queue_entries(metal.row)
    assert (entry.state, entry.until) == ("delayed", clock.now + 30)
    wait(28)
    assert metal.live("web") == []
    wait(2)
    assert len(metal.live("web")) == 1


@pytest.mark.parametrize(
    ("service", "given"),
    [
        (job_evaluate, {"force_reschedule": True}),
        (job_scale, {"group": "app", "count": 1}),
        (job_stop, {}),
    ],
)
def test_a_delay_leaves_the_queue_once_no_replacement_is_owed(metal, service, given):
    metal.add(node("a"))
    metal.run(job("web", group(count=2, reschedule=ReschedulePolicy(delay=600))))
    fail(metal, metal.live("web")[0])
    metal.call(service, key=key("web"), **given)
    metal.work()
    assert queue_entries(metal.row) == []


def test_the_queue_gives_the_delay_that_ends_first(clock, metal):
    metal.add(node("a"))
    metal.run(job("web", group(count=2, reschedule=ReschedulePolicy(delay=600))))
    fail(metal, metal.live("web")[0])
    metal.call(allocation_report, allocation_id=metal.live("web")[0].id, status="complete")
    (entry,) = queue_entries(metal.row)
    assert (entry.state, entry.until) == ("delayed", clock.now + 30)


def test_failures_close_together_share_one_delayed_evaluation(wait, metal):
    metal.add(node("a"))
    metal.run(job("web", group(count=3, reschedule=ReschedulePolicy(delay=30))))
    for allocation in metal.live("web"):
        fail(metal, allocation)
        wait(2)
    assert len(metal.evaluations("web", status="pending")) == 1
    wait(28)
    assert len(metal.live("web")) == 3


def test_a_drain_stops_what_is_left_at_its_deadline(wait, metal):
    metal.add(node("a"))
    metal.run(job("crunch", type="batch"))
    metal.call(node_drain, node_id="a", deadline=600)
    wait(599)
    assert metal.placed_on("crunch") == ["a"]
    wait(1)
    assert metal.live("crunch") == []


def test_a_deployment_fails_at_its_progress_deadline(wait, metal):
    metal.add(node("a"))
    metal.run(job("web", group(update=UpdatePolicy(progress_deadline=120))))
    wait(119)
    assert models.Deployment.objects.get().status == "running"
    wait(1)
    assert models.Deployment.objects.get().status == "failed"


def test_a_periodic_job_launches_on_its_schedule(wait, main):
    main.add(node("a"))
    assert main.submit(job("report", type="batch", periodic=Periodic(("*/10 * * * *",)))) == ""
    children = models.Job.objects.filter(parent_id="report")
    wait(599)
    assert children.count() == 0
    wait(1)
    assert main.placed_on(children.get().job_id) == ["a"]
    wait(600)
    assert children.count() == 2


def test_a_hard_gang_gives_up_at_its_timeout(wait, main):
    main.add(node("a"), node("b"))
    main.run(job("tenant", group(memory=6000)))
    main.run(job("mpi", group(count=2, memory=6000), gang=Gang("hard", 60)))
    assert [entry.kind for entry in queue_entries(main.row)] == ["gang"]
    wait(60)
    assert main.snapshot.jobs[key("mpi")].gang_state == "failed"
    assert (queue_entries(main.row), main.snapshot.reservations) == ([], {})


def test_an_unschedulable_reservation_is_tried_once_and_again_only_when_it_could_fit(wait, main):
    main.add(node("a"))
    gold = (constraint("meta.tier", "=", "gold"),)
    main.call(reservation_create, reservation=Reservation("r", 500, 512, constraints=gold))
    main.work()
    main.add(node("b", meta={"tier": "tin"}))
    main.run(job("other"))
    wait(200)

    row = reservation_get(main.row, "r")
    assert (row.phase, row.value.attempts) == ("pending", 1)
    assert "0/1 nodes are available" in row.message
    events = Event.objects.filter(reservation="r")
    assert list(events.values_list("type", "reason", "count")) == [
        ("Warning", "FailedScheduling", 1)
    ]

    main.add(node("c", meta={"tier": "gold"}))
    main.work()
    row = reservation_get(main.row, "r")
    assert (row.phase, row.value.attempts) == ("available", 2)
    assert events.latest("last_at").reason == "Scheduled"


def test_a_reservation_keeps_its_whole_message_and_its_event_is_capped(main):
    main.add(*(node(f"n{i}", meta={f"k{j}": "x" for j in range(i)}) for i in range(40)))
    rules = tuple(constraint(f"meta.k{i}", "regexp", "x|" + "é" * 30) for i in range(40))
    main.call(reservation_create, reservation=Reservation("r", 500, 512, constraints=rules))
    main.work()
    assert len(reservation_get(main.row, "r").message.encode()) > 1024
    assert len(models.Event.objects.get(reason="FailedScheduling").message.encode()) <= 1024


def test_an_expired_reservation_frees_its_room_for_waiting_work(clock, wait, main):
    main.add(node("a"))
    main.call(reservation_create, reservation=Reservation("r", 1, 8000, expires_at=clock.now + 60))
    main.work()
    assert not main.run(job("web")).fits
    wait(60)
    assert (reservation_get(main.row, "r").phase, main.placed_on("web")) == ("failed", ["a"])


def test_a_finished_reservations_name_starts_afresh(main):
    main.call(reservation_create, reservation=Reservation("r", 500, 512))
    main.work()
    main.call(reservation_release, name="r")
    main.call(reservation_create, reservation=Reservation("r", 100, 100))
    row = reservation_get(main.row, "r")
    assert (row.phase, row.message) == ("pending", "")


def test_the_real_tick_fires_a_timer_and_the_real_worker_answers(main, worker):
    main.add(node("a"))
    held = Reservation("r", 1, 8000, expires_at=time.time() + 0.5)
    main.call(reservation_create, reservation=held)
    main.submit(job("web"))
    eventually(lambda: main.live("web") and not main.snapshot.reservations)
    assert reservation_get(main.row, "r").value.reason == "expired"
