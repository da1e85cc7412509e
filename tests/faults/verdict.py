"""Comparing a database with what its clients were promised. Each check yields sentences."""

import json
from collections import Counter, defaultdict
from contextlib import suppress

from tests.faults.clients import Version
from tests.faults.clusters import CAPACITY
from tests.support import eventually

_LIVE = "desired = 'run' AND status IN ('pending', 'running')"


def at_rest(site, database, promises):
    """Let the queue empty, then give every problem that can be found."""
    with suppress(AssertionError):  # what is left is named below
        eventually(lambda: not pending(database), 60)
    audit = site.run("check")
    complaints = [f"schedweb check: {audit.stdout}{audit.stderr}"] if audit.returncode else []
    return [*judge(database, promises), *complaints, *crashes(site)]


def pending(database, condition="TRUE", *values):
    statement = f"SELECT id FROM control_evaluation WHERE status = 'pending' AND {condition}"
    return database.rows(statement, *values)


def crashes(site):
    """An outage may be logged. An exception that nothing expected may not."""
    for log in sorted(site.folder.glob("schedweb-*.log")):
        for line in log.read_text().splitlines():
            if line.startswith("Traceback") or '"exception": ' in line:
                yield f"{log.name}: {line[:200]} ... {line[-300:]}"


def judge(database, promises):
    return [
        *_versions(database, promises),
        *_dispatches(database, promises),
        *_audit_trail(database, promises),
        *_nodes(database, promises),
        *_evaluations(database, promises),
        *_allocations(database, promises),
        *overcommitment(database),
    ]


def overcommitment(database):
    """This must hold at every moment, so it reads once."""
    taken, ports = defaultdict(Counter), Counter()
    for cluster, node, data in _select(database, "node_name, data", "allocation", _LIVE):
        resources = json.loads(data)["resources"]
        taken[cluster, node].update({name: resources[name] for name in CAPACITY})
        ports.update((cluster, node, port["value"]) for port in resources.get("ports", ()))
    for (cluster, node), amounts in taken.items():
        if any(amounts[name] > most for name, most in CAPACITY.items()):
            yield f"{cluster}: node {node} is overcommitted: {dict(amounts)}"
    for (cluster, node, port), times in ports.items():
        if times > 1:
            yield f"{cluster}: node {node} has given port {port} to {times} allocations"


def _versions(database, promises):
    stored = defaultdict(list)
    for cluster, name, job in _written_jobs(database):
        count, stopped = job["groups"][0].get("count", 1), job.get("stopped", False)
        stored[cluster, name].append(Version(job["meta"]["request"], count, stopped))
    for key in sorted(stored.keys() | promises.versions.keys()):
        if stored[key] != (promised := promises.versions.get(key, [])):
            yield f"{key[0]}: job {key[1]} has the versions {stored[key]}, not {promised}"


def _dispatches(database, promises):
    made = Counter((cluster, job["meta"]["ticket"]) for cluster, _, job in _children(database))
    for key in sorted(made.keys() | promises.tickets.keys()):
        if not promises.tickets.get(key, False) <= made[key] <= (key in promises.tickets):
            yield f"{key[0]}: dispatch {key[1]} made {made[key]} jobs"


def _audit_trail(database, promises):
    entries = Counter(database.rows("SELECT cluster_name, action, target FROM control_auditentry"))
    for key in sorted(promises.acknowledged | promises.doubtful):
        sure = promises.acknowledged[key]
        if not sure <= entries[key] <= sure + promises.doubtful[key]:
            yield f"{key[0]}: {key[1]} of {key[2]} happened {entries[key]} times, not {sure}"


def _nodes(database, promises):
    for cluster, node, state in _select(database, "t.name, state", "node"):
        if state != (promised := promises.node_status.get((cluster, node), "ready")):
            yield f"{cluster}: node {node} is {state}, not {promised}"


def _evaluations(database, promises):
    rows = _select(database, "evaluation_id, status, cause", "evaluation")
    for cluster, id, status, cause in rows:
        if status in ("pending", "failed"):
            yield f"{cluster}: evaluation {id} is {status}. {cause}"
    for cluster, id in sorted(promises.evaluations - {row[:2] for row in rows}):
        yield f"{cluster}: evaluation {id} is lost"


def _allocations(database, promises):
    """A job has each allocation once, unless it waits for room or is drained batch work."""
    excused = set(_select(database, "job_id", "evaluation", "status = 'blocked'"))
    for cluster, job, data in _select(database, "job_id, data", "allocation"):
        if {"job_type": "batch", "migrate": True}.items() <= json.loads(data).items():
            excused.add((cluster, job))
    live = defaultdict(list)
    for cluster, job, name, node in _select(
        database, "job_id, t.name, node_name", "allocation", _LIVE
    ):
        live[cluster, job].append(name)
        if promises.node_status.get((cluster, node)) == "down":
            yield f"{cluster}: {name} is on node {node}, which is down"
    wanted = {(cluster, name): 1 for cluster, name, _ in _children(database)}
    for cluster, name, job in _written_jobs(database):
        runs = not job.get("stopped") and "parameterized" not in job
        wanted[cluster, name] = job["groups"][0].get("count", 1) if runs else 0
    for key in sorted(wanted.keys() | live.keys()):
        names, count = live[key], wanted.get(key, 0)
        is_short = len(names) < count and key not in excused
        if is_short or len(names) > count or len(set(names)) < len(names):
            yield f"{key[0]}: job {key[1]} wants {count} allocations, and has {sorted(names)}"


def _written_jobs(database):
    return [row for row in _job_versions(database) if "parent_id" not in row[2]]


def _children(database):
    return [row for row in _job_versions(database) if "parent_id" in row[2]]


def _job_versions(database):
    rows = _select(database, "job_id, data", "jobversion", "TRUE ORDER BY version")
    return [(cluster, name, json.loads(data)) for cluster, name, data in rows]


def _select(database, columns, table, condition="TRUE"):
    """Each row begins with its cluster's name."""
    return database.rows(
        f"SELECT c.name, {columns} FROM control_{table} t"
        f" JOIN control_cluster c ON c.id = t.cluster_id WHERE {condition}"
    )
