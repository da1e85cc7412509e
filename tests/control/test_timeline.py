"""The timeline, the causes and the charts, through the API and the pages."""

import html
import json
import re

import pytest

from schedweb.control.models import Sample, TimelineEntry
from schedweb.control.selectors.timeline import Selection, folded, timeline
from schedweb.control.selectors.trends import pool_samples
from schedweb.control.services import origins, samples
from schedweb.control.services.allocations import allocation_report
from schedweb.control.services.clusters import cluster_update
from schedweb.control.services.jobs import job_purge, job_scale
from schedweb.control.services.nodes import node_remove, node_set_status, nodes_register
from schedweb.control.services.retention import cluster_prune
from schedweb.control.services.samples import sample, sample_everything
from schedweb.domain.job import ReschedulePolicy
from schedweb.jobspec import job_source, read_job
from tests.builders import group, job, key, node
from tests.mirroring import job_text
from tests.web.reading import text_of

API = "/api/v1/clusters/main"


def charts_of(response):
    found = (json.loads(html.unescape(m)) for m in re.findall('data-chart="(.*?)"', response.text))
    return {chart["title"]: chart["points"] for chart in found}


@pytest.fixture
def history(api_of, viewer):
    def get(query="", user=viewer):
        return api_of(user).get(f"{API}/history/?{query}").json()["results"]

    return get


@pytest.fixture
def night(clock, main, operator):
    """From 08:00, a step every five minutes: web runs, two nodes go down, and web is evicted."""

    def then(act):
        act()
        main.work()
        sample(main.row)
        clock.advance(300)

    def lose():
        for id in "cd":
            main.call(node_set_status, user=operator, node_id=id, status="down")

    main.call(cluster_update, settings={"preempt": ["service"]})
    main.add(*map(node, "abcd"))
    then(lambda: main.submit(job("web", group(count=2, memory=8000))))
    then(lose)
    then(lambda: main.submit(job("checkout", group(count=2, memory=8000), priority=80)))
    return main


def test_a_change_has_its_author_and_its_fields(clock, main, operator, history):
    main.add(node("a", meta={"rack": "r1"}), node("b"))
    clock.advance(10)
    main.call(nodes_register, user=operator, machines=[node("a", meta={"rack": "r2"}), node("b")])
    changed, *joined = history()
    assert (changed["at"], changed["index"]) == (clock.now, main.row.index)
    assert (changed["kind"], changed["object"]) == ("NodeUpdated", "a")
    assert (changed["user"], changed["summary"]) == (
        operator.username,
        "a changed meta.rack. Changes: meta.rack r1 -> r2.",
    )
    assert changed["differences"] == [{"field": "meta.rack", "before": "r1", "after": "r2"}]
    assert [(each["kind"], each["object"]) for each in joined] == [
        ("NodeJoined", "b"),
        ("NodeJoined", "a"),
    ]
    main.call(cluster_update, settings={"strategy": "spread"})
    assert history()[0]["differences"] == [
        {"field": "strategy", "before": "binpack", "after": "spread"}
    ]


def test_a_viewer_is_not_shown_secrets(main, viewer, operator, history, client_of, monkeypatch):
    for memory, secret in ((100, "old-secret"), (200, "new-secret")):
        text = job_text("web", 1, memory).replace("driver", f'env {{ KEY = "{secret}" }}\ndriver')
        main.submit(read_job(job_source(text.encode())).job)
    assert "new-secret" in json.dumps(history(user=operator))
    fields = [each["field"] for each in history()[0]["differences"]]
    assert fields == ['group "app" / task "main" / resources / memory', "other fields"]
    for page in ("", "events/", "events/?export=events", "jobs/default/web/"):
        assert b"-secret" not in client_of(viewer).get(f"/c/main/{page}").getvalue()
    assert "memory 100 → 200" in text_of(client_of(viewer).get("/c/main/events/"))
    main.call(job_purge, key=key("web"))
    assert history("kind=JobSubmitted")[0]["differences"][0]["after"] == "200"
    monkeypatch.setattr("schedweb.control.selectors.timeline.MOST_COMPARED", 100)
    assert "too many to compare" in history("kind=JobSubmitted")[0]["summary"]


