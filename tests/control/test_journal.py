"""The journal gives back every kept moment, and says so when it cannot."""

import io
import random

import pytest
from msgspec.structs import replace

from schedweb.control import models
from schedweb.control.selectors import journal
from schedweb.control.selectors.journal import Difference, history_start
from schedweb.control.services import clusters, jobs, launches, nodes, transfer
from schedweb.control.services import journal as upkeep
from schedweb.control.services.retention import DAY, cluster_prune
from schedweb.control.store import past, snapshots
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.errors import Refused
from schedweb.engine import Applied, Change
from schedweb.site.backup.restore import backup_restore
from schedweb.site.backup.save import backup_save
from schedweb.site.schema import ensure_schema
from tests.builders import group, job, key, node
from tests.control.test_job_upgrades import STICKY, unaware
from tests.control.test_kinds_of_state import SAMPLES
from tests.control.test_snapshots import act
from tests.jobspec.helpers import job_of
from tests.shipping.databases import database_at


def snapshot_at(cluster, at):
    return snapshots.snapshot_of(journal.cluster_at(cluster, at))


def rebuilt(cluster, at):
    """With nothing cached, as in a process that has just started."""
    past.forget_all()
    snapshots.forget(cluster.pk)
    return snapshot_at(cluster, at)


def live_through(rng, driver, clock, steps):
    """Random history. Gives the snapshot of each moment."""
    seen = {}
    for _ in range(steps):
        clock.advance(1)
        act(rng, driver, clock)
        if rng.random() < 0.6:
            driver.work()
        if rng.random() < 0.3:
            upkeep.save_due_checkpoints()
        seen[clock.now] = driver.snapshot
    return seen


def assert_all_kept(rng, cluster, seen, clock):
    start = history_start(cluster)
    assert start <= max(clock.now - cluster.retention_days * DAY, cluster.created_at)
    for at in rng.sample(list(seen), len(seen)):
        if at < start:
            with pytest.raises(Refused, match="before the history"):
                snapshot_at(cluster, at)
        else:  # from the checkpoint, or from whatever earlier moment is cached
            assert rng.choice([rebuilt, snapshot_at])(cluster, at) == seen[at]


@pytest.mark.parametrize(("seed", "mode"), [(0, "simulated"), (1, "reported"), (2, "reported")])
@pytest.mark.slow
def test_every_moment_is_rebuilt_across_checkpoints_pruning_and_a_restore(
    clock, main, seed, mode, monkeypatch, tmp_path
):
    monkeypatch.setattr(upkeep, "LEAST_WEIGHT", 60)
    rng = random.Random(seed)
    main.call(clusters.cluster_update, settings={"mode": mode, "preempt": ["service", "system"]})
    seen = live_through(rng, main, clock, 60)
    assert models.Checkpoint.objects.count() > 2
    assert_all_kept(rng, main.row, seen, clock)

    kept = clock.now - list(seen)[25]
    main.call(clusters.cluster_update, settings={"retention_days": kept / DAY})
    cluster_prune(main.row)
    assert history_start(main.row) > list(seen)[5]
    assert_all_kept(rng, main.row, seen, clock)

    if seed == 0:  # migrating a new database takes a second
        backup_save(backup := io.BytesIO())
        with database_at(tmp_path / "restored.sqlite3"):
            backup_restore(io.BytesIO(backup.getvalue()), replace=False)
            main.call(clusters.cluster_update, settings={"retention_days": 7})
            seen |= live_through(rng, main, clock, 15)
            for at in (at for at in seen if at >= history_start(main.row)):
                assert rebuilt(main.row, at) == seen[at]


def test_every_kind_is_journaled_with_its_value_before_and_after(clock, main):
    began = clock.now
    clock.advance(1)
    with cluster_write(main.row, None) as write:
        change = Change.of(*SAMPLES.values())
        write.accept(Applied(write.snapshot.apply(change), change, None))
    (entry,) = journal.entries(main.row)
    assert {each.kind for each in entry.differences} == SAMPLES.keys()
    assert rebuilt(main.row, clock.now) == write.snapshot
    net = journal.differences_between(snapshot_at(main.row, began), write.snapshot)
    assert {each.kind for each in net} == SAMPLES.keys()


