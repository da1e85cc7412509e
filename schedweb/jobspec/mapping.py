"""From a finished job's sections to the Job that the scheduler reads."""

from schedweb.domain import job as domain
from schedweb.jobspec import extensions
from schedweb.jobspec.defaults import BATCH_TYPES, SYSTEM_TYPES
from schedweb.jobspec.fingerprints import encode, group_fingerprints, job_fingerprint
from schedweb.jobspec.schema.fields import SECOND
from schedweb.jobspec.section import Section


def to_job(job: Section, source: domain.Source | None) -> domain.Job:
    groups = zip(job["TaskGroups"], group_fingerprints(job), strict=True)
    return domain.Job(
        id=job["ID"],
        groups=tuple(_group(group, job, fingerprint) for group, fingerprint in groups),
        name=job["Name"],
        namespace=job["Namespace"],
        type=job["Type"],
        priority=job["Priority"],
        datacenters=tuple(job["Datacenters"]),
        pool=job["NodePool"],
        constraints=_constraints(job),
        affinities=_affinities(job),
        spreads=_spreads(job),
        meta=dict(job["Meta"]),
        periodic=_periodic(job["Periodic"]),
        parameterized=_parameterized(job["ParameterizedJob"]),
        gang=None if job["Type"] in SYSTEM_TYPES else extensions.gang(job["Meta"]),
        lines=_lines(job, "", "Type", "Priority", "Datacenters", "NodePool"),
        multiregion=bool(job["Multiregion"] and job["Multiregion"]["Regions"]),
        source=source,
        document=encode(job).decode(),
        fingerprint=job_fingerprint(job),
    )


def _group(group: Section, job: Section, fingerprint: str) -> domain.Group:
    disk, scaling, migrate = group["EphemeralDisk"], group["Scaling"], group["Migrate"]
    networks = group["Networks"]
    return domain.Group(
        name=group["Name"],
        tasks=tuple(map(_task, group["Tasks"])),
        count=group["Count"],
        constraints=_constraints(group),
        affinities=_affinities(group),
        spreads=_spreads(group),
        network_mode=(networks[0]["Mode"] or "host") if networks else "",
        ports=_ports(group),
        volumes=_volumes(group, "host"),
        csi_volumes=_volumes(group, "csi"),
        disk=disk["SizeMB"],
        sticky=disk["Sticky"] or disk["Migrate"],
        update=None if job["Type"] in BATCH_TYPES else _update(group["Update"]),
        reschedule=None if job["Type"] in SYSTEM_TYPES else _reschedule(group["ReschedulePolicy"]),
        disconnect=_disconnect(group["Disconnect"]),
        migrate_max_parallel=migrate["MaxParallel"] if migrate else 1,
        scaling=(scaling["Min"], scaling["Max"] or 0) if scaling else None,
        originator=extensions.is_originator(group),
        preemptible=extensions.is_preemptible(group, job),
        fingerprint=fingerprint,
        lines=_lines(group, "", "Count", "Networks", "EphemeralDisk") | _lines(disk, "SizeMB"),
    )


def _task(task: Section) -> domain.Task:
    resources, lifecycle = task["Resources"], task["Lifecycle"]
    return domain.Task(
        name=task["Name"],
        driver=task["Driver"],
        cpu=resources["CPU"],
        cores=resources["Cores"],
        memory=resources["MemoryMB"] + resources["SecretsMB"],
        memory_max=resources["MemoryMaxMB"],
        hook=lifecycle["Hook"] if lifecycle else "",
        sidecar=bool(lifecycle and lifecycle["Sidecar"]),
        constraints=_constraints(task),
        affinities=_affinities(task),
        numa=bool(resources["NUMA"] and resources["NUMA"]["Affinity"] == "require"),
        devices=tuple(map(_device, resources["Devices"])),
        lines=_lines(task, "", "Driver", "Resources")
        | _lines(resources, "CPU", "Cores", "MemoryMB"),
    )


def _lines(section: Section, *keys: str) -> dict[str, int]:
    """The lines of those that were written, by their names in a job file."""
    spans = section.spans
    return {key and section.name_of(key): spans[key].line for key in keys if key in spans}


