"""Nodes, volumes and jobs for the tests of storage."""

from schedweb.domain.job import VolumeRequest
from schedweb.domain.node import CsiPlugin
from schedweb.domain.volume import Volume
from schedweb.engine.state.change import Change
from tests.builders import cluster, group, job, node


def zoned(name, **plugin):
    """A node with plugin ebs, in the zone that its name starts with."""
    return node(name, csi_plugins={"ebs": CsiPlugin(topology={"zone": name[0]}, **plugin)})


def disk(id="orders-db", zone="a", **fields):
    return Volume(id, plugin="ebs", topologies=({"zone": zone},) if zone else (), **fields)


def dynamic(node_id, name="data", **fields):
    return Volume(f"{name}-{node_id}", type="host", name=name, node_id=node_id, **fields)


def csi_job(id="db", source="orders-db", count=1, mode="single-node-writer", image="1", **request):
    volume = VolumeRequest("data", source, access_mode=mode, **request)
    return job(id, group(count=count, csi_volumes=(volume,), image=image))


def host_job(id="db", count=1, **request):
    return job(id, group(count=count, volumes=(VolumeRequest("data", "data", **request),)))


def with_volumes(nodes, *volumes, **policy):
    simulation = cluster(*nodes, **policy)
    put(simulation, *volumes)
    return simulation


def put(simulation, *values):
    simulation.apply(Change.of(*values))
    simulation.run()


def csi_block(source, mode="single-node-writer", extra=""):
    return (
        f'volume "data" {{\n type = "csi"\n source = "{source}"\n access_mode = "{mode}"\n'
        f' attachment_mode = "file-system"\n {extra}\n}}\n'
    )
