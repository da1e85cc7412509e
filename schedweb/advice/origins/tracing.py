"""Replaying a stretch of history, to find the changes that left each job short."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.advice.budget import check_time
from schedweb.advice.origins.ledger import Ledger, node_link, nodes_undone, version_link
from schedweb.advice.origins.obstacles import MOST_TRIALS, obstacles, together
from schedweb.advice.origins.setbacks import merged, setbacks
from schedweb.advice.origins.trials import Trials, missing
from schedweb.advice.origins.values import TOGETHER_SECONDS, Basis, Link, Origin, Step
from schedweb.domain.job import JobKey
from schedweb.engine import Change, Snapshot, queries

MOST_RISES = 6  # that are kept for one job, each with two snapshots
CLOCK_SLACK = 60  # between Nomad's clock and ours


class _Version(NamedTuple):
    """The step that made a job's present version."""

    link: Link
    before: Snapshot
    after: Snapshot

    @property
    def hides_others(self) -> bool:
        """Whether a mirror saw it together with earlier versions, any of which may be to blame."""
        old = self.link.job and self.before.jobs.get(self.link.job)
        return old is not None and (self.link.version or 0) > old.version + 1


@dataclass(slots=True)
class _Rise:
    """A step after which the job lacked more than `level`, as it has ever since."""

    at: float
    level: int
    before: Snapshot | None  # None if the job was short when it was first seen
    after: Snapshot
    links: list[Link] = field(default_factory=list)
    version: _Version | None = None

    @property
    def is_mixed(self) -> bool:
        """Whether its step holds more than one change that could have done it."""
        first, *others = self.links
        hides_others = self.version is not None and self.version.hides_others
        return bool(others) or (first.kind == "updated" and hides_others)


def trace(
    start: Snapshot,
    started_at: float,
    steps: Iterable[Step],
    keys: Collection[JobKey],
    now: float,
    deadline: float | None = None,
    ledger: Ledger | None = None,
) -> Iterator[Origin]:
    """For each of those jobs that is short after the last step. One replay serves them all.

    `ledger` may have changes to nodes from before the start.
    """
    ledger, snapshot, last_at = ledger or Ledger(), start, started_at
    courses = {key: _Course(Trials(key, deadline), start, started_at) for key in keys}
    for step in steps:
        check_time(deadline)
        before, snapshot = snapshot, snapshot.apply(step.change)
        ledger.note(step, before)
        for key in _jobs_touched(step.change) & courses.keys():
            courses[key].follow(step, before, snapshot, ledger, last_at)
        last_at = step.at
    for course in courses.values():
        if course.rises:
            yield course.origin(ledger, snapshot, now)


def _jobs_touched(change: Change) -> set[JobKey]:
    allocated = {each.job for each in change.allocations.values()}
    return allocated | {key for key, _ in change.jobs} | change.waiting.keys() | change.purged_jobs