def _constraints(owner: Section) -> tuple[domain.Constraint, ...]:
    return tuple(
        domain.Constraint(c["LTarget"], c["Operand"], c["RTarget"], c.line(), c.implied_by)
        for c in owner["Constraints"]
    )


def _affinities(owner: Section) -> tuple[domain.Affinity, ...]:
    return tuple(
        domain.Affinity(a["LTarget"], a["Operand"], a["RTarget"], a["Weight"], a.line())
        for a in owner["Affinities"]
    )


def _spreads(owner: Section) -> tuple[domain.Spread, ...]:
    return tuple(
        domain.Spread(
            spread["Attribute"],
            spread["Weight"],
            tuple(domain.SpreadTarget(t["Value"], t["Percent"]) for t in spread["SpreadTarget"]),
            spread.line(),
        )
        for spread in owner["Spreads"]
    )


def _device(device: Section) -> domain.DeviceRequest:
    return domain.DeviceRequest(
        device["Name"], device["Count"], _constraints(device), _affinities(device), device.line()
    )


def _ports(group: Section) -> tuple[domain.Port, ...]:
    """The group's ports, then those in its tasks' old-style networks, which may share a label."""
    networks = [("", network) for network in group["Networks"][:1]]
    for task in group["Tasks"]:
        networks += [(task["Name"], network) for network in task["Resources"]["Networks"][:1]]
    ports: dict[str, domain.Port] = {}
    for task_name, network in networks:
        for key in ("ReservedPorts", "DynamicPorts"):
            for port in network[key]:
                label = port["Label"]
                if label in ports:
                    label = f"{task_name}.{label}"
                while label in ports:
                    label += f".{len(ports)}"
                ports[label] = domain.Port(
                    label=label,
                    static=max(port["Value"], 0) if key == "ReservedPorts" else 0,
                    to=port["To"],
                    host_network=port["HostNetwork"],
                    ignore_collision=port["IgnoreCollision"],
                    line=port.line(),
                )
    return tuple(ports.values())


def _volumes(group: Section, type: str) -> tuple[domain.VolumeRequest, ...]:
    return tuple(
        domain.VolumeRequest(
            name=name,
            source=volume["Source"],
            read_only=volume["ReadOnly"],
            per_alloc=volume["PerAlloc"],
            sticky=volume["Sticky"],
            line=volume.line(),
            access_mode=volume["AccessMode"],
            attachment_mode=volume["AttachmentMode"],
        )
        for name, volume in sorted(group["Volumes"].items())
        if volume["Type"] == type
    )


def _update(update: Section | None) -> domain.UpdatePolicy | None:
    if update is None or update["MaxParallel"] <= 0:
        return None
    return domain.UpdatePolicy(
        max_parallel=update["MaxParallel"],
        canary=update["Canary"],
        auto_revert=update["AutoRevert"],
        auto_promote=update["AutoPromote"],
        progress_deadline=update["ProgressDeadline"] / SECOND,
    )


def _reschedule(policy: Section) -> domain.ReschedulePolicy | None:
    if not policy["Unlimited"] and policy["Attempts"] <= 0:
        return None
    return domain.ReschedulePolicy(
        attempts=policy["Attempts"],
        interval=policy["Interval"] / SECOND,
        delay=policy["Delay"] / SECOND,
        delay_function=policy["DelayFunction"] or "constant",
        max_delay=policy["MaxDelay"] / SECOND,
        unlimited=policy["Unlimited"],
    )


def _disconnect(block: Section | None) -> domain.Disconnect | None:
    if block is None or not block["LostAfter"]:
        return None  # Nomad then ignores `replace` too
    return domain.Disconnect(block["LostAfter"] / SECOND, block["Replace"], block["Reconcile"])


def _periodic(periodic: Section | None) -> domain.Periodic | None:
    if periodic is None:
        return None
    return domain.Periodic(
        crons=(periodic["Spec"],) if periodic["Spec"] else tuple(periodic["Specs"]),
        time_zone=periodic["TimeZone"] or "UTC",
        prohibit_overlap=periodic["ProhibitOverlap"],
        enabled=periodic["Enabled"],
    )


def _parameterized(block: Section | None) -> domain.Parameterized | None:
    if block is None:
        return None
    return domain.Parameterized(
        block["Payload"], tuple(block["MetaRequired"]), tuple(block["MetaOptional"])
    )
