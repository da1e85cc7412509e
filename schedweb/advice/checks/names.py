"""Datacenters, pools, drivers, volumes, networks and devices that no node has."""

from collections.abc import Callable, Iterator

from schedweb.advice.checks import vocabulary
from schedweb.advice.checks.finding import Finding, Offer, unknown
from schedweb.domain.job import ALL_POOLS, Job
from schedweb.engine import NodeTable, PlacementContext, queries, rule_of
from schedweb.engine.record.entries import Check
from schedweb.explain.words import listing
from schedweb.hcl import quote

_KNOWN: dict[str, Callable[[NodeTable], vocabulary.Counts]] = {
    "driver": vocabulary.drivers,
    "device": vocabulary.devices,
    "network mode": vocabulary.network_modes,
    "host network": vocabulary.host_networks,
}


def check_job_names(nodes: NodeTable, job: Job) -> Iterator[Finding]:
    yield from _datacenters(nodes, job)
    if job.pool not in (ALL_POOLS, *(pools := vocabulary.pools(nodes))):
        line = job.lines.get("node_pool") or job.lines.get("")
        yield unknown(f"No node is in pool {quote(job.pool)}.", line, job.pool, pools)


def _datacenters(nodes: NodeTable, job: Job) -> Iterator[Finding]:
    known, line = vocabulary.datacenters(nodes), job.lines.get("datacenters")
    absent = queries.unknown_datacenters(nodes, job)
    for pattern in absent:
        found = unknown(f"No node is in datacenter {quote(pattern)}.", line, pattern, known)
        if len(absent) == len(job.datacenters) and not found.suggestion:
            # The file was most likely written for another cluster.
            found = Finding(f'{found.message} "*" means any.', line, pattern, "*", Offer)
        yield found


def check_group_names(context: PlacementContext) -> Iterator[Finding]:
    for check in queries.missing_features(context):
        is_volume = check.rule in ("volume", "csi_volume")
        yield _missing_volume(context, check) if is_volume else _failed_by_all(context.nodes, check)


def _missing_volume(context: PlacementContext, check: Check) -> Finding:
    snapshot, namespace, group = context.proposed.snapshot, context.job.namespace, context.group
    type, requests = (
        ("host", group.volumes) if check.rule == "volume" else ("csi", group.csi_volumes)
    )
    request = next(each for each in requests if each.source_for(0) == check.subject)
    name, source = quote(check.subject), request.source
    if check.subject in vocabulary.volume_sources(
        snapshot, type, namespace
    ):  # but not as asked for
        wanted = rule_of(check).passing(check).after_count()
        return Finding(f"There is no node {wanted}.", check.line, source)
    alike = (v for v in snapshot.volumes.values() if (v.type, v.source) == (type, check.subject))
    if elsewhere := sorted({volume.namespace for volume in alike}):
        message = (
            f"The volume {name} is in namespace {listing(elsewhere, limit=3)}, not {namespace}."
        )
        return Finding(message, check.line, source)
    message = f"No node has the volume {name}."
    if type == "csi":
        message = f"There is no CSI volume {name} in namespace {namespace}."
    known = vocabulary.sources_for(snapshot, type, namespace, request)
    return unknown(message, check.line, source, known)


def _failed_by_all(nodes: NodeTable, check: Check) -> Finding:
    kind, name = (check.rule, check.subject)
    if check.rule == "network":
        kind, name = check.subject, check.wanted
    known = _KNOWN[kind](nodes)
    if name in known:  # but too few, or of the wrong model
        wanted = rule_of(check).passing(check).after_count()
        return Finding(f"There is no node {wanted}.", check.line, name)
    return unknown(f"No node has the {kind} {quote(name)}.", check.line, name, known)
