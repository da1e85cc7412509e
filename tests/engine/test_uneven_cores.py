"""A reserved core is charged at its own speed."""

import msgspec

from schedweb.formats.nomad.node_documents import node_document
from schedweb.formats.nomad.nodes import read_nodes
from tests.builders import cluster, group, job, live, node

SLOW = dict.fromkeys(range(2, 6), 1000)
HYBRID = node("a", cpu=10_000, cores=tuple(range(6)), core_mhz=3000, core_speeds=SLOW)


def held(simulation, id):
    return sorted((a.resources.cores, a.resources.cpu) for a in live(simulation, id))


def test_fast_and_slow_cores_are_taken_together():
    simulation = cluster(HYBRID)
    simulation.submit(job("five", group(cores=5)))
    assert held(simulation, "five") == [([0, 1, 2, 3, 4], 9000)]


def test_each_placement_pays_for_the_cores_that_are_left():
    simulation = cluster(HYBRID)
    simulation.submit(job("pairs", group(count=4, cores=2)))
    assert held(simulation, "pairs") == [([0, 1], 6000), ([2, 3], 2000), ([4, 5], 2000)]


def test_eviction_frees_the_cpu_that_a_freed_fast_core_costs():
    simulation = cluster(HYBRID, preempt=("service",))
    simulation.submit(job("pinned", group(cores=2), priority=10))
    simulation.submit(job("shared", group(cpu=4000), priority=20))
    simulation.submit(job("urgent", group(cores=3), priority=90))
    assert len(held(simulation, "urgent")) == 1
    assert (
        sum(cpu for id in ("pinned", "shared", "urgent") for _, cpu in held(simulation, id))
        <= 10_000
    )


def test_the_speeds_are_written_and_read():
    (read,) = read_nodes(msgspec.json.encode(node_document(HYBRID)))
    assert (read.cpu, read.core_count, read.core_mhz, read.core_speeds) == (10_000, 6, 3000, SLOW)
