"""Mirrors of a real Nomad server on loopback."""

import pytest

from schedweb.control import models
from schedweb.control.access import Forbidden
from schedweb.control.selectors.evaluations import evaluation_latest, evaluation_record
from schedweb.control.selectors.shortfalls import shortfalls
from schedweb.control.services import mirrors
from schedweb.control.services.clusters import cluster_fork
from schedweb.control.services.jobs import job_stop
from schedweb.control.services.mirror_refresh import mirror_import
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.formats.inventory import node_id, read_inventory
from schedweb.formats.nomad import client
from schedweb.formats.nomad.connection import Connection, NomadError
from schedweb.formats.sources import load_snapshot
from tests.builders import key
from tests.mirroring import job_text, refresh_mirrors
from tests.nomad_server import nomad_server
from tests.support import eventually, free_port

NODES = read_inventory(b"name,cpu,memory\na,4000,4096\nb,4000,4096\nc,4000,4096\nd,4000,4096").nodes


@pytest.fixture
def routes(monkeypatch):
    """The routes that are read, with no pause between attempts."""
    read, get = [], client.NomadClient.get
    monkeypatch.setattr(client, "PAUSES", (0,))
    monkeypatch.setattr(
        client.NomadClient,
        "get",
        lambda self, route, **q: read.append(route) or get(self, route, **q),
    )
    return read


@pytest.fixture
def refresh(db, clock):
    def run():
        clock.advance(31)
        refresh_mirrors()
        cluster = models.Cluster.objects.get(name="prod")
        return cluster, snapshot_of(cluster)

    return run


def live(snapshot, name):
    return {a.id for a in snapshot.allocations_of(key(name)).values() if a.live}


def test_a_mirror_follows_nomad_and_survives_its_loss(refresh, routes, monkeypatch):
    with nomad_server() as nomad:
        nomad.register(*NODES[:3])
        nomad.run(job_text("web", 3, 300))
        nomad.run(job_text("big", 4, 3000))
        mirrors.mirror_create(user=None, name="prod", connection=Connection(nomad.address))
        cluster, snapshot = refresh()
        assert tuple(snapshot.nodes) == NODES[:3]
        assert live(snapshot, "big") == {a["ID"] for a in nomad.call("GET", "job/big/allocations")}
        assert snapshot.job(key("big")).source.text == job_text("big", 4, 3000)
        why = evaluation_latest(cluster, key("big"))
        assert why.summary == (
            "big.app: 3 of 4 placed. 0/3 nodes are available: 3 short of memory. "
            'Nomad\'s reason: "memory" exhausted on 3 nodes.'
        )
        assert evaluation_record(why).groups[0].line == 3
        with pytest.raises(Refused, match="read-only"):
            job_stop(cluster=cluster, user=None, key=key("web"))
        fork = snapshot_of(cluster_fork(cluster=cluster, user=None, name="copy"))
        assert (fork.policy.mode, live(fork, "big")) == ("simulated", live(snapshot, "big"))
        assert (
            load_snapshot(nomad.address, environment={}).snapshot.allocations
            == snapshot.allocations
        )

        routes.clear()
        assert refresh()[0].index == cluster.index
        assert not [
            route
            for route in routes
            if route.startswith(("node/", "job/")) and route != "node/pools"
        ]

        nomad.register(NODES[3])
        nomad.call("DELETE", "job/web?purge=true")
        eventually(lambda: len(nomad.call("GET", "job/big/allocations")) == 4)
        nomad.settle()
        cluster, snapshot = refresh()
        assert [
            route for route in routes if route.startswith("node/") and route != "node/pools"
        ] == [f"node/{node_id('d')}"]
        assert (list(snapshot.jobs), snapshot.waiting) == ([key("big")], {})
        assert (len(live(snapshot, "big")), live(snapshot, "web")) == (4, set())
        assert evaluation_latest(cluster, key("big")).fits

        nomad.set_node_status(node_id("a"), "down")
        get = client.NomadClient.get

        def stop_after_the_nodes(self, route, **query):
            if route == "jobs":
                nomad.stop()
            return get(self, route, **query)

        monkeypatch.setattr(client.NomadClient, "get", stop_after_the_nodes)
        assert refresh()[1] == snapshot
    assert f"node/{node_id('a')}" in routes
    mirror = mirrors.mirror_get(cluster)
    assert mirror.failed_at - mirror.succeeded_at == 31
    assert f"Cannot read Nomad at {nomad.address}" in mirror.failure


def test_a_short_job_is_still_explained_once_its_deployment_has_failed(refresh):
    with nomad_server() as nomad:
        nomad.register(*NODES[:2])
        nomad.run(job_text("big", 3, 3000))
        nomad.call("PUT", f"deployment/fail/{nomad.call('GET', 'job/big/deployment')['ID']}", {})
        nomad.settle()
        mirrors.mirror_create(user=None, name="prod", connection=Connection(nomad.address))
        cluster, snapshot = refresh()
        assert snapshot.deployments[key("big")].status == "failed"
        assert key("big") in snapshot.waiting
        assert evaluation_latest(cluster, key("big")).summary == (
            "big.app: 2 of 3 placed. 0/2 nodes are available: 2 short of memory. "
            'Nomad\'s reason: "memory" exhausted on 2 nodes. '
            "Its deployment has failed, so no more is placed until a new version is run."
        )

        nomad.register(NODES[2])
        cluster, snapshot = refresh()
        assert len(live(snapshot, "big")) == 2
        why = evaluation_latest(cluster, key("big")).summary
        assert why.startswith("big.app: 2 of 3 placed.")
        assert "finds room for 1 allocation" in why
        assert "deployment has failed" in why
        assert shortfalls(cluster, [key("big")])[key("big")].headline == why


