"""The order of service, coalescing, conflicts and blocked evaluations."""

import pytest

from schedweb.control import models
from schedweb.control.selectors.evaluations import evaluation_record
from schedweb.control.selectors.queue import queue_entries
from schedweb.control.services.jobs import job_evaluate, job_purge, job_stop
from schedweb.control.services.nodes import node_set_eligibility, node_set_status
from schedweb.control.worker import attempts, turn
from tests.builders import constraint, group, job, key, node


def big(id, count=1, **fields):
    """Each allocation takes most of a node."""
    return job(id, group(count=count, memory=6000), **fields)


@pytest.fixture
def decisions(monkeypatch):
    """The jobs decided, in order. Each function in `meanwhile` runs during one decision."""

    class Log(list):
        meanwhile = []

    log, evaluate = Log(), attempts.evaluate

    def spy(snapshot, key, *arguments, **options):
        log.append(key.id)
        if log.meanwhile:
            log.meanwhile.pop(0)()
        return evaluate(snapshot, key, *arguments, **options)

    monkeypatch.setattr(attempts, "evaluate", spy)
    monkeypatch.setattr(attempts, "BATCH_SECONDS", 60)
    return log


def test_a_job_is_pending_until_a_worker_places_and_explains_it(main):
    main.add(node("a"), node("b"))
    evaluation_id = main.submit(big("web", 2))
    assert main.evaluation(evaluation_id).status == "pending"
    assert main.live("web") == []

    main.work()

    evaluation = main.evaluation(evaluation_id)
    assert (evaluation.status, evaluation.fits, evaluation.placed) == ("complete", True, 2)
    assert "2 of 2 placed" in evaluation.summary
    assert len(evaluation_record(evaluation).groups[0].choices) == 2
    rows = models.Allocation.objects.order_by("node_name")
    assert [(row.node_name, row.status) for row in rows] == [("a", "running"), ("b", "running")]


def test_triggers_for_one_job_share_an_evaluation(main):
    main.add(node("a"))
    assert main.submit(job("web", group(count=1))) == main.submit(job("web", group(count=2)))
    main.work()
    assert [(e.version, e.placed) for e in main.evaluations("web")] == [(1, 2)]


def test_higher_priority_goes_first_and_then_the_older(main, decisions):
    main.add(node("a"))
    for id, priority in (("old", 50), ("low", 10), ("new", 50), ("high", 90)):
        main.submit(job(id, priority=priority))
    main.work()
    assert decisions == ["high", "old", "new", "low"]


def test_queued_decisions_share_one_commit_and_see_each_other(main, decisions):
    main.add(node("a"), node("b"))
    for id in ("one", "two", "three"):
        main.submit(big(id))
    index = main.row.index
    main.work()
    assert main.row.index == index + 1
    assert [main.placed_on(id) for id in ("one", "two", "three")] == [["a"], ["b"], []]


def test_a_trigger_that_arrives_during_the_decision_is_not_lost(main, decisions):
    main.add(node("a"))
    agent = job("agent", type="system")
    decisions.meanwhile.append(lambda: main.add(node("b")))
    evaluation = main.run(agent)
    assert main.placed_on("agent") == ["a", "b"]
    assert evaluation.placed == 2


def test_a_decision_whose_node_went_down_is_made_again(main, decisions):
    main.add(node("a"), node("b"))
    decisions.meanwhile.append(lambda: main.call(node_set_status, node_id="a", status="down"))
    main.run(big("web"))
    assert decisions == ["web", "web"]
    assert [row.node_id for row in models.Allocation.objects.all()] == ["b"]


def test_an_unrelated_write_does_not_undo_a_decision(main, decisions):
    main.add(node("a"), node("b"))
    decisions.meanwhile.append(lambda: main.call(node_set_eligibility, node_id="b", eligible=False))
    main.run(big("web"))
    assert (decisions, main.placed_on("web")) == (["web"], ["a"])


def test_after_repeated_conflicts_it_decides_under_the_lock(main, decisions):
    from django.db import connection

    main.add(node("a"))
    locked = []

    def interfere():
        locked.append(connection.in_atomic_block)
        if not connection.in_atomic_block:
            main.call(job_evaluate, key=key("web"))

    decisions.meanwhile += [interfere] * 10
    assert main.run(big("web")).status == "complete"
    assert locked == [False] * turn.OPTIMISTIC_TRIES + [True]


def test_room_that_appears_during_a_failing_attempt_is_not_missed(main, decisions):
    decisions.meanwhile.append(lambda: main.add(node("a")))
    main.run(big("web"))
    assert main.placed_on("web") == ["a"]


