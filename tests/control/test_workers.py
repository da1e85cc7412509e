"""Leases, and evaluations and workers that go wrong."""

import logging
import threading

import pytest
from django.db import OperationalError, connections

from schedweb.control import dispatch, models, tasks
from schedweb.control.selectors.health import readiness, scheduling_delay
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.selectors.queue import queue_entries
from schedweb.control.services.clusters import cluster_delete
from schedweb.control.store import history
from schedweb.control.store.lease import Lease
from schedweb.control.worker import attempts, tick, turn
from schedweb.control.write import arrivals
from schedweb.engine.lifecycle import timers
from tests.builders import group, job, key, node
from tests.support import eventually


@pytest.fixture
def wake_ups(monkeypatch):
    sent = []
    monkeypatch.setattr(dispatch, "wake_worker", sent.append)
    return sent


def during_decisions_of(monkeypatch, job_id, action):
    evaluate = attempts.evaluate

    def interrupted(snapshot, key, *arguments, **options):
        if key.id == job_id:
            action()
        return evaluate(snapshot, key, *arguments, **options)

    monkeypatch.setattr(attempts, "evaluate", interrupted)


def test_a_crash_fails_that_evaluation_alone(main, monkeypatch, caplog):
    main.add(node("a"))
    during_decisions_of(monkeypatch, "bad", lambda: 1 / 0)
    ids = [main.submit(job(id)) for id in ("first", "bad", "last")]
    main.work()
    assert [main.evaluation(id).status for id in ids] == ["complete", "failed", "complete"]
    assert "ZeroDivisionError" in main.evaluation(ids[1]).cause
    assert {r.evaluation for r in caplog.records if r.levelno >= logging.ERROR} == {ids[1]}
    assert cluster_faults(main.row) == []


def test_an_evaluation_that_runs_too_long_fails(main, settings):
    settings.EVALUATION_SECONDS = 1e-9
    main.add(node("a"))
    evaluation = main.run(job("web", group(count=20)))
    assert evaluation.status == "failed"
    assert "within the limit" in evaluation.cause
    assert main.live("web") == []


def test_a_decision_that_cannot_be_stored_does_not_sink_its_batch(main, monkeypatch):
    main.add(node("a"))
    ids = [main.submit(job(id)) for id in ("first", "bad", "last")]
    save = history.save_records

    def picky(cluster_id, records):
        if ids[1] in records:
            raise OverflowError("too big")
        save(cluster_id, records)

    monkeypatch.setattr(history, "save_records", picky)
    main.work()
    assert [main.evaluation(id).status for id in ids] == ["complete", "failed", "complete"]
    assert [len(main.live(id)) for id in ("first", "bad", "last")] == [1, 0, 1]


def test_a_database_fault_leaves_the_evaluation_pending(main, monkeypatch):
    def full(*_):
        raise OperationalError("database or disk is full")

    main.add(node("a"))
    evaluation_id = main.submit(job("web"))
    with monkeypatch.context() as patch:
        patch.setattr(history, "save_records", full)
        with pytest.raises(OperationalError):
            main.work()
    assert (main.evaluation(evaluation_id).status, main.live("web")) == ("pending", [])
    main.work()
    assert main.placed_on("web") == ["a"]


def test_waiting_work_whose_retry_crashes_goes_on_waiting(clock, main, monkeypatch):
    main.run(job("web"))
    with monkeypatch.context() as patch:
        during_decisions_of(patch, "web", lambda: 1 / 0)
        clock.advance(301)
        main.work()
    assert [e.status for e in main.evaluations("web")] == ["complete", "failed", "blocked"]
    assert "0 of 1 placed" in queue_entries(main.row)[0].why
    main.add(node("a"))
    main.work()
    assert main.placed_on("web") == ["a"]


def test_a_crashing_timer_does_not_hold_up_evaluations(clock, main, monkeypatch):
    main.add(node("a"))
    main.run(job("stuck", group(memory=9000)))
    monkeypatch.setattr(timers, "tick", lambda *_: 1 / 0)
    clock.advance(301)
    assert main.run(job("web")).status == "complete"
    assert main.row.due_at == clock.now + turn.TIMER_RETRY_SECONDS


def take_lease(cluster, hung_after=60):
    return Lease.take(models.Cluster, cluster.row.pk, hung_after=hung_after)


def test_a_leased_cluster_is_left_alone_until_the_lease_runs_out(clock, main, settings, wake_ups):
    main.add(node("a"))
    assert take_lease(main)  # and that worker dies
    evaluation_id = main.submit(job("web"))
    tick.tick()
    assert not turn.take_turn(main.row.pk)
    assert (main.evaluation(evaluation_id).status, wake_ups) == ("pending", [])

    clock.advance(settings.LEASE_SECONDS)
    tick.tick()
    assert wake_ups == [main.row.pk]
    turn.work(main.row.pk)
    assert (main.placed_on("web"), main.row.lease_holder) == (["a"], "")


def test_a_worker_that_was_paused_beyond_its_lease_commits_nothing(clock, main, monkeypatch):
    main.add(node("a"))
    main.submit(job("web"))
    heirs = []

    def pause():
        clock.advance(60)
        heirs.append(take_lease(main))

    during_decisions_of(monkeypatch, "web", pause)
    turn.take_turn(main.row.pk)
    assert main.live("web") == []
    assert main.row.lease_holder == heirs[0].holder


def test_a_lease_is_renewed_while_a_decision_takes_long(main, monkeypatch, settings):
    settings.LEASE_SECONDS = 0.15

    def dawdle():
        first = main.row.lease_until
        eventually(lambda: main.row.lease_until > first)

    during_decisions_of(monkeypatch, "web", dawdle)
    assert main.run(job("web")).status == "complete"


