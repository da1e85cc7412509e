"""What probes and Prometheus are told, and what the logs say."""

import json
import logging

import pytest
from django.db import OperationalError
from prometheus_client.parser import text_string_to_metric_families

from schedweb.control.services import clusters, jobs, nodes
from schedweb.control.services.retention import DAY, prune_everything
from schedweb.control.store import history
from schedweb.control.worker import attempts
from schedweb.site.logs import JsonFormatter, TextFormatter
from tests.builders import group, job, node


@pytest.fixture
def submit(cluster):
    nodes.nodes_register(cluster=cluster, user=None, machines=[node("a", memory=4000)])
    return lambda job: jobs.job_submit(cluster=cluster, user=None, job=job).evaluation_id


@pytest.fixture
def scrape(api_of, viewer):
    """Give each sample by its name and its labels' values."""
    client = api_of(viewer)
    return lambda: {
        (sample.name.removeprefix("schedweb_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(client.get("/metrics").text)
        for sample in family.samples
    }


def test_a_probe_may_name_any_host_and_needs_no_tls(client, settings):
    settings.SECURE_SSL_REDIRECT = True
    assert client.get("/healthz", headers={"Host": "10.1.2.3:8000"}).json() == {"status": "ok"}


def test_readiness_names_the_part_that_is_missing(client, db):
    answer = client.get("/healthz?ready")
    assert answer.status_code == 503
    assert answer.json() == {
        "status": "unavailable",
        "database": True,
        "broker": True,
        "worker": False,
    }


def test_metrics_need_a_token_that_may_read(client, client_of, api_of, admin, machine):
    assert client.get("/metrics").status_code == 401
    assert client.get("/metrics", headers={"Authorization": "Bearer sw_no"}).status_code == 401
    assert client_of(admin).get("/metrics").status_code == 401
    assert api_of(machine).get("/metrics").status_code == 403


def test_metrics_show_only_the_users_clusters(cluster, reported, viewer, scrape):
    viewer.is_limited = True
    viewer.save()
    viewer.clusters.add(reported)
    assert {key[1] for key in scrape() if key[0] != "ready"} == {"metal"}


def test_metrics_follow_the_queue(clock, submit, scrape, work):
    submit(job("fits"))
    submit(job("too-big", group(memory=9000)))
    clock.advance(7)
    figures = scrape()
    assert figures["queue_depth", "main", "due"] == 2
    assert figures["queue_age_seconds", "main", "due"] == 7
    work()
    clock.advance(5)
    figures = scrape()
    assert [figures["queue_depth", "main", state] for state in ("due", "blocked")] == [0, 1]
    assert [figures["queue_age_seconds", "main", state] for state in ("due", "blocked")] == [0, 5]


def test_woken_work_has_been_due_only_since_it_was_woken(clock, cluster, submit, scrape, work):
    submit(job("too-big", group(memory=9000)))
    work()
    clock.advance(100)
    nodes.nodes_register(cluster=cluster, user=None, machines=[node("b", memory=16000)])
    clock.advance(2)
    assert scrape()["queue_age_seconds", "main", "due"] == 2


def test_totals_count_what_was_committed_and_outlive_pruning(
    clock, cluster, submit, scrape, work, monkeypatch
):
    clusters.cluster_update(cluster=cluster, user=None, settings={"preempt": ["batch"]})
    submit(job("low", group(count=2, memory=2000), priority=10))
    work()
    submit(job("high", group(memory=2000), type="batch", priority=90))
    work()
    submit(job("crashes"))
    with monkeypatch.context() as patch:
        patch.setattr(attempts, "evaluate", lambda *_, **__: 1 / 0)
        work()
    figures = scrape()
    assert figures["placements_total", "main"] == 3
    assert figures["evictions_total", "main"] == 1
    assert figures["evaluations_total", "main", "failed"] == 1
    assert figures["evaluations_total", "main", "decided"] == 3  # the victim's job tried again
    assert figures["evaluation_seconds_bucket", "main", "+Inf"] == 3
    assert figures["evaluation_seconds_sum", "main"] > 0

    clock.advance(8 * DAY)
    prune_everything()
    assert scrape()["evaluations_total", "main", "failed"] == 1


def test_an_evaluation_is_logged_with_its_id_once_it_is_committed(
    submit, work, caplog, monkeypatch
):
    def refuse(*_):
        raise OperationalError

    evaluation_id = submit(job("web"))
    caplog.set_level(logging.INFO, "schedweb")
    with monkeypatch.context() as patch:
        patch.setattr(history, "save_records", refuse)
        with pytest.raises(OperationalError):
            work()
    work()
    (record,) = caplog.records
    line = json.loads(JsonFormatter().format(record))
    expected = {"cluster": "main", "job": "web", "evaluation": evaluation_id, "status": "complete"}
    assert expected.items() <= line.items()
    assert f'evaluation="{evaluation_id}"' in TextFormatter().format(record)
