"""Read a live Nomad cluster: all of it, or what has changed since the last time.

Each kind of object is one step: a module with `read(reader)`, listed in `_STEPS`. `reader.py` has
what the steps share, and `events.py` tells when there is something new to read.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass

from schedweb.domain.job import JobKey
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from schedweb.formats.nomad.client import NomadClient
from schedweb.formats.nomad.live import access, allocations, deployments, jobs, nodes, settings
from schedweb.formats.nomad.live.reader import Cursor, Progress, Reader

__all__ = ["Cursor", "Progress", "Reading", "read_cluster"]

# A step comes after those that read what it refers to.
_STEPS: tuple[Callable[[Reader], None], ...] = (
    nodes.read,
    settings.read,
    access.read,
    jobs.read,
    deployments.read,
    allocations.read,
)


@dataclass(frozen=True, slots=True)
class Reading:
    """The result of one pass over a Nomad cluster."""

    change: Change
    cursor: Cursor
    warnings: tuple[str, ...]  # what could not be seen
    is_stale: bool  # Nomad had no leader
    finished: frozenset[JobKey]  # the jobs that Nomad calls dead, whatever allocations remain
    incomplete: frozenset[JobKey]  # the jobs of which some part, or some node, was unreadable


def read_cluster(
    client: NomadClient,
    known: Snapshot | None = None,
    cursor: Cursor | None = None,
    progress: Progress | None = None,
    changed_jobs: Set[str] | None = None,
) -> Reading:
    """The change that brings `known`, last read at `cursor`, up to date. Raises NomadError.

    A caller that has seen every event since `cursor` gives the ids of the jobs that they named as
    `changed_jobs`. The allocations of other jobs are then not listed.
    """
    reader = Reader(client, known or Snapshot(), cursor or Cursor(), progress, changed_jobs)
    for step in _STEPS:
        step(reader)
    return Reading(
        reader.change,
        reader.cursor,
        reader.warnings(),
        reader.is_stale,
        frozenset(reader.finished),
        frozenset(reader.incomplete),
    )
