"""Questions about one volume: who holds it, who asks for it and where it can be mounted."""

from schedweb.domain.job import Job, JobKey
from schedweb.domain.volume import Claim, Volume
from schedweb.engine.placement.rules.csi_volumes import out_of_reach, plugin_health, plugin_places
from schedweb.engine.placement.volume_use import VolumeUse
from schedweb.engine.state.snapshot import Snapshot


def claims_on(snapshot: Snapshot, volume: Volume, use: VolumeUse | None = None) -> list[Claim]:
    """To ask about many volumes, share one `use`."""
    return (use or VolumeUse(snapshot)).claims_on(volume)


def jobs_asking_for(snapshot: Snapshot, volume: Volume) -> list[JobKey]:
    def asks(job: Job) -> bool:
        return any(
            volume.source == request.source_for(index)
            for group in job.groups
            for request in (group.csi_volumes if volume.type == "csi" else group.volumes)
            if volume.source.startswith(request.source)
            for index in range(group.count if request.per_alloc else 1)
        )

    jobs = (job for job in snapshot.jobs.values() if job.namespace == volume.namespace)
    return sorted(job.key for job in jobs if not job.stopped and asks(job))


def obstacles(snapshot: Snapshot, volume: Volume) -> list[str]:
    """For each row, why the volume cannot be mounted on that node, or "". Readiness is left out."""
    nodes, plugin = snapshot.nodes, volume.plugin
    if volume.type == "host":
        return ["" if node.id == volume.node_id else "does not have it" for node in nodes]
    health, places = plugin_health(nodes, plugin), plugin_places(nodes, plugin)
    outside, mounted = out_of_reach(nodes, volume), VolumeUse(snapshot).mounted

    def obstacle(row: int) -> str:
        if health[row] == "missing":
            return f"lacks plugin {plugin}"
        if outside[row]:
            return f"is in {places[row] or 'no topology'}"
        if health[row] == "unhealthy":
            return f"has an unhealthy plugin {plugin}"
        keys, limit = mounted.get(nodes[row].id, set()), nodes[row].csi_plugins[plugin].max_volumes
        in_use = sum(snapshot.volumes[key].plugin == plugin for key in keys - {volume.key})
        return "" if limit is None or in_use < limit else f"is at its limit of {limit} for {plugin}"

    return [obstacle(row) for row in range(len(nodes))]


def is_schedulable(snapshot: Snapshot, volume: Volume) -> bool:
    if volume.type == "host":
        return volume.state == "ready" and volume.node_id in snapshot.nodes.row
    return volume.schedulable and "healthy" in plugin_health(snapshot.nodes, volume.plugin).values
