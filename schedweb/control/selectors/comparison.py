"""How a cluster differs between two moments."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from schedweb.control import access
from schedweb.control.models import Cluster, User
from schedweb.control.questions import PLAN, question
from schedweb.control.selectors.job_health import JobHealth, job_healths
from schedweb.control.selectors.journal import POLICY, Difference, differences_between
from schedweb.control.selectors.usage import ClusterUsage, ResourceUsage
from schedweb.control.store.snapshots import snapshot_of
from schedweb.domain.job import JobKey
from schedweb.domain.reservation import Reservation
from schedweb.domain.value import Value
from schedweb.engine import Snapshot, kinds
from schedweb.explain.words import count, job_name
from schedweb.formats.inventory.comparing import Difference as FieldChange
from schedweb.formats.value_changes import value_changes

# What these kinds' changes come to shows in their job's row.
_OF_JOBS = {kind.name for kind in (kinds.JOBS, kinds.ALLOCATIONS, kinds.DEPLOYMENTS, kinds.WAITING)}
_KINDS = {kind.name: kind for kind in kinds.KINDS}


class Totals(NamedTuple):
    troubled: int
    waiting: int
    ready_nodes: int
    allocations: int
    resources: dict[str, ResourceUsage]


class State(NamedTuple):
    word: str  # a job's condition, a node's state; "" if it has none
    detail: str = ""


@dataclass(frozen=True, slots=True)
class Changed:
    """One thing that differs. A state is None where the thing does not exist."""

    kind: str  # singular
    name: str
    before: State | None
    after: State | None
    values: tuple[Value, Value] | None = None  # if it has both, and they differ
    note: str = ""
    job: JobKey | None = None
    node_id: str = ""
    is_worse: bool = False


class Comparison(NamedTuple):
    before: Totals
    after: Totals
    changed: list[Changed]  # what got worse comes first


def comparison(before: Cluster, after: Cluster) -> Comparison:
    """Of one cluster at two moments. What changed and changed back in between is not in it."""
    old, new = snapshot_of(before), snapshot_of(after)
    old_jobs, new_jobs = ({each.job.key: each for each in job_healths(c)} for c in (before, after))
    others = (each for each in differences_between(old, new) if each.kind not in _OF_JOBS)
    if after.scope:
        others = (each for each in others if each.kind == kinds.VOLUMES.name)
    changed = list(filter(None, map(_changed_value, others)))
    for key in sorted(old_jobs.keys() | new_jobs.keys()):
        note = _allocation_note(old, new, key)
        if row := _changed_job(key, old_jobs.get(key), new_jobs.get(key), note):
            changed.append(row)
    changed.sort(key=lambda each: (not each.is_worse, each.kind, each.name))
    return Comparison(_totals(old, old_jobs), _totals(new, new_jobs), changed)


@question(PLAN)
def field_changes(
    *, cluster: Cluster, user: User, pairs: list[tuple[Value, Value]]
) -> list[list[FieldChange]]:
    """The fields in which each pair differs, as far as the user may read them."""

    def is_open(value: Value) -> bool:
        return access.can_see_sources(user, cluster, getattr(value, "namespace", None))

    return [value_changes(old, new, sees_sources=is_open(new)) for old, new in pairs]


def _totals(snapshot: Snapshot, jobs: dict[JobKey, JobHealth]) -> Totals:
    usage = ClusterUsage(snapshot)
    return Totals(
        troubled=sum(each.is_troubled for each in jobs.values()),
        waiting=len(snapshot.waiting),
        ready_nodes=int(snapshot.nodes.ready.sum()),
        allocations=int(usage.allocations.sum()),
        resources=usage.resources(),
    )


def _changed_value(difference: Difference) -> Changed | None:
    kind, old, new = difference
    value = new or old
    values = (old, new) if old and new else None
    if kind == POLICY:
        return Changed("cluster", "Settings", State(""), State(""), values)
    if kind == kinds.RESERVATIONS.name:
        return _changed_reservation(value.name, old, new)
    before, after = (each and State(_state_word(each)) for each in (old, new))
    if kind == kinds.NODES.name:
        is_worse = bool(old and old.state == "ready" and (not new or new.state != "ready"))
        return Changed(
            "node", value.name, before, after, values, node_id=value.id, is_worse=is_worse
        )
    key = _KINDS[kind].key(value)
    name = key if isinstance(key, str) else job_name(JobKey(*key))
    return Changed(kind.removesuffix("s"), name, before, after, values)


def _state_word(value: Any) -> str:
    return str(getattr(value, "state", ""))


def _changed_reservation(
    name: str, old: Reservation | None, new: Reservation | None
) -> Changed | None:
    """Holds are told by their nodes, since a gang's get new ids at each try."""

    def state(each: Reservation) -> State:
        return State(each.phase, f"{len(each.holds):,} of {each.count - each.used:,} held")

    def as_asked(each: Reservation) -> Reservation:
        return replace(each, created_at=0, phase="pending", holds=(), used=0, attempts=0)

    before, after = (state(each) if each else None for each in (old, new))
    had, has = (Counter(h.node_id for h in (each.holds if each else ())) for each in (old, new))
    note = _note("hold", added=(has - had).total(), gone=(had - has).total())
    asked = (as_asked(old), as_asked(new)) if old and new else None
    values = asked if asked and asked[0] != asked[1] else None
    if before == after and not (note or values):
        return None
    is_worse = bool(new and new.missing > (old.missing if old else 0))
    return Changed("reservation", name, before, after, values, note, is_worse=is_worse)


def _changed_job(
    key: JobKey, old: JobHealth | None, new: JobHealth | None, note: str
) -> Changed | None:
    before, after = _job_state(old), _job_state(new)
    is_edited = (
        old
        and new
        and (old.job.version, old.job.submitted_at) != (new.job.version, new.job.submitted_at)
    )
    if before == after and not (note or is_edited):
        return None
    values = (old.job, new.job) if old and new and is_edited else None
    is_worse = bool(
        new
        and new.is_troubled
        and (not old or not old.is_troubled or new.summary.missing > old.summary.missing)
    )
    return Changed("job", job_name(key), before, after, values, note, key, is_worse=is_worse)


def _job_state(health: JobHealth | None) -> State | None:
    if health is None:
        return None
    wanted = health.summary.wanted
    tally = f"{health.placed:,} of {wanted:,} placed, " if wanted else ""
    return State(health.condition, f"{tally}version {health.job.version}")


def _allocation_note(old: Snapshot, new: Snapshot, key: JobKey) -> str:
    before, after = ({id for id, a in s.allocations_of(key).items() if a.live} for s in (old, new))
    return _note("allocation", added=len(after - before), gone=len(before - after))


def _note(noun: str, **numbers: int) -> str:
    return ", ".join(f"{count(n, noun)} {words}" for words, n in numbers.items() if n)
