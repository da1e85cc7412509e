"""Follow the links that each role is shown, through clusters with one of everything."""

from collections import Counter
from urllib.parse import parse_qs, urldefrag, urljoin, urlsplit

import pytest
from django.urls import resolve
from msgspec.structs import replace

from schedweb.control.services.clusters import cluster_update
from schedweb.control.services.jobs import job_purge
from schedweb.control.services.nodes import node_remove
from schedweb.control.services.reservations import reservation_create
from schedweb.domain.job import Gang
from schedweb.domain.reservation import Reservation
from schedweb.engine.lifecycle import admission
from tests.builders import constraint, group, job, key, node
from tests.web.reading import links_of, text_of
from tests.world import IN_SOURCES, build_world

MARKUP = """<img src=x> "a" 'b' /../?#%2F~é"""


def crawl(client, start, each=2):
    """Give a few pages of each route, and of each set of its parameters."""
    waiting, seen, visits = [(start, "")], {start}, Counter()
    for url, origin in waiting:
        parts = urlsplit(url)
        match = resolve(parts.path)
        kind = match.view_name, *sorted(parse_qs(parts.query).keys() - {"group", "version"})
        visits[kind] += 1
        if match.namespace or len(kind) > 2 or visits[kind] > (each if len(kind) == 1 else 1):
            continue
        response = client.get(url, follow=True)
        assert response.status_code == 200, f"{url}, from {origin}"
        body = response.getvalue().decode()
        yield url, body
        if not response.streaming:
            here = response.redirect_chain[-1][0] if response.redirect_chain else url
            found = {urldefrag(urljoin(here, link)).url for link in links_of(response)} - seen
            seen |= found
            waiting += [(link, url) for link in sorted(found)]


@pytest.mark.parametrize("role", ["viewer", "operator"])
@pytest.mark.slow
def test_no_link_is_dead_or_forbidden_and_viewers_see_no_source(client_of, request, role):
    job_purge(cluster=build_world().main, user=None, key=key("plain"))
    pages = dict(crawl(client_of(request.getfixturevalue(role)), "/c/main/"))
    telling = [url for url, body in pages.items() if IN_SOURCES in body]
    assert len(pages) > 50
    assert bool(telling) == (role == "operator"), telling


def test_any_name_stays_text_and_can_be_linked_to(main, client_of, admin, monkeypatch):
    monkeypatch.setattr(admission, "check_addressable", lambda *_: None)  # a mirror has any id
    main.call(cluster_update, settings={"preempt": ["service"]})
    main.add(node(MARKUP, datacenter=MARKUP, node_class=MARKUP, meta={MARKUP: MARKUP}))
    main.call(reservation_create, reservation=Reservation("held", 1, 1, pool=MARKUP))
    main.run(job(MARKUP, group(MARKUP, memory=8000), priority=10, namespace=MARKUP))
    main.run(job("..", group(memory=8000, constraints=(constraint("node.class", "=", MARKUP),))))
    pages = dict(crawl(client_of(admin), "/c/main/"))
    assert [
        url for url, body in pages.items() if "<img src=x" in body and "export=" not in url
    ] == []
    assert sum("&lt;img src=x" in body for body in pages.values()) > 30


def test_an_old_evaluation_keeps_the_values_of_its_time(main, client):
    main.add(node("a", memory=3584))
    page = f"/c/main/evaluations/{main.run(job('web', group(memory=4096))).evaluation_id}/"
    assert "has changed since" not in text_of(client.get(page))
    main.add(node("b"))
    main.call(node_remove, node_id="a")
    main.work()
    old = text_of(client.get(page))
    assert "The cluster has changed since. See the latest evaluation" in old
    assert "3.5 GiB (512 MiB short)" in old
    assert "3.5 GiB free, 4 GiB wanted" in text_of(client.get(f"{page}why-not/?node=a"))
    assert "There was no node “b”." in text_of(client.get(f"{page}why-not/?node=b"))
    main.call(job_purge, key=key("web"))
    assert "0 of 1 placed" in text_of(client.get(page))


def test_a_waiting_gang_is_explained_and_offers_no_allocation(main, client):
    main.add(node("a"), node("b"))
    main.run(job("tenant", group(memory=5000)))
    main.run(job("train", group(count=2, memory=5000), gang=Gang("hard")))
    assert "Only 1 of its gang of 2 fits" in text_of(client.get("/c/main/"))
    why = client.get("/c/main/jobs/default/train/why/", follow=True)
    assert "The rest is held by tenant.app." in text_of(why)
    assert not [link for link in links_of(why) if "/placements/" in link]


def test_an_old_answer_links_to_today_though_its_group_has_gone(main, client):
    main.add(node("a"))
    evaluation = main.run(job("web", group("old"))).evaluation_id
    main.run(job("web", group("new")))
    then = client.get(f"/c/main/evaluations/{evaluation}/why-not/?group=old&node=a")
    assert "web.new" in text_of(client.get(then.context["today_url"]))


def test_asking_again_keeps_to_the_same_of_two_nodes_with_one_name(main, client):
    main.add(*(replace(node(id), name="twin") for id in "ab"))
    main.run(job())
    page = "/c/main/jobs/default/web/nodes/"
    for id in "ab":
        asked = client.get(page, {"node": id}).context["asked"]
        assert client.get(page, {"node": asked}).context["node_id"] == id
