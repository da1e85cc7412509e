"""A cluster from wherever a command names it: an inventory, an exported folder or a live Nomad."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.domain.policy import Policy
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.formats.folder import Contents, read_folder
from schedweb.formats.inventory import MAX_BYTES, Inventory, read_inventory
from schedweb.formats.nomad.client import NomadClient
from schedweb.formats.nomad.connection import Connection
from schedweb.formats.nomad.live import Progress, read_cluster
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
            reading = read_cluster(client, progress=progress)
        contents = Contents(reading.change, notes=reading.warnings)
    elif Path(where).is_dir():
        contents = read_folder(Path(where))
    else:
        inventory = load_inventory(Path(where), encoding)
        contents = Contents(Change.of(*inventory.nodes), notes=inventory.notes)
    change = contents.change
    change.policy = replace(change.policy or Policy(), mode="simulated")
    return Loaded(Snapshot().apply(change), contents.notes)


def load_inventory(file: Path, encoding: str = "") -> Inventory:
    data = read_bytes(file, MAX_BYTES)
    try:
        return read_inventory(data, file.name, encoding)
    except Unreadable as error:
        raise error.within(str(file)) from None