def test_what_falls_short_completes_and_leaves_a_blocked_evaluation(main):
    main.add(node("a"))
    evaluation = main.run(big("web", 2))
    assert (evaluation.status, evaluation.fits, evaluation.placed) == ("complete", False, 1)
    blocked = main.evaluation(evaluation.blocked_id)
    assert (blocked.status, blocked.previous_id) == ("blocked", evaluation.evaluation_id)
    assert evaluation_record(blocked).groups[0].unplaced == 1

    main.add(node("b"))
    main.work()

    assert main.placed_on("web") == ["a", "b"]
    assert [e.status for e in main.evaluations("web")] == ["complete", "complete"]
    assert queue_entries(main.row) == []


@pytest.mark.parametrize("service", [job_stop, job_purge])
def test_ending_a_waiting_job_cancels_its_blocked_evaluation(main, service):
    blocked_id = main.run(big("web")).blocked_id
    main.call(service, key=key("web"))
    main.work()
    assert main.evaluation(blocked_id).status == "canceled"
    assert not models.Waiting.objects.exists()


def test_retries_that_place_nothing_add_no_rows(clock, main):
    main.run(big("web"))
    for _ in range(3):
        clock.advance(301)
        main.work()
    assert main.snapshot.waiting[key("web")].attempts == 4
    assert [e.status for e in main.evaluations("web")] == ["complete", "blocked"]
    assert models.DecisionRecord.objects.count() == 2
    assert models.Event.objects.get(reason="FailedScheduling").count >= 1


def test_woken_work_keeps_its_age(clock, main):
    main.run(big("early"))
    clock.advance(60)
    main.submit(big("late"))
    clock.advance(1)
    main.add(node("a"))
    main.work()
    assert (main.placed_on("early"), main.placed_on("late")) == (["a"], [])


def test_freed_room_goes_to_the_higher_priority_even_within_a_batch(main, decisions):
    main.add(node("a"))
    main.run(big("tenant", priority=60))
    main.run(big("high", priority=55))
    main.call(job_stop, key=key("tenant"))
    main.submit(big("low", priority=20))
    main.work()
    assert (main.placed_on("high"), main.placed_on("low")) == (["a"], [])


def test_work_that_is_backing_off_goes_last_but_does_not_idle_the_queue(clock, main, decisions):
    main.run(big("stuck", priority=90))
    clock.advance(301)
    main.work()  # the sweep: a fruitless attempt
    main.add(node("a"), node("b"))
    main.submit(big("fresh", priority=10))
    states = [(entry.key.id, entry.state) for entry in queue_entries(main.row)]
    assert states == [("fresh", "active"), ("stuck", "backing-off")]

    decisions.clear()
    main.work()
    assert decisions == ["fresh", "stuck"]


def test_the_queue_says_what_waits_and_why(clock, main):
    main.add(node("a"))
    main.run(job("web", group(memory=9000)))
    (entry,) = queue_entries(main.row)
    assert (entry.kind, entry.state, entry.since, entry.attempts) == (
        "job",
        "unschedulable",
        clock.now,
        1,
    )
    assert "short of memory" in entry.why
    assert "joins" in entry.wakes_on


@pytest.mark.slow
def test_an_unsuitable_node_wakes_none_of_2000_parked_jobs(clock, main, decisions):
    from schedweb.control.write.transaction import cluster_write
    from schedweb.engine.lifecycle.jobs import submit
    from schedweb.engine.state.change import Change

    main.add(node("a"))
    picky = (constraint("meta.tier", "=", "gold"),)
    with cluster_write(main.row, None) as write:
        change = Change()
        for number in range(2000):
            change.absorb(submit(write.snapshot, job(f"j{number}", constraints=picky), write.now))
        write.apply(change)
    main.work()
    assert len(main.snapshot.waiting) == len(decisions) == 2000

    main.add(node("b", meta={"tier": "tin"}))
    main.work()

    assert len(decisions) == 2000


def test_nodes_that_fail_together_are_answered_by_one_decision(main, decisions, monkeypatch):
    main.add(*map(node, "abcd"))
    main.run(job("web"))
    failing = ["b", "c"]

    def pause(_):
        if failing:
            main.call(node_set_status, node_id=failing.pop(0), status="down")

    monkeypatch.setattr(turn, "NODES_WAIT_SECONDS", 60)
    monkeypatch.setattr(turn.time, "sleep", pause)
    main.call(node_set_status, node_id="a", status="down")
    main.work()

    assert (decisions, main.placed_on("web")) == (["web", "web"], ["d"])
