"""A database that is down, full or read-only is named as such, and blamed on nobody."""

import psycopg
import pytest
from django.db import InternalError, OperationalError, connection

from schedweb.control import models
from schedweb.control.dispatch import WORK_TASK
from schedweb.control.outages import outage_message
from schedweb.control.selectors.invariants import cluster_faults, database_faults
from schedweb.control.store import history, sql
from schedweb.site.celery import app
from tests.builders import job, node
from tests.faults.clusters import job_text


def raising(kind, sqlstate):
    """As Django passes on what PostgreSQL's driver raises."""

    def fail(*_):
        raise kind from psycopg.errors.lookup(sqlstate)()

    return fail


@pytest.mark.parametrize(
    ("kind", "sqlstate", "cause"),
    [
        (OperationalError, "53100", "its disk is full"),
        (OperationalError, "57P01", "it is busy or down"),
        (InternalError, "25P03", "it is busy or down"),
        (InternalError, "25006", "it is read-only"),
    ],
)
def test_an_outage_leaves_an_evaluation_pending(main, monkeypatch, kind, sqlstate, cause):
    evaluation_id = main.submit(job("web"))
    monkeypatch.setattr(history, "save_records", raising(kind, sqlstate))
    with pytest.raises(kind) as caught:
        main.work()
    assert outage_message(caught.value) == f"The database cannot do this now: {cause}."
    assert main.evaluation(evaluation_id).status == "pending"


def test_a_decision_that_is_too_big_for_the_database_fails(main, monkeypatch):
    save, refuse = history.save_records, raising(OperationalError, "54000")
    monkeypatch.setattr(history, "save_records", lambda id, all: refuse() if all else save(id, all))
    assert main.run(job("web")).status == "failed"


def test_a_task_outlasts_an_outage(main, monkeypatch, caplog):
    evaluation_id = main.submit(job("web"))
    monkeypatch.setattr(history, "save_records", raising(OperationalError, "57P01"))
    app.loader.import_default_modules()
    app.tasks[WORK_TASK].run(main.row.pk)
    assert "it is busy or down" in caplog.text
    assert main.evaluation(evaluation_id).status == "pending"


@pytest.fixture
def fill_the_disk(db):
    """From then on SQLite may use no more pages, and fails as it does on a full disk."""
    if connection.vendor != "sqlite":
        pytest.skip("PostgreSQL has no limit on a database's size")

    def fill():
        sql.execute("VACUUM")
        sql.fetch("PRAGMA max_page_count = 1")  # it stays at the present size

    yield fill
    connection.close()


def test_a_full_database_refuses_a_write_whole_and_says_why(main, admin, api_of, fill_the_disk):
    api = api_of(admin)
    main.add(node("a"))
    text = job_text("big", request="x" * 50_000)
    parsed = api.post("/v1/jobs/parse", {"JobHCL": text}).json()
    fill_the_disk()
    answers = [
        api.post("/api/v1/clusters/main/jobs/", {"hcl": text}),
        api.post("/v1/jobs", {"Job": parsed}),
    ]
    for answer in answers:
        assert (answer.status_code, "its disk is full" in answer.text) == (503, True)
    assert not models.Job.objects.exists()
    assert api.get("/api/v1/clusters/main/nodes/").json()["count"] == 1
    assert database_faults() + cluster_faults(main.row) == []
