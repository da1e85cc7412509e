"""What the pages say of a job is so today, and the API says the same."""

import re

import pytest
from django.urls import reverse
from msgspec.structs import replace

from schedweb.control import models
from schedweb.control.selectors import shortfalls
from schedweb.control.services import (
    allocations,
    deployments,
    jobs,
    launches,
    nodes,
    reservations,
    retention,
    transfer,
)
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.job import Parameterized, UpdatePolicy, VolumeRequest
from schedweb.domain.reservation import Reservation
from schedweb.engine.state.change import Change
from tests.builders import constraint, distinct_hosts, group, job, key, node
from tests.web.reading import funnel_of, rows_of, text_of

CANARY = UpdatePolicy(1, canary=1)


@pytest.fixture
def read(client):
    return lambda path="": text_of(client.get(f"/c/main/{path}"))


@pytest.fixture
def ask(api_of, operator):
    api = api_of(operator)

    def get(path):
        answer = api.get(f"/api/v1/clusters/main/{path}")
        assert answer.status_code == 200, answer.content
        document = answer.json()
        return document.get("results", document) if isinstance(document, dict) else document

    return get


def add_nodes(driver, number):
    driver.add(*(node(f"n{at:02}") for at in range(number)))


def steer(driver, service, **arguments):
    deployment = driver.snapshot.deployments[key("web")]
    driver.call(service, key=key("web"), deployment_id=deployment.id, **arguments)
    driver.work()


def start_canary(driver, before, after, **fields):
    driver.run(job("web", group(count=before, update=CANARY, **fields)))
    return driver.run(job("web", group(count=after, update=CANARY, image="2", **fields)))


def test_a_system_jobs_funnel_counts_each_node_once_and_its_table_shows_what_fails(demo, client):
    page = client.get(f"/c/{demo.name}/jobs/default/node-exporter/nodes/")
    counts = funnel_of(page)
    assert counts == sorted(counts, reverse=True)
    assert counts[0] == 60
    rows = [row for row in page.text.split("<tr") if '<td class="name">' in row]
    lacking = 60 - counts[-1]
    assert lacking > 0
    assert all('class="failed"' in row for row in rows[:lacking])
    assert all("has it" in row for row in rows[lacking:])


def test_a_finished_sysbatch_job_covers_the_nodes_where_it_ran(main, read):
    add_nodes(main, 2)
    main.run(job("sweep", type="sysbatch"))
    for each in main.live("sweep"):
        main.call(allocations.allocation_report, allocation_id=each.id, status="complete")
    main.work()
    assert "It is on every node." in read("jobs/default/sweep/")
    assert read("jobs/default/sweep/nodes/").count("runs or ran") == 2


@pytest.fixture
def nearest_removed(clock, main):
    main.add(node("near", memory=8000), node("far", memory=4000))
    main.run(job("big", group(memory=9000)))
    clock.advance(120)
    main.call(nodes.node_remove, node_id="near")
    main.work()


@pytest.mark.usefixtures("nearest_removed")
def test_a_shortfall_is_todays(read, ask, clock):
    for path in ("", "queue/", "jobs/default/big/"):
        assert "nearest: far" in read(path)
        assert "nearest: near" not in read(path)
        assert "As of its last attempt" not in read(path)
    (entry,) = ask("queue/")
    assert "0/1 nodes" in entry["why"]
    assert entry["as_of"] == clock.now


@pytest.mark.usefixtures("nearest_removed")
def test_with_no_time_to_decide_again_a_shortfall_has_its_age(
    read, ask, client, clock, monkeypatch
):
    monkeypatch.setattr(shortfalls, "PROCESSOR_SECONDS", 0)
    for path in ("", "queue/", "jobs/default/big/"):
        assert re.search(r"nearest: near.{,30}As of its last attempt, 2m ago", read(path))
    assert ask("queue/")[0]["as_of"] == ask("jobs/big/")["decided_at"] == clock.now - 120
    assert rows_of(client.get("/c/main/queue/?export=entries"))[0]["why as of"].endswith(
        "08:00:00Z"
    )


def test_every_event_keeps_leading_to_the_record_that_it_tells_of(clock, main, ask):
    main.add(node("a"))
    main.run(job("big", group(memory=9000)))

    def retry_with_and_without_a_second_node():
        for change in (
            lambda: main.add(node("b")),
            lambda: main.call(nodes.node_remove, node_id="b"),
        ):
            change()
            for _ in range(2):
                clock.advance(301)
                main.work()

    retry_with_and_without_a_second_node()
    stored = models.Evaluation.objects.count(), models.DecisionRecord.objects.count()
    retry_with_and_without_a_second_node()
    assert (models.Evaluation.objects.count(), models.DecisionRecord.objects.count()) == stored

    clock.advance(30 * retention.DAY)
    retry_with_and_without_a_second_node()
    retention.cluster_prune(main.row)
    events = ask("events/?reason=FailedScheduling")
    assert len(events) == 2
    for event in events:
        assert ask(f"evaluations/{event['evaluation']}/")["summary"] == event["message"]


