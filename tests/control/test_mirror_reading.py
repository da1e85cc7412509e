"""Reading real Nomad servers that are large, old, leaderless, or hold something odd."""

import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from msgspec.structs import replace

from schedweb.control.models import Cluster, Evaluation, Mirror
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.selectors.journal import cluster_at, surroundings
from schedweb.control.services import mirrors
from schedweb.control.services.clusters import cluster_fork
from schedweb.control.services.mirror_refresh import mirror_import
from schedweb.control.store.snapshots import load_afresh, snapshot_of
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.engine import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.formats.inventory import read_inventory
from schedweb.formats.nomad import client
from schedweb.formats.nomad.client import NomadClient
from schedweb.formats.nomad.connection import Connection
from schedweb.formats.nomad.live import read_cluster
from schedweb.formats.nomad.live.events import EventWatcher
from schedweb.formats.nomad.live.reader import Cursor, Entry, Reader
from schedweb.formats.sources import load_snapshot
from tests.builders import key
from tests.mirroring import job_text, refresh_mirrors
from tests.nomad_proxy import nomad_proxy
from tests.nomad_server import nomad_server
from tests.support import eventually

NODES = read_inventory(b"name,cpu,memory\na,4000,4096\nb,4000,4096\nc,4000,4096").nodes


@pytest.fixture(scope="module")
def nomad():
    """Tests only read this one."""
    with nomad_server() as server:
        server.register(*NODES)
        server.run(job_text("web", 3, 300))
        server.run(job_text("db", 2, 300))
        yield server


@pytest.fixture
def proxy(nomad, monkeypatch):
    monkeypatch.setattr(client, "PAUSES", ())
    with nomad_proxy(nomad) as started:
        yield started


def imported(address):
    return mirror_import(name="prod", connection=Connection(address), interval=30)


def mirrored():
    return snapshot_of(Cluster.objects.get(name="prod"))


def live_ids(snapshot):
    return {a.id for own in snapshot.allocations.values() for a in own.values() if a.live}


def running(nomad):
    listed = nomad.call("GET", "allocations?namespace=*")
    return {one["ID"] for one in listed if one["DesiredStatus"] == "run"}


def submit(nomad, template, id, namespace="default", **fields):
    named = {"ID": id, "Name": id[:100], "Namespace": namespace}
    nomad.call("PUT", "jobs", {"Job": template | named | fields})


def parsed(nomad, text):
    return nomad.call("PUT", "jobs/parse", {"JobHCL": text, "Canonicalize": True})


def test_over_2000_jobs_are_listed_where_nomad_s_paging_token_points_backwards():
    wanted = [JobKey("prod", f"job-{n}") for n in range(3)]
    wanted += [JobKey("prod-eu", f"job-{n}") for n in range(2005)]
    with nomad_server() as nomad:
        for name in ("prod", "prod-eu"):
            nomad.call("PUT", f"namespace/{name}", {"Name": name})
        # Nomad evaluates no parameterized job, so they are quick to register.
        job = parsed(nomad, job_text("x", 1, 300)) | {"Type": "batch", "ParameterizedJob": {}}
        job["Update"] = job["TaskGroups"][0]["Update"] = job["TaskGroups"][0]["Migrate"] = None
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda one: submit(nomad, job, one.id, one.namespace), wanted))
        pages = "/v1/jobs?namespace=*&per_page=2000"
        token = nomad.http.get(pages).headers["X-Nomad-NextToken"]
        assert nomad.http.get(f"{pages}&next_token={token}").headers["X-Nomad-NextToken"] == token
        with NomadClient(Connection(nomad.address)) as connected:
            reader = Reader(connected, Snapshot(), Cursor(), None, None)
            entries = reader.listing("jobs", Entry, namespace="*").entries
    assert sorted((entry.Namespace, entry.ID) for entry in entries) == sorted(wanted)


@pytest.mark.parametrize("version", ["1.7.7", "1.9.7", None])
def test_each_release_is_read_and_followed(db, version):
    with nomad_server(version=version) as nomad:
        nomad.register(*NODES)
        nomad.run(job_text("web", 3, 300))
        nomad.run(job_text("big", 4, 3000))
        assert imported(nomad.address).warnings == []
        assert [(n.id, n.cpu, n.memory) for n in mirrored().nodes] == [
            (n.id, 4000, 4096) for n in NODES
        ]
        assert mirrored().job(key("web")).source.text == job_text("web", 3, 300)
        assert (live_ids(mirrored()), list(mirrored().waiting)) == (running(nomad), [key("big")])

        with EventWatcher(Connection(nomad.address)) as events:
            eventually(events.changed.is_set)
            assert events.take() is None
            victim = nomad.call("GET", "job/web/allocations")[0]["ID"]
            nomad.call("PUT", f"allocation/{victim}/stop")
            nomad.settle()
            eventually(lambda: "web" in events.take())
        refresh_mirrors({"web"})
        assert victim not in live_ids(mirrored())
        assert (live_ids(mirrored()), len(running(nomad))) == (running(nomad), 6)

        nomad.run(job_text("web", 2, 400))  # a new version, of which no event is taken
        refresh_mirrors(set())
        followed = mirrored()
        imported(nomad.address)
        assert (live_ids(followed), followed) == (running(nomad), mirrored())


