"""A cluster from wherever a command names it: an inventory, an exported folder or a live Nomad."""

import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.domain.policy import Policy
from schedweb.engine import Change, Snapshot, observe
from schedweb.formats.folder import Contents, read_folder
from schedweb.formats.inventory import MAX_BYTES, Inventory, preview, read_inventory
from schedweb.formats.nomad.client import NomadClient
from schedweb.formats.nomad.connection import Connection
from schedweb.formats.nomad.live import Progress, Reading, read_cluster
from schedweb.formats.problems import Unreadable
from schedweb.formats.text import read_bytes


class Loaded(NamedTuple):
    snapshot: Snapshot
    notes: tuple[str, ...]


def load_snapshot(
    where: str | Path,
    progress: Progress | None = None,
    environment: Mapping[str, str] = os.environ,
    encoding: str = "",
) -> Loaded:
    """A simulated copy of the cluster, to plan against. Raises Refused."""
    if "://" in str(where):
        with NomadClient(Connection.from_environment(environment, address=str(where))) as client:
            known = Snapshot().apply(Change(Policy(mode="mirror")))
            reading = read_cluster(client, known, progress=progress)
        return Loaded(_with_waiting_work(known.apply(reading.change), reading), reading.warnings)
    if Path(where).is_dir():
        contents = read_folder(Path(where))
    else:
        inventory = load_inventory(Path(where), encoding)
        try:
            found = preview(inventory, ())
        except Unreadable as error:
            raise error.within(str(where)) from None
        contents = Contents(Change.of(*found.nodes, *found.volumes), notes=found.notes)
    change = contents.change
    change.policy = replace(change.policy or Policy(), mode="simulated", as_nomad=False)
    return Loaded(Snapshot().apply(change), contents.notes)


def _with_waiting_work(snapshot: Snapshot, reading: Reading) -> Snapshot:
    change, now = Change(snapshot.policy.simulated()), time.time()
    for key, verdict in reading.verdicts.items():
        if key not in reading.incomplete:
            seen = observe(snapshot, key, now, verdict=verdict, is_dead=key in reading.finished)
            change.absorb(seen.decision.change)
    return snapshot.apply(change)


def load_inventory(file: Path, encoding: str = "") -> Inventory:
    data = read_bytes(file, MAX_BYTES)
    try:
        return read_inventory(data, file.name, encoding)
    except Unreadable as error:
        raise error.within(str(file)) from None
