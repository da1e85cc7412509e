"""What each kind of alert is raised for, and what ends it."""

import pytest

from schedweb.control.models import Alert, Mirror
from schedweb.control.selectors.metrics import cluster_figures
from schedweb.control.services import mirrors
from schedweb.control.services.alerts.daily_sweeps import PERIOD, daily_sweeps_set
from schedweb.control.services.allocations import allocation_report
from schedweb.control.services.clusters import cluster_update
from schedweb.control.services.deployments import deployment_fail, deployment_promote
from schedweb.control.services.jobs import job_purge
from schedweb.control.services.launches import job_dispatch
from schedweb.control.services.namespaces import namespace_apply
from schedweb.control.services.nodes import node_set_status
from schedweb.control.services.reservations import reservation_create, reservation_release
from schedweb.control.services.sweep_work import sweeps_work
from schedweb.domain.errors import Refused
from schedweb.domain.namespace import Quota
from schedweb.domain.reservation import Reservation
from schedweb.formats.nomad.connection import Connection
from schedweb.jobspec import job_source, read_job
from tests.alerting import stored_channel
from tests.api.calling import job_file
from tests.builders import group, job, key, node
from tests.support import free_port
from tests.world import IN_SOURCES


def written(*arguments, **parts):
    return read_job(job_source(job_file(*arguments, **parts))).job


def report(night, name, status):
    for allocation in night.live(name):
        night.call(allocation_report, allocation_id=allocation.id, status=status)
    night.work()


def test_an_evicted_job_names_its_evictor_and_no_message_holds_a_jobs_text(night):
    night.call(cluster_update, settings={"preempt": ["service"]})
    text = job_file("web", memory=f"var.{IN_SOURCES}", job="priority = 10")
    night.run(read_job(job_source(f'variable "{IN_SOURCES}" {{ default = 5000 }}\n{text}')).job)
    night.run(written("checkout", memory=5000, job="priority = 80"))
    (start,) = night.passes(60)
    assert start.lines[0].startswith("web has 0 of 1 allocation.")
    assert "Short since 08:00 UTC, when checkout v0 (priority 80) evicted 1" in start.lines[0]
    assert start.lines[1].startswith("Best tried fix for web: memory = ")
    assert IN_SOURCES not in repr(start)


@pytest.mark.parametrize("reverts", ["true", "false"])
def test_a_failed_deployment_is_told_at_once_even_if_it_was_reverted_before_a_look(night, reverts):
    update = f"update {{\ncanary = 1\nauto_revert = {reverts}\n}}"
    for image in "12":
        night.run(written(image=image, job=update))
    assert night.passes(120) == []
    night.call(deployment_fail, key=key("web"), deployment_id="")
    night.work()
    (start,) = night.passes(0)
    assert start.title == "main: the deployment of web failed"
    assert start.lines[0].startswith("The deployment of web version 1 failed.")
    if reverts == "false":
        assert night.passes(300) == []
        night.run(written(image="3"))
    assert night.titles(120) == ["Resolved in main: the deployment of web failed"]
    assert Alert.objects.count() == 1


@pytest.mark.slow
def test_each_deployment_that_fails_is_told_though_the_last_was_never_mended(night):
    night.run(written(job="update { canary = 1 }"))
    for version in (1, 2):
        night.run(written(image=str(version), job="update { canary = 1 }"))
        assert night.passes(30) == []
        night.call(deployment_fail, key=key("web"), deployment_id="")
        (start,) = night.passes(120)
        assert start.lines[0].startswith(f"The deployment of web version {version} failed.")
    assert [each.state for each in Alert.objects.order_by("pk")] == ["resolved", "firing"]
    night.call(job_purge, key=key("web"))
    night.run(written(memory=50_000))  # whose deployment is under way, and mends nothing
    assert night.titles(120).count("Resolved in main: the deployment of web failed") == 2


