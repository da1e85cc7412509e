from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection
from typer.testing import CliRunner

from schedweb.cli import export, importing
from schedweb.cli.main import app
from schedweb.control import models
from schedweb.control.selectors.evaluations import evaluation_latest
from schedweb.control.services import transfer
from schedweb.control.services.clusters import cluster_update
from schedweb.control.services.jobs import job_purge, job_submit
from schedweb.control.services.reservations import reservation_create
from schedweb.control.services.transfer import cluster_export
from schedweb.control.store.load import load_with_history
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.reservation import Owner, Reservation
from schedweb.formats.nomad import client
from schedweb.jobspec import job_source, read_job
from tests.builders import key
from tests.support import free_port

JOB = """job "big" {
  group "app" {
    count = 3
    task "main" {
      driver = "docker"
      config { image = "app" }
      resources { memory = 3000 }
    }
  }
}"""


@pytest.fixture
def run(db, monkeypatch, tmp_path):
    """The command, in a folder with nodes.csv, on the tests' database."""
    for command in (importing, export):
        monkeypatch.setattr(command, "start_django", lambda: None)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "nodes.csv").write_text("name,cpu,memory\na,4000,4096\nb,4000,4096\n")
    return lambda line: CliRunner().invoke(app, line.split())


def test_an_export_is_of_one_moment_and_keeps_no_writer_waiting(cluster, monkeypatch):
    def submit():
        with closing(connection):
            job_submit(cluster=cluster, user=None, job=read_job(job_source(JOB)).job)

    def load_during_a_write(row):
        with ThreadPoolExecutor() as elsewhere:
            elsewhere.submit(submit).result(20)
        return load_with_history(row)

    monkeypatch.setattr(transfer, "load_with_history", load_during_a_write)
    assert not cluster_export(cluster=cluster, user=None).change.jobs
    assert models.Job.objects.exists()


def test_a_dry_run_previews_an_inventory_and_changes_nothing(run):
    result = run("import nodes.csv --cluster lab --dry-run")
    assert "+ a: 4,000 MHz, 4,096 MB, in dc1, pool default" in result.stdout
    assert "Default disk for 2 nodes" in result.stderr
    assert not models.Cluster.objects.exists()


def test_importing_again_tells_what_changed(run, tmp_path):
    assert "2 added" in run("import nodes.csv --cluster lab").stdout
    (tmp_path / "nodes.csv").write_text("name,cpu,memory,pool\na,4000,4096,\nb,4000,4096,gpu\n")
    assert run("import nodes.csv --cluster lab").stdout.splitlines() == [
        "~ b: pool default -> gpu",
        'Cluster "lab": 0 added, 1 changed, 1 unchanged.',
    ]
    assert models.Node.objects.get(name="b").pool == "gpu"


def test_a_refused_file_imports_nothing(run, tmp_path):
    (tmp_path / "nodes.csv").write_text("name,cpu,memory\na,4000,4096\nb,fast,4096\n")
    result = run("import nodes.csv --cluster lab")
    assert result.exit_code == 2
    assert "nodes.csv: row 3, column cpu" in result.stderr
    assert not models.Cluster.objects.exists()


def test_a_nomad_that_cannot_be_read_leaves_no_cluster(run, monkeypatch):
    monkeypatch.setattr(client, "PAUSES", ())
    monkeypatch.setenv("NOMAD_ADDR", address := f"http://127.0.0.1:{free_port()}")
    result = run("import nomad --cluster prod")
    assert result.exit_code == 2
    assert f"Cannot read Nomad at {address}" in result.stderr
    assert not models.Cluster.objects.exists()


def test_advice_on_an_export_names_the_reservations_that_lack_room(run, cluster, work):
    run("import nodes.csv --cluster main")
    for name, memory in (("spare", 100), ("too-large", 9000)):
        reservation = Reservation(name, 100, memory, owners=(Owner("db"),))
        reservation_create(cluster=cluster, user=None, reservation=reservation)
    work()
    run("export out")
    for name, question in (
        ("too-large", ["capacity", "growth", "--shape", "cpu=4000 memory=1024"]),
        ("spare", ["resilience", "--by", "datacenter"]),
        ("spare", ["what-if", "lose datacenter=dc1"]),
    ):
        assert f"\n  {name}: 0/" in CliRunner().invoke(app, [*question, "--cluster", "out"]).stdout


def test_an_export_comes_back_whole_with_its_short_job_explained(run, cluster, work):
    run("import nodes.csv --cluster main")
    cluster_update(cluster=cluster, user=None, settings={"strategy": "tight", "retention_days": 2})
    job_submit(cluster=cluster, user=None, job=read_job(job_source(JOB)).job)
    for name, memory in (("spare", 100), ("too-large", 9000)):
        reservation = Reservation(name, 100, memory, owners=(Owner("db"),))
        reservation_create(cluster=cluster, user=None, reservation=reservation)
    work()
    assert "2 nodes, 1 job and 2 active allocations" in run("export out").stdout
    report = run("import out --cluster copy").stdout
    assert "big.app: 2 of 3 placed" in report
    assert "Reservation too-large: 0/2 nodes are available" in report
    work()

    copy = models.Cluster.objects.get(name="copy")
    assert "2 short of memory" in evaluation_latest(copy, key("big")).summary
    assert (
        "short of memory" in models.Reservation.objects.get(cluster=copy, name="too-large").message
    )
    before, after = (cluster_export(cluster=one, user=None) for one in (cluster, copy))
    assert snapshot_of(copy).waiting.keys() == before.change.waiting.keys()
    after.change.waiting = before.change.waiting  # it has been tried once more
    assert after == before
    assert "already a cluster" in run("import out --cluster copy").stderr


def test_a_past_moment_is_exported(clock, run, work):
    run("import nodes.csv --cluster prod")
    job_submit(cluster=models.Cluster.objects.get(), user=None, job=read_job(job_source(JOB)).job)
    work()
    then = snapshot_of(models.Cluster.objects.get())
    clock.advance(60)
    job_purge(cluster=models.Cluster.objects.get(), user=None, key=key("big"))
    work()
    assert "1 job and 2 active allocations" in run("export then --at 2027-01-15T08:00:30").stdout
    assert run("import then --cluster copy").exit_code == 0
    copy = snapshot_of(models.Cluster.objects.get(name="copy"))
    assert (copy.jobs, copy.allocations) == (then.jobs, then.allocations)
    assert "before the history" in run("export early --at 2027-01-14").stderr
