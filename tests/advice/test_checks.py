"""A job checked against a cluster's machines."""

import json

import pytest

from schedweb.advice.checks import MOST_FINDINGS, check_job, vocabulary
from schedweb.jobspec import job_document, job_source, read_job
from tests.builders import cluster, gpus, node

LINUX = {"kernel.name": "linux", "driver.exec": "1", "driver.java": "0", "driver.exec.fast": "1"}
SNAPSHOT = cluster(
    node("a", datacenter="east", meta={"rack": "r1", "tier": "frontend"}, attributes=LINUX),
    node("b", datacenter="east", meta={"rack": "r2", "tier": "db"}, memory=32_000, cpu=2000),
    node("c", datacenter="west", meta={"rack": "r1"}, devices=(gpus(2),), volumes={"data": True}),
    node("d", datacenter="west", pool="batch", memory=64_000, drivers={"qemu": False}),
).snapshot


def text_of(job="", group="", resources="", driver="docker"):
    return (
        f'job "web" {{\n{job}\ngroup "app" {{\n{group}\ntask "main" {{\ndriver = "{driver}"\n'
        f"resources {{\n{resources}\n}}\n}}\n}}\n}}\n"
    )


def rule(attribute, value="x", operator="=", kind="constraint"):
    value = f'value = "{value}"\n' if value else ""
    return f'{kind} {{\nattribute = "${{{attribute}}}"\noperator = "{operator}"\n{value}}}'


def found(text, snapshot=SNAPSHOT):
    """Each warning, with the text that it underlines."""
    warnings = check_job(snapshot, read_job(job_source(text)).job)
    return [(each.span and text[each.span.start : each.span.end], each.text) for each in warnings]


@pytest.mark.parametrize(
    ("parts", "underlined", "message"),
    [
        (
            {"job": rule("meta.rak")},
            "meta.rak",
            'No node has "meta.rak". Did you mean "meta.rack"?',
        ),
        ({"group": rule("attr.rack")}, "attr.rack", 'Did you mean "meta.rack"?'),
        ({"group": rule("meta.datacenter")}, "meta.datacenter", 'mean "node.datacenter"?'),
        ({"group": rule("attr.kernel.nmae")}, "attr.kernel.nmae", 'mean "attr.kernel.name"?'),
        ({"group": rule("meta.zone")}, "meta.zone", 'No node has "meta.zone".'),
        ({"group": rule("meta.rak", operator="!=")}, "meta.rak", 'Did you mean "meta.rack"?'),
        ({"group": rule("meta.rak", "", "is_not_set")}, "meta.rak", 'Did you mean "meta.rack"?'),
        ({"group": rule("meta.rack", "${meta.teir}")}, "meta.teir", 'Did you mean "meta.tier"?'),
        ({"group": rule("meta.rak", kind="affinity")}, "meta.rak", 'Did you mean "meta.rack"?'),
        ({"group": 'spread { attribute = "${meta.rak}" }'}, "meta.rak", 'mean "meta.rack"?'),
        ({"job": 'constraint { distinct_property = "${meta.rak}" }'}, "meta.rak", '"meta.rack"?'),
        ({"group": rule("meta.tier", "frontned")}, "frontned", 'Did you mean "frontend"?'),
        ({"group": rule("meta.tier", "bd")}, "bd", 'Did you mean "db"?'),
        ({"group": rule("meta.rack", "z")}, "z", '= "z". The cluster has "r1" and "r2".'),
        ({"group": rule("meta.rack", "^z", "regexp")}, "^z", 'has ${meta.rack} regexp "^z".'),
        (
            {"group": 'spread {\nattribute = "${node.datacenter}"\ntarget "wset" {}\n}'},
            "wset",
            'Did you mean "west"?',
        ),
        ({"job": 'datacenters = [\n"east",\n"wesst",\n]'}, "wesst", 'Did you mean "west"?'),
        ({"job": 'datacenters = ["dc*", "east"]'}, "dc*", 'The cluster has "east" and "west".'),
        ({"job": 'datacenters = ["dc1"]'}, "dc1", 'has "east" and "west". "*" means any.'),
        ({"job": 'node_pool = "bacth"'}, "bacth", 'in pool "bacth". Did you mean "batch"?'),
        ({"driver": "dokcer"}, "dokcer", 'the driver "dokcer". Did you mean "docker"?'),
        ({"driver": "qemu"}, "qemu", 'the driver "qemu". The cluster has "docker" and "exec".'),
        ({"group": 'volume "v" {\ntype = "host"\nsource = "dta"\n}'}, "dta", 'mean "data"?'),
        ({"group": 'volume "v" {\ntype = "host"\nsource = "data"\n}'}, "data", "volume data."),
        ({"resources": 'device "nvidea/gpu" {}'}, "nvidea/gpu", 'Did you mean "nvidia/gpu"?'),
        ({"resources": 'device "gpu" { count = 3 }'}, "gpu", "There is no node with 3 gpu."),
        ({"group": 'network { mode = "cni/x" }'}, "cni/x", 'The cluster has "host".'),
        (
            {"resources": "memory = 70000"},
            "70000",
            "70,000 MB of memory, more than any node has. The largest, d, offers 64,000 MB.",
        ),
        (
            {"resources": "memory = 40000"},
            "40000",
            "more than any node that suits it has. The largest, b, offers 32,000 MB.",
        ),
        ({"resources": "cores = 5"}, "5", "The largest, a, offers 4 cores."),
        ({"group": "ephemeral_disk { size = 200000 }"}, "200000", "offers 100,000 MB."),
        (
            {"resources": "cpu = 3000\nmemory = 20000"},
            'group "app" {',
            "has all of 3,000 MHz of cpu, 20,000 MB of memory and 300 MB of disk.",
        ),
    ],
)
def test_a_mistake_is_underlined_and_named(parts, underlined, message):
    ((span_text, said),) = found(text_of(**parts))
    assert span_text == underlined
    assert said.endswith(message)


