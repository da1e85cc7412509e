"""Backing up, restoring, and moving between SQLite and PostgreSQL."""

import gzip
import io
import json
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.apps import apps
from django.db import connection, connections

from schedweb.control import models
from schedweb.control.encryption import decrypt
from schedweb.control.services.clusters import cluster_create
from schedweb.control.services.mirrors import stored_connection
from schedweb.control.store import locks
from schedweb.control.store.lease import Lease
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.worker.turn import work_until_idle
from schedweb.site.backup.save import backup_save
from tests.builders import key
from tests.shipping import sample

both_databases = pytest.mark.parametrize("kind", ["sqlite", "postgres"])


@pytest.fixture
def original(release, use, tmp_path):
    use(release.unpack(tmp_path / "original.sqlite3"))


def rows():
    """Every row of every model, less what a restore changes on purpose."""
    changed = {
        models.Cluster: ("index", "stamp", "horizon"),
        models.Mirror: ("sealed_token",),
        models.Channel: ("sealed_url",),
    }
    found = {}
    for model in apps.get_models(include_auto_created=True):
        names = [f.attname for f in model._meta.fields if f.name not in changed.get(model, ())]
        own = model._base_manager.order_by("pk")
        if model in (models.AuditEntry, models.JournalEntry):
            own = own.exclude(action="backup.restore")
        found[model._meta.label] = list(own.values(*names))
    return found


def metal():
    return models.Cluster.objects.get(name="metal")


def test_moving_to_postgres_and_back_keeps_every_row(
    original, run, use, new_database, tmp_path, settings
):
    before = rows()
    assert Lease.take(models.Cluster, metal().pk, hung_after=60)  # its worker is not restored
    run("backup", tmp_path / "sqlite.gz")
    assert stat.S_IMODE((tmp_path / "sqlite.gz").stat().st_mode) == 0o600

    use(new_database("postgres"))
    settings.SECRET_KEY = "another site has another key"
    assert "Restored 3 clusters and 2 users" in run("restore", tmp_path / "sqlite.gz").stdout
    assert rows() == before
    assert stored_connection(models.Mirror.objects.get()).token == sample.MIRROR_TOKEN
    assert decrypt(models.Channel.objects.get().sealed_url) == sample.CHANNEL_URL
    piped = run("backup", "-").stdout_bytes

    work_until_idle()  # new rows, so each table's sequence must have moved past the old ones
    assert models.Allocation.objects.filter(job_id="pending").count() == 1
    cluster_create(user=None, name="new")
    run("token", "carol", "--role", "viewer", "--cluster", "new")
    run("check")

    use(new_database("sqlite"))
    run("restore", "-", input=piped)
    assert rows() == before


@both_databases
def test_a_backup_is_of_one_moment_and_a_restore_returns_to_it(
    kind, release, run, use, new_database, monkeypatch
):
    use(new_database(kind))
    run("restore", release.backup)
    before, other = rows(), connection.copy()

    def submit_elsewhere():
        connections["default"] = other
        sample.submit(metal(), "meanwhile")
        work_until_idle()

    class Disturbed(io.BytesIO):
        def write(self, data):
            if not self.tell():
                with ThreadPoolExecutor() as pool:
                    pool.submit(submit_elsewhere).result(60)
            return super().write(data)

    other.inc_thread_sharing()
    backup_save(backup := Disturbed())
    assert key("meanwhile") in snapshot_of(later := metal()).jobs

    monkeypatch.setattr(locks, "EXCLUSIVE_WAIT_SECONDS", 0)
    assert "in use" in run("restore", "--replace", release.backup, code=2).stderr
    monkeypatch.setattr(locks, "EXCLUSIVE_WAIT_SECONDS", 30)
    other.close()
    assert "holds 3 clusters and 2 users" in run("restore", release.backup, code=2).stderr
    cut_short = backup.getvalue()[:-4]
    assert "damaged" in run("restore", "--replace", "-", input=cut_short, code=2).stderr
    assert models.Job.objects.filter(job_id="meanwhile").exists()

    run("restore", "--replace", "-", input=backup.getvalue())
    assert rows() == before
    assert metal().index > later.index
    assert key("meanwhile") not in snapshot_of(metal()).jobs  # though this process had it cached


def _with_header(lines, **fields):
    return [json.dumps(json.loads(lines[0]) | fields).encode(), *lines[1:]]


@pytest.mark.parametrize(
    ("spoil", "hint"),
    [
        (lambda lines: [b"name,cpu"], "not a file that `schedweb backup` wrote"),
        (lambda lines: _with_header(lines, schedweb_backup=2), "newer schedweb"),
        (lambda lines: _with_header(lines, migrations=[["control", "9999"]]), "newer schedweb"),
        (lambda lines: lines[:-1], "cut short"),
    ],
)
def test_a_file_that_cannot_be_restored_leaves_nothing(
    spoil, hint, release, run, use, new_database
):
    use(new_database("sqlite"))
    lines = spoil(gzip.decompress(release.backup.read_bytes()).splitlines())
    assert hint in run("restore", "-", input=gzip.compress(b"\n".join(lines)), code=2).stderr
    assert connection.introspection.table_names() == []


def test_a_backup_that_would_mislead_says_so(original, run, use, new_database, tmp_path, settings):
    settings.SECRET_KEY = "not the server's"
    assert "cannot read 2 of the mirrors' tokens" in run("backup", tmp_path / "a.gz").stderr
    assert "already exists" in run("backup", tmp_path / "a.gz", code=2).stderr
    assert "Cannot write" in run("backup", tmp_path / "nowhere" / "a.gz", code=2).stderr
    use(new_database("sqlite"))
    assert "database is empty" in run("backup", tmp_path / "b.gz", code=2).stderr
    assert [path.name for path in tmp_path.iterdir() if "sqlite3" not in path.name] == ["a.gz"]