def test_the_lease_of_a_hung_worker_is_not_renewed(clock, main, settings):
    lease = take_lease(main, hung_after=2 * settings.EVALUATION_SECONDS)
    clock.advance(settings.EVALUATION_SECONDS)
    assert lease.renew()
    clock.advance(2 * settings.EVALUATION_SECONDS)
    assert not lease.renew()


def test_an_evaluation_that_keeps_killing_workers_is_given_up(clock, main, monkeypatch):
    class Killed(BaseException):
        pass

    def die():
        raise Killed

    main.add(node("a"))
    fatal, other = main.submit(job("fatal", priority=90)), main.submit(job("web"))
    during_decisions_of(monkeypatch, "fatal", die)
    for _ in range(1 + attempts.MAX_STARTS):
        with monkeypatch.context() as patch:
            patch.setattr(Lease, "release", lambda _: None)  # a dead worker releases nothing
            with pytest.raises(Killed):
                main.work()
        clock.advance(60)
    main.work()
    assert "A worker died" in main.evaluation(fatal).cause
    assert main.evaluation(other).status == "complete"


def test_a_message_delivered_twice_places_once(main):
    main.add(node("a"))
    main.submit(job("web"))
    turn.work(main.row.pk)
    turn.work(main.row.pk)
    assert models.Allocation.objects.count() == 1


def test_a_turn_ends_after_its_time_and_sends_a_message_for_the_rest(main, monkeypatch, wake_ups):
    monkeypatch.setattr(turn, "TURN_SECONDS", 0)
    monkeypatch.setattr(turn, "BATCH_SIZE", 1)
    ids = [main.submit(job(id)) for id in ("one", "two")]
    wake_ups.clear()
    turn.work(main.row.pk)
    assert [main.evaluation(id).status for id in ids] == ["complete", "pending"]
    assert wake_ups == [main.row.pk]


def test_busy_clusters_do_not_crowd_out_the_tick(clock, main, metal, wake_ups):
    tick.tick()
    metal.submit(job("web"))
    wake_ups.clear()  # its message is lost, and every tick expires in the queue
    tasks.work(main.row.pk)
    assert wake_ups == []
    clock.advance(40)
    tasks.work(main.row.pk)
    assert wake_ups == [metal.row.pk]
    assert readiness()["worker"]


def test_a_cluster_may_be_deleted_while_it_is_being_decided(main, monkeypatch):
    main.submit(job("web"))
    during_decisions_of(monkeypatch, "web", lambda: main.call(cluster_delete))
    main.work()
    assert not models.Evaluation.objects.exists()


def test_a_broker_that_hangs_neither_fails_nor_holds_a_submission(clock, main, monkeypatch):
    asked, give_up = threading.Event(), threading.Event()

    def hang(*_, **__):
        asked.set()
        give_up.wait(30)
        raise ConnectionError

    monkeypatch.setattr("schedweb.site.celery.app.send_task", hang)
    evaluation_id = main.submit(job("web"))
    assert asked.wait(30)
    assert main.evaluation(evaluation_id).status == "pending"
    give_up.set()

    assert scheduling_delay(main.row) is None
    clock.advance(20)
    assert scheduling_delay(main.row) == 20
    main.work()
    assert scheduling_delay(main.row) is None


def test_the_site_is_ready_only_while_a_worker_gets_the_tick(clock, db):
    assert readiness() == {"database": True, "broker": True, "worker": False}
    tick.tick()
    assert readiness()["worker"]
    clock.advance(60)
    assert not readiness()["worker"]


def test_many_writers_and_workers_at_once_overcommit_nothing(main):
    main.add(*(node(f"n{number}") for number in range(4)))
    errors = []

    def client(name):
        try:
            for number in range(6):
                main.submit(job(f"{name}{number}", group(count=2, memory=1000)))
                main.submit(job("shared", meta={"by": f"{name}{number}"}))
                main.work()
        except Exception as error:
            errors.append(error)
        finally:
            connections.close_all()

    threads = [threading.Thread(target=client, args=(name,)) for name in "abcd"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    main.work()

    assert errors == []
    assert main.snapshot.jobs[key("shared")].version == 23
    assert main.evaluations(status__in=("pending", "failed")) == []
    assert cluster_faults(main.row) == []


def after_each_pause(monkeypatch, *actions):
    """Do one of them each time that the worker has run out of work, and lingers."""
    only_for, left = arrivals.only_for, list(actions)

    def linger(cluster_id, seconds):
        only_for(cluster_id, 0)  # forget what was announced before
        if left:
            left.pop(0)()
        return only_for(cluster_id, 0)

    monkeypatch.setattr(arrivals, "only_for", linger)
    monkeypatch.setattr(turn, "TURN_SECONDS", 60)


def test_work_that_follows_at_once_needs_no_message(main, monkeypatch, wake_ups):
    main.add(node("a"))
    main.submit(job("first"))
    after_each_pause(monkeypatch, lambda: main.submit(job("second")))
    turn.work(main.row.pk)
    assert (main.placed_on("second"), wake_ups) == (["a"], [main.row.pk])


def test_a_worker_does_not_linger_while_another_cluster_waits(main, metal, monkeypatch, wake_ups):
    main.add(node("a"))
    main.submit(job("first"))
    after_each_pause(monkeypatch, lambda: (metal.submit(job("other")), main.submit(job("second"))))
    turn.work(main.row.pk)
    assert (main.placed_on("second"), wake_ups[1:]) == ([], [metal.row.pk, main.row.pk])
