"""CSI volumes and dynamic host volumes decide where work goes, and when it wakes."""

import pytest
from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.domain.server import Server
from schedweb.domain.volume import Capability, Claim, StickyClaim
from schedweb.engine.lifecycle import allocations, jobs, nodes
from schedweb.engine.operations.commit import rebase
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.placement.rules import rule_of
from schedweb.engine.state.change import Change
from schedweb.explain.headline import headline
from schedweb.explain.summary import summary
from schedweb.formats.nomad.metrics import failed_groups
from tests.builders import NOW, cluster, job, key, live, node, placed_on
from tests.engine.chance import act_as_machines
from tests.explain.scenes import decided
from tests.volumes import csi_job, disk, dynamic, host_job, put, with_volumes, zoned

ZONES = [zoned("a1"), zoned("a2"), zoned("b1"), node("plain")]
ONE_WRITER = "single-node-single-writer"


def plan(simulation, submitted):
    change = jobs.submit(simulation.snapshot, submitted, NOW)
    return evaluate(simulation.snapshot.apply(change), submitted.key, NOW)


def stop(simulation, id):
    simulation.apply(jobs.stop(simulation.snapshot, key(id), simulation.now))
    simulation.run()


def test_work_goes_to_its_volume_s_zone():
    simulation = with_volumes(ZONES, disk(zone="b"))
    simulation.submit(csi_job())
    assert placed_on(simulation, "db") == ["b1"]


def test_a_node_needs_every_segment_of_one_topology():
    volume = replace(disk(), topologies=({"zone": "a", "rack": "r1"}, {"zone": "b"}))
    simulation = with_volumes(ZONES, volume)
    simulation.submit(csi_job())
    assert placed_on(simulation, "db") == ["b1"]


@pytest.mark.parametrize(
    ("machines", "volume", "words", "nomad_s"),
    [
        (
            ZONES,
            disk(namespace="prod"),
            "CSI volume orders-db does not exist in namespace default.",
            "missing CSI Volume orders-db",
        ),
        (
            ZONES,
            disk(zone="d"),
            "Volume orders-db is in zone d; no node there has plugin ebs.",
            "did not meet topology requirement",
        ),
        (
            [zoned("a1", healthy=False), zoned("b1")],
            disk(),
            "Volume orders-db is in zone a; a1, the one node there that has plugin ebs, reports "
            "ebs unhealthy.",
            "CSI plugin ebs is unhealthy on client a1",
        ),
        (
            [node("plain")],
            disk(zone=None),
            "Volume orders-db needs plugin ebs; no node has it.",
            "CSI plugin ebs is missing from client plain",
        ),
        (
            ZONES,
            disk(schedulable=False),
            "CSI volume orders-db is not schedulable.",
            "CSI volume orders-db is unschedulable or is read-only",
        ),
        (
            ZONES,
            disk(capabilities=(Capability("multi-node-reader-only"),)),
            "CSI volume orders-db allows only multi-node-reader-only.",
            "CSI volume orders-db is unschedulable or is read-only",
        ),
        (
            ZONES,
            disk(claims=(Claim("0123456789", access_mode="single-node-writer", lingers=True),)),
            "CSI volume orders-db takes one writer, and is still claimed by the collected "
            "allocation 01234567.",
            "CSI volume orders-db has exhausted its available writer claims and is claimed by a "
            "garbage collected allocation 0123456789; waiting for claim to be released",
        ),
    ],
)
def test_each_failure_is_worded_with_its_values(machines, volume, words, nomad_s):
    record, _ = decided(with_volumes(machines, volume), csi_job())
    assert headline(record) == words
    assert summary(record).count(words.removeprefix("CSI volume orders-db ")[:-1]) == 1
    assert nomad_s in failed_groups(record)["app"]["ConstraintFiltered"]