def test_an_entry_says_who_changed_what(clock, main, operator):
    main.add(node("a"))
    main.run(job_of())
    since, before = clock.now, main.snapshot
    clock.advance(5)
    main.call(jobs.job_scale, user=operator, key=key("web"), group="app", count=3)
    scaled = main.snapshot.job(key("web"))
    clock.advance(5)
    main.call(nodes.node_remove, node_id="a")

    first, second = journal.entries(main.row, since)
    assert (first.username, first.action, first.target) == ("operator", "job.scale", "web")
    assert Difference("jobs", before.job(key("web")), scaled) in first.differences
    assert Difference("nodes", before.node("a"), None) in second.differences

    def indexes(*arguments, **filters):
        return [entry.index for entry in journal.entries(main.row, *arguments, **filters)]

    assert indexes(since, since + 5) == [first.index]
    assert indexes(since, newest_first=True) == [second.index, first.index]
    assert indexes(since, kinds=["nodes"]) == [second.index]
    assert journal.snapshot_at_index(main.row, first.index - 1) == before
    assert before.apply(first.change).apply(second.change) == main.snapshot


def test_a_text_is_stored_once_and_for_as_long_as_it_is_needed(clock, main):
    main.submit(job_of(job='type = "batch"\nparameterized {}'))
    for _ in range(3):
        main.call(launches.job_dispatch, key=key("web"), meta={})
    assert models.JournalText.objects.count() == 1
    clock.advance(8 * DAY)
    main.submit(job_of(job='type = "batch"\npriority = 60\nparameterized {}'))
    cluster_prune(main.row)
    assert rebuilt(main.row, clock.now - 1).job(key("web")).source.text
    assert models.JournalText.objects.count() == 2
    for each in main.snapshot.jobs:
        main.call(jobs.job_purge, key=each)
    clock.advance(8 * DAY)
    cluster_prune(main.row)
    counts = [
        m.objects.count() for m in (models.JournalText, models.JournalEntry, models.Checkpoint)
    ]
    assert counts == [0, 0, 1]


def test_a_moment_that_is_not_held_gets_a_clear_answer(clock, main):
    with pytest.raises(Refused, match='history of "main" begins, at 2027-01-15 08:00:00 UTC'):
        snapshot_at(main.row, clock.now - 1)
    with pytest.raises(Refused, match="in the future"):
        snapshot_at(main.row, clock.now + 1)
    with pytest.raises(Refused, match="read-only"):
        jobs.job_submit(cluster=journal.cluster_at(main.row, clock.now), user=None, job=job("web"))

    made_at = clock.now
    clock.advance(100)
    upkeep.history_mark_restore(made_at)
    with pytest.raises(Refused, match=r"gap from .*08:00:00 UTC.* to .*08:01:40 UTC"):
        snapshot_at(main.row, made_at + 50)
    assert snapshot_at(main.row, made_at) == snapshot_at(main.row, clock.now)


def test_forks_imports_and_upgraded_databases_begin_their_own_history(clock, main):
    main.add(node("a"))
    main.run(job("web", group(count=2)))
    clock.advance(60)
    fork = main.call(clusters.cluster_fork)
    contents = main.call(transfer.cluster_export)
    imported = transfer.cluster_import(user=None, name="imported", contents=contents)
    for model in (models.Checkpoint, models.JournalEntry):
        model.objects.filter(cluster=main.row).delete()
    ensure_schema(migrate=False)
    for cluster in (fork, imported, main.row):
        assert history_start(cluster) == clock.now
        assert rebuilt(cluster, clock.now) == snapshots.load_afresh(cluster)
        assert len(snapshot_at(cluster, clock.now).allocations_of(key("web"))) == 2


def test_past_jobs_are_derived_again_when_the_mapping_has_changed(clock, main):
    main.submit(unaware(job_of(group=STICKY)))
    upkeep.checkpoint_save(main.row)
    main.submit(replace(unaware(job_of(group=STICKY)), id="other"))
    for model in (models.Checkpoint, models.JournalEntry):
        model.objects.update(mapping_version=0)
    then = rebuilt(main.row, clock.now)
    assert [each.groups[0].sticky for each in then.jobs.values()] == [True, True]
    assert all(e.differences[0].after.groups[0].sticky for e in journal.entries(main.row))
