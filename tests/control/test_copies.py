"""A fork, or an imported export, explains what its source did and carries on from there."""

import pytest

from schedweb.control import models
from schedweb.control.selectors.allocation_history import allocation_history
from schedweb.control.selectors.evaluations import evaluation_latest, evaluation_record
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.services import clusters, nodes, reservations, transfer
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.job import Gang, Periodic
from schedweb.domain.reservation import Reservation
from schedweb.engine.evaluation.gangs import placeholders_of
from schedweb.engine.state.change import Change
from tests.builders import group, job, key, node


@pytest.fixture
def fork(drive):
    return lambda source: drive(source.call(clusters.cluster_fork, name="copy"))


@pytest.fixture
def reimport(drive, clock):
    def copy(source, after=0):
        contents = source.call(transfer.cluster_export)
        clock.advance(after)
        return drive(transfer.cluster_import(user=None, name="copy", contents=contents))

    return copy


def test_a_fork_explains_jobs_that_neither_run_nor_wait(clock, main, fork):
    main.add(node("a"))
    main.run(job("agent", type="system", datacenters=("elsewhere",)))
    main.run(job("gang", group(count=2, memory=6000), gang=Gang("hard", 100)))
    clock.advance(100)
    main.work()
    copy = fork(main)
    for id in ("agent", "gang"):
        last = evaluation_latest(copy.row, key(id))
        assert last.summary == evaluation_latest(main.row, key(id)).summary
        assert not evaluation_record(last).fits


def test_a_fork_does_not_take_batch_work_that_a_drain_stopped_for_forgotten(main, fork):
    main.add(node("a"), node("b"))
    main.run(job("encode", type="batch"))
    main.call(nodes.node_drain, node_id="a", deadline=0)
    main.work()
    assert cluster_faults(fork(main).row) == []


def test_a_fork_accounts_for_an_eviction_whose_evictor_has_gone(main, fork):
    main.add(node("a"))
    main.run(job("low", group(memory=8000), priority=10))
    for image in "12":
        main.run(job("agent", group(image=image), type="system"))
    row = fork(main).row
    assert allocation_history(
        row, models.Allocation.objects.get(cluster=row, job_id="low")
    ).eviction


@pytest.mark.parametrize("way", ["fork", "reimport"])
def test_a_mirror_s_copy_places_what_has_room_and_launches_periodic_jobs(
    db, clock, drive, request, way
):
    mirror = drive(clusters.cluster_create(user=None, name="prod", settings={"mode": "mirror"}))
    cron = job("cron", type="batch", periodic=Periodic(("@hourly",)))
    with cluster_write(mirror.row, None, allow_mirror=True) as write:
        write.apply(Change.of(node("a"), job("web"), job("agent", type="system"), cron))
    copy = request.getfixturevalue(way)(mirror)
    clock.advance(3600)
    copy.work()
    assert (copy.placed_on("web"), copy.placed_on("agent")) == (["a"], ["a"])
    assert [each.parent_id for each in copy.snapshot.jobs.values()].count("cron") == 1
    assert cluster_faults(copy.row) == []


def test_what_fell_due_since_the_export_happens_at_once(clock, main, reimport):
    main.add(node("a"))
    brief = Reservation("brief", 100, 8000, expires_at=clock.now + 60)
    main.call(reservations.reservation_create, reservation=brief)
    main.run(job("web"))
    copy = reimport(main, after=61)
    copy.work()
    assert (copy.snapshot.reservations, copy.placed_on("web")) == ({}, ["a"])


def test_a_reservation_that_was_woken_just_before_the_export_is_placed(main, reimport):
    main.call(reservations.reservation_create, reservation=Reservation("room", 100, 100))
    main.work()
    main.add(node("a"))
    copy = reimport(main)
    copy.work()
    assert copy.snapshot.reservations["room"].phase == "available"


def test_a_gang_that_was_submitted_just_before_the_export_gathers_room(main, reimport):
    main.add(node("a"))
    main.run(job("small", group(memory=3000)))
    main.submit(job("gang", group(count=2, memory=4000), gang=Gang("hard", 100)))
    copy = reimport(main)
    copy.work()
    assert len(placeholders_of(copy.snapshot, key("gang")).holds) == 1