def test_a_missing_volume_is_named_although_no_node_comes_as_far_as_its_rule():
    simulation = with_volumes(ZONES, disk(namespace="prod"))
    record, _ = decided(simulation, replace(csi_job(), datacenters=("moon",)))
    assert summary(record).endswith(
        "4 not in datacenter moon. CSI volume orders-db does not exist in namespace default."
    )


def test_indexes_that_fail_alike_share_a_sentence():
    disks = [disk(f"orders-db[{index}]") for index in range(3)]
    simulation = with_volumes([zoned("a1", max_volumes=1)], *disks)
    record, _ = decided(simulation, csi_job(count=3, per_alloc=True))
    assert summary(record) == (
        "db.app: 1 of 3 placed. For app[1] and app[2], 0/1 nodes are available: "
        "1 at the volume limit of CSI plugin ebs."
    )


def test_a_writer_keeps_out_other_jobs_writers_until_it_ends():
    simulation = with_volumes(ZONES, disk())
    simulation.submit(csi_job())
    record, _ = decided(simulation, csi_job("copy"))
    assert headline(record) == "CSI volume orders-db takes one writer, and is held by db on a1."
    simulation.submit(csi_job("copy"))
    simulation.submit(csi_job("reader", read_only=True))
    simulation.submit(csi_job(image="2"))
    assert [len(live(simulation, id)) for id in ("copy", "reader")] == [0, 1]
    assert [a.version for a in live(simulation, "db")] == [1]


@pytest.mark.parametrize("how", ["stopped", "lost"])
def test_a_claim_is_released_when_its_allocation_ends(how):
    simulation = with_volumes(ZONES, disk())
    pinned = replace(csi_job(), datacenters=("old",))
    put(simulation, replace(ZONES[0], datacenter="old"))
    simulation.submit(pinned)
    claim = Claim(live(simulation, "db")[0].id, key("db"), "a1", access_mode="single-node-writer")
    put(simulation, disk(claims=(claim,)))
    simulation.submit(csi_job("copy"))
    assert not live(simulation, "copy")
    if how == "stopped":
        stop(simulation, "db")
    else:
        simulation.apply(nodes.set_status(simulation.snapshot, "a1", "down", NOW))
        simulation.run()
    assert len(live(simulation, "copy")) == 1


def test_many_may_write_to_a_multi_writer_volume():
    simulation = with_volumes(ZONES, disk())
    for id in ("one", "two"):
        simulation.submit(csi_job(id, count=2, mode="multi-node-multi-writer"))
    assert len(live(simulation, "two")) == 2


def test_on_a_mirror_only_nomad_s_claims_count():
    simulation = with_volumes(ZONES, disk())
    simulation.submit(csi_job())
    simulation.apply(Change(policy=replace(simulation.snapshot.policy, mode="mirror")))
    assert plan(simulation, csi_job("copy")).record.fits


@pytest.mark.parametrize("make", [csi_job, lambda id: host_job(id, access_mode=ONE_WRITER)])
def test_two_stale_decisions_cannot_both_take_a_single_writer_s_volume(make):
    simulation = with_volumes(ZONES, disk(), dynamic("a1"))
    before = simulation.snapshot
    for id in ("one", "two"):
        before = before.apply(jobs.submit(before, make(id), NOW))
    first, second = (evaluate(before, key(id), NOW) for id in ("one", "two"))
    # On another node, where the volume allows it, so that only the claim is in the way.
    moved = replace(first.placements[0], node_id="a2" if make is csi_job else "a1")
    assert second.placements
    assert rebase(second, before, before.apply(Change.of(moved))) is None


def test_a_stale_decision_does_not_outlive_its_volume():
    simulation = with_volumes(ZONES, disk())
    before = simulation.snapshot.apply(jobs.submit(simulation.snapshot, csi_job(), NOW))
    decision = evaluate(before, key("db"), NOW)
    assert rebase(decision, before, before.apply(Change.of(disk(zone="b")))) is None


