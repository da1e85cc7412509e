"""Advice never calls safe what a volume makes unsafe."""

import json

import pytest
from msgspec.structs import replace

from schedweb.advice.capacity.headroom import headroom
from schedweb.advice.capacity.removable import removable
from schedweb.advice.checks import check_job
from schedweb.advice.fork import Fork
from schedweb.advice.resilience.sweep import begin, sweep
from schedweb.advice.shapes import copies
from schedweb.advice.what_if.changes import AddNodes, DrainNodes
from schedweb.advice.what_if.outcome import what_if
from schedweb.domain.errors import Refused
from schedweb.domain.node import CsiPlugin
from schedweb.domain.policy import Policy
from schedweb.engine.operations.moves import decide_move
from schedweb.engine.state.change import Change
from schedweb.jobspec import job_document
from tests.advice.fixes.applying import job_file, only, read, search
from tests.builders import NOW, key, live, node
from tests.volumes import csi_block, csi_job, disk, dynamic, host_job, with_volumes, zoned

ELSEWHERE = [zoned(f"b{number}") for number in range(6)]


def at_rest(simulation):
    return Fork.at_rest(simulation.snapshot, NOW)


def running(*in_zone):
    simulation = with_volumes([*map(zoned, in_zone), *ELSEWHERE], disk())
    simulation.submit(csi_job())
    return simulation


def test_draining_a_volume_s_zone_strands_its_job():
    outcome = what_if(at_rest(running("a1", "a2")), [DrainNodes(nodes=("a1", "a2"))])
    assert "orders-db is in zone a; the 2 nodes there that have plugin ebs are" in repr(outcome)
    assert "Nothing is stranded" not in repr(outcome)


def test_a_sweep_s_short_cut_misses_no_loss():
    limited = [zoned("a1"), zoned("a2", max_volumes=1), *ELSEWHERE]
    simulation = with_volumes(limited, disk(), disk("logs"), dynamic("b0"))
    for each in (csi_job(), csi_job("logs", "logs"), host_job("files")):
        simulation.submit(each)
    rest = at_rest(simulation)
    *_, quick = sweep(rest, begin(rest.snapshot, "node"))
    *_, full = sweep(rest, begin(rest.snapshot, "node"), play_all=True)
    assert quick.losses == full.losses
    assert {loss.domain for loss in quick.losses} == {"a1", "b0"}


def test_a_volume_s_last_node_is_not_removable():
    assert [each.node for each in removable(at_rest(running("a1", "a2"))).needed] == ["a1"]


def test_a_move_stays_within_the_volume_s_reach():
    simulation = running("a1", "a2")
    (old,) = live(simulation, "db")
    assert decide_move(simulation.snapshot, key("db"), old.id, "a2", NOW).placements
    with pytest.raises(Refused, match="is in zone b, and volume orders-db is in zone a"):
        decide_move(simulation.snapshot, key("db"), old.id, "b1", NOW)


def test_a_moved_writer_stops_first_since_its_successor_needs_the_volume():
    simulation = running("a1", "a2")
    (old,) = live(simulation, "db")
    reported = simulation.snapshot.apply(Change(policy=Policy(mode="reported")))
    change = decide_move(reported, key("db"), old.id, "a2", NOW).change
    assert change.allocations[old.id].desired == "stop"


def test_headroom_counts_volumes():
    simulation = with_volumes([zoned("a1")], disk(), disk("shard[0]"), disk("shard[1]"))
    rest = at_rest(simulation)
    assert headroom(rest, csi_job(source="shard", per_alloc=True)).more == 2
    found = headroom(rest, csi_job())
    assert found.more == 1
    assert "orders-db is single-node-writer" in found.summary


def test_a_copy_has_the_plugins_but_not_the_disks():
    plugins = {"lvm": CsiPlugin(topology={"zone": "a", "host": "a1"})}
    model = node("a1", csi_plugins=plugins, dynamic_volumes={"data": "data-a1"})
    simulation = with_volumes([replace(model, eligible=False)], dynamic("a1"))
    (copy,) = copies(simulation.snapshot, model, 1)
    assert copy.csi_plugins["lvm"].topology == {"zone": "a", "host": "new-1"}
    simulation.submit(host_job())
    fork = at_rest(simulation)
    fork.apply(AddNodes(like="a1", count=1).change(fork))
    fork.run()
    assert not live(fork, "db")


def test_nodes_are_added_in_the_volume_s_zone():
    simulation = with_volumes([replace(zoned("a1"), memory=500), *ELSEWHERE], disk(), disk("x"))
    simulation.submit(csi_job("other", "x"))
    found = search(simulation, job_file(1, "memory = 300", group=csi_block("orders-db")))
    assert only(found, "add_nodes").change == "add 1 node like a1"


@pytest.mark.parametrize("form", ["hcl", "json"])
@pytest.mark.parametrize(
    ("block", "meant"),
    [
        (csi_block("order-db"), "orders-db"),
        (csi_block("shrad", extra="per_alloc = true"), "shard"),
        ('volume "v" {\n type = "host"\n source = "dataa"\n}', "data"),
    ],
)
def test_a_misspelt_source_gets_a_suggestion_and_a_tried_fix(block, meant, form):
    simulation = with_volumes([zoned("a1")], disk(), disk("shard[0]"), dynamic("a1"))
    text = job_file(group=block)
    if form == "json":
        text = json.dumps({"Job": job_document(read(text))})
    (warning,) = check_job(simulation.snapshot, read(text))
    assert warning.suggestion == meant
    assert f'to "{meant}"' in only(search(simulation, text), "volume").change


def test_a_volume_of_another_namespace_is_pointed_out():
    simulation = with_volumes([zoned("a1")], disk(namespace="prod"))
    (warning,) = check_job(simulation.snapshot, read(job_file(group=csi_block("orders-db"))))
    assert warning.message == 'The volume "orders-db" is in namespace prod, not default.'
