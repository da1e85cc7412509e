"""A mirror's volumes, read from a real Nomad, give the answers that Nomad gives."""

import json

import httpx
import pytest
from msgspec.structs import replace

from schedweb.control import models
from schedweb.control.services import clusters, transfer
from schedweb.control.services.mirror_refresh import mirror_import
from schedweb.control.store.snapshots import load_afresh
from schedweb.domain.volume import Capability, StickyClaim
from schedweb.engine.lifecycle import jobs
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.formats.folder import read_folder, write_folder
from schedweb.formats.inventory import read_inventory
from schedweb.formats.nomad.client import NomadClient
from schedweb.formats.nomad.connection import Connection
from schedweb.formats.nomad.live import read_cluster, volumes
from schedweb.formats.nomad.live.reader import Cursor, Reader
from schedweb.formats.nomad.metrics import failed_groups
from schedweb.formats.nomad.node_documents import node_document
from schedweb.formats.problems import Unreadable
from schedweb.formats.sources import load_snapshot
from tests.builders import NOW, key
from tests.jobspec.helpers import read
from tests.mirroring import job_text, refresh_mirrors
from tests.nomad_server import nomad_server
from tests.volumes import csi_block, host_job, zoned

WRITER = {"AccessMode": "single-node-writer", "AttachmentMode": "file-system"}
PLUGINS = {"a1": {}, "b1": {"healthy": False}, "c1": {"max_volumes": 1}}
NODES = {
    each.name: replace(each, csi_plugins=zoned(each.name, **PLUGINS[each.name]).csi_plugins)
    for each in read_inventory(b"name,cpu,memory\na1,4000,4096\nb1,4000,4096\nc1,4000,4096").nodes
}


def stateful(name, source, count=1, **block):
    return job_text(name, count, 300).replace("task ", csi_block(source, **block) + "task ", 1)


def add_volume(nomad, id, zone, namespace="default", capability=WRITER):
    volume = {"ID": id, "Name": id, "Namespace": namespace, "PluginID": "ebs", "ExternalID": id}
    volume |= {"RequestedCapabilities": [capability], "Secrets": {"password": "hunter2"}}
    volume["RequestedTopologies"] = {"Required": [{"Segments": {"zone": zone}}]}
    nomad.call("PUT", f"volume/csi/v?namespace={namespace}", {"Volumes": [volume]})


def run_and_claim(nomad, name, source):
    nomad.run(stateful(name, source))
    (allocation,) = nomad.call("GET", f"job/{name}/allocations")
    claim = {"VolumeID": source, "AllocationID": allocation["ID"], "NodeID": allocation["NodeID"]}
    claim |= {"Claim": 1, "Namespace": "default", **WRITER}
    nomad.call_as_node(allocation["NodeID"], "CSIVolume.Claim", claim)


@pytest.fixture(scope="module")
def nomad():
    with nomad_server() as server:
        server.register(*NODES.values())
        server.call("PUT", "namespace/prod", {"Name": "prod"})
        zones = {"free": "a", "held": "a", "sick": "b", "first": "c", "second": "c", "far": "d"}
        for id, zone in (zones | {"shard[0]": "a", "shard[2]": "a"}).items():
            add_volume(server, id, zone)
        add_volume(server, "foreign", "a", "prod")
        add_volume(
            server, "frozen", "a", capability=WRITER | {"AccessMode": "multi-node-reader-only"}
        )
        run_and_claim(server, "db", "held")
        run_and_claim(server, "filler", "first")
        yield server


def read_from(nomad, token=""):
    with NomadClient(Connection(nomad.address, token=token)) as client:
        reading = read_cluster(client)
    snapshot = Snapshot().apply(reading.change)
    return snapshot.apply(Change(policy=replace(snapshot.policy, mode="mirror"))), reading


def planned(snapshot, text):
    job = read(text).job
    return evaluate(snapshot.apply(jobs.submit(snapshot, job, NOW)), job.key, NOW).record


@pytest.mark.parametrize(
    "text",
    [
        *(stateful("new", id) for id in ("free", "held", "sick", "second", "far", "foreign")),
        stateful("new", "frozen"),
        stateful("new", "held", extra="read_only = true"),
        stateful("new", "shard", 3, extra="per_alloc = true"),
        stateful("db", "held").replace('"app" }', '"app:2" }'),
        stateful("filler", "first").replace('"app" }', '"app:2" }'),
    ],
    ids=lambda text: "-".join(text.split('"')[n] for n in (1, 11)),
)
def test_a_plan_falls_short_where_nomad_s_does_and_for_its_reasons(nomad, text):
    job = nomad.call("PUT", "jobs/parse", {"JobHCL": text, "Canonicalize": True})
    theirs = nomad.call("PUT", f"job/{job['ID']}/plan", {"Job": job})["FailedTGAllocs"]
    ours = failed_groups(planned(read_from(nomad)[0], text))
    assert bool(ours) == bool(theirs)
    if theirs:
        assert (
            theirs["app"]["ConstraintFiltered"].keys() <= ours["app"]["ConstraintFiltered"].keys()
        )
        assert theirs["app"]["CoalescedFailures"] == ours["app"]["CoalescedFailures"]


