"""Datacenters, pools, drivers, volumes, networks and devices that no node has."""

from collections.abc import Callable, Iterator

from schedweb.advice.checks import vocabulary
from schedweb.advice.checks.finding import Finding, Offer, unknown
from schedweb.domain.job import ALL_POOLS, Job
from schedweb.engine import NodeTable, PlacementContext, queries, rule_of
from schedweb.engine.record.entries import Check
from schedweb.hcl import quote

_KNOWN: dict[str, Callable[[NodeTable], vocabulary.Counts]] = {
    "driver": vocabulary.drivers,
    "volume": vocabulary.volumes,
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
    return (_failed_by_all(context.nodes, check) for check in queries.missing_features(context))


def _failed_by_all(nodes: NodeTable, check: Check) -> Finding:
    kind, name = (check.rule, check.subject)
    if check.rule == "network":
        kind, name = check.subject, check.wanted
    known = _KNOWN[kind](nodes)
    if name in known:  # but read-only, too few or of the wrong model
        wanted = rule_of(check).passing(check).after_count()
        return Finding(f"There is no node {wanted}.", check.line, name)
    return unknown(f"No node has the {kind} {quote(name)}.", check.line, name, known)
