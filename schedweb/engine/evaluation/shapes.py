"""What waiting groups have in common, so that a backlog is judged by kind and not one by one."""

import hashlib

from msgspec.structs import replace

from schedweb.engine.placement.context import PlacementContext


def shape_of(context: PlacementContext) -> str:
    """Groups of one shape are suited by the same nodes, whatever their size.

    It leaves out what is known not to matter, so that a new field counts unless it is added here.
    """
    job, group = context.job, context.group
    tasks = tuple(replace(t, name="", cpu=0, memory=0, memory_max=0, lines={}) for t in group.tasks)
    bare = replace(group, name="", tasks=tasks, count=0, disk=0, fingerprint="", lines={})
    scope = job.namespace, job.type, job.pool, job.datacenters, job.constraints
    return hashlib.blake2b(repr((scope, bare)).encode(), digest_size=8).hexdigest()


def size_of(context: PlacementContext) -> tuple[int, ...]:
    """The least cpu, memory, disk and devices that one allocation takes on any node."""
    return context.cpu, context.memory, context.group.disk, context.demand.get("devices", 0)