def test_a_gang_is_explained_as_the_ordinary_job_that_nomad_takes_it_for(refresh):
    gang = job_text("big", 3, 3000).replace("group", 'meta { schedweb_gang = "hard" }\n group')
    with nomad_server() as nomad:
        nomad.register(*NODES[:2])
        nomad.run(gang)
        nomad.settle()
        mirrors.mirror_create(user=None, name="prod", connection=Connection(nomad.address))
        cluster, _ = refresh()
    assert evaluation_latest(cluster, key("big")).summary == (
        "big.app: 2 of 3 placed. 0/2 nodes are available: 2 short of memory. "
        'Nomad\'s reason: "memory" exhausted on 2 nodes.'
    )


def token_with(nomad, rules):
    nomad.call("PUT", "acl/policy/mirror", {"Name": "mirror", "Rules": rules})
    return nomad.call("PUT", "acl/token", {"Type": "client", "Policies": ["mirror"]})["SecretID"]


def test_a_token_that_cannot_see_everything_is_reported(db, routes):
    read = '{ policy = "read" }\n'
    basics = f"node {read} operator {read}"
    with nomad_server(acl=True) as nomad:
        nomad.register(NODES[0])
        nomad.call("PUT", "namespace/lab", {"Name": "lab"})
        nomad.run(job_text("web", 1, 300))
        nomad.run(job_text("trial", 1, 300, "lab"))

        def seen_with(rules):
            connection = Connection(nomad.address, token_with(nomad, rules))
            mirror = mirror_import(name="prod", connection=connection, interval=30)
            assert connection.token not in str(models.Mirror.objects.values().get())
            snapshot = snapshot_of(mirror.cluster)
            return sorted(key.id for key in snapshot.jobs), " ".join(mirror.warnings)

        with pytest.raises(NomadError, match="It needs a token"):
            mirror_import(name="prod", connection=Connection(nomad.address), interval=30)
        assert not models.Cluster.objects.exists()
        assert seen_with(f'{basics} namespace "*" {read}') == (["trial", "web"], "")
        jobs, warning = seen_with(
            f'{basics} namespace "*" {read} namespace "lab" {{ policy = "deny" }}'
        )
        assert jobs == ["web"]
        assert "may not read namespace lab" in warning
        _, warning = seen_with(f'node {read} namespace "default" {read}')
        assert "emptier than they are" in warning
        assert "the scheduler's settings" in warning


@pytest.fixture
def nowhere():
    return Connection(f"http://127.0.0.1:{free_port()}", "secret")


def test_the_timer_refreshes_a_mirror_through_celery(routes, nowhere, worker):
    mirror = mirrors.mirror_create(user=None, name="prod", connection=nowhere)
    assert "refused" in eventually(lambda: mirrors.mirror_get(mirror.cluster).failure)


def test_only_admins_set_an_address(operator, nowhere):
    with pytest.raises(Forbidden):
        mirrors.mirror_create(user=operator, name="prod", connection=nowhere)
    cluster = mirrors.mirror_create(user=None, name="prod", connection=nowhere).cluster
    with pytest.raises(Forbidden):
        mirrors.mirror_configure(cluster=cluster, user=operator, connection=nowhere)


@pytest.mark.parametrize(("path", "token"), [("", "secret"), ("/elsewhere", "")])
def test_a_token_is_kept_only_for_the_same_address(admin, nowhere, path, token):
    cluster = mirrors.mirror_create(user=admin, name="prod", connection=nowhere).cluster
    connection = Connection(nowhere.address + path)
    mirror = mirrors.mirror_configure(
        cluster=cluster, user=admin, connection=connection, keep_token=True
    )
    assert mirrors.stored_connection(mirror).token == token


def test_the_server_s_own_token_goes_only_to_its_own_address(monkeypatch, nowhere):
    monkeypatch.setenv("NOMAD_ADDR", nowhere.address)
    monkeypatch.setenv("NOMAD_TOKEN", "ambient")
    assert mirrors.with_server_environment(Connection(nowhere.address)).token == "ambient"
    assert mirrors.with_server_environment(Connection("http://127.0.0.1:1")).token == ""


def test_a_token_under_another_secret_key_is_asked_for_again(db, nowhere, settings, request):
    cluster = mirrors.mirror_create(user=None, name="prod", connection=nowhere).cluster
    settings.SECRET_KEY = "another"
    request.getfixturevalue("worker")
    mirrors.mirror_request_refresh(cluster=cluster, user=None)
    assert "Enter it again" in eventually(lambda: mirrors.mirror_get(cluster).failure)
