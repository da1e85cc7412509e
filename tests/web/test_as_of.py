"""Pages as of a past moment show what they showed then, and nothing of the present."""

import re
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit

import pytest
from msgspec.structs import replace

from schedweb.control import models
from schedweb.control.selectors.evaluations import record_get
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.services import clusters, jobs, nodes
from schedweb.control.store.snapshots import snapshot_of
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.allocation import Resources
from schedweb.domain.reservation import Hold, Reservation
from schedweb.engine import Applied, Change
from schedweb.formats.moments import read_moment
from tests.api.calling import job_file
from tests.builders import group, job, key, node
from tests.control.test_kinds_of_state import SAMPLES
from tests.web.reading import links_of, names_in, rows_of, text_of
from tests.world import IN_SOURCES, secretive_job

C = "/c/main/"
PAGES = [
    *(
        "",
        "jobs/",
        "jobs/?status=troubled",
        "nodes/",
        "nodes/b/",
        "map/",
        "map/?colour=job:big.app",
    ),
    *("jobs/default/web/", "jobs/default/big/", "jobs/default/agent/", "jobs/default/late/"),
    *("jobs/default/big/nodes/", "jobs/default/big/nodes/?node=b", "jobs/default/web/allocations/"),
]


def in_rfc_3339(at):
    return datetime.fromtimestamp(at, UTC).isoformat()


@pytest.fixture
def evening(clock, main):
    """Call it to let the night pass. It gives the moment at which it was called."""
    main.call(clusters.cluster_update, settings={"preempt": ["service"]})
    main.add(node("a"), node("b", meta={"rack": "r1"}))
    main.run(secretive_job("web", count=2))
    main.run(job("big", group(count=3, memory=5000), priority=20))
    main.run(job("agent", type="system"))
    clock.advance(100.25)
    main.submit(job("late"))  # and not yet decided
    clock.advance(1)

    def night():
        then = clock.now
        clock.advance(3600)
        main.run(secretive_job("web", image="2", count=3))
        main.add(node("b", meta={"rack": "r2"}), node("newcomer"))
        main.run(job("intruder", group(count=2, memory=6000), priority=90))
        main.call(nodes.node_remove, node_id="a")
        main.call(jobs.job_purge, key=key("agent"))
        main.work()
        clock.advance(3600)
        return then

    return night


ONLY_IN_ONE = [
    r'<section class="notice past".*?</section>',
    r'<form class="picking.*?</form>',
    r'<nav class="tabs".*?</nav>',
    r"<dt>Last decision.*?</dd>",
    r'<a [^>]*>(How many more fit\?|Rebalance)</a>|<span class="muted">·</span>',
    r'<p class="muted">Those that had not ended.*?</p>',
]


def content(response):
    """Without what only one of the past and the present has, or words for its own time."""
    response.text = re.sub("|".join(ONLY_IN_ONE), "", response.text, flags=re.DOTALL)
    words = text_of(response).replace("was then", "is now").replace("have been judged", "be judged")
    return words.replace("allocation then", "allocation now")


def test_each_page_shows_what_it_showed_at_that_moment(evening, client_of, viewer):
    client = client_of(viewer)
    seen = {page: content(client.get(C + page)) for page in PAGES}
    then = evening()
    for page in PAGES:
        response = client.get(f"{C}{page}{'&' if '?' in page else '?'}at={then}")
        assert "As of 2027-01-15 08:01:41 UTC, 2h ago" in text_of(response)
        assert 'hx-trigger="every' not in response.text
        assert not [word for word in (IN_SOURCES, "newcomer", "intruder") if word in response.text]
        assert content(response) == seen[page], page


def test_links_keep_the_moment_and_nothing_can_be_changed(evening, client, main):
    then = evening()
    for page in PAGES[3:8]:
        response = client.get(C + page.partition("?")[0], {"at": then})
        leaving = [url for url in links_of(response) if url.startswith(C) and "at=" not in url]
        assert [urlsplit(url).path for url in leaving] == [f"{C}compare/", urlsplit(C + page).path]
        assert response.text.count('method="post"') == 1  # signing out
    why = client.get(f"{C}jobs/default/big/why/?at={then}")
    assert why.url == f"{C}jobs/default/big/nodes/?at={then}"

    left = client.get(f"{C}evaluations/?at={then}&q=big", follow=True)
    assert left.redirect_chain == [(f"{C}evaluations/?q=big", 302)]
    assert "You have left 2027-01-15 08:01:41 UTC" in text_of(left)
    index = main.row.index
    assert "read-only" in text_of(client.post(f"{C}jobs/default/web/stop/?at={then}"), 400)
    run = client.post(f"{C}editor/?at={then}", {"text": job_file("new"), "action": "run"})
    assert (run.status_code, main.row.index) == (400, index)


def test_the_banner_steps_from_change_to_change(evening, client, clock):
    def step(at, way):
        url = re.search(f'href="([^"]*)" rel="{way}"', client.get(C, {"at": at}).text)
        return url and float(parse_qs(urlsplit(url[1]).query)["at"][0])

    then = evening()
    assert (step(then, "prev"), step(then, "next")) == (then - 101.25, then + 3600)
    assert (step(then - 101.25, "prev"), step(clock.now, "next")) == (None, None)


