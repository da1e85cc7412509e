"""A node is blamed for its own silence, and never for the server's."""

import pytest

from schedweb.control.selectors.health import readiness
from schedweb.control.services.clusters import cluster_update
from schedweb.control.services.heartbeats import heartbeats_listen, node_heartbeat
from schedweb.control.worker.tick import tick
from tests.builders import job, node


@pytest.fixture
def wait(clock, work):
    """Let time pass with a web server and a worker running."""

    def advance(seconds):
        for _ in range(seconds):
            clock.advance(1)
            heartbeats_listen()
        work()

    return advance


@pytest.fixture
def watched(clock, metal):
    metal.call(cluster_update, settings={"heartbeat_ttl": 30})
    metal.add(node("a"), node("silent"))
    assert metal.call(node_heartbeat, node_id="a") == 30
    heartbeats_listen()
    return metal


def test_a_heartbeat_keeps_a_node_up_without_raising_the_index(wait, watched):
    index = watched.row.index
    for _ in range(3):
        wait(20)
        watched.call(node_heartbeat, node_id="a")
    assert (watched.snapshot.node("a").status, watched.row.index) == ("ready", index)


def test_a_node_whose_heartbeat_lapses_is_down_until_the_next(wait, watched):
    watched.run(job("web"))
    assert watched.placed_on("web") == ["a"]
    wait(30)
    assert [n.status for n in watched.snapshot.nodes] == ["down", "ready"]
    assert watched.placed_on("web") == ["silent"]
    watched.call(node_heartbeat, node_id="a")
    assert watched.snapshot.node("a").status == "ready"


def test_nodes_stay_up_while_workers_run_and_no_web_server_does(clock, wait, watched):
    wait(20)
    clock.advance(3600)
    watched.run(job("web"))
    assert watched.placed_on("web") == ["a"]
    heartbeats_listen()
    wait(29)
    assert watched.snapshot.node("a").status == "ready"
    wait(1)
    assert watched.snapshot.node("a").status == "down"


def test_a_quick_restart_gives_a_whole_period_too(wait, watched):
    wait(29)
    heartbeats_listen(resuming=True)
    wait(29)
    assert watched.snapshot.node("a").status == "ready"


def test_a_server_whose_clock_is_behind_does_not_put_off_a_lapse(clock, wait, watched):
    for _ in range(30):
        clock.advance(-10)
        heartbeats_listen()
        clock.advance(10)
        wait(1)
    assert watched.snapshot.node("a").status == "down"


def test_a_web_servers_heartbeat_does_not_pass_for_a_workers(watched):
    assert not readiness()["worker"]
    tick()
    assert readiness()["worker"]


def test_switching_heartbeats_off_stops_the_watch(wait, watched):
    watched.call(cluster_update, settings={"heartbeat_ttl": None})
    watched.call(cluster_update, settings={"heartbeat_ttl": 5})
    wait(60)
    assert watched.snapshot.node("a").status == "ready"
