"""The cache of snapshots, and random histories that hold it against the tables."""

import random
from contextlib import suppress

import pytest
from django.db import transaction

from schedweb.control import models
from schedweb.control.selectors.clusters import cluster_get
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.services import (
    allocations,
    deployments,
    jobs,
    nodes,
    reservations,
)
from schedweb.control.services.clusters import cluster_update
from schedweb.control.services.retention import cluster_prune
from schedweb.control.store import snapshots
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.errors import Refused
from schedweb.domain.job import Gang, Port, ReschedulePolicy, UpdatePolicy
from schedweb.domain.reservation import Owner, Reservation
from schedweb.engine.state.change import Change
from tests.builders import group, job, key, node


def test_a_warm_dry_run_costs_one_query(main, django_assert_num_queries):
    main.add(node("a"))
    with django_assert_num_queries(1):
        run = jobs.job_plan(cluster=cluster_get(None, "main"), user=None, job=job("web"))
    assert len(run.decision.placements) == 1
    assert (main.snapshot.jobs, main.evaluations()) == ({}, [])


def test_a_writer_reuses_the_snapshot_that_it_made(main):
    assert main.add(node("a")).snapshot is main.snapshot


def test_a_write_that_changes_nothing_keeps_the_snapshot_that_it_read(
    main, django_assert_num_queries
):
    main.add(node("a"))
    row = main.row
    snapshots.forget(row.pk)
    with cluster_write(row, None) as write:
        read = write.snapshot
    with django_assert_num_queries(0):
        assert snapshots.snapshot_of(row) is read


def test_a_submission_costs_few_queries(main, django_assert_max_num_queries):
    main.add(node("a"))
    row = main.row
    with django_assert_max_num_queries(12):  # with its journal and timeline entries
        jobs.job_submit(cluster=row, user=None, job=job("web"))


def test_a_write_that_is_rolled_back_never_reaches_the_cache(main):
    main.add(node("a"))
    with transaction.atomic():
        main.add(node("ghost"))
        assert len(main.snapshot.nodes) == 2
        transaction.set_rollback(True)
    assert [n.name for n in main.snapshot.nodes] == ["a"]
    main.add(node("b"))
    assert [n.name for n in main.snapshot.nodes] == ["a", "b"]


def test_a_refusal_midway_stores_nothing(main):
    with suppress(Refused), cluster_write(main.row, None) as write:
        write.apply(Change.of(node("a")))
        write.audit("test", "half")
        raise Refused
    assert (len(main.snapshot.nodes), models.Node.objects.count()) == (0, 0)
    assert not models.AuditEntry.objects.filter(action="test").exists()


def act(rng, driver, clock):
    """One thing that an operator or a machine might do."""
    call, name, node_id = driver.call, f"j{rng.randrange(5)}", f"n{rng.randrange(5)}"
    running = [a for own in driver.snapshot.allocations.values() for a in own.values()]

    def submit():
        kind = {"j2": "batch", "j3": "system"}.get(name, "service")
        app = group(
            count=1 if kind == "system" else rng.randint(1, 4),
            memory=rng.choice([500, 3000, 5000]),
            image=rng.choice("12"),
            ports=(Port("http"),),
            update=UpdatePolicy(2, rng.randrange(2), auto_revert=True) if name == "j0" else None,
            reschedule=None if kind == "system" else ReschedulePolicy(delay=10),
        )
        gang = Gang("soft", 100) if name == "j4" else None
        driver.submit(job(name, app, type=kind, priority=rng.choice([20, 50, 80]), gang=gang))

    def report():
        for allocation in rng.sample(running, min(len(running), 3)):
            status = rng.choice(["running", "running", "failed"]) if allocation.live else "complete"
            call(allocations.allocation_report, allocation_id=allocation.id, status=status)

    def reserve():
        held = Reservation(f"r{name}", 100, 2000, owners=(Owner(name),), expires_at=clock.now + 200)
        call(reservations.reservation_create, reservation=held)

    actions = [
        *[submit, report, lambda: driver.add(node(node_id))] * 4,
        reserve,
        lambda: call(jobs.job_stop, key=key(name)),
        lambda: call(jobs.job_purge, key=key(name)),
        lambda: call(jobs.job_scale, key=key(name), group="app", count=rng.randrange(4)),
        lambda: call(jobs.job_revert, key=key(name), version=0),
        lambda: call(deployments.deployment_promote, key=key("j0")),
        lambda: call(deployments.deployment_fail, key=key("j0")),
        lambda: call(nodes.node_set_status, node_id=node_id, status=rng.choice(["ready", "down"])),
        lambda: call(nodes.node_drain, node_id=node_id, deadline=50),
        lambda: call(nodes.node_set_eligibility, node_id=node_id, eligible=True),
        lambda: call(nodes.node_remove, node_id=node_id),
        lambda: call(cluster_update, settings={"strategy": rng.choice(["binpack", "spread"])}),
        lambda: clock.advance(rng.choice([15, 400])),
        lambda: cluster_prune(driver.row),
    ]
    with suppress(Refused):
        rng.choice(actions)()


@pytest.mark.parametrize("mode", ["simulated", "reported"])
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_a_cached_snapshot_equals_one_loaded_afresh(clock, main, seed, mode):
    rng = random.Random(seed)
    settings = {"mode": mode, "preempt": ["service", "system"], "retention_days": 100 / 86_400}
    main.call(cluster_update, settings=settings)
    elsewhere = snapshots.indexed_snapshot(main.row)  # as another process would hold it
    for _ in range(80):
        act(rng, main, clock)
        if rng.random() < 0.6:
            main.work()
        afresh = snapshots.load_afresh(main.row)
        assert main.snapshot == afresh
        if rng.random() < 0.25:
            elsewhere = snapshots._load(main.row, elsewhere)
            assert elsewhere.snapshot == afresh
    main.work()
    assert main.evaluations(status="failed") == []
    assert cluster_faults(main.row) == []