def test_an_event_costs_only_the_allocations_of_its_job(db, proxy):
    imported(proxy.address)
    before, sizes = mirrored(), []

    def count(url, answer):
        if url.path == "/v1/allocations":
            sizes.append(len(answer.json()))
        return answer

    proxy.alter = count
    refresh_mirrors({"db"})
    assert (sizes, mirrored()) == ([2], before)


def test_odd_objects_in_a_real_nomad_cost_only_themselves(db):
    with nomad_server() as nomad:
        nomad.register(*NODES[:2])
        job = parsed(nomad, job_text("web", 1, 300))
        readable = ["web", "web/summary", "ü?#%"]
        for id in (*readable, "x" * 300, "y" * 3000):
            submit(nomad, job, id)
        nomad.settle()
        nomad.register(replace(NODES[2], disk=2**43))
        warnings = imported(nomad.address).warnings
        assert {key.id for key in mirrored().jobs} == set(readable)
        assert [node.name for node in mirrored().nodes] == ["a", "b"]
        assert len(live_ids(mirrored())) == 4  # the 300-character job's takes room too
        assert ": c. NodeResources.Disk.DiskMB" in warnings[0]
        assert warnings[1].endswith("Its id is longer than 255 characters.")
        kinds = [warning.split()[3] for warning in warnings]
        assert kinds == ["nodes", "jobs", "jobs", "allocations"]
        refresh_mirrors(set())
        assert Mirror.objects.get().warnings == warnings
    assert load_afresh(Cluster.objects.get()) == mirrored()


def with_first_entry(route, **fields):
    def alter(url, answer):
        if url.path != f"/v1/{route}":
            return answer
        entries = answer.json()
        entries[:1] = [entry | fields for entry in entries[:1]]
        return httpx.Response(200, json=entries, headers={"X-Nomad-Index": "9999"})

    return alter


def with_count(count):
    def alter(url, answer):
        if url.path != "/v1/job/web":
            return answer
        job = answer.json()
        job["TaskGroups"][0]["Count"] = count
        return httpx.Response(200, json=job)

    return alter


def with_answer(route, status, text):
    return lambda url, answer: httpx.Response(status, text=text) if url.path == route else answer


@pytest.mark.parametrize(
    "alter",
    [
        *(with_first_entry(route, ID=7) for route in ("nodes", "jobs", "allocations")),
        *(with_first_entry(route, ModifyIndex="x") for route in ("nodes", "jobs", "deployments")),
        with_first_entry("allocations", ClientStatus="levitating"),
        with_first_entry("allocations", TaskGroup="a\0b"),
        with_first_entry("deployments", JobVersion=-1),
        with_answer(f"/v1/node/{NODES[0].id}", 200, "{"),
        with_answer(f"/v1/node/{NODES[0].id}", 500, "cannot encode"),
        with_answer("/v1/job/web", 200, json.dumps({"ID": "web", "TaskGroups": 3})),
        with_answer("/v1/job/web", 200, "\xff"),
        with_count(50_001),
        with_answer("/v1/job/web", 404, "job not found"),
        with_answer("/v1/operator/scheduler/configuration", 200, "{"),
    ],
)
def test_an_unreadable_object_is_reported_and_not_taken_for_deleted(db, proxy, alter):
    imported(proxy.address)
    before, proxy.alter = mirrored(), alter
    (warning,) = imported(proxy.address).warnings
    assert "cannot be read" in warning
    assert bool(mirrored().policy.unseen) == ("nodes" in warning or "allocations" in warning)
    assert (mirrored().apply(Change(before.policy)), Evaluation.objects.count()) == (before, 0)
    proxy.alter = lambda _, answer: answer
    refresh_mirrors(set())
    assert (mirrored(), Mirror.objects.get().warnings) == (before, [])


def test_a_job_with_an_unreadable_allocation_is_not_called_short(db, proxy):
    proxy.alter = with_first_entry("allocations", ClientStatus="levitating")
    imported(proxy.address)
    assert (len(live_ids(mirrored())), Evaluation.objects.count()) == (4, 0)
    proxy.alter = lambda _, answer: answer
    refresh_mirrors(set())
    assert live_ids(mirrored()) == running(proxy.nomad)


def without_leader(lagging_route=""):
    def alter(url, answer):
        if "stale" not in url.params:
            return httpx.Response(500, text="No cluster leader")
        if url.path == f"/v1/{lagging_route}":
            return httpx.Response(200, json=[], headers={"X-Nomad-Index": "1"})
        return answer

    return alter