def test_a_growing_canary_rollout_is_deploying_with_the_same_counts_everywhere(main, read, ask):
    add_nodes(main, 3)
    first = start_canary(main, 3, 6)
    assert "deploying 3 of 6 placed, and 1 canary" in read("jobs/default/web/")
    assert " Scale " not in read("jobs/default/web/")
    assert "deploying 3 of 6" in read("jobs/")
    assert "Every job has what it asked for or is on its way" in read()
    page = read(f"evaluations/{first.evaluation_id}/")
    assert "3 of 6 placed, starting 1 canary" in page
    assert "Nodes for the other 3 are sought after promotion." in page
    for shown in (ask("jobs/web/"), ask("jobs/")[0]):
        counts = [shown[name] for name in ("condition", "placed", "wanted", "canaries")]
        assert counts == ["deploying", 3, 6, 1]
    steer(main, deployments.deployment_promote)
    assert "running 6 of 6 placed" in read("jobs/default/web/")


def test_a_rollout_that_cannot_go_on_says_why_before_and_after_promotion(main, read, client):
    add_nodes(main, 12)
    first = start_canary(main, 11, 14, constraints=(distinct_hosts(),))
    first_page = f"evaluations/{first.evaluation_id}/"
    for path in ("", "jobs/default/web/", first_page):
        assert re.search(r"After promotion, \d allocations would .*distinct_hosts", read(path))
    steer(main, deployments.deployment_promote)
    for path in ("", "jobs/default/web/", first_page):
        assert "distinct_hosts is on. The rollout cannot go on until 2 more have" in read(path)
    assert "rollout held up" in read(first_page)
    assert "verdict good" not in client.get(f"/c/main/{first_page}").text


@pytest.mark.parametrize(
    ("service", "arguments", "cause"),
    [
        (deployments.deployment_fail, {}, "Its deployment failed"),
        (deployments.deployment_pause, {"paused": True}, "Its deployment is paused"),
    ],
)
def test_a_halted_rollout_is_degraded_from_when_it_halted(
    clock, main, read, service, arguments, cause
):
    add_nodes(main, 3)
    start_canary(main, 3, 6)
    clock.advance(7200)
    steer(main, service, **arguments)
    clock.advance(60)
    assert f"Degraded for 1m. {cause}" in read("jobs/default/web/")


def test_a_canary_that_found_no_node_is_not_offered_for_promotion(main, read):
    add_nodes(main, 2)
    start_canary(main, 2, 2, constraints=(distinct_hosts(),))
    page = read("jobs/default/web/")
    assert "so 2 allocations still run an older version" in page
    assert "Promote" not in page


def test_a_whole_job_with_a_paused_rollout_is_not_called_deploying(main, read):
    add_nodes(main, 3)
    start_canary(main, 3, 3)
    steer(main, deployments.deployment_pause, paused=True)
    assert "paused 3 of 3" in read("jobs/")


def test_a_system_job_is_stuck_from_when_it_lost_its_last_node(clock, main, read):
    main.add(node("a", meta={"gpu": "yes"}), node("b"))
    main.run(job("agent", type="system", constraints=(constraint("meta.gpu", "=", "yes"),)))
    clock.advance(7200)
    main.call(nodes.node_remove, node_id="a")
    main.work()
    clock.advance(60)
    assert "Stuck for 1m." in read("jobs/default/agent/")


@pytest.mark.parametrize("others", [0, 1], ids=["nowhere else fits", "another node fits"])
def test_a_node_that_a_reservation_keeps_from_a_job_names_it(main, read, ask, others):
    main.add(node("held"))
    main.call(reservations.reservation_create, reservation=Reservation("launch-day", 100, 8000))
    main.work()
    main.add(node("tiny", memory=500), *(node(f"free{at}") for at in range(others)))
    evaluation = main.run(job("web", group(memory=1000)))
    then, now = f"evaluations/{evaluation.evaluation_id}/", "jobs/default/web/nodes/"
    for path in (then, now):
        assert read(path).count("short) held by reservation launch-day") == 1
    for path in (f"{then}why-not/?node=held", f"{now}?node=held"):
        assert "room is held by reservation launch-day" in read(path)
    for path in (f"{then}nodes/", "jobs/web/nodes/"):
        kept = {row["node"]: row["reservations"] for row in ask(path)}
        assert (kept["held"], kept["tiny"]) == (["launch-day"], [])