def test_filters(night, clock, history, api_of, viewer):
    def kinds(query):
        return [(each["kind"], each["object"]) for each in history(query)]

    assert kinds(f"since={clock.now - 600}&until={clock.now - 600}") == [
        ("NodeDown", "d"),
        ("NodeDown", "c"),
    ]
    assert kinds("job=checkout") == [("Scheduled", "checkout"), ("JobSubmitted", "checkout")]
    assert kinds("node=a&type=Warning") == [("Preempted", "web")]
    assert kinds("namespace=other") == []
    night.add(*(node(f"n{at}") for at in range(30)))
    night.call(node_remove, node_id="n1")
    assert kinds("node=n1") == [("NodeRemoved", "n1"), ("NodeJoined", "cluster")]
    assert kinds("node=n") == []
    assert api_of(viewer).get(f"{API}/history/?since=yesterday").status_code == 400


def test_old_trouble_stays_one_line_below_the_news(night, clock, history, client_of, viewer):
    night.call(job_scale, key=key("checkout"), group="app", count=1)
    night.call(job_scale, key=key("checkout"), group="app", count=2)
    night.work()
    clock.advance(60)
    night.add(node("tiny", memory=100))
    for _ in range(3):
        clock.advance(300)
        night.work()
    (failure,) = history("kind=FailedScheduling")
    assert (failure["at"], failure["last_at"]) == (clock.now - 1260, clock.now)
    assert failure["count"] > 3
    page = text_of(client_of(viewer).get("/c/main/events/"))
    assert page.count("FailedScheduling") == page.count("NodeDown") == page.count("Preempted") == 1
    assert page.index("tiny joined") < page.index("FailedScheduling") < page.index("d went down")
    past = text_of(client_of(viewer).get(f"/c/main/events/?at={failure['at'] - 1}"))
    assert "c went down" in past
    assert "checkout" not in past


def test_a_crash_loop_is_folded_but_a_node_that_goes_down_again_is_news(clock, main):
    main.add(node("a"), node("b"))
    main.run(job("web", group(reschedule=ReschedulePolicy(unlimited=True, delay=5))))
    for _ in range(4):
        main.call(allocation_report, allocation_id=main.live("web")[0].id, status="failed")
        clock.advance(600)
        main.work()
    main.add(node("c"))
    for status in ("down", "ready", "down"):
        main.call(node_set_status, node_id="c", status=status)
    items = folded(main.row, timeline(main.row, Selection()))
    assert [item.entry.kind for item in items[:3]] == ["NodeDown", "NodeReady", "NodeDown"]
    assert [item.count for item in items if item.entry.kind == "AllocationFailed"] == [4]


def test_a_short_job_names_its_cause_everywhere(night, operator, viewer, api_of, client_of):
    told = (
        "Short since 08:10 UTC, when checkout v0 (priority 80) evicted 2; 2 nodes that could take"
        f" them went down at 08:05 UTC (c and d, by {operator.username})."
    )
    cause = api_of(viewer).get(f"{API}/jobs/web/cause/").json()
    assert (cause["summary"], cause["basis"], cause["missing"]) == (told, "change", 2)
    assert (cause["changes"][0]["job"], cause["obstacles"][0]["kind"]) == ("checkout", "node-down")
    assert api_of(viewer).get(f"{API}/jobs/checkout/cause/").json()["basis"] is None
    assert api_of(viewer).get(f"{API}/jobs/nothing/cause/").status_code == 404
    for page in ("", "jobs/default/web/"):
        assert told in text_of(client_of(viewer).get(f"/c/main/{page}"))


