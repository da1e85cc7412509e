"""A mirror, its fork and its export take the jobs that their Nomad takes, and no others."""

import msgspec

from schedweb.control.models import Cluster
from schedweb.control.services import clusters, mirror_refresh, transfer
from schedweb.control.services.mirror_refresh import mirror_import
from schedweb.control.services.namespaces import namespace_apply
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.errors import Refused
from schedweb.domain.namespace import Namespace, Permitted, Quota
from schedweb.engine import plan
from schedweb.formats.folder import read_folder, write_folder
from schedweb.formats.inventory import read_inventory
from schedweb.formats.nomad.connection import Connection
from schedweb.formats.nomad.live import read_cluster
from schedweb.formats.nomad.namespaces import (
    NamespaceEntry,
    PoolEntry,
    namespace_document,
    pool_document,
)
from schedweb.formats.sources import load_snapshot
from tests.builders import NOW
from tests.jobspec.helpers import job_of, read
from tests.mirroring import job_text, refresh_mirrors
from tests.nomad_server import nomad_server

NODES = read_inventory(b"name,cpu,memory\na,4000,4096").nodes
LOCKED = {"Name": "locked", "Capabilities": {"DisabledTaskDrivers": ["docker"]}}
POLICY = (
    'node { policy = "read" }\noperator { policy = "read" }\nnamespace "%s" { policy = "read" }'
)


def refusal(snapshot, job):
    try:
        plan(snapshot, job, NOW)
    except Refused as refused:
        return str(refused)
    return ""


def job_in(namespace):
    return read(job_text("web", 1, 300, namespace)).job


def test_namespaces_and_pools_reach_every_copy_and_follow_nomad(db, tmp_path):
    with nomad_server() as nomad:
        nomad.register(*NODES)
        nomad.call("PUT", "namespace/locked", LOCKED)
        nomad.call("PUT", "node/pools", {"Name": "empty"})
        mirror_import(name="prod", connection=Connection(nomad.address), interval=30)
        mirror = Cluster.objects.get(name="prod")
        write_folder(tmp_path, transfer.cluster_export(cluster=mirror, user=None))
        for snapshot in (
            snapshot_of(mirror),
            snapshot_of(clusters.cluster_fork(cluster=mirror, user=None)),
            snapshot_of(
                transfer.cluster_import(user=None, name="b", contents=read_folder(tmp_path))
            ),
            load_snapshot(tmp_path).snapshot,
            load_snapshot(nomad.address, environment={}).snapshot,
        ):
            assert 'Did you mean "locked"?' in refusal(snapshot, job_in("lokced"))
            assert 'does not allow the driver "docker"' in refusal(snapshot, job_in("locked"))
            assert "from 1 to 100," in refusal(
                snapshot, msgspec.structs.replace(job_of(), priority=101)
            )
            assert not refusal(snapshot, job_of(job='node_pool = "empty"'))
            assert 'pool named "absent"' in refusal(snapshot, job_of(job='node_pool = "absent"'))

        nomad.call("DELETE", "namespace/locked")
        nomad.call("PUT", "namespace/open", {"Name": "open"})
        refresh_mirrors()
        assert list(snapshot_of(Cluster.objects.get(name="prod")).namespaces) == ["default", "open"]


def test_a_token_that_sees_less_refuses_nothing_that_it_cannot_know():
    with nomad_server(acl=True) as nomad:
        nomad.call("PUT", "namespace/locked", LOCKED)
        seen = {}
        for name, namespace in (("all", "*"), ("some", "default")):
            nomad.call("PUT", f"acl/policy/{name}", {"Name": name, "Rules": POLICY % namespace})
            token = nomad.call("PUT", "acl/token", {"Type": "client", "Policies": [name]})
            environment = {"NOMAD_TOKEN": token["SecretID"]}
            seen[name] = load_snapshot(nomad.address, environment=environment).snapshot
    assert "no namespace" in refusal(seen["all"], job_in("absent"))
    assert not refusal(seen["all"], msgspec.structs.replace(job_of(), priority=500))
    assert not refusal(seen["all"], job_of(job='node_pool = "unseen"'))
    assert not plan(seen["some"], job_in("locked"), NOW).record.fits


def test_nomad_1_7_asks_for_no_cni_plugins():
    text = job_text("mesh", 1, 300).replace("count = 1", 'network { mode = "bridge" }')
    with nomad_server(version="1.7.7") as nomad:
        nomad.run(text)
        snapshot = load_snapshot(nomad.address, environment={}).snapshot
    (held,) = snapshot.jobs.values()
    assert (snapshot.policy.server.version, held.groups[0].constraints) == ("1.7.7", ())
    again = plan(snapshot, read(text).job, NOW).change.jobs.values()
    assert [(job.version, job.groups[0].constraints) for job in again] == [(0, ())]


def test_a_budget_outlasts_refreshes_and_holds_nothing_back(db, monkeypatch):
    def budget(memory):
        fields = {"quota": Quota(memory=memory)}
        namespace_apply(cluster=Cluster.objects.get(), user=None, name="ml", fields=fields)

    def read_while_it_is_set(*arguments):
        budget(100)
        return read_cluster(*arguments)

    with nomad_server() as nomad:
        nomad.register(*NODES)
        nomad.call("PUT", "namespace/ml", {"Name": "ml"})
        mirror_import(name="prod", connection=Connection(nomad.address), interval=30)
        budget(200)
        nomad.call("PUT", "namespace/ml", {"Name": "ml", "Description": "Models"})
        monkeypatch.setattr(mirror_refresh, "read_cluster", read_while_it_is_set)
        refresh_mirrors()
    snapshot = snapshot_of(Cluster.objects.get())
    assert snapshot.namespaces["ml"] == Namespace("ml", "Models", quota=Quota(memory=100))
    assert plan(snapshot, job_in("ml"), NOW).record.fits


def test_what_only_nomad_enterprise_sets_is_read_and_served_back():
    pools = {"Default": "gpu", "Allowed": [], "Denied": None}
    sent = {"Name": "ml", "Quota": "small", "NodePoolConfiguration": pools}
    namespace = msgspec.convert(sent, NamespaceEntry).value()
    assert (namespace.default_pool, namespace.pools) == ("gpu", Permitted(allowed=()))
    assert msgspec.convert(namespace_document(namespace), NamespaceEntry).value() == namespace
    scheduler = {"SchedulerAlgorithm": "spread", "MemoryOversubscriptionEnabled": False}
    pool = msgspec.convert({"Name": "gpu", "SchedulerConfiguration": scheduler}, PoolEntry).value()
    assert pool_document(pool)["SchedulerConfiguration"] == scheduler
