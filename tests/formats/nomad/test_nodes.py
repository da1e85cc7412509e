import json

import pytest

from schedweb.domain.node import Address, DeviceGroup, Drain
from schedweb.formats.inventory import read_inventory
from schedweb.formats.nomad.node_documents import node_document, node_stub
from schedweb.formats.nomad.nodes import read_nodes
from schedweb.formats.problems import Unreadable
from tests.builders import node

ATTRIBUTES = {"memory": "16 GiB", "clock": "1.5 GHz", "driver": "535.10", "ecc": "true"}
RICH = node(
    "rich",
    pool="gpu",
    node_class="large",
    cores=(1, 3),
    reserved_cpu=200,
    reserved_memory=512,
    reserved_disk=1024,
    reserved_ports=((22, 22), (8000, 8010)),
    max_allocs=7,
    attributes={"kernel.name": "linux"},
    meta={"rack": "r1"},
    drivers={"docker": True, "exec": False},
    addresses=(Address("10.0.0.1"), Address("192.0.2.1", "public", ((443, 443),))),
    network_modes=("host", "bridge"),
    dynamic_ports=(25_000, 26_000),
    volumes={"certs": True, "data": False},
    devices=(DeviceGroup("nvidia", "gpu", "T4", ("a",), ("b",), ATTRIBUTES),),
    status="down",
    eligible=False,
    drain=Drain(1_800_000_000.5, 1_800_003_600.0, ignore_system_jobs=True),
)


def read_one(**document):
    return read_nodes(json.dumps({"ID": "n1", **document}))[0]


def test_a_written_node_reads_back_whole():
    assert read_nodes(json.dumps([node_document(RICH)])) == [RICH]


def test_any_optional_field_may_be_null():
    document = node_document(RICH)
    for part in (document, document["NodeResources"], document["ReservedResources"]):
        for field in part.keys() - {"ID", "NodeResources"}:
            kept, part[field] = part[field], None
            assert read_nodes(json.dumps(document))[0].id == "rich"
            part[field] = kept


def test_cores_come_from_the_topology_less_the_disabled_and_the_reserved():
    cores = [{"ID": n, "BaseSpeed": 2500, "MaxSpeed": 4000, "Disable": n == 0} for n in range(4)]
    found = read_one(
        NodeResources={"Processors": {"Topology": {"Cores": cores}}},
        ReservedResources={"Cpu": {"CpuShares": 2500, "ReservedCpuCores": [1]}},
    )
    assert (found.cpu, found.cores, found.core_mhz) == (10_000, (2, 3), 2500)


def test_older_versions_give_cores_in_cpu_or_only_flat_resources():
    cpu = {"CpuShares": 8000, "TotalCpuCores": 4, "ReservableCpuCores": [0, 1]}
    legacy = read_one(NodeResources={"Cpu": cpu})
    assert (legacy.cpu, legacy.cores, legacy.core_mhz) == (8000, (0, 1), 2000)
    flat = read_one(Resources={"CPU": 900, "MemoryMB": 512}, Reserved={"MemoryMB": 12}, Drain=True)
    assert (flat.cpu, flat.memory, flat.reserved_memory, flat.state) == (900, 512, 12, "draining")


def test_host_networks_survive_the_form_that_the_nomad_command_prints():
    document = node_document(RICH)
    del document["NodeResources"]["NodeNetworks"]
    found = read_nodes(json.dumps(document))[0].addresses
    assert [(one.network, one.reserved_ports) for one in found] == [
        ("default", ()),
        ("public", ((443, 443),)),
    ]


def test_documents_in_a_row_read_like_a_list():
    nodes = (node("a"), node("b"))
    text = "\r\n".join(json.dumps(node_document(one), indent=2) for one in nodes)
    assert read_inventory(text.encode("utf-16")).nodes == nodes


@pytest.mark.parametrize("resources", [False, True])
def test_the_list_form_is_refused_with_what_to_run_instead(resources):
    with pytest.raises(Unreadable, match=r"lacks the nodes' attributes.*node status -json \$id"):
        read_nodes(json.dumps([node_stub(RICH, resources=resources)]))


def test_every_wrong_document_is_named_by_position_and_field():
    good = node_document(node("a"))
    wrong = [
        good | {"Name": "b", "NodeResources": {"Memory": {"MemoryMB": "lots"}}},
        good | {"ReservedResources": {"Networks": {"ReservedHostPorts": "22-"}}},
        {"ID": "bare"},
    ]
    with pytest.raises(Unreadable) as refusal:
        read_nodes(json.dumps([good, *wrong]))
    assert [problem.text for problem in refusal.value.problems] == [
        "node 2 (b): NodeResources.Memory.MemoryMB: expected a whole number, got text.",
        'node 3 (a): "22-" is not a number up to 65535, or a range like 8000-8010.',
        "node 4 (bare): NodeResources is missing, so this is not a whole node document.",
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (json.dumps([node_document(RICH)] * 2), "Node 1 has the same ID"),
        ('[\n{"ID": ', "line 2, column 8: This is not valid JSON: it ends too early"),
        ("[" * 100_000, "nested too deeply"),
        ('[{"ID": "a"},]', "remove the comma"),
        ("// nodes\n[]", "JSON has no comments"),
        ('[{"ID": NaN}]', "holds NaN"),
        ('[{"ID": "web", "Status": "running", "TaskGroups": []}]', "holds jobs, not nodes"),
    ],
    ids=["repeated", "cut short", "deep", "comma", "comment", "NaN", "jobs"],
)
def test_a_broken_file_is_refused_with_the_cause(text, cause):
    with pytest.raises(Unreadable, match=cause):
        read_nodes(text)