class _Course:
    """One job's way through the steps."""

    def __init__(self, trials: Trials, start: Snapshot, started_at: float) -> None:
        self.trials, self.key = trials, trials.key
        self.missing = missing(start, self.key)
        self.rises = [_Rise(started_at, 0, None, start)] if self.missing else []
        self._version: _Version | None = None
        # A system job lacks what it has lost only once its next evaluation has failed.
        self._unfelt: tuple[list[Link], Snapshot] | None = None

    def follow(
        self, step: Step, before: Snapshot, after: Snapshot, ledger: Ledger, last_at: float
    ) -> None:
        is_purged = self.key in step.change.purged_jobs
        if is_purged:  # a mirror may see it made again in the same step, as another job
            self.missing, self.rises, self._unfelt = 0, [], None
            before = before.apply(Change(purged_jobs={self.key}))
        level, self.missing = self.missing, missing(after, self.key)
        self.rises = [rise for rise in self.rises if rise.level < self.missing]
        old, job = before.jobs.get(self.key), after.jobs.get(self.key)
        if job is None:
            return
        links = [] if is_purged else setbacks(step, before, after, job, ledger)
        unfelt = self._unfelt
        self._unfelt = (links, before) if links and job.is_system else None
        if old is None or job.version != old.version:
            self._version = _Version(version_link(step, old, job), before, after)
            if (more := _wanted(after, self.key) - _wanted(before, self.key)) > 0:
                links = [replace(self._version.link, count=more), *links]
        if self.missing <= level:
            return
        self._unfelt = None
        if unfelt and not links:
            links, before = unfelt
        came_with_nodes = not before.nodes and bool(after.nodes)
        if old is None and (came_with_nodes or job.submitted_at < last_at - CLOCK_SLACK):
            self.rises = [_Rise(step.at, 0, None, after)]  # an import brought it as it was
        else:
            self._add(_Rise(step.at, level, before, after, links, self._version))

    def _add(self, rise: _Rise) -> None:
        last = self.rises[-1] if self.rises else None
        if last and len(last.links) == len(rise.links) == 1:
            earlier, link = last.links[0], rise.links[0]
            is_alike = (earlier.kind, earlier.job) == (link.kind, link.job)
            if is_alike and link.seen_at - earlier.seen_at <= TOGETHER_SECONDS:
                last.links, last.after = [merged([earlier, link])], rise.after
                return
        if len(self.rises) < MOST_RISES:
            self.rises.append(rise)

    def origin(self, ledger: Ledger, snapshot: Snapshot, now: float) -> Origin:
        # A change that left room for everything is not why the job stayed short.
        lasting = (at for at, rise in enumerate(self.rises) if self._lasts(rise))
        first_lasting = next(lasting, None)
        rises = self.rises[first_lasting or 0 :]
        first, basis = rises[0], self._basis(rises[0], ledger)
        changes = tuple(link for rise in rises for link in rise.links)
        since = min(link.at for link in first.links) if first.links else first.at
        found = obstacles(self.trials, ledger, snapshot, now, since, changes)
        if not first.links:
            changes = tuple(link for link in changes if link.seen_at > since)
        had_room = first_lasting is None
        return Origin(self.key, self.missing, since, basis, now, changes, found, had_room)

    def _lasts(self, rise: _Rise) -> bool:
        return rise.before is None or self.trials.unplaced(rise.after, rise.at) > 0

    def _basis(self, rise: _Rise, ledger: Ledger) -> Basis:
        """Decide again on the state before it. This also finds the links that no step shows."""
        if rise.before is None:
            return "before-history"
        if not rise.links:
            rise.links = list(self._indirect_cause(rise, rise.before, ledger))
            if not rise.links:
                return "unknown"
            return "several" if rise.is_mixed else "change"
        if rise.is_mixed:
            return "several"
        before = _with_nodes_back(rise.before, rise.links[0])
        return "several" if self.trials.unplaced(before, rise.at) else "change"

    def _indirect_cause(self, rise: _Rise, before: Snapshot, ledger: Ledger) -> Iterator[Link]:
        """An update, or a system job's new node, is felt only when an evaluation fails."""
        job, lacking = rise.after.job(self.key), missing(rise.after, self.key)
        if version := rise.version:
            own = before.allocations_of(self.key).values()
            is_rolling = any(each.live and each.version != job.version for each in own)
            if is_rolling or self.trials.unplaced(version.after, rise.at):
                if not self.trials.unplaced(version.before, rise.at):
                    kind = "updated" if version.link.kind == "scaled" else version.link.kind
                    yield replace(version.link, kind=kind, count=lacking)
                return
        if not job.is_system:
            return
        after, row_of = rise.after, rise.after.nodes.row
        suitable = [queries.suitable_nodes(after, job, group) for group in job.groups]
        covered = {each.node_id for each in after.allocations_of(self.key).values() if each.live}
        changes = [
            each
            for each in (*ledger.arrivals, *ledger.edits)
            if each.at <= rise.at and each.node.id in row_of and each.node.id not in covered
            if any(mask[row_of[each.node.id]] for mask in suitable)
        ]
        for run in together(changes)[:MOST_TRIALS]:
            if not self.trials.unplaced(after.apply(nodes_undone(after, run)), rise.at):
                yield replace(node_link(run), count=lacking)
                return


def _wanted(snapshot: Snapshot, key: JobKey) -> int:
    job = snapshot.jobs.get(key)
    if job is None or job.stopped or job.is_system:
        return 0
    return sum(group.count for group in job.groups)


def _with_nodes_back(snapshot: Snapshot, link: Link) -> Snapshot:
    """A node goes down, or starts to drain, some steps before its allocations end."""
    if link.kind not in ("node-down", "node-silent", "node-drained"):
        return snapshot
    change = Change()
    for node in filter(None, (snapshot.nodes.get(each.id) for each in link.nodes)):
        change.put(replace(node, status="ready", eligible=True, drain=None))
        moving = (each for each in snapshot.occupancy(node.id).allocations if each.migrate)
        change.put(*(replace(each, migrate=False) for each in moving))
    return snapshot.apply(change)
