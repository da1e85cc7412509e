"""A night on a real Nomad, after which the mirror names each casualty's cause."""

import pytest

from schedweb.control import clock
from schedweb.control.selectors.comparison import comparison
from schedweb.control.selectors.journal import cluster_at, history_start
from schedweb.formats.inventory import read_inventory
from tests.control.test_mirrored_history import (  # noqa: F401
    API,
    allocations,
    imported,
    nomad,
    report,
    service,
)
from tests.mirroring import refresh_mirrors


def machines(datacenter, *names):
    rows = "".join(f"\n{name},4000,4096,{datacenter}" for name in names)
    return read_inventory(f"name,cpu,memory,datacenter{rows}".encode()).nodes


def large(name, count, datacenter, priority=50, memory=3000, group=""):
    """Each allocation fills a node."""
    text = service(name, count, memory, priority, group)
    return text.replace("namespace", f'datacenters = ["{datacenter}"]\nnamespace')


@pytest.mark.slow
def test_each_casualty_of_a_night_has_its_cause(nomad, viewer, api_of):  # noqa: F811
    def run(text):
        nomad.run(text)
        refresh_mirrors()

    def lose(*nodes):
        for node in nodes:
            nomad.set_node_status(node.id, "down")
            refresh_mirrors()

    def chain(job):
        cause = api_of(viewer).get(f"{API}/jobs/{job}/cause/").json()
        links = (*cause["changes"], *cause["obstacles"])
        told = [
            (link["kind"], link["count"], link["job"] or [node["name"] for node in link["nodes"]])
            for link in links
        ]
        return cause["basis"], *told

    spares, (store,) = machines("dc1", "c", "d", "e"), machines("storage", "store")
    (edge,) = machines("edge", "edge")
    nomad.register(store, *machines("queue", "q1", "q2", "q3"), edge)
    nomad.register(*machines("mail", "mail"))
    nomad.run(large("web", 2, "dc1", priority=30))
    nomad.register(*spares)
    nomad.run(large("db", 1, "storage"))
    nomad.run(large("workers", 1, "queue"))
    nomad.run(large("proxy", 1, "edge"))
    nomad.run(large("mailer", 1, "mail", group="reschedule {\nattempts = 0\nunlimited = false\n}"))
    nomad.run(large("ancient", 1, "nowhere"))
    mirror = imported(nomad)
    assert not comparison(cluster_at(mirror, history_start(mirror)), mirror).changed

    run(large("reports", 1, "queue"))
    run(large("workers", 3, "queue"))
    run(large("proxy", 1, "edge", memory=5000).replace("max_parallel = 0", "max_parallel = 1"))
    lose(*spares)
    run(large("checkout", 2, "dc1", priority=80))
    lose(store)
    report(nomad, allocations(nomad, "mailer")[0], "failed")
    refresh_mirrors()

    assert chain("web") == ("change", ("evicted", 2, "checkout"), ("node-down", 2, ["c", "d", "e"]))
    assert chain("db") == ("change", ("node-down", 1, ["store"]))
    assert chain("workers") == ("change", ("scaled", 2, "workers"), ("submitted", 1, "reports"))
    assert chain("proxy") == ("change", ("updated", 1, "proxy"))
    assert chain("mailer") == ("change", ("failed", 1, ["mail"]))
    assert chain("ancient") == ("before-history",)
    assert chain("checkout") == (None,)

    history = api_of(viewer).get(f"{API}/history/?job=workers&kind=JobScaled").json()["results"]
    assert [each["differences"] for each in history] == [
        [{"field": 'group "app" / count', "before": "1", "after": "3"}]
    ]

    # What follows is all seen in one refresh.
    earlier = clock.now()
    nomad.call("DELETE", "job/db?purge=true")
    nomad.run(large("db", 1, "storage", memory=9000))
    nomad.run(large("reports", 2, "queue"))
    nomad.run(large("reports", 2, "queue", priority=51))
    nomad.call("PUT", f"node/{edge.id}/purge", {})
    nomad.settle()
    refresh_mirrors()
    assert chain("db") == ("change", ("submitted", 1, "db"))
    mirror.refresh_from_db()
    changed = comparison(cluster_at(mirror, earlier), mirror).changed
    assert {each.name for each in changed if each.job and each.values} == {"db", "reports"}
    assert chain("reports")[:2] == ("several", ("updated", 1, "reports"))
    latest = api_of(viewer).get(f"{API}/history/?job=reports&kind=JobSubmitted").json()["results"]
    assert latest[0]["differences"][0] == {"field": "version", "before": "0", "after": "2"}
    (lost,) = api_of(viewer).get(f"{API}/history/?job=proxy&kind=AllocationLost").json()["results"]
    assert lost["summary"] == "proxy.app[0] was lost with edge."