@pytest.mark.parametrize("route", ["nodes", "jobs", "allocations", "deployments"])
def test_a_stale_read_is_said_to_be_one_and_never_goes_backwards(db, proxy, route):
    imported(proxy.address)
    before, proxy.alter = mirrored(), without_leader()
    refresh_mirrors()
    mirror = Mirror.objects.get()
    assert (mirror.is_stale, mirror.is_failing) == (True, False)
    assert "no leader" in mirror.warnings[0]

    proxy.alter = without_leader(route)
    refresh_mirrors()
    assert "The newer state is kept" in Mirror.objects.get().failure
    with pytest.raises(Refused, match="The newer state is kept"):
        imported(proxy.address)
    assert mirrored() == before

    proxy.alter = lambda _, answer: answer
    refresh_mirrors()
    assert (Mirror.objects.get().is_stale, Mirror.objects.get().warnings) == (False, [])


def test_a_real_server_without_a_leader_is_read():
    with nomad_server(has_leader=False) as nomad, NomadClient(Connection(nomad.address)) as reader:
        reading = read_cluster(reader)
    assert reading.is_stale
    assert "has no leader" in reading.warnings[0]


def test_a_command_reads_through_a_unix_socket_with_a_password(nomad, tmp_path):
    with nomad_proxy(nomad, tmp_path / "s") as proxy:
        loaded = load_snapshot(proxy.address, environment={"NOMAD_HTTP_AUTH": "ops:secret"})
    assert live_ids(loaded.snapshot) == running(nomad)
    assert {headers["Authorization"] for _, headers in proxy.requests} == {"Basic b3BzOnNlY3JldA=="}


def test_a_web_user_cannot_choose_a_unix_socket(admin, nomad, tmp_path, monkeypatch):
    with nomad_proxy(nomad, tmp_path / "s") as proxy:
        socket = Connection(proxy.address)
        with pytest.raises(Refused, match="only with `schedweb import nomad`"):
            mirrors.mirror_create(user=admin, name="prod", connection=socket)
        assert (proxy.requests, Cluster.objects.count()) == ([], 0)
        cluster = imported(proxy.address).cluster
    mirrors.mirror_configure(cluster=cluster, user=admin, connection=socket, interval=60)
    other = Connection(f"unix://{tmp_path}/other")
    with pytest.raises(Refused, match="unix socket"):
        mirrors.mirror_configure(cluster=cluster, user=admin, connection=other)
    monkeypatch.setenv("NOMAD_ADDR", other.address)
    mirrors.mirror_configure(cluster=cluster, user=admin, connection=other)


def test_a_password_is_encrypted_and_kept_only_for_the_same_address(admin, proxy):
    connection = Connection(proxy.address, http_auth="ops:secret")
    cluster = mirrors.mirror_create(user=admin, name="prod", connection=connection).cluster
    assert "secret" not in str(Mirror.objects.values().get())
    for path, kept in (("", "ops:secret"), ("/elsewhere", "")):
        mirror = mirrors.mirror_configure(
            cluster=cluster,
            user=admin,
            connection=Connection(proxy.address + path),
            keep_http_auth=True,
        )
        assert mirrors.stored_connection(mirror).http_auth == kept


def test_the_documented_policy_may_follow_events():
    rules = "\n".join(f'{on} {{ policy = "read" }}' for on in ("node", "operator", 'namespace "*"'))
    with nomad_server(acl=True) as nomad:
        nomad.call("PUT", "acl/policy/mirror", {"Name": "mirror", "Rules": rules})
        token = nomad.call("PUT", "acl/token", {"Type": "client", "Policies": ["mirror"]})
        nomad.register(NODES[0])
        with EventWatcher(Connection(nomad.address, token["SecretID"])) as events:
            eventually(events.changed.is_set)
            assert events.take() is None
            nomad.run(job_text("web", 1, 300))
            eventually(lambda: "web" in events.take())


def test_a_past_moment_says_if_the_mirror_was_out_of_date(db, proxy, clock):
    def unread_since(at):
        return surroundings(cluster_at(Cluster.objects.get(), at)).unread_since

    imported(proxy.address)
    clock.advance(30)
    refresh_mirrors()
    last_read, proxy.alter = clock.now, lambda url, answer: httpx.Response(500)
    clock.advance(30)
    refresh_mirrors()
    assert (unread_since(last_read - 1), unread_since(clock.now)) == (None, last_read)

    proxy.alter = lambda url, answer: answer
    clock.advance(30)
    refresh_mirrors()
    assert (unread_since(clock.now - 1), unread_since(clock.now)) == (last_read, None)
    assert cluster_faults(Cluster.objects.get()) == []


def test_a_past_moment_of_a_mirror_forks_into_a_simulated_cluster(db, nomad, clock, work):
    imported(nomad.address)
    then = cluster_at(Cluster.objects.get(), clock.now)
    clock.advance(3600)
    fork = cluster_fork(cluster=then, user=None)
    work()
    fork.refresh_from_db()
    assert (fork.mode, live_ids(snapshot_of(fork))) == ("simulated", running(nomad))
    assert cluster_faults(fork) == []
