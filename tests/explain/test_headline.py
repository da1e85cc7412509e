import pytest

from schedweb.domain.job import Port
from schedweb.explain.headline import headline
from tests.builders import cluster, constraint, distinct_hosts, group, job, node
from tests.explain.scenes import api, decided, mixed_cluster, reserve


@pytest.mark.parametrize(
    ("submitted", "expected"),
    [
        (api(count=1), ""),
        (api(), "The 3 nodes that suit it are short of memory; nearest: web-3, 512 MB short."),
        (
            job(constraints=(constraint("meta.rak", "=", "r1"),)),
            "No node has ${meta.rak} at all.",
        ),
        (job(datacenters=("south",)), "No node is in datacenter south."),
        (job(constraints=(constraint("meta.tier", "=", "x"),)), 'No node has ${meta.tier} = "x".'),
        (
            job("web", group(count=8, constraints=(distinct_hosts(),))),
            "Every node already has one, and distinct_hosts is on.",
        ),
        (
            job("web", group(count=2, constraints=(distinct_hosts(),)), datacenters=("west",)),
            "The last node left is already holding this group (distinct_hosts).",
        ),
        (
            job("web", group(count=2, ports=(Port("http", 80),)), datacenters=("west",)),
            "The one node that suits it has port 80 taken.",
        ),
        (
            job("web", group("a"), group("b", cpu=5000), group("c", cpu=5000)),
            "For b, all 7 nodes are short of cpu; nearest: bare-1, 1,000 MHz short."
            " 1 more group fell short.",
        ),
    ],
)
def test_it_names_what_stopped_the_closest_nodes(submitted, expected):
    assert headline(decided(mixed_cluster(), submitted)[0]) == expected


@pytest.mark.parametrize(
    ("memory", "expected"),
    [
        (1000, "All 2 nodes are short of cpu or memory."),
        (9000, "All 2 nodes are short of memory; nearest: b, 8,500 MB short."),
    ],
)
def test_it_names_the_shortage_that_all_have_or_else_each(memory, expected):
    lopsided = cluster(node("a", cpu=500), node("b", memory=500))
    assert headline(decided(lopsided, job("web", group(cpu=1000, memory=memory)))[0]) == expected


def test_it_blames_a_reservation_before_the_shortage_that_it_makes():
    one = cluster(node("a"))
    reserve(one, "launch", memory=8000)
    assert headline(decided(one, job())[0]) == "It is kept out by reservation launch."


def test_a_cluster_may_have_no_nodes():
    assert headline(decided(cluster(), job())[0]) == "The cluster has no nodes."
