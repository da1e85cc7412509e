"""The worker commits large work in parts, while the evaluation that asked for it stays pending."""

import pytest

from schedweb.control import models
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.services.clusters import cluster_update
from schedweb.control.store.history import load_record
from schedweb.control.worker import turn
from schedweb.engine import PartSize
from tests.builders import group, job, node


@pytest.fixture(autouse=True)
def _one_small_part_a_turn(monkeypatch):
    monkeypatch.setattr(turn, "PART_SIZE", PartSize(placements=4, seconds=60))
    monkeypatch.setattr(turn, "TURN_SECONDS", 0)


def test_it_is_pending_until_its_last_part_and_every_allocation_has_its_record(main):
    main.add(node("a"), node("b"))
    asked = main.submit(job("web", group(count=10)))
    turn.take_turn(main.row.pk)
    assert (main.evaluation(asked).status, len(main.live("web"))) == ("pending", 4)
    assert cluster_faults(main.row) == []

    main.work()
    rows = models.Evaluation.objects.order_by("modify_index")
    assert [(e.trigger, e.status, e.placed, e.placements) for e in rows] == [
        ("partial-plan", "complete", 4, 4),
        ("partial-plan", "complete", 8, 4),
        ("job-register", "complete", 10, 2),
    ]
    for allocation in main.live("web"):
        record = load_record(main.row.pk, allocation.evaluation_id, None)
        assert record.groups[0].choices[allocation.choice].index == allocation.index
    assert cluster_faults(main.row) == []


def test_more_urgent_work_goes_between_two_parts(main):
    main.add(node("a"))
    main.submit(job("web", group(count=10)))
    turn.take_turn(main.row.pk)
    main.submit(job("urgent", priority=55))
    turn.take_turn(main.row.pk)
    assert main.live("urgent")
    assert len(main.live("web")) < 10


def test_victims_name_the_part_that_evicted_them(main):
    main.add(node("a"))
    main.call(cluster_update, settings={"preempt": ["service"]})
    main.run(job("low", group(count=8, cpu=500), type="batch", priority=10))
    main.run(job("web", group(count=6, cpu=500), priority=90))
    placed_in = {allocation.id: allocation.evaluation_id for allocation in main.live("web")}
    victims = [row.value for row in models.Allocation.objects.filter(desired="evict")]
    assert len(victims) == 6
    assert all(victim.evicted_in == placed_in[victim.evicted_by] for victim in victims)


def test_a_part_in_which_one_group_falls_short_leaves_one_blocked_evaluation(main):
    main.add(node("a"))
    last = main.run(job("web", group("huge", cpu=9000), group("app", 6)))
    (blocked,) = models.Evaluation.objects.filter(status="blocked")
    assert (last.fits, last.placed, last.blocked_id) == (False, 6, blocked.evaluation_id)
    assert cluster_faults(main.row) == []