def test_an_alerts_cause_does_not_outlive_the_facts(night, clock):
    def message():
        return Alert.objects.get(object="web", resolved_at=None).message

    night.run(job("web", group(memory=5000)))
    night.call(node_set_status, node_id="a", status="down")
    night.run(job("urgent", group(memory=5000), priority=90))
    night.passes(60)
    assert "No node is ready" in message()
    night.call(node_set_status, node_id="a", status="ready")
    night.work()
    night.passes(300, step=150)
    assert "urgent v0 (priority 90), submitted at" in message()
    clock.advance(1)
    night.call(job_purge, key=key("web"))
    night.run(job("web", group(memory=50_000)))
    night.passes(60)
    assert "Short since 08:06 UTC, when it was submitted" in message()


def test_an_update_that_finds_no_room_is_missing_in_the_metric_too(night):
    for image in "12":
        night.run(written(memory=5000, image=image, job="update { canary = 1 }"))
    assert cluster_figures(night.row).missing == {key("web"): 1}


def test_a_job_that_gave_its_quota_to_a_canary_says_so_until_that_is_promoted(night):
    night.call(namespace_apply, name="default", fields={"quota": Quota(memory=1000)})
    for image in "12":
        night.run(written(count=4, memory=250, image=image, job="update { canary = 1 }"))
    (start,) = night.passes(60)
    assert start.lines[0].startswith("web has 3 of 4 allocations, and 1 canary on trial.")
    assert "no room beside the canary that awaits promotion" in str(start.lines)
    night.call(deployment_promote, key=key("web"), deployment_id="")
    night.work()
    assert night.titles(120) == ["Resolved in main: job web is short"]


def test_launches_that_keep_failing_are_one_alert_until_one_completes(night_of, reported):
    night = night_of(reported)
    night.add(node("a"))
    never = "reschedule {\nattempts = 0\nunlimited = false\n}"
    night.submit(written("report", job='type = "batch"\nparameterized {}', group=never))
    titles = []
    for status in ("failed", "failed", "failed", "complete"):
        child = night.call(job_dispatch, key=key("report"), meta={}, payload=b"").subject
        night.work()
        report(night, child.id, status)
        titles += night.titles(90)
    assert titles == ["metal: job report is short", "Resolved in metal: job report is short"]


def test_a_reservation_that_cannot_be_met(night):
    night.call(reservation_create, reservation=Reservation("launch", 100, 5000, count=2))
    night.work()
    (start,) = night.passes(60)
    assert start.title == "main: reservation launch cannot be met"
    assert start.lines[0].startswith("Reservation launch lacks 1 of 2 holds. ")
    assert "memory" in start.lines[0]
    assert start.lines[1].startswith("Best tried fix for launch: ")
    night.call(reservation_release, name="launch")
    assert night.passes(60)[0].lines[1] == "Reservation launch has ended."


def test_a_mirror_that_no_worker_reads_is_told_to_every_namespace(night_of, db, clock):
    nowhere = Connection(f"http://127.0.0.1:{free_port()}")
    night = night_of(mirrors.mirror_create(user=None, name="prod", connection=nowhere).cluster)
    shop = stored_channel(night.row, "shop", namespaces=["shop"], after=60)
    Mirror.objects.update(succeeded_at=clock.now)
    assert night.passes(120) == []
    (start,) = night.passes(60)
    assert start.lines[0].startswith("Nomad was last read at 2027-01-15 08:00 UTC. No worker")
    assert shop.delivery_set.get().title == "prod: the mirror is stale"
    Mirror.objects.update(succeeded_at=clock.now)
    assert night.titles(60) == ["Resolved in prod: the mirror is stale"]


def test_the_daily_sweep_tells_of_a_rack_whose_loss_would_now_strand_work(night, clock):
    def next_day():
        clock.advance(PERIOD)
        assert night.passes(0) == []
        sweeps_work()
        return night.passes(60)

    night.add(node("b", memory=4096, meta={"rack": "r2"}))
    with pytest.raises(Refused, match='Did you mean "rack"'):
        night.call(daily_sweeps_set, attributes=["rakc"])
    night.call(daily_sweeps_set, attributes=["rack"])
    night.run(job("small"))
    assert next_day() == []
    night.run(job("web", group(memory=5000)))
    assert night.passes(120) == []
    (start,) = next_day()
    assert start.lines[0].startswith("Losing rack r1 would strand 1 allocation, of web.app.")
    assert next_day() == []
    night.add(node("c", meta={"rack": "r3"}))
    (end,) = next_day()
    assert end.title == "Resolved in main: losing rack r1 would strand work"
