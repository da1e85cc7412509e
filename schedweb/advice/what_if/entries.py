"""A what-if's lists: an entry for each affected allocation, with a sentence about it."""

from collections.abc import Iterator
from functools import cache
from typing import Literal

from schedweb.advice.fork import Fork
from schedweb.advice.losses import why_awaited
from schedweb.advice.what_if.effects import GroupEffects
from schedweb.domain.allocation import Allocation
from schedweb.domain.job import JobKey
from schedweb.domain.units import Units
from schedweb.engine import Snapshot, check_all_nodes, evaluate, shrinking
from schedweb.engine.record.entries import GroupRecord, Record
from schedweb.explain.misses import misses
from schedweb.explain.summary import group_summary
from schedweb.explain.why_not import why_not
from schedweb.explain.words import OutputValue, allocation_name, sentences

# "new" is an allocation that the changes ask for, and "stalled" one that cannot be replaced.
Cause = Literal["drained", "lost", "evicted", "resized", "updated", "stopped", "new", "stalled"]

NO_PLACE = "It gets no place."  # of other namespaces' work, whose needs are not told


class Affected(OutputValue, frozen=True):
    allocation: str  # "api.web[2]"
    job: str
    namespace: str
    group: str
    index: int
    cause: Cause
    explanation: str
    allocation_id: str | None  # None for one that is not in the real cluster
    node: str | None  # where it is today; for a system job, the node that it is about
    to: str | None  # where it ends up
    lead: str = ""  # the explanation up to `shortage`
    shortage: str = ""  # why its group has no room, which is the same for all of the group

    @property
    def key(self) -> JobKey:
        return JobKey(self.namespace, self.job)


class EffectDescriber:
    """Builds the `Affected` entries for the allocations that differ in one fork."""

    def __init__(self, before: Snapshot, fork: Fork, units: Units = Units.JOB_FILE) -> None:
        self._before, self._fork, self._after = before, fork, fork.snapshot
        self._units = units
        self._records: dict[JobKey, Record] = {}
        self._no_room = cache(self._why_no_room)

    def replaced(self, old: Allocation, new: Allocation) -> Affected:
        verb = "Restarts" if old.node_id == new.node_id else "Moves to"
        where = "in place" if old.node_id == new.node_id else self._name(new.node_id)
        return self._entry(old, f"{verb} {where}.", to=new.node_id)

    def placed(self, new: Allocation) -> Affected:
        text = f"Starts on {self._name(new.node_id)}."
        return self._new_entry(new.job, new.group, new.index, text, to=new.node_id)

    def stopped(self, old: Allocation) -> Affected:
        is_system = old.job_type in ("system", "sysbatch")
        tied = is_system and self._cause(old) in ("drained", "lost")
        return self._entry(old, "A system job's allocation goes with its node." if tied else "")

    def displaced(self, old: Allocation) -> Affected:
        if old.job_type == "batch" and old.migrate:
            text = "Batch work that is still running by then is stopped, and is not replaced."
        elif waits := why_awaited(self._after, old):
            text = waits
        elif old.job_type in ("system", "sysbatch"):
            text = self._not_on(old.job, old.group, old.node_id)
        else:
            return self._entry(old, "", shortage=self._no_room(old.job, old.group))
        return self._entry(old, text)

    def never_placed(self, effects: GroupEffects) -> Iterator[Affected]:
        key, group = effects.job, effects.group
        for index in effects.unplaced:
            yield self._new_entry(key, group, index, "", shortage=self._no_room(key, group))
        for node_id in effects.uncovered:
            yield self._new_entry(key, group, 0, self._not_on(key, group, node_id), node=node_id)

    def stalled(self, stuck: Allocation, what: str) -> Affected:
        lead = f"It stays on {self._name(stuck.node_id)}, because {what} stalls."
        shortage = self._no_room(stuck.job, stuck.group)
        return self._about(stuck, "stalled", lead, stuck.node_id, shortage)

    def record_of(self, key: JobKey) -> Record:
        """A fresh record, since the cluster may have changed after the job's last evaluation."""
        if key not in self._records:
            after, now = self._after, self._fork.now
            record = evaluate(after, key, now, deadline=self._fork.deadline).record
            self._records[key] = (
                check_all_nodes(after, after.job(key), now) if record.fits else record
            )
        return self._records[key]

    def _group_record(self, key: JobKey, name: str) -> tuple[Record, GroupRecord]:
        record = self.record_of(key)
        return record, next(group for group in record.groups if group.name == name)

    def _why_no_room(self, key: JobKey, name: str) -> str:
        if key.is_anonymous:
            return NO_PLACE
        record, group = self._group_record(key, name)
        if group.failure is None and not record.gang:
            return "There is room, but its job's deployment does not let it start."
        nearest = [f"Nearest: {miss.text}" for miss in misses(record, group, self._units)[:1]]
        return sentences(group_summary(record, group), *nearest)

    def _not_on(self, key: JobKey, name: str, node_id: str) -> str:
        if key.is_anonymous:
            return NO_PLACE
        return why_not(*self._group_record(key, name), node_id, self._units).text

    def _cause(self, old: Allocation) -> Cause:
        if old.desired == "evict":
            return "evicted"
        if old.status in ("lost", "unknown"):
            return "lost"
        if old.reason == shrinking.NO_LONGER_FITS:
            return "resized"
        if old.migrate:
            return "drained"
        job = self._after.jobs.get(old.job)
        return "updated" if job and not job.stopped and old.next_id else "stopped"

    def _lead(self, old: Allocation, cause: Cause) -> str:
        node = self._name(old.node_id)
        if cause == "evicted":
            evictor = self._fork.history[old.evicted_by]
            name = allocation_name(evictor.job, evictor.group, evictor.index)
            return (
                f"Evicted from {node} by {name} (priority {evictor.priority} over {old.priority})."
            )
        if cause == "drained" and old.id in self._fork.overdue:
            return f"It stays on {node} until the drain's deadline."
        return {
            "lost": f"Lost with {node}.",
            "drained": f"Drained from {node}.",
            "resized": f"It no longer fits on {node}.",
            "updated": "Replaced by its job's new version.",
        }.get(cause, "Its job no longer wants it as it is.")

    def _entry(
        self, old: Allocation, text: str, to: str | None = None, shortage: str = ""
    ) -> Affected:
        cause = self._cause(old)
        return self._about(old, cause, sentences(self._lead(old, cause), text), to, shortage)

    def _about(
        self, a: Allocation, cause: Cause, lead: str, to: str | None, shortage: str
    ) -> Affected:
        name, (namespace, job) = allocation_name(a.job, a.group, a.index), a.job
        places = self._name(a.node_id), to and self._name(to)
        text = sentences(lead, shortage)
        return Affected(
            name, job, namespace, a.group, a.index, cause, text, a.id, *places, lead, shortage
        )

    def _new_entry(
        self,
        key: JobKey,
        group: str,
        index: int,
        lead: str,
        node: str = "",
        to: str = "",
        shortage: str = "",
    ) -> Affected:
        name = allocation_name(key, group, index)
        places = self._name(node) if node else None, self._name(to) if to else None
        text = sentences(lead, shortage)
        return Affected(
            name, key.id, key.namespace, group, index, "new", text, None, *places, lead, shortage
        )

    def _name(self, node_id: str) -> str:
        node = self._after.nodes.get(node_id) or self._before.nodes.get(node_id)
        return node.name if node else node_id