@pytest.mark.parametrize(
    "parts",
    [
        {},
        {"job": 'datacenters = ["e*", "west"]\nnode_pool = "all"'},
        {"group": rule("meta.rack", "r2")},
        {"group": rule("meta.rack", "r9", "!=")},
        {"group": rule("meta.quarantined", "", "is_not_set")},
        {"group": "constraint { distinct_hosts = false }"},
        {"group": "count = 5000"},
        {"driver": "exec"},
        {"resources": "cpu = 2000\nmemory = 32000"},
    ],
)
def test_what_some_node_could_take_passes_in_silence(parts):
    assert found(text_of(**parts)) == []


def test_a_constraint_that_nomad_adds_is_blamed_on_its_block():
    ((underlined, said),) = found(text_of(group="vault {}"))
    assert underlined == "vault {}"
    assert "${attr.vault.version}" in said


def test_a_value_from_a_variable_underlines_its_whole_line():
    text = 'variables { dc = "esat" }\n' + text_of(job='  datacenters = [var.dc] # not "esat"')
    assert [underlined for underlined, _ in found(text)] == ["datacenters = [var.dc]"]


def test_a_job_in_json_is_checked_alike():
    job = read_job(job_source(text_of(group=rule("meta.rak"), driver="dokcer"))).job
    text = json.dumps({"Job": job_document(job)}, indent=2)
    assert {underlined for underlined, _ in found(text)} == {"meta.rak", "dokcer"}


def test_a_cluster_without_nodes_has_nothing_to_say():
    assert found(text_of(driver="dokcer"), cluster().snapshot) == []


def test_findings_are_limited():
    rules = "\n".join(rule(f"meta.key{number}") for number in range(MOST_FINDINGS + 9))
    assert len(found(text_of(group=rules))) == MOST_FINDINGS


def test_the_vocabulary_counts_nodes_and_puts_the_commonest_first():
    nodes = SNAPSHOT.nodes
    assert list(vocabulary.values(nodes, "${meta.rack}").items()) == [("r1", 2), ("r2", 1)]
    assert vocabulary.drivers(nodes) == {"docker": 3, "exec": 1}
    assert vocabulary.devices(nodes) == {"gpu": 1, "nvidia/gpu": 1, "nvidia/gpu/T4": 1}
    assert vocabulary.targets(nodes).items() >= {("meta.tier", 2), ("node.class", 4)}
