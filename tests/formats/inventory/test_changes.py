from msgspec.structs import replace

from schedweb.domain.node import Drain
from schedweb.formats.inventory import Difference, Inventory, preview, read_inventory

BEFORE = read_inventory(b"name,cpu,memory,meta.rack\na,4000,4096,r1\nb,4000,4096,r1\n")


def test_a_preview_tells_the_added_from_the_changed():
    after = read_inventory(
        b"name,cpu,memory,meta.rack\na,4000,4096,r1\nb,4000,4096,null\nc,500,512,"
    )
    found = preview(after, BEFORE.nodes)
    assert found.summary == "1 added, 1 changed, 1 unchanged"
    assert found.changed[0].differences == (Difference("meta.rack", "r1", ""),)
    assert [node.name for node in found.nodes] == ["c", "b"]


def test_a_table_updates_the_node_with_its_name_and_leaves_its_state_alone():
    known = replace(BEFORE.nodes[0], id="from-nomad", pool="old", status="down", drain=Drain(1))
    (change,) = preview(read_inventory(b"name,cpu,memory,pool\na,4000,4096,new"), [known]).changed
    assert change.node == replace(known, pool="new")


def test_node_documents_are_matched_by_id_alone():
    namesake = replace(BEFORE.nodes[0], id="rebuilt")
    assert preview(Inventory("json", (namesake,)), BEFORE.nodes).added == (namesake,)
