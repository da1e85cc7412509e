"""What a fix is for: a job, with or without its text, or a reservation."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from schedweb.advice.fixes.edits import Edit, Place
from schedweb.advice.fixes.text import job_text
from schedweb.advice.fixes.text.base import JobText, Rewrite, Uneditable
from schedweb.advice.fork import Fork
from schedweb.advice.what_if.changes import submission
from schedweb.domain.job import Job, Source
from schedweb.domain.operators import switches_on
from schedweb.domain.queue import Trigger
from schedweb.domain.reservation import Reservation
from schedweb.engine import Change, reservations, stand_in
from schedweb.hcl import HclError
from schedweb.jobspec import JobRefused, read_job, with_lines


class Subject(ABC):
    """The work to be fixed, which knows how it is edited and submitted."""

    job: Job
    source: Source | None = None  # only if it describes the job, so that edits can be made in it

    @abstractmethod
    def start(self, fork: Fork, job: Job) -> None:
        """Submit this version of it to the fork."""

    def edited(self, edits: Sequence[Edit]) -> Job:
        job = self.job
        for edit in _removals_last(edits):
            job = edit.in_job(job)
        return job

    def locate(self, edit: Edit) -> Rewrite | None:
        """The edit alone, in the text. Raises Uneditable."""
        return None

    def fields_changed(self, job: Job) -> dict[str, Any]:
        return {}


class JobSubject(Subject):
    """A job. Edits are made in its text, if that still describes it."""

    def __init__(self, job: Job, folder: Path | None = None) -> None:
        self.job, self._folder = with_lines(job), folder
        self._text = lru_cache(maxsize=16)(self._parsed)
        self.scaled: dict[str, int] = {}  # the counts that the text does not have
        if job.source and not job.parent_id:  # a child's text is its parent's
            with suppress(JobRefused):
                read = read_job(job.source, folder=folder).job
                if (read.key, read.fingerprint) == (job.key, job.fingerprint):
                    self.source = job.source
                    pairs = zip(job.groups, read.groups, strict=True)
                    self.scaled = {a.name: a.count for a, b in pairs if a.count != b.count}

    def start(self, fork: Fork, job: Job) -> None:
        fork.apply(submission(fork, job))

    def edited(self, edits: Sequence[Edit]) -> Job:
        """Raises Uneditable, or JobRefused if the edited text is not a valid job."""
        if self.source is None or not edits:
            return super().edited(edits)
        source = self.source
        try:
            for name, count in self.scaled.items():
                source = self._text_of(source).set(Place(name).path, "count", count).source
            for edit in _removals_last(self._distinct(edits)):
                source = edit.in_text(self._text_of(source)).source
        except HclError:
            raise Uneditable from None
        return read_job(source, folder=self._folder).job

    def locate(self, edit: Edit) -> Rewrite | None:
        try:
            return edit.in_text(self._text_of(self.source)) if self.source else None
        except HclError:
            raise Uneditable from None

    def _distinct(self, edits: Sequence[Edit]) -> list[Edit]:
        """Generated blocks share their text, so an edit to each may be one and the same."""
        rewrites = [self.locate(edit) for edit in edits]
        return [edit for at, edit in enumerate(edits) if rewrites[at] not in rewrites[:at]]

    def _text_of(self, source: Source) -> JobText:
        return self._text(source.text, tuple(source.variables.items()))

    def _parsed(self, text: str, variables: tuple[tuple[str, str], ...]) -> JobText:
        assert self.source is not None
        return job_text(replace(self.source, text=text, variables=dict(variables)), self._folder)


class ReservationSubject(Subject):
    """A reservation cannot be changed, so its fix is to release it and make another."""

    def __init__(self, reservation: Reservation) -> None:
        self._reservation, self.job = reservation, stand_in(reservation)

    def start(self, fork: Fork, job: Job) -> None:
        if job is self.job:
            fork.apply(Change.of(Trigger(job.key, "reservation-register", job.priority)))
            return
        if job.id in fork.snapshot.reservations:
            fork.apply(reservations.release(fork.snapshot, job.id))
            fork.run()
        fork.apply(reservations.create(fork.snapshot, self._made_like(job), fork.now))

    def fields_changed(self, job: Job) -> dict[str, Any]:
        old, new = self._reservation, self._made_like(job)
        names = (name for name in old.__struct_fields__ if getattr(old, name) != getattr(new, name))
        return {name: msgspec.to_builtins(getattr(new, name)) for name in names}

    def _made_like(self, job: Job) -> Reservation:
        (group,) = job.groups
        (task,), constraints, apart = group.tasks, group.constraints, False
        if self._reservation.distinct_hosts:
            constraints, apart = constraints[:-1], switches_on(constraints[-1])
        return replace(
            self._reservation,
            cpu=task.cpu,
            memory=task.memory,
            devices=task.devices,
            count=group.count,
            disk=group.disk,
            constraints=constraints,
            distinct_hosts=apart,
            datacenters=job.datacenters,
            pool=job.pool,
        )


def _removals_last(edits: Sequence[Edit]) -> list[Edit]:
    """Removals go last, and from the back, so that no edit shifts another's position."""
    return sorted(edits, key=lambda edit: (edit.removes is not None, -(edit.removes or 0)))