def test_the_plugin_s_limit_counts_volumes_and_frees_when_one_ends():
    shards = [disk(f"shard[{index}]") for index in range(3)]
    simulation = with_volumes([zoned("a1", max_volumes=2)], disk(), *shards)
    simulation.submit(csi_job())
    record, _ = decided(simulation, csi_job("shards", "shard", 2, per_alloc=True))
    assert "1 at the volume limit of CSI plugin ebs" in summary(record)
    (check,) = (each for each in record.groups[0].failure if each.failed.any())
    assert rule_of(check).message(check, 0).endswith("2 of 2 in use")
    simulation.submit(csi_job("shards", "shard", 2, per_alloc=True))
    assert len(live(simulation, "shards")) == 1
    stop(simulation, "db")
    assert len(live(simulation, "shards")) == 2


def test_allocations_that_share_a_volume_take_one_place():
    simulation = with_volumes([zoned("a1", max_volumes=1)], disk())
    simulation.submit(csi_job(count=3, mode="multi-node-multi-writer"))
    assert len(live(simulation, "db")) == 3


@pytest.mark.parametrize(("as_nomad", "expected"), [(False, ["b1", "a1"]), (True, ["b1"])])
def test_each_index_has_its_own_volume_and_nomad_stops_at_a_missing_one(as_nomad, expected):
    shards = disk("shard[0]", "b"), disk("shard[2]", "a")
    simulation = with_volumes(ZONES, *shards, as_nomad=as_nomad)
    simulation.submit(csi_job(source="shard", count=3, per_alloc=True))
    assert [a.node_id for a in live(simulation, "db")] == expected
    put(simulation, disk("shard[1]", "b"))
    assert len(live(simulation, "db")) == 3


@pytest.mark.parametrize(
    ("before", "cure"),
    [
        ([disk("other")], disk()),
        ([disk(schedulable=False)], disk()),
        ([disk(zone="d")], zoned("d1")),
        ([disk(zone="d"), zoned("d1", healthy=False)], zoned("d1")),
    ],
)
@pytest.mark.parametrize("type", ["service", "system"])
def test_waiting_work_wakes_when_a_volume_or_plugin_changes(before, cure, type):
    simulation = with_volumes(ZONES, *before)
    simulation.submit(replace(csi_job(), type=type))
    assert not live(simulation, "db")
    put(simulation, cure)
    assert live(simulation, "db")


@pytest.mark.parametrize(
    ("policy", "fits", "kinds"),
    [
        ({}, True, ["not-checked"]),
        ({"volumes": "read"}, False, []),
        ({"volumes": "hidden"}, True, ["not-known"]),
    ],
)
def test_what_an_absent_volume_means_depends_on_what_was_read(policy, fits, kinds):
    record, _ = decided(cluster(node("a"), **policy), csi_job())
    assert (record.fits, [caveat.kind for caveat in record.caveats]) == (fits, kinds)
    reporting = cluster(node("a", dynamic_volumes={"data": "id"}), **policy)
    record, _ = decided(reporting, host_job())
    assert (record.fits, [caveat.kind for caveat in record.caveats]) == (fits, kinds)


@pytest.mark.parametrize(
    ("volume", "asked", "state"),
    [
        ({"namespace": "prod"}, {}, "in namespace prod"),
        ({"state": "pending"}, {}, "pending"),
        (
            {"capabilities": (Capability("single-node-writer"),)},
            {"read_only": True},
            "not offered as a single-node-reader-only file-system",
        ),
    ],
)
def test_a_dynamic_volume_must_suit_the_request(volume, asked, state):
    simulation = with_volumes([node("a")], dynamic("a", **volume))
    record, _ = decided(simulation, host_job(**asked))
    assert headline(record).endswith(f"volume data is {state}.")
    simulation.submit(host_job(**asked))
    put(simulation, dynamic("a"))
    assert placed_on(simulation, "db") == ["a"]


def test_a_single_writer_shares_its_host_volume_with_no_writer():
    simulation = with_volumes([node("a"), node("b")], dynamic("a"), dynamic("b"))
    simulation.submit(host_job("old"))
    simulation.submit(host_job(count=2, access_mode=ONE_WRITER))
    assert placed_on(simulation, "db") == ["b"]
    stop(simulation, "old")
    assert placed_on(simulation, "db") == ["a", "b"]


