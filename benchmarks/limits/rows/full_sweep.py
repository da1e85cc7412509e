"""The sweep over 100 racks of a full cluster of 5,000 nodes."""

import time

from benchmarks import fleet
from benchmarks.limits.trial import Trial
from schedweb.engine import Change
from schedweb.engine.state.kinds import KINDS
from schedweb.formats.folder import Contents

NOW = 1_800_000_000.0


def run(trial: Trial) -> None:
    served, nodes = trial.serve(), trial.size(5000)
    fleet.RACKS = max(trial.size(fleet.RACKS), 2)  # so that a rack keeps its size
    _store_full_cluster(trial, nodes)
    route = "/api/v1/clusters/full/resilience/"
    started = time.monotonic()
    sweep = served.api.post(route, json={"attribute": "rack"}).json()
    trial.note("starting a process and reading the cluster", time.monotonic() - started, "s")
    before, started = trial.cpu_seconds(), time.monotonic()
    while sweep["status"] in ("queued", "running"):
        time.sleep(1)
        (sweep,) = served.api.get(route).json()["results"]
    cpu, seconds = trial.cpu_seconds() - before, time.monotonic() - started
    found = served.api.get(f"{route}{sweep['id']}/").json()
    trial.expect("every rack is tried", found["tried"] == fleet.RACKS)
    trial.expect(f"{len(found['losses'])} losses strand work", bool(found["losses"]))
    trial.note("losses whose other orders ran out of time", found["orders_cut_short"])
    trial.note("the sweep", seconds, "s")
    trial.at_most("its cpu", cpu, 20, "s")


def _store_full_cluster(trial: Trial, nodes: int) -> None:
    trial.start_django()
    from schedweb.control.services.transfer import cluster_import

    snapshot = fleet.filled(fleet.busy_cluster(nodes, NOW).snapshot, NOW)
    change = Change.of(*(value for kind in KINDS for value in snapshot.values(kind)))
    cluster_import(user=None, name="full", contents=Contents(change, {}))
