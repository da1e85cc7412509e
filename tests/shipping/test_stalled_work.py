"""Work that 0.1.0 left halfway goes on by today's rules once its database is migrated."""

from importlib import import_module

import pytest
from django.apps import apps
from msgspec.structs import replace

from schedweb.control import models
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.services.jobs import job_purge
from schedweb.control.services.journal import begin_missing_histories
from schedweb.control.services.nodes import node_drain
from schedweb.control.store import snapshots
from schedweb.control.store.save import as_json
from schedweb.domain.job import UpdatePolicy
from tests.builders import group, job, key, node
from tests.control.conftest import Driver


@pytest.fixture
def main(cluster, work):
    driver = Driver(cluster, work)
    driver.add(node("a"))
    return driver


def store_as_before(**fields):
    for row in models.Allocation.objects.all():
        value = replace(row.value, **fields)
        row.data, row.status, row.is_history = as_json(value), value.status, value.is_history
        row.save()
    start_without_a_journal()


def start_without_a_journal():
    """0.1.0 kept none, so a server begins one once it has migrated the rows."""
    models.Checkpoint.objects.all().delete()
    snapshots._slot.cache_clear()
    begin_missing_histories()


def upgrade(main):
    migration = import_module("schedweb.control.migrations.0004_resume_rollouts").Migration
    for operation in migration.operations:
        operation.code(apps, None)
    start_without_a_journal()
    main.work()
    assert cluster_faults(main.row) == []


def test_a_system_allocation_that_had_failed_is_replaced(main):
    main.run(job("agent", type="system"))
    store_as_before(status="failed")
    assert "agent has work to do" in cluster_faults(main.row)[0]
    upgrade(main)
    assert main.placed_on("agent") == ["a"]


def test_a_fix_reaches_the_allocations_that_had_failed(main):
    versions = [job("web", group(count=2, image=i, update=UpdatePolicy(1))) for i in "12"]
    main.run(versions[0])
    main.submit(versions[1])
    models.Evaluation.objects.filter(status="pending").delete()
    store_as_before(status="failed")
    upgrade(main)
    assert [allocation.version for allocation in main.live("web")] == [1, 1]


@pytest.mark.parametrize("is_purged", [False, True])
def test_batch_work_that_a_drain_had_stopped_stays_stopped(main, is_purged):
    report = job("report", type="batch")
    main.run(report)
    main.add(node("b"))
    main.call(node_drain, node_id="a", deadline=0)
    main.work()
    store_as_before(retired=True)
    if is_purged:
        main.call(job_purge, key=key("report"))
    main.submit(report)
    upgrade(main)
    assert len(main.live("report")) == is_purged
