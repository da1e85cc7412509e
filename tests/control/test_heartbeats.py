"""A node is blamed for its own silence, and never for the server's."""

import pytest
from django.db import OperationalError, connection
from django.test.utils import CaptureQueriesContext

from schedweb.control.models import Node, Token, WebServer
from schedweb.control.selectors.health import readiness
from schedweb.control.services import heartbeats
from schedweb.control.services.clusters import cluster_update
from schedweb.control.services.heartbeats import Listener, node_heartbeat
from schedweb.control.services.tokens import token_authenticate, token_create, tokens_store_uses
from schedweb.control.store import queries, snapshots
from schedweb.control.worker.tick import tick
from schedweb.domain.errors import NotFound
from tests.builders import job, node


@pytest.fixture
def web(clock, monkeypatch):
    """The web server that gets the heartbeats."""
    monkeypatch.setattr(heartbeats, "listener", Listener("one"))
    return heartbeats.listener


@pytest.fixture
def wait(clock, work, web):
    """Let time pass with a worker running, and these web servers or else the one."""

    def advance(seconds, *servers):
        for _ in range(seconds):
            clock.advance(1)
            for server in servers or [web]:
                server.note_heard(clock.now)
                server.store()
            work()

    return advance


@pytest.fixture
def watched(web, metal):
    metal.call(cluster_update, settings={"heartbeat_ttl": 30})
    metal.add(node("a"), node("silent"))
    assert metal.call(node_heartbeat, node_id="a") == 30
    return metal


@pytest.fixture
def is_down_after(wait, watched):
    def check(seconds, *servers):
        wait(seconds - 1, *servers)
        assert watched.snapshot.node("a").status == "ready"
        wait(1, *servers)
        return watched.snapshot.node("a").status == "down"

    return check


def test_a_heartbeat_keeps_a_node_up_without_raising_the_index(clock, wait, watched):
    index = watched.row.index
    for _ in range(3):
        wait(20)
        watched.call(node_heartbeat, node_id="a")
    wait(1)
    assert (watched.snapshot.node("a").status, watched.row.index) == ("ready", index)
    assert Node.objects.get(node_id="a").heartbeat_at == clock.now - 1


def test_a_timely_heartbeat_is_one_read_and_none_needs_a_snapshot(clock, web, watched, monkeypatch):
    row = watched.row
    web.store()
    monkeypatch.setattr(snapshots, "_slot", None)
    with CaptureQueriesContext(connection) as statements:
        node_heartbeat(cluster=row, user=None, node_id="a")
    assert [each["sql"].split()[0] for each in statements] == ["SELECT"]
    clock.advance(30)  # too late to wait for `store`, since the node could lapse first
    node_heartbeat(cluster=row, user=None, node_id="a")
    assert Node.objects.get(node_id="a").heartbeat_due == clock.now + 30
    with pytest.raises(NotFound, match='no node with the id "b"'):
        node_heartbeat(cluster=row, user=None, node_id="b")


def test_a_node_whose_heartbeat_lapses_is_down_until_the_next(wait, watched):
    watched.run(job("web"))
    assert watched.placed_on("web") == ["a"]
    wait(30)
    assert [n.status for n in watched.snapshot.nodes] == ["down", "ready"]
    assert watched.placed_on("web") == ["silent"]
    watched.call(node_heartbeat, node_id="a")
    assert watched.snapshot.node("a").status == "ready"


def test_nodes_stay_up_while_workers_run_and_the_web_server_is_paused(
    clock, wait, watched, is_down_after
):
    wait(20)
    clock.advance(3600)
    watched.run(job("web"))
    assert watched.placed_on("web") == ["a"]
    wait(1)
    assert is_down_after(30)


def test_a_quick_restart_gives_a_whole_period_too(wait, watched, is_down_after):
    wait(29)
    watched.call(node_heartbeat, node_id="a")  # which dies with the process
    assert is_down_after(30, Listener("one"))


def test_no_node_lapses_while_heartbeats_queue_up(clock, work, web, wait, is_down_after):
    wait(29)
    oldest_in_the_queue = clock.now
    for _ in range(100):
        clock.advance(1)
        web.note_heard(oldest_in_the_queue)
        web.store()
        work()
    wait(1)
    assert is_down_after(30)


def test_heartbeats_that_could_not_be_stored_cost_no_node(
    web, wait, watched, is_down_after, monkeypatch
):
    def fail(*_):
        raise OperationalError

    wait(29)
    watched.call(node_heartbeat, node_id="a")
    with monkeypatch.context() as outage:
        outage.setattr(queries, "save_node_heartbeats", fail)
        with pytest.raises(OperationalError):
            web.store()
    assert is_down_after(30)


def test_a_server_that_goes_silent_is_waited_for_and_then_replaced(web, wait, is_down_after):
    wait(29, web, Listener("two"))
    wait(13)  # a lease, and the seconds that it takes to notice
    assert [row.name for row in WebServer.objects.all()] == ["one"]
    assert is_down_after(30)


def test_the_machines_of_a_server_that_stops_get_a_whole_period(web, wait, is_down_after):
    wait(29, web, other := Listener("two"))
    other.leave()
    assert is_down_after(30)


def test_one_servers_gap_counts_although_another_has_none(web, wait, is_down_after):
    wait(29, web, other := Listener("two"))
    other.note_gap()
    assert is_down_after(30, other, web)


def test_a_server_whose_clock_is_behind_puts_off_a_lapse_only_by_as_much(clock, wait, watched):
    clock.advance(-20)
    behind = Listener("two")
    for _ in range(50):
        assert watched.snapshot.node("a").status == "ready"
        clock.advance(1)
        behind.note_heard(clock.now)
        behind.store()
        clock.advance(19)
        wait(1)
        clock.advance(-20)
    assert watched.snapshot.node("a").status == "down"


def test_a_web_servers_heartbeat_does_not_pass_for_a_workers(web, watched):
    web.store()
    assert not readiness()["worker"]
    tick()
    assert readiness()["worker"]


def test_switching_heartbeats_off_stops_the_watch(wait, watched):
    watched.call(node_heartbeat, node_id="a")
    watched.call(cluster_update, settings={"heartbeat_ttl": None})
    wait(1)
    watched.call(cluster_update, settings={"heartbeat_ttl": 5})
    wait(10)
    assert watched.snapshot.node("a").status == "ready"


def test_only_a_tokens_first_use_is_stored_during_the_request(clock, viewer):
    secret, first = token_create(user=None, account=viewer).secret, clock.now
    for _ in range(2):
        token_authenticate(secret)
        assert Token.objects.get().last_used_at == first
        clock.advance(61)
    tokens_store_uses()
    assert Token.objects.get().last_used_at == clock.now


def test_a_machines_first_use_is_stored_later(clock, operator):
    secret = token_create(user=None, account=operator, role="machine", all_nodes=True).secret
    token_authenticate(secret)
    assert Token.objects.get().last_used_at is None
    tokens_store_uses()
    assert Token.objects.get().last_used_at == clock.now