def test_a_static_volume_has_no_modes():
    simulation = with_volumes([node("a", volumes={"data": False})], disk())
    simulation.submit(host_job(count=2, access_mode=ONE_WRITER))
    assert placed_on(simulation, "db") == ["a", "a"]


def test_nomad_s_sticky_claims_bind_until_they_are_filled():
    claims = (StickyClaim(JobKey("default", "db"), "app", "collected"),)
    volumes = dynamic("a"), dynamic("b"), dynamic("c", sticky_claims=claims)
    simulation = with_volumes([node("a"), node("b"), node("c", eligible=False)], *volumes)
    simulation.submit(host_job(count=2, sticky=True, access_mode=ONE_WRITER))
    assert placed_on(simulation, "db") == []
    put(simulation, node("c"))
    assert [a.node_id for a in live(simulation, "db")] == ["c", "a"]


@pytest.mark.parametrize(("version", "expected"), [("1.11.3", ["b"]), ("2.0.4", [])])
def test_sticky_on_a_static_volume_is_predicted_as_that_nomad_treats_it(version, expected):
    both = [node(name, volumes={"data": False}) for name in "ab"]
    simulation = cluster(*both, as_nomad=True, server=Server(version))
    simulation.submit(host_job(sticky=True))
    simulation.apply(nodes.set_status(simulation.snapshot, "a", "down", NOW))
    simulation.run()
    assert placed_on(simulation, "db") == expected


@pytest.mark.parametrize(
    ("volumes", "first", "second"),
    [
        ([disk()], csi_job(), csi_job("next")),
        ([disk(), disk("other")], csi_job(), csi_job("next", "other")),
        ([dynamic("a1")], host_job(), host_job("next", access_mode=ONE_WRITER)),
    ],
    ids=["claim", "limit", "host"],
)
def test_a_purged_job_holds_its_volume_until_its_machine_has_stopped(volumes, first, second):
    machine = zoned("a1", max_volumes=1 if volumes[1:] else None)
    simulation = with_volumes([machine], *volumes, mode="reported")
    simulation.submit(first)
    act_as_machines(simulation)
    simulation.submit(second)
    simulation.apply(jobs.purge(simulation.snapshot, first.key))
    simulation.run()
    assert not live(simulation, "next")
    simulation.submit(job("db"))  # the same name, with no volume
    simulation.submit(second)
    assert not live(simulation, "next")
    act_as_machines(simulation)
    assert placed_on(simulation, "next") == ["a1"]


@pytest.mark.parametrize("status", ["complete", "failed"])
@pytest.mark.parametrize("server", [Server(), None])
def test_only_nomad_counts_an_ended_allocation_toward_the_limit(status, server):
    machines = [zoned("a1", max_volumes=1)]
    simulation = with_volumes(machines, disk(), disk("other"), mode="reported", server=server)
    simulation.submit(replace(csi_job("backup", "other"), type="batch"))
    (ran,) = live(simulation, "backup")
    simulation.apply(allocations.report(simulation.snapshot, ran.job, ran.id, status, NOW))
    simulation.submit(csi_job())
    assert placed_on(simulation, "db") == ([] if server else ["a1"])
    simulation.apply(jobs.purge(simulation.snapshot, ran.job))
    simulation.run()
    assert placed_on(simulation, "db") == ["a1"]


def test_the_place_that_an_update_leaves_at_the_limit_goes_to_the_next_index():
    volumes = disk("db[0]", None), disk("db[1]", "a")
    simulation = with_volumes([zoned("a1", max_volumes=1)], *volumes)
    simulation.submit(csi_job(source="db", per_alloc=True))
    put(simulation, zoned("b1"))
    simulation.submit(csi_job(source="db", count=2, per_alloc=True, image="2"))
    assert placed_on(simulation, "db") == ["a1", "b1"]