def test_a_large_cluster_loads_its_causes_after_the_page(night, viewer, client_of, monkeypatch):
    monkeypatch.setattr(origins, "PAGE_NODES", 0)
    client = client_of(viewer)
    page = client.get("/c/main/")
    assert "Looking for the change" in page.text
    (url,) = re.findall('hx-get="([^"]*/causes/[^"]*)"', page.text)
    answer = client.get(html.unescape(url))
    assert text_of(answer).startswith("Short since 08:10 UTC, when checkout")
    assert re.search('id="origin-[0-9a-f]+"', answer.text)[0] in page.text


def test_the_search_is_bounded_and_starts_from_when_the_job_fell_short(night, clock, monkeypatch):
    def origin():
        origins._cache.clear()
        return origins.origins_of(cluster=night.row, user=None, keys=[key("web")])[key("web")]

    monkeypatch.setattr(origins, "WRITES_BEFORE", 3)  # which stop short of the nodes' loss
    monkeypatch.setattr(origins, "WRITES_AFTER", 2)
    for at in range(8):
        night.add(node(f"tiny-{at}", memory=100))
    assert (origin().basis, origin().changes[0].job) == ("change", key("checkout"))
    assert [each.name for each in origin().obstacles[0].nodes] == ["c", "d"]
    monkeypatch.setattr(origins, "WRITES_BEFORE", 0)
    assert (origin().basis, origin().changes) == ("unknown", ())


def test_the_overview_puts_the_latest_casualty_first(night, clock, viewer, client_of):
    for at in range(11):
        night.submit(job(f"old-{at}", group(memory=9000), priority=55))
    night.work()
    clock.advance(3600)
    night.run(job("fresh", group(memory=9000), priority=1))
    page = client_of(viewer).get("/c/main/").text.partition('id="attention"')[2]
    assert page.index("fresh") < page.index("old-")


def test_charts_show_the_figures_of_each_moment(night, clock, viewer, client_of):
    start, client = clock.now - 900, client_of(viewer)
    for page in ("", "pools/default/"):
        charts = charts_of(client.get(f"/c/main/{page}"))
        assert charts["Memory"] == [
            [start, 15.6, 32],
            [start + 300, 15.6, 16],
            [clock.now, 15.6, 16],
        ]
        assert charts["Missing allocations"] == [[start, 0], [start + 600, 2], [clock.now, 2]]
        assert charts["Waiting in the queue"][-1][1] == 1
        assert charts["Evictions"] == [[start + 600, 2]]
    placed = charts_of(client.get("/c/main/jobs/default/web/"))["Placed"]
    assert placed == [[start, 2, 2], [start + 600, 0, 2], [clock.now, 0, 2]]
    then = charts_of(client.get(f"/c/main/?at={start + 400}"))
    assert (then["Missing allocations"], then["Evictions"]) == ([[start, 0], [start + 400, 0]], [])
    assert client.get("/c/main/pools/nothing/").status_code == 404


def test_samples_are_taken_only_of_changes_and_pruning_keeps_what_still_holds(night, clock):
    taken = Sample.objects.count()
    sample_everything()
    assert Sample.objects.count() == taken
    clock.advance(8 * 24 * 3600)
    night.work()
    cluster_prune(night.row)
    ((_, figures),) = pool_samples(night.row, "default", 0, clock.now)
    assert (figures.memory, figures.memory_capacity, figures.missing) == (16000, 16384, 2)
    assert [row.kind for row in TimelineEntry.objects.all()] == ["FailedScheduling"]


@pytest.mark.parametrize("is_same_process", [True, False])
def test_figures_that_no_worker_took_are_taken_from_the_journal(
    clock, main, monkeypatch, is_same_process
):
    main.add(node("a"))
    main.run(job("web", group(count=2)))
    monkeypatch.setattr(samples, "_sampled", {})
    sample_everything()
    began = clock.now
    for status in ("down", "ready"):
        clock.advance(600)
        main.call(node_set_status, node_id="a", status=status)
        main.work()
    clock.advance(600)
    for _ in range(2):
        if not is_same_process:
            samples._sampled.clear()
        sample_everything()
    own = Sample.objects.filter(name="web").order_by("at")
    assert [(each.at - began, each.missing) for each in own] == [(0, 0), (601, 2), (1201, 0)]
