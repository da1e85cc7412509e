"""What fixes are made of: edits to the job, and changes to the cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec.structs import replace

from schedweb.advice.fixes.fix import Kind
from schedweb.advice.fixes.text.base import BlockPath, JobText, Rewrite
from schedweb.advice.what_if.changes import Step
from schedweb.domain.job import Job

Part = Any  # a Job, Group, Task or DeviceRequest


class Place(NamedTuple):
    """The job itself, or a group, a task or a device request in it."""

    group: str | None = None
    task: str | None = None
    device: int | None = None

    @property
    def path(self) -> BlockPath:
        path: BlockPath = () if self.group is None else (("group", self.group),)
        path += () if self.task is None else (("task", self.task),)
        return path + (() if self.device is None else (("resources", 0), ("device", self.device)))

    def changed(self, job: Job, change: Callable[[Part], Part], *, restarts: bool = False) -> Job:
        """The job with `change` made here. `restarts` is for one that replaces allocations."""

        def in_task(task: Part) -> Part:
            if self.device is None:
                return change(task)
            devices = (change(d) if n == self.device else d for n, d in enumerate(task.devices))
            return replace(task, devices=tuple(devices))

        def in_group(group: Part) -> Part:
            group = replace(group, fingerprint=group.fingerprint + "*" * restarts)
            if self.task is None:
                return change(group)
            return replace(group, tasks=_where(group.tasks, self.task, in_task))

        if self.group is None:
            job = change(job)
        else:
            job = replace(job, groups=_where(job.groups, self.group, in_group))
        return replace(job, fingerprint="")


def _where(parts: tuple[Part, ...], name: str, change: Callable[[Part], Part]) -> tuple[Part, ...]:
    return tuple(change(part) if part.name == name else part for part in parts)


@dataclass(frozen=True, kw_only=True)
class Alteration:
    """One part of a fix."""

    kind: Kind
    words: str  # "memory = 3584"
    cost: str  # a sentence
    weight: float  # how much it changes; giving up the whole of an amount is 1

    @property
    def identity(self) -> object:
        return self.words


@dataclass(frozen=True, kw_only=True)
class Edit(Alteration):
    """A change to the job. It is made in the text if there is one, and otherwise in the value."""

    place: Place
    line: int | None
    in_text: Callable[[JobText], Rewrite]
    in_job: Callable[[Job], Job]
    removes: int | None = None  # a position among its place's constraints

    @property
    def identity(self) -> object:
        return self.words, self.place, self.removes


@dataclass(frozen=True, kw_only=True)
class ClusterChange(Alteration):
    """A what-if's change, as part of a fix."""

    step: Step
