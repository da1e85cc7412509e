"""Children and versions share a long text, which lasts for as long as any of them."""

import io

import pytest
from msgspec.structs import replace

from schedweb.control import models
from schedweb.control.models.jobs import shared_text
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.selectors.jobs import job_version_get
from schedweb.control.services import clusters, jobs, launches
from schedweb.control.services.job_upgrades import derive_outdated_jobs
from schedweb.control.services.retention import DAY, cluster_prune
from schedweb.control.services.transfer import cluster_export, cluster_import
from schedweb.control.store.save import as_json
from schedweb.control.store.snapshots import load_afresh
from schedweb.formats.folder import read_folder, write_folder
from schedweb.jobspec import job_source, read_job
from schedweb.site.backup.restore import backup_restore
from schedweb.site.backup.save import backup_save
from tests.builders import key
from tests.shipping.databases import database_at

TEMPLATE = "a line of the template " * 400
PARENT = read_job(
    job_source(f"""
    job "report" {{
      type = "batch"
      parameterized {{}}
      task "main" {{
        driver = "docker"
        template {{
          destination = "local/out"
          data        = "{TEMPLATE}"
        }}
      }}
    }}""")
).job


@pytest.fixture
def family(main):
    """The children find no node, so they stay."""
    main.submit(PARENT)
    for _ in range(3):
        main.call(launches.job_dispatch, key=key("report"), meta={})
    main.work()
    return main


def assert_shared(cluster, count=4):
    """As a process that has just started finds it."""
    shared_text.cache_clear()
    loaded = list(load_afresh(cluster).jobs.values())
    assert [(job.document, job.source) for job in loaded] == [
        (PARENT.document, PARENT.source)
    ] * count
    assert len({(id(job.document), id(job.source)) for job in loaded}) == 1
    assert job_version_get(cluster, loaded[-1].key, 0).value == loaded[-1]
    rows = models.JobVersion.objects.filter(cluster=cluster)
    assert max(len(row.data) for row in rows) < len(TEMPLATE) / 4
    assert models.JournalText.objects.filter(cluster=cluster).count() == 1
    assert cluster_faults(cluster) == []


def test_children_share_their_parents_text(family):
    assert_shared(family.row)
    assert load_afresh(family.row) == family.snapshot


def test_the_text_outlives_the_parent_and_the_history_and_goes_with_the_last_child(family, clock):
    def purge_and_prune(keys):
        for each in keys:
            family.call(jobs.job_purge, key=each)
        family.work()
        clock.advance(30 * DAY)
        family.work()
        cluster_prune(family.row)
        family.work()

    purge_and_prune([key("report")])
    assert_shared(family.row, 3)
    purge_and_prune(list(family.snapshot.jobs))
    assert not models.JournalText.objects.exists()


def test_an_old_version_keeps_a_text_that_the_history_has_forgotten(family):
    shorter = read_job(job_source(PARENT.source.text.replace(TEMPLATE, "short"))).job
    for child in [each for each in family.snapshot.jobs if each != key("report")]:
        family.call(jobs.job_purge, key=child)
    family.submit(shorter)
    fork = family.call(clusters.cluster_fork, name="copy")  # its history has only the newest
    shared_text.cache_clear()
    assert job_version_get(fork, key("report"), 0).value.source == PARENT.source


def test_a_fork_has_a_text_of_its_own(family):
    fork = family.call(clusters.cluster_fork, name="copy")
    family.call(clusters.cluster_delete)
    assert_shared(fork)


def test_an_export_has_every_job_whole_and_its_import_shares_again(family, tmp_path):
    write_folder(tmp_path, family.call(cluster_export))
    assert (tmp_path / "jobs.json").read_text().count(TEMPLATE) == 4
    assert_shared(cluster_import(user=None, name="again", contents=read_folder(tmp_path)))


@pytest.mark.slow
def test_a_backup_keeps_it(family, tmp_path):
    backup_save(backup := io.BytesIO())
    with database_at(tmp_path / "restored.sqlite3"):
        backup_restore(io.BytesIO(backup.getvalue()), replace=False)
        assert_shared(models.Cluster.objects.get())


def test_deriving_jobs_again_leaves_it_shared(family):
    for row in models.JobVersion.objects.all():
        row.data = as_json(replace(row.value, priority=1, document="", source=None))
        row.mapping_version = 0
        row.save()
    derive_outdated_jobs()
    assert {job.priority for job in load_afresh(family.row).jobs.values()} == {50}
    assert_shared(family.row)


def test_check_finds_a_text_that_is_lost(family):
    models.JournalText.objects.all().delete()
    assert "Job report, version 0, has lost its text." in cluster_faults(family.row)
