"""Small domain values for tests, with defaults that get out of the way."""

from msgspec.structs import replace

from schedweb.domain.job import Constraint, Group, Job, JobKey, Task
from schedweb.domain.node import DeviceGroup, Node
from schedweb.domain.policy import Policy
from schedweb.engine.operations.simulation import Simulation
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot

NOW = 1_800_000_000.0


def node(name, **fields):
    """A node whose id is its name: 4,000 MHz on 4 cores, 8,192 MB and docker."""
    usual = {"cpu": 4000, "memory": 8192, "disk": 100_000, "drivers": {"docker": True}}
    return Node(name, name, **usual | {"cores": (0, 1, 2, 3), "core_mhz": 1000} | fields)


def gpus(count, model="T4", **attributes):
    ids = tuple(f"{model}-{number}" for number in range(count))
    return DeviceGroup("nvidia", "gpu", model, ids, attributes=attributes)


def group(name="app", count=1, *, cpu=100, memory=300, cores=0, devices=(), image="1", **fields):
    """A group of one task. Another `image`, or other resources, make an update destructive."""
    task = Task("main", "docker", 0 if cores else cpu, cores, memory, devices=devices)
    fingerprint = repr((image, task, fields.get("ports"), fields.get("disk")))
    return Group(name, **{"tasks": (task,), "count": count, "fingerprint": fingerprint} | fields)


def job(id="web", *groups, **fields):
    return Job(id, groups or (group(),), name=id, **fields)


def key(id):
    return JobKey("default", id)


def constraint(attribute, operator="=", value=""):
    """`constraint("meta.rack", "=", "r1")`."""
    return Constraint(f"${{{attribute}}}", operator, value)


def distinct_hosts(value="true"):
    return Constraint(operator="distinct_hosts", value=value)


def cluster(*nodes, **policy):
    """A Simulation of those nodes, in a simulated cluster unless `mode` says otherwise."""
    change = Change.of(*nodes)
    change.policy = replace(Policy(), **policy)
    return Simulation(Snapshot().apply(change), NOW)


def live(simulation, id):
    """A job's live allocations, by index and then by node."""
    own = simulation.snapshot.allocations_of(key(id)).values()
    return sorted((a for a in own if a.live), key=lambda a: (a.index, a.node_id))


def placed_on(simulation, id):
    return sorted(allocation.node_id for allocation in live(simulation, id))
