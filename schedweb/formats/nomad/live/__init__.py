"""Read a live Nomad cluster: all of it, or what has changed since the last time.

Each kind of object is one step: a module with `read(reader)`, listed in `_STEPS`. `reader.py` has
what the steps share, and `events.py` tells when there is something new to read.
"""

from collections.abc import Callable, Set
from dataclasses import dataclass

from msgspec.structs import replace

from schedweb.domain.job import JobKey
from schedweb.domain.verdict import Verdict
from schedweb.engine import Change, Snapshot
from schedweb.formats.nomad.client import NomadClient
from schedweb.formats.nomad.live import (
    access,
    allocations,
    deployments,
    evaluations,
    jobs,
    namespaces,
    nodes,
    settings,
    volumes,
)
from schedweb.formats.nomad.live.reader import Cursor, Progress, Reader

__all__ = ["Cursor", "Progress", "Reading", "read_cluster"]

# A step comes after those that read what it refers to.
_STEPS: tuple[Callable[[Reader], None], ...] = (
    nodes.read,
    settings.read,
    access.read,
    jobs.read,
    namespaces.read,
    evaluations.read,
    deployments.read,
    allocations.read,
    volumes.read,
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
    verdicts: dict[JobKey, Verdict]  # of the jobs that Nomad's summaries show short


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
    _note_gaps(reader)
    if reader.snapshot.policy.predicts_nomad:
        _drop_protection(reader)
    return Reading(
        reader.change,
        reader.cursor,
        reader.warnings(),
        reader.is_stale,
        frozenset(reader.finished),
        frozenset(reader.incomplete),
        reader.verdicts,
    )


def _drop_protection(reader: Reader) -> None:
    """Nomad evicts an allocation whatever its job's `schedweb_*` keys say."""
    allocations = (a for own in reader.snapshot.allocations.values() for a in own.values())
    protected = [a for a in allocations if a.victim_class in ("originator", "opted-out")]
    reader.apply(Change.of(*(replace(a, victim_class="ordinary") for a in protected)))


def _note_gaps(reader: Reader) -> None:
    """An unreadable node or allocation makes room look free that may not be."""
    gaps = [route for route in ("nodes", "allocations") if reader.unreadable.get(route)]
    unseen = (*reader.unseen, *(f"some of Nomad's {route} cannot be read" for route in gaps))
    if unseen != reader.snapshot.policy.unseen:
        reader.apply(Change(policy=replace(reader.snapshot.policy, unseen=unseen)))
