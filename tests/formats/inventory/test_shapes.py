from collections import Counter
from pathlib import Path

import pytest

from schedweb.domain.node import Address, DeviceGroup
from schedweb.formats.inventory import node_id, read_inventory
from schedweb.formats.problems import Unreadable
from schedweb.jobspec import job_source, read_job
from tests.builders import cluster, placed_on

FLEET = (Path(__file__).parent / "samples/fleet.hcl").read_text()


def read(text):
    return read_inventory(text.encode()).nodes


def shape(*lines):
    return "\n".join(['node "a" {', "cpu = 4000", "memory = 4096", *lines, "}"])


def test_counts_expand_and_lists_cycle_over_them():
    nodes = read(FLEET)
    assert [node.name for node in nodes[98:100]] == ["web-99", "web-100"]
    assert nodes[0].id == node_id("web-01") == "df43272b-aed7-5a97-980d-f9fdb90508a0"
    assert Counter(node.datacenter for node in nodes) == {"east": 250, "west": 250}
    assert [node.meta["rack"] for node in nodes[:6]] == ["r1", "r2", "r3", "r4", "r5", "r1"]
    assert (nodes[0].cpu, nodes[0].memory, nodes[-1].pool) == (19_200, 32_768, "gpu")


def test_a_cpu_that_counts_its_cores_gives_the_node_as_many():
    web = read(FLEET)[0]
    assert (len(web.cores), web.core_mhz, web.attributes["cpu.numcores"]) == (8, 2400, "8")
    (threaded,) = read('node "a" {\ncpu = "8 x 2.4 GHz"\ncores = 16\nmemory = 4096\n}')
    assert (len(threaded.cores), threaded.core_mhz) == (16, 1200)


@pytest.mark.parametrize("line_end", ["\r\n", "\r"])
def test_other_line_ends_and_encodings_read_alike(line_end):
    assert read_inventory(FLEET.replace("\n", line_end).encode("utf-16")).nodes == read(FLEET)


def test_expressions_see_the_index_and_locals():
    nodes = read(
        'locals { site = "ams" }\n'
        + shape(
            "count = 4",
            'name = format("%s%03d", local.site, count.index)',
            'meta { rack = "r${floor(count.index / 2)}" }',
        )
    )
    assert [(node.name, node.meta["rack"]) for node in nodes[1:3]] == [
        ("ams001", "r0"),
        ("ams002", "r1"),
    ]


def test_a_shape_can_say_all_that_a_node_has():
    (node,) = read(
        'defaults {\nmeta = { tier = "web", rack = "r1" }\nreserved { memory = 512 }\n}\n'
        + shape(
            *("cores = 4", 'disk = "10 GiB"', "max_allocs = 9", 'class = "big"'),
            *('status = "down"', "eligible = false", 'dynamic_ports = "20000-20009"'),
            *('drivers = ["exec"]', 'unhealthy_drivers = ["docker"]', 'network_modes = ["cni/x"]'),
            'meta = { rack = "r2" }',
            'attributes = { "vault.version" = null, "cpu.arch" = "arm64" }',
            'reserved {\ncores = "0"\nports = [22, "80-81"]\n}',
            'host_network "public" { reserved_ports = 443 }',
            'host_volume "certs" { read_only = true }',
            'device "nvidia/gpu/T4" {\ncount = 2\nunhealthy = 1',
            'attributes { memory = "16 GiB" }\n}',
        )
    )
    assert (node.cores, node.reserved_cpu, node.reserved_memory) == ((1, 2, 3), 1000, 512)
    assert (node.disk, node.max_allocs, node.node_class) == (10_240, 9, "big")
    assert (node.status, node.eligible) == ("down", False)
    assert (node.reserved_ports, node.dynamic_ports) == (((22, 22), (80, 81)), (20_000, 20_009))
    assert node.drivers == {"exec": True, "docker": False}
    assert node.meta == {"tier": "web", "rack": "r2"}
    assert "vault.version" not in node.attributes
    assert node.network_modes == ("host", "cni/x")
    assert node.addresses[1] == Address("0.0.0.1", "public", ((443, 443),))
    assert node.volumes == {"certs": True}
    gpus = DeviceGroup("nvidia", "gpu", "T4", ("a-T4-0",), ("a-T4-1",), {"memory": "16 GiB"})
    assert node.devices == (gpus,)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (shape("dsik = 1"), 'line 4, column 1: "dsik" is not expected here. Did you mean "disk"?'),
        (shape("class = gpu"), "line 4, column 9: Bad class:"),
        (shape('disk = "big"'), 'line 4, column 8: Bad disk. "big" is not an amount'),
        (shape("count = 1e9"), "it must be from 0 to 50,000"),
        (shape("pool = []"), "no values to cycle over"),
        (shape("count = 2", 'name = "x"'), 'There is already a node named "x"'),
        (shape("reserved { memory = 5000 }"), "reserves more memory than it has"),
        (shape('device "gpu" {}'), "vendor/type/model"),
        ('node "a" {\ncpu = 4000\n}', "line 1, column 1: This node needs its memory"),
        ('node "a" {\ncpu = = 1\n}', "line 2"),
        ('job "web" {}', "This is a job, not an inventory"),
    ],
)
def test_a_refusal_names_the_cause_and_the_place(text, problem):
    with pytest.raises(Unreadable) as refusal:
        read(text)
    assert problem in str(refusal.value)


def test_a_fault_in_a_shape_is_told_once_whatever_its_count():
    with pytest.raises(Unreadable) as refusal:
        read(shape("count = 500", "cores = 0", 'status = "up"'))
    assert [problem.line for problem in refusal.value.problems] == [5, 6]


DEMANDING = """
job "app" {
  constraint {
    attribute = "${attr.kernel.name}"
    value     = "linux"
  }
  group "app" {
    ephemeral_disk { size = 50000 }
    network {
      mode = "bridge"
      port "http" {}
    }
    service {
      name = "app"
      port = "8080"
      connect {
        sidecar_service {
          proxy {
            transparent_proxy {}
          }
        }
      }
    }
    task "main" {
      driver      = "docker"
      kill_signal = "SIGUSR1"
      vault {}
      config { image = "app" }
      resources { cores = 1 }
    }
  }
}
"""


def test_the_defaults_block_nothing_that_an_ordinary_job_needs():
    simulation = cluster(*read(shape()))
    simulation.submit(read_job(job_source(DEMANDING)).job)
    assert placed_on(simulation, "app") == [node_id("a")]