def test_a_mirror_follows_volumes_and_its_copies_keep_them(db, nomad, tmp_path):
    mirror_import(name="prod", connection=Connection(nomad.address), interval=30)
    add_volume(nomad, "late", "a")
    refresh_mirrors()
    mirror = models.Cluster.objects.get()
    assert ("default", "late") in load_afresh(mirror).volumes
    nomad.call("DELETE", "volume/csi/late")
    refresh_mirrors()
    mirror.refresh_from_db()
    seen = load_afresh(mirror)
    assert ("default", "late") not in seen.volumes
    assert [(c.job, c.writes) for c in seen.volumes["default", "held"].claims] == [
        (key("db"), True)
    ]
    assert not models.Volume.objects.filter(data__contains="hunter2").exists()

    write_folder(tmp_path, transfer.cluster_export(cluster=mirror, user=None))
    imported = transfer.cluster_import(user=None, name="copy", contents=read_folder(tmp_path))
    for copy in map(load_afresh, (imported, clusters.cluster_fork(cluster=mirror, user=None))):
        assert (copy.volumes, copy.policy.volumes) == (seen.volumes, "read")
        assert not planned(copy, stateful("new", "held")).fits


def test_nomad_s_own_documents_are_imported_but_not_its_list(nomad, tmp_path):
    (tmp_path / "nodes.json").write_text(json.dumps(list(map(node_document, NODES.values()))))
    (tmp_path / "volumes.json").write_text(json.dumps(nomad.call("GET", "volume/csi/held")))
    change = read_folder(tmp_path).change
    assert change.volumes == {("default", "held"): read_from(nomad)[0].volumes["default", "held"]}
    assert change.policy.volumes == "read"
    (tmp_path / "volumes.json").write_text(json.dumps(nomad.call("GET", "volumes?type=csi")))
    with pytest.raises(Unreadable, match="lacks capabilities and claims"):
        read_folder(tmp_path)


def test_the_documented_policy_reads_volumes_and_a_lesser_one_does_not_know():
    rest = 'node { policy = "read" }\noperator { policy = "read" }\nnamespace "*" '
    policies = {
        "whole": '{ policy = "read" }',
        "jobs": '{ capabilities = ["list-jobs", "read-job"] }',
    }
    with nomad_server(acl=True) as nomad:
        nomad.register(*NODES.values())
        add_volume(nomad, "free", "a")
        found = {}
        for name, rule in policies.items():
            nomad.call("PUT", f"acl/policy/{name}", {"Name": name, "Rules": rest + rule})
            token = nomad.call("PUT", "acl/token", {"Type": "client", "Policies": [name]})
            snapshot, reading = read_from(nomad, token["SecretID"])
            is_warned = any("every volume" in warning for warning in reading.warnings)
            found[name] = snapshot.policy.volumes, len(snapshot.volumes), is_warned
    assert found == {"whole": ("read", 1, False), "jobs": ("hidden", 1, True)}


@pytest.mark.parametrize("version", ["1.7.7", "1.9.7"])
def test_a_release_without_dynamic_host_volumes_is_read_whole(version):
    with nomad_server(version=version) as nomad:
        nomad.register(*NODES.values())
        add_volume(nomad, "held", "a")
        run_and_claim(nomad, "db", "held")
        snapshot, reading = read_from(nomad)
    assert (snapshot.policy.volumes, reading.warnings) == ("read", ())
    assert not planned(snapshot, stateful("new", "held")).fits


def test_host_volumes_come_with_their_sticky_claims():
    """A server with no client cannot hold a dynamic volume, so its answers are played here."""
    stub = {"ID": "v1", "Name": "data", "NodeID": "a1", "State": "ready", "ModifyIndex": 7}
    claim = {"JobID": "db", "TaskGroupName": "app", "VolumeName": "data", "AllocID": "old"}

    def answer(request):
        body = {
            "/v1/volumes": [stub] if request.url.params.get("type") == "host" else [],
            "/v1/volume/host/v1": stub | {"RequestedCapabilities": [WRITER]},
            "/v1/volumes/claims": [claim | {"ID": id, "VolumeID": id} for id in ("v1", "gone")],
        }
        path = request.url.path
        return httpx.Response(200 if path in body else 404, json=body.get(path))

    known = Snapshot().apply(Change.of(host_job(sticky=True)))
    with NomadClient(
        Connection("http://127.0.0.1:1"), transport=httpx.MockTransport(answer)
    ) as client:
        volumes.read(reader := Reader(client, known, Cursor(), None, None))
    found, gone = (reader.snapshot.volumes["default", id] for id in ("v1", "gone"))
    assert (found.type, found.source, found.node_id) == ("host", "data", "a1")
    assert found.capabilities == (Capability("single-node-writer"),)
    assert found.sticky_claims == gone.sticky_claims == (StickyClaim(key("db"), "app", "old"),)
    assert gone.state == "deleted"


def test_finished_work_keeps_its_place_at_the_limit_even_from_an_older_version():
    def as_batch(text):
        return text.replace("group ", 'type = "batch"\ngroup ', 1)

    with nomad_server() as server:
        server.register(NODES["c1"])
        for id in ("first", "second"):
            add_volume(server, id, "c")
        server.run(as_batch(stateful("backup", "first")))
        (ran,) = server.call("GET", "job/backup/allocations")
        update = {"ID": ran["ID"], "NodeID": ran["NodeID"], "ClientStatus": "complete"}
        server.call_as_node(ran["NodeID"], "Node.UpdateAlloc", {"Alloc": [update]})
        server.run(as_batch(job_text("backup", 1, 300)))
        snapshot = load_snapshot(server.address, environment={}).snapshot
        server.run(stateful("db", "second"))
        assert not server.call("GET", "job/db/allocations")
    submitted = jobs.submit(snapshot, read(stateful("db", "second")).job, NOW)
    assert not evaluate(snapshot.apply(submitted), key("db"), NOW).record.fits