@pytest.mark.parametrize(
    ("at", "status", "words"),
    [
        (
            "2027-01-15T07:59",
            404,
            'before the history of "main" begins, at 2027-01-15 08:00:00 UTC',
        ),
        ("2027-01-15T09:00:01+01:00", 400, "in the future"),
        ("nan", 400, '"nan" is not a moment'),
    ],
)
def test_a_moment_that_cannot_be_shown_gets_a_clear_answer(clock, main, client, at, status, words):
    assert words in text_of(client.get(f"{C}jobs/", {"at": at}), status)
    assert words in text_of(client.get(f"{C}compare/", {"since": at}), status)


@pytest.mark.parametrize("since", ["999999999999", "0001-01-01T00:00+23:00"])
def test_the_timeline_refuses_a_time_that_no_calendar_has(main, client, since):
    assert "is not a moment" in text_of(client.get(f"{C}events/", {"since": since}), 400)


def test_a_moment_is_read_in_utc_unless_it_has_an_offset():
    forms = ("1800000000", "2027-01-15T08:00", "2027-01-15 08:00:00 UTC", "2027-01-15T09:00+01:00")
    assert set(map(read_moment, forms)) == {1_800_000_000}


def test_a_plan_and_a_what_if_are_of_that_moment(evening, client, api_of, viewer, client_of):
    then, text = (
        evening(),
        job_file("pinned", job='constraint {\nattribute = "${meta.rack}"\nvalue = "r1"\n}'),
    )
    json = {"headers": {"Accept": "application/json"}}
    assert "1 of 1 placed" in client.post(f"{C}editor/?at={then}", {"text": text}, **json).text
    assert "0 of 1 placed" in client.post(f"{C}editor/", {"text": text}, **json).text
    assert client.get(f"{C}jobs/default/web/source/?at={then}").text.count(f"{IN_SOURCES}:1") == 1
    assert client_of(viewer).get(f"{C}jobs/default/web/source/?at={then}").status_code == 403

    question = {"changes": [{"kind": "drain", "nodes": ["a"]}], "at": in_rfc_3339(then)}
    answer = api_of(viewer).post("/api/v1/clusters/main/what-if/", question).json()
    assert (answer["at"], answer["before"]["ready_nodes"]) == (then, 2)
    assert "asked of the cluster as of 2027-01-15 08:01:41" in text_of(client.get(answer["url"]))


def test_a_fork_of_a_moment_has_its_state_and_its_explanations(evening, main, api_of, operator):
    placed = main.snapshot
    then, fork_url = evening(), "/api/v1/clusters/main/fork/"
    assert api_of(operator).post(fork_url, {"name": "early", "at": 5}).status_code == 404
    assert (
        api_of(operator).post(fork_url, {"name": "then", "at": in_rfc_3339(then)}).status_code
        == 201
    )
    fork = models.Cluster.objects.get(name="then")
    copied = snapshot_of(fork)
    assert (list(copied.nodes), copied.allocations) == (list(placed.nodes), placed.allocations)
    (first, _) = copied.allocations_of(key("web")).values()
    assert record_get(fork, first.evaluation_id).job == key("web")
    main.work()
    fork.refresh_from_db()
    assert snapshot_of(fork).allocations_of(key("late"))  # it was queued then
    assert cluster_faults(fork) == []


def test_two_moments_are_compared_within_the_role(evening, client, client_of, viewer):
    url = f"{C}compare/?since={evening()}"
    response = client.get(url)
    assert names_in(response) == ["big", "a", "agent", "intruder", "late", "web", "b", "newcomer"]
    assert "meta.rack: r1 → r2" in text_of(response)
    assert IN_SOURCES in response.text
    assert IN_SOURCES not in client_of(viewer).get(url).text
    rows = {row["name"]: row for row in rows_of(client.get(f"{url}&export=changes"))}
    assert (rows["a"]["before"], rows["a"]["after"]) == ("ready", "absent")
    assert rows["big"]["before"] == "degraded, 2 of 3 placed, version 0"


def test_reservations_are_compared_by_where_their_holds_are(clock, main, client):
    def holds(name, *places):
        held = tuple(
            Hold(f"{clock.now}{at}", id, Resources(1, 1, 0)) for at, id in enumerate(places)
        )
        return Reservation(name, 1, 1, count=2, attempts=int(clock.now)).holding(held)

    def write(*values):
        clock.advance(60)
        change = Change.of(*values)
        with cluster_write(main.row, None) as write:
            write.accept(Applied(write.snapshot.apply(change), change, None))
        return clock.now

    began = write(node("a"), node("b"), holds("retried", "a"), holds("sale", "a", "a"))
    write(holds("retried", "a"), holds("sale", "b"))
    response = client.get(f"{C}compare/", {"since": began})
    assert names_in(response) == ["sale"]
    words = text_of(response)
    for each in ("2 of 2 held", "1 of 2 held", "1 hold added, 2 holds gone"):
        assert each in words
    assert "node_id" not in words


def test_every_kind_of_state_can_be_compared(clock, main, client):
    began = clock.now
    for minute in (1, 2):
        clock.advance(60)
        change = Change.of(*SAMPLES.values(), replace(SAMPLES["volumes"], name=f"v{minute}"))
        change.policy = replace(main.snapshot.policy, priority_gap=minute)
        with cluster_write(main.row, None) as write:
            write.accept(Applied(write.snapshot.apply(change), change, None))
    everything = client.get(f"{C}compare/", {"since": began, "until": clock.now})
    assert set(names_in(everything)) == {"Settings", "a", "web", "spare", "db", "prod", "gpu"}
    words = text_of(client.get(f"{C}compare/", {"since": began + 60}))
    assert "priority_gap: 1 → 2" in words
    assert "name: v1 → v2" in words
