"""Jobs that an earlier mapping stored are derived again: in a database, a backup or a folder."""

import io
import json

import pytest
from msgspec.structs import replace

from schedweb.control import models
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.services import clusters, jobs, transfer
from schedweb.control.services.job_upgrades import derive_outdated_jobs
from schedweb.control.store.snapshots import load_afresh
from schedweb.control.write.transaction import cluster_write
from schedweb.engine.state.change import Change
from schedweb.formats.folder import read_folder, write_folder
from schedweb.site.backup.restore import backup_restore
from schedweb.site.backup.save import backup_save
from tests.builders import key, node
from tests.jobspec.helpers import job_of
from tests.shipping.databases import database_at

STICKY = "ephemeral_disk {sticky = true}"


def unaware(job):
    """The job as a mapping without `sticky` would have read it."""
    return replace(job, groups=(replace(job.groups[0], sticky=False),))


def sticky_versions():
    return [row.value.groups[0].sticky for row in models.JobVersion.objects.order_by("pk")]


@pytest.fixture
def old(main):
    main.add(node("a", drivers={"exec": True}))
    main.run(unaware(job_of(group=STICKY)))
    main.call(jobs.job_scale, key=key("web"), group="app", count=3)
    main.work()
    for model in (models.JobVersion, models.JournalEntry, models.Checkpoint):
        model.objects.update(mapping_version=0)
    return main


def test_every_version_is_derived_once_and_no_work_restarts(old, django_assert_num_queries):
    running, evaluations = old.live("web"), old.evaluations()
    derive_outdated_jobs()
    assert sticky_versions() == [True, True]
    (group,) = old.snapshot.job(key("web")).groups  # this process had the older one cached
    assert (group.sticky, group.count) == (True, 3)
    assert old.evaluations() == evaluations
    assert cluster_faults(old.row) == []
    old.run(job_of(group=f"count = 3; {STICKY}"))
    assert [each.id for each in old.live("web")] == [each.id for each in running]
    with django_assert_num_queries(1):
        derive_outdated_jobs()


def test_a_mirror_s_jobs_are_derived_too(db):
    mirror = clusters.cluster_create(user=None, name="prod", settings={"mode": "mirror"})
    with cluster_write(mirror, None, allow_mirror=True) as write:
        write.apply(Change.of(unaware(job_of(group=STICKY))))
    models.JobVersion.objects.update(mapping_version=0)
    derive_outdated_jobs()
    assert load_afresh(mirror).job(key("web")) == job_of(group=STICKY)


@pytest.mark.slow
def test_a_restored_backup_is_derived(old, tmp_path):
    backup_save(backup := io.BytesIO())
    with database_at(tmp_path / "restored.sqlite3"):
        backup_restore(io.BytesIO(backup.getvalue()), replace=False)
        assert sticky_versions() == [True, True]


def test_a_folder_of_an_earlier_release_is_derived(old, tmp_path):
    exported = old.call(transfer.cluster_export)
    write_folder(tmp_path, exported)
    manifest = json.loads((tmp_path / "schedweb.json").read_text())
    del manifest["mapping_version"]
    (tmp_path / "schedweb.json").write_text(json.dumps(manifest))
    change = read_folder(tmp_path).change
    assert [job.groups[0].sticky for job in change.jobs.values()] == [True, True]
    assert {at: unaware(job) for at, job in change.jobs.items()} == exported.change.jobs
    assert change.allocations == exported.change.allocations