@pytest.mark.parametrize("settles_between", [True, False])
def test_a_job_under_a_purged_name_starts_with_no_history(clock, main, read, ask, settles_between):
    add_nodes(main, 1)
    old = main.run(job("web", group(count=2, update=CANARY)))
    main.call(jobs.job_purge, key=key("web"))
    if settles_between:
        main.work()
    new = main.run(job("web", group(count=2, update=CANARY)))

    own = {allocation.id for allocation in main.live("web")}
    assert {each["id"] for each in ask("allocations/?job=web")} == own
    assert [(e["id"], e["trigger"]) for e in ask("evaluations/?job=web")] == [
        (new.evaluation_id, "job-register")
    ]
    assert len(ask("deployments/?job=web")) == 1
    assert {event["count"] for event in ask("events/?job=web")} == {1}
    assert len(ask("events/?reason=Scheduled")) == 2  # the cluster's timeline has both
    assert read("jobs/default/web/allocations/").count("web.app[") == 2
    assert read("jobs/default/web/events/").count("Scheduled") == 1
    assert read("jobs/default/web/evaluations/").count("2 of 2 placed.") == 1
    assert "Go to the job" not in read(f"evaluations/{old.evaluation_id}/")


def test_a_job_under_a_purged_name_has_launched_nothing(clock, main, read):
    render = job("render", type="batch", parameterized=Parameterized())
    main.submit(render)
    clock.advance(1)
    main.call(launches.job_dispatch, key=key("render"), meta={}, payload=b"")
    assert "render/dispatch-" in read("jobs/default/render/")
    main.call(jobs.job_purge, key=key("render"))
    clock.advance(1)
    main.submit(render)
    assert "It has launched nothing yet." in read("jobs/default/render/")


def test_a_dispatched_job_shows_its_input_to_those_who_may_read_sources(
    main, client, client_of, viewer
):
    main.submit(job("render", type="batch", parameterized=Parameterized(meta_required=("file",))))
    child = main.call(
        launches.job_dispatch,
        key=key("render"),
        meta={"file": "<b>.mov"},
        payload=b"caf\xc3\xa9 \xff",
    ).job
    url = reverse("job", args=["main", child.key])
    assert r"file <b>.mov Payload 7 bytes café \xff" in text_of(client.get(url))
    assert not re.search(r"\.mov|café", client_of(viewer).get(url).text)


def test_a_job_whose_evaluation_failed_says_so(main, read, settings):
    add_nodes(main, 1)
    settings.EVALUATION_SECONDS = -1
    main.run(job("web"))
    assert "It was not decided within the limit" in read()


def test_an_imported_job_whose_deployment_had_failed_does_not_wait(main, drive):
    main.add(node("a"))
    start_canary(main, 3, 6, memory=2000)
    steer(main, deployments.deployment_promote)
    steer(main, deployments.deployment_fail)
    contents = transfer.cluster_export(cluster=main.row, user=None)
    copy = drive(transfer.cluster_import(user=None, name="copy", contents=contents))
    copy.work()
    assert copy.snapshot.waiting == main.snapshot.waiting == {}


def test_why_not_asks_which_of_two_nodes_of_one_name_is_meant(main, read, api_of, operator):
    main.add(*(replace(node(id), name="twin") for id in ("id-1", "id-2")))
    main.run(job("web"))
    assert "Choose one: id-1, id-2." in read("jobs/default/web/nodes/?node=twin")
    answer = api_of(operator).get("/api/v1/clusters/main/jobs/web/why-not/?node=twin")
    assert "id-1 or id-2" in answer.json()["errors"][0]["message"]


@pytest.mark.parametrize("kind", ["batch", "sysbatch"])
def test_a_finished_job_whose_allocations_were_collected_is_complete(main, read, kind):
    add_nodes(main, 1)
    with cluster_write(main.row, None) as write:
        write.apply(Change.of(job("report", type=kind, finished=True)))
    assert "report complete" in read("jobs/")


def test_each_index_that_lacks_its_volume_is_explained(main, read):
    main.add(node("a", volumes={"data[1]": False}))
    own_volume = VolumeRequest("data", "data", per_alloc=True)
    evaluation = main.run(job("db", group(count=3, volumes=(own_volume,))))
    page = read(f"evaluations/{evaluation.evaluation_id}/")
    assert re.search(r"1 of 3 placed. For app\[0\], 0/1 .* For app\[2\], 0/1 ", page)
    assert "How the nodes narrow down for app[0]" in page
    assert "For app[0], " in read()


def test_a_system_update_that_does_not_fit_counts_its_node_once(main, read):
    main.add(node("small", memory=1000), node("large"))
    main.run(job("agent", type="system"))
    main.run(job("agent", group(memory=2000), type="system"))
    assert "degraded on 2 of 2 suitable nodes" in read("jobs/default/agent/")
    assert "An older version keeps running on 1 of those." in read("jobs/default/agent/events/")
