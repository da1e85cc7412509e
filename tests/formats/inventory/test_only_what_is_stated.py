import pytest
from msgspec.structs import replace

from schedweb.formats.inventory import Inventory, preview, read_inventory
from schedweb.formats.problems import Unreadable

FULL = """node "a" {
  cpu = 8000
  memory = 16384
  disk = 5000
  datacenter = "east"
  pool = "gpu"
  class = "big"
  status = "ready"
  max_allocs = 9
  drivers = ["docker", "exec"]
  dynamic_ports = "21000-22000"
  meta = { rack = "r1", tier = "web" }
  attributes = { "cpu.arch" = "arm64" }
  reserved {
    memory = 1024
    ports = "22"
    cores = "0"
  }
  host_volume "data" { read_only = true }
  host_network "lan" { reserved_ports = "80" }
  device "nvidia/gpu/T4" {
    count = 4
    unhealthy = 1
    attributes = { memory = "16 GiB" }
  }
}"""
(KNOWN,) = read_inventory(FULL.encode()).nodes


def hcl(*lines):
    return "\n".join(['node "a" {', "cpu = 8000", "memory = 16384", *lines, "}"])


def previewed(text, *known):
    return preview(read_inventory(text.encode()), known or [KNOWN])


@pytest.mark.parametrize(
    "text",
    [
        FULL,
        "name,cpu,memory\na,8000,16384",
        "name,cpu,memory,dc,class,disk,drivers,meta.rack\na,8000,16384,,,null,,",
        hcl(),
        hcl("disk = null", "meta = null", "drivers = null", "reserved { memory = null }"),
        hcl('host_volume "data" {}', 'host_network "lan" {}', 'device "nvidia/gpu/T4" {}'),
    ],
)
def test_what_is_left_out_stays_and_a_down_node_stays_down(text):
    found = previewed(text, replace(KNOWN, status="down"))
    assert found.summary == "0 added, 0 changed, 1 unchanged"
    assert found.notes == ("An import does not revive a node. Down until marked ready: a.",)


def test_a_node_document_does_not_revive_its_node():
    assert preview(Inventory("json", (KNOWN,)), [replace(KNOWN, status="down")]).unchanged == 1


@pytest.mark.parametrize(
    ("line", "before", "after"),
    [
        ('meta = { rack = "r2" }', 'rack = "r1"', 'rack = "r2"'),
        ("meta = { rack = null }", 'rack = "r1", ', ""),
        ('drivers = ["exec"]', '"docker", ', ""),
        ("reserved { memory = 0 }", "memory = 1024", ""),
        ('reserved { cores = "0-1" }', 'cores = "0"', 'cores = "0-1"'),
        ('host_volume "data" { read_only = false }', "true", "false"),
        (
            'host_network "lan" { ip = "10.0.0.1" }',
            '{ reserved_ports = "80" }',
            '{\nreserved_ports = "80"\nip = "10.0.0.1"\n}',
        ),
        ('device "nvidia/gpu/T4" { attributes = { memory = "8 GiB" } }', "16 GiB", "8 GiB"),
        ('attributes = { "cpu.arch" = "amd64" }', "arm64", "amd64"),
        ("cores = 8", "disk =", "cores = 8\ndisk ="),
    ],
)
def test_stating_one_thing_is_like_editing_the_whole_file(line, before, after):
    (change,) = previewed(hcl(line)).changed
    assert change.node == read_inventory(FULL.replace(before, after).encode()).nodes[0]


def test_cores_and_attributes_follow_cpu_and_memory():
    ((node, _),) = previewed("name,cpu,memory\na,16000,2048").changed
    whole = FULL.replace("8000", "16000").replace("16384", "2048")
    assert node == read_inventory(whole.encode()).nodes[0]
    assert (node.cores, node.attributes["cpu.numcores"]) == ((1, 2, 3, 4, 5, 6, 7), "8")


def test_devices_keep_their_ids_and_go_with_a_count_of_0():
    known = replace(KNOWN, devices=(replace(KNOWN.devices[0], ids=("x", "y"), unhealthy_ids=()),))
    (more,) = previewed(hcl('device "nvidia/gpu/T4" { count = 3 }'), known).nodes
    assert more.devices[0].ids == ("x", "y", "a-T4-0")
    assert previewed(hcl('device "nvidia/gpu/T4" { count = 0 }')).nodes[0].devices == ()


def test_removals_come_first():
    text = "name,cpu,memory,dc,meta.tier\nb,8000,16384,west,\na,8000,16384,west,null"
    first, _ = previewed(text, KNOWN, replace(KNOWN, id="b", name="b")).changed
    assert list(map(str, first.differences)) == [
        "meta.tier web -> (none)",
        "datacenter east -> west",
    ]


def test_less_memory_than_the_node_reserves_is_refused():
    with pytest.raises(Unreadable, match="node a: This node reserves more memory"):
        previewed("name,cpu,memory\na,8000,512")


def test_a_name_that_two_nodes_have_is_refused():
    with pytest.raises(Unreadable, match='2 nodes are named "a"'):
        previewed(hcl(), replace(KNOWN, id="old"), replace(KNOWN, id="new"))


def test_the_old_name_of_a_renamed_node_can_be_used_again():
    found = previewed("name,cpu,memory\na,500,512\nb,8000,16384", KNOWN.named("b"))
    assert found.summary == "1 added, 0 changed, 1 unchanged"
    assert found.added[0].id != KNOWN.id


def test_an_id_column_outside_an_export_is_some_other_fact():
    found = previewed("ID,name,Total CPU,Memory total (GB)\n17,a,8000,16")
    assert found.summary == "0 added, 0 changed, 1 unchanged"
