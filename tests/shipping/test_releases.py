"""What a release has written, every later one must read."""

from importlib.metadata import version

import pytest
from django.conf import global_settings
from django.contrib.auth import authenticate
from django.test import Client
from django.urls import reverse

from schedweb.control import models
from schedweb.control.selectors.metrics import cluster_figures
from schedweb.control.services.mirrors import stored_connection
from schedweb.control.services.tokens import token_authenticate
from schedweb.control.worker.turn import work_until_idle
from tests.shipping import keep, sample
from tests.support import PASSWORD, missing

KEPT = sorted(keep.KEPT.glob("*/"))
each_release = pytest.mark.parametrize(
    "release", KEPT or [None], ids=[folder.name for folder in KEPT] or ["today"], indirect=True
)


def test_this_release_has_been_kept():
    if not (keep.KEPT / version("schedweb")).is_dir():
        missing("this release has no sample: run python -m tests.shipping.keep")


@each_release
def test_its_database_is_migrated_and_read_and_goes_on_working(
    release, run, use, tmp_path, settings, rf
):
    use(release.unpack(tmp_path / "old.sqlite3"))
    run("link", "ada")  # any command that migrates
    run("check")
    release.assert_whole()
    assert any(fact["preemptions"] for fact in _decisions(release.facts["demo"]))
    assert release.facts["demo"]["stranded"]
    assert release.facts["demo"]["harmful losses"]

    settings.PASSWORD_HASHERS = [*settings.PASSWORD_HASHERS, *global_settings.PASSWORD_HASHERS]
    _read_pages(authenticate(rf.get("/"), username="ada", password=PASSWORD))
    (only,) = sample.api("clusters/", sample.LIMITED_TOKEN)["results"]
    assert only["name"] == "metal"
    assert token_authenticate(sample.REVOKED_TOKEN) is None
    assert stored_connection(models.Mirror.objects.get()).token == sample.MIRROR_TOKEN

    work_until_idle()
    assert models.Allocation.objects.filter(job_id="pending", desired="run").count() == 1
    run("check")


@each_release
def test_its_backup_is_restored_into_postgres(release, run, use, new_database):
    use(new_database("postgres"))
    run("restore", release.backup)
    release.assert_whole()
    run("check")


@each_release
def test_its_database_is_backed_up_before_migrating_and_keeps_its_metrics(
    release, run, use, new_database, tmp_path
):
    use(release.unpack(tmp_path / "old.sqlite3"))
    run("backup", tmp_path / "old.backup")
    use(new_database("sqlite"))
    run("restore", tmp_path / "old.backup")
    release.assert_whole()
    assert cluster_figures(models.Cluster.objects.get(name="demo")).totals.placements > 0
    assert not models.ProcessHeartbeat.objects.exists()


def _decisions(facts):
    return [fact for name, fact in facts.items() if name.startswith("evaluations/")]


def _read_pages(user):
    browser = Client()
    browser.force_login(user, backend="django.contrib.auth.backends.ModelBackend")

    def read(path, expected=""):
        page = browser.get(path)
        assert page.status_code == 200, path
        assert expected in page.text, path

    for cluster in models.Cluster.objects.all():
        root = f"/c/{cluster.name}/"
        for page in ("", "nodes/", "allocations/", "reservations/", "queue/", "events/"):
            read(root + page, cluster.name)
        for event in cluster.event_set.filter(job_id__isnull=False)[:3]:
            read(f"{root}events/?job={event.job_id}", event.reason)
        for job in cluster.job_set.all():
            read(reverse("job", args=[cluster.name, job.key]), job.job_id)
        for row in cluster.evaluation_set.all():
            read(f"{root}evaluations/{row.evaluation_id}/", row.job_id)
