"""Workers follow each mirror's event stream, whatever happens to another's Nomad."""

import socket

import pytest

from schedweb.control.models import Cluster, Mirror
from schedweb.control.services import mirrors
from schedweb.control.services.mirror_follow import mirrors_follow, mirrors_unfollow
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey
from schedweb.formats.inventory import read_inventory
from schedweb.formats.nomad.connection import Connection
from tests.mirroring import job_text
from tests.nomad_server import nomad_server
from tests.servers import Site
from tests.support import eventually

NODES = read_inventory(b"name,cpu,memory\na,4000,4096").nodes
DAY = 24 * 3600  # so that only an event can bring a refresh


@pytest.fixture
def silent():
    """A server that accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield Connection(f"http://127.0.0.1:{listener.getsockname()[1]}")


def allocations_of(id, namespace="default"):
    return snapshot_of(Cluster.objects.get(name="prod")).allocations_of(JobKey(namespace, id))


def test_events_are_followed_beside_a_hanging_nomad_and_across_a_restart(worker, silent):
    mirrors.mirror_create(user=None, name="hanging", connection=silent)
    with nomad_server() as nomad:
        nomad.register(*NODES)
        connection = Connection(nomad.address)
        mirror = mirrors.mirror_create(user=None, name="prod", connection=connection, interval=DAY)
        row = Mirror.objects.filter(pk=mirror.pk)
        eventually(lambda: row.get().follows_events and not row.get().is_refreshing)
        nomad.run(job_text("web", 2, 300))
        eventually(lambda: len(allocations_of("web")) == 2)

        nomad.call("PUT", "namespace/lab", {"Name": "lab"})
        nomad.run(job_text("trial", 1, 300, "lab"))
        eventually(lambda: allocations_of("trial", "lab"))

        nomad.stop()
        eventually(lambda: row.get().is_failing and not row.get().follows_events)
        nomad.start()
        eventually(nomad.is_ready)
        nomad.run(job_text("late", 1, 300))
        eventually(lambda: allocations_of("late") and row.get().follows_events)
    assert Mirror.objects.get(cluster__name="hanging").failed_at is None  # it is still waiting


def test_stopping_interrupts_a_hanging_read_and_frees_the_lease(db, silent):
    mirrors.mirror_create(user=None, name="prod", connection=silent)
    mirrors_follow()
    eventually(lambda: Mirror.objects.get().progress)
    (follower,) = mirrors_unfollow()
    follower.join(10)  # a request would wait for twice as long
    mirror = Mirror.objects.get()
    assert (follower.is_alive(), mirror.lease_holder, mirror.failed_at) == (False, "", None)


def test_the_page_is_redrawn_as_a_read_progresses(client, admin, silent):
    mirrors.mirror_create(user=None, name="prod", connection=silent)
    client.force_login(admin)
    seen = {"Schedweb-Seen": client.get("/c/prod/mirror/").context["layout"].stamp}
    Mirror.objects.update(progress="Reading nodes: 5 of 9")
    assert b"Reading nodes: 5 of 9" in client.get("/c/prod/mirror/", headers=seen).content


def test_another_redis_worker_takes_over_from_one_that_is_killed(tmp_path):
    with nomad_server() as nomad, Site(tmp_path, SCHEDWEB_LEASE_SECONDS="3") as site:
        nomad.register(*NODES)
        site.use_postgres()
        site.use_redis()
        token = site.token()
        api, first = site.serve().client(token), site.worker()
        api.post("/api/v1/mirrors/", json={"name": "p", "address": nomad.address, "interval": DAY})
        eventually(lambda: api.get("/api/v1/clusters/p/mirror/").json()["follows_events"])

        def is_mirrored(name):
            nomad.run(job_text(name, 1, 300))
            return eventually(lambda: name in api.get("/api/v1/clusters/p/allocations/").text)

        assert is_mirrored("before")
        second = site.worker()
        first.kill()
        assert is_mirrored("after")
        assert second.stop() == 0
        assert not api.get("/api/v1/clusters/p/mirror/").json()["follows_events"]
        assert "Traceback" not in second.output
