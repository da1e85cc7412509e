"""What a cluster makes of a job that is submitted to it, and which jobs it refuses."""

from collections.abc import Collection
from difflib import get_close_matches

from msgspec.structs import replace

from schedweb.domain.errors import Refused
from schedweb.domain.job import Job
from schedweb.domain.names import check_addressable
from schedweb.domain.namespace import Namespace
from schedweb.engine.state.snapshot import Snapshot

# A decision records about 70 bytes for each group and node.
MAX_GROUPS_TIMES_NODES = 5_000_000
_MOST_NAMED = 20


def as_registered(snapshot: Snapshot, job: Job) -> Job:
    """With its namespace's pool if it names none, and only what its server would imply."""
    namespace, server = snapshot.namespaces.get(job.namespace), snapshot.policy.server
    if namespace and job.pool == "default" and "node_pool" not in job.lines:
        job = replace(job, pool=namespace.default_pool)
    return server.with_own_constraints(job) if server else job


def admit(snapshot: Snapshot, job: Job) -> Job:
    """The job as the cluster would store it. Raises Refused."""
    if job.parent_id:  # its parent was admitted
        return job
    if job.key not in snapshot.jobs and not snapshot.policy.predicts_nomad:
        check_addressable("A job's id", job.id)
    job = as_registered(snapshot, job)
    if namespace := _namespace(snapshot, job):
        _check_capabilities(namespace, job)
    _check_pool(snapshot, job)
    if job.priority > (limit := snapshot.policy.priority_limit):
        raise Refused(f"The job priority must be from 1 to {limit:,}, not {job.priority}.")
    _check_fields(snapshot, job)
    _check_size(snapshot, job)
    return job


def _namespace(snapshot: Snapshot, job: Job) -> Namespace | None:
    """Only a cluster that was read from Nomad, with all its namespaces, refuses an unknown one."""
    namespace, server = snapshot.namespaces.get(job.namespace), snapshot.policy.server
    must_exist = server is not None and server.sees_namespaces
    if namespace is None and must_exist and job.namespace not in snapshot.all_namespaces:
        hint = _hint(job.namespace, snapshot.all_namespaces)
        raise Refused(f'There is no namespace "{job.namespace}". {hint}')
    return namespace


def _check_capabilities(namespace: Namespace, job: Job) -> None:
    uses = [
        f'the driver "{task.driver}" (task "{task.name}")'
        for group in job.groups
        for task in group.tasks
        if not namespace.drivers.permits(task.driver)
    ]
    uses += [
        f'the network mode "{group.network_mode}" (group "{group.name}")'
        for group in job.groups
        if group.network_mode and not namespace.network_modes.permits(group.network_mode)
    ]
    if job.pool != namespace.default_pool and not namespace.pools.permits(job.pool):
        uses.append(f'the pool "{job.pool}"')
    if uses:
        named = ", or ".join(uses[:_MOST_NAMED])
        raise Refused(f'Namespace "{namespace.name}" does not allow {named}.')


def _check_pool(snapshot: Snapshot, job: Job) -> None:
    current = snapshot.jobs.get(job.key)
    if job.pool == "default" or (current and current.pool == job.pool):
        return
    if (server := snapshot.policy.server) and not server.sees_pools:
        return
    if job.pool not in (pools := snapshot.all_pools):
        named = ", ".join(name for name in pools if name != "all")
        raise Refused(f'No node is in a pool named "{job.pool}". The pools are: {named}.')


def _check_fields(snapshot: Snapshot, job: Job) -> None:
    """Nomad refuses HCL with a field that it lacks. In JSON it ignores one, which is a caveat."""
    server = snapshot.policy.server
    if server and job.source and job.source.format == "hcl":
        for field in server.unknown_fields(job):
            raise Refused(
                f'This cluster\'s Nomad is {server.version}, and "{field.name}" needs'
                f" {field.since} or later."
            )


def _check_size(snapshot: Snapshot, job: Job) -> None:
    """A job that the cluster has outgrown can still be updated, as long as it gains no group."""
    current, nodes = snapshot.jobs.get(job.key), len(snapshot.nodes)
    most = MAX_GROUPS_TIMES_NODES // max(nodes, 1)
    if len(job.groups) > max(most, len(current.groups) if current else 0):
        raise Refused(
            f"The job is too large: it has {len(job.groups):,} groups, and on {nodes:,} nodes the"
            f" limit is {most:,}, since every node is judged for each. Split it into several jobs."
        )


def _hint(name: str, known: Collection[str]) -> str:
    if close := get_close_matches(name, known, n=1, cutoff=0.7):
        return f'Did you mean "{close[0]}"?'
    more = f", and {len(known) - _MOST_NAMED:,} more" if len(known) > _MOST_NAMED else ""
    return f"The namespaces are: {', '.join(list(known)[:_MOST_NAMED])}{more}."
