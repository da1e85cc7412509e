"""Volumes and CSI plugins in an HCL inventory."""

import pytest

from schedweb.domain.node import CsiPlugin
from schedweb.domain.volume import Capability
from schedweb.formats.inventory import preview, read_inventory
from schedweb.formats.problems import Unreadable

NODES = """
node "db" {
  count  = 2
  cpu    = 4000
  memory = 8192
  host_volume "static" {}
  csi_plugin "ebs" {
    healthy     = count.index == 0
    max_volumes = 25
    topology    = { zone = ["a", "b"] }
  }
}
"""
VOLUMES = """
volume "orders" {
  count     = 2
  plugin_id = "ebs"
  topology  = { zone = ["a", "b"] }
  capability { access_mode = "single-node-writer" }
  capability {
    access_mode     = "single-node-reader-only"
    attachment_mode = "block-device"
  }
}
volume "scratch" {
  type = "host"
  node = ["db-01", "db-02"]
}
"""


def imported(text, into=None):
    nodes, volumes = (into.nodes, into.volumes) if into else ((), ())
    return preview(read_inventory(text.encode()), nodes, volumes)


def db(body):
    return f'node "db-01" {{\n cpu = 4000\n memory = 8192\n csi_plugin "ebs" {{\n{body}\n}}\n}}'


def test_plugins_and_volumes_are_dealt_out_over_their_count():
    found = imported(NODES + VOLUMES)
    assert [node.csi_plugins for node in found.nodes] == [
        {"ebs": CsiPlugin(True, 25, {"zone": "a"})},
        {"ebs": CsiPlugin(False, 25, {"zone": "b"})},
    ]
    first, second, *scratch = found.volumes
    assert (first.id, first.topologies) == ("orders[0]", ({"zone": "a"},))
    assert (second.id, second.topologies) == ("orders[1]", ({"zone": "b"},))
    assert second.capabilities == (
        Capability("single-node-writer"),
        Capability("single-node-reader-only", "block-device"),
    )
    assert [(v.source, v.node_id) for v in scratch] == [("scratch", n.id) for n in found.nodes]
    assert found.summary.endswith("volumes: 4 added, 0 changed, 0 unchanged")


def test_importing_the_same_file_again_changes_nothing():
    again = imported(NODES + VOLUMES, into=imported(NODES + VOLUMES))
    assert (again.nodes, again.volumes, again.unchanged_volumes) == ([], [], 4)


def test_a_known_volume_changes_only_in_what_the_file_states():
    before = imported(NODES + VOLUMES)
    (change,) = imported('volume "orders[1]" { schedulable = false }', before).volume_changes
    assert change.text == "schedulable true -> false"
    assert change.volume.topologies == ({"zone": "b"},)
    (change,) = imported('volume "orders[1]" { topology = [] }', before).volume_changes
    assert change.text == "topology zone b -> (none)"


@pytest.mark.parametrize(
    ("body", "plugins"),
    [
        ("healthy = false", {"ebs": CsiPlugin(False, 25, {"zone": "a"})}),
        ("max_volumes = 0", {"ebs": CsiPlugin(True, None, {"zone": "a"})}),
        ('topology = { rack = "1" }', {"ebs": CsiPlugin(True, 25, {"zone": "a", "rack": "1"})}),
        ("installed = false", {}),
    ],
)
def test_a_known_plugin_changes_only_in_what_the_file_states(body, plugins):
    (node,) = imported(db(body), imported(NODES)).nodes
    assert node.csi_plugins == plugins


def test_a_node_keeps_a_plugin_that_the_file_leaves_out():
    (node,) = imported("name,cpu,memory\ndb-01,5000,8192", imported(NODES)).nodes
    assert list(node.csi_plugins) == ["ebs"]


def test_a_volume_that_no_node_reaches_is_noted():
    text = 'volume "v" {\n plugin_id = "ebs"\n topology = [{ zone = "c" }, { zone = "d" }]\n}'
    assert imported(text, imported(NODES)).notes == (
        "No node has plugin ebs in zone c or zone d, so nothing can mount v.",
    )


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("count = 3", 1, "needs its plugin_id"),
        ('plugin = "ebs"', 2, '"plugin_id"'),
        ('type = "nfs"', 2, "one of csi, host"),
        ('node = "db-01"', 2, 'only for a volume with type = "host"'),
        ('type = "host"', 1, "needs its node"),
        ('type = "host"\nnode = "db-1"', 1, 'There is no node "db-1". Did you mean "db-01"?'),
        ('type = "host"\nnode = "db-01"', 1, "already has a static host volume"),
        ('topology = { zone = ["a", "b"] }', 2, "for a choice of places"),
        ('capability { access_mode = "single-node-multi-writer" }', 2, "Bad access_mode"),
        ("capability {}", 2, "needs its access_mode"),
        ('namespace = "a/b"', 2, "letters, digits and dashes"),
        ("count = 50001", 2, "from 0 to 50,000"),
        ('plugin_id = "ebs"\n}\nvolume "static" {', 4, "declared twice"),
    ],
)
def test_a_bad_volume_is_refused_with_its_line(body, line, words):
    with pytest.raises(Unreadable) as refusal:
        imported(f'volume "static" {{\n{body}\n}}', imported(NODES))
    (problem,) = refusal.value.problems
    assert problem.line == line
    assert words in problem.text
