"""Asking for less: a lower count, or less of a resource for each allocation."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from schedweb.advice.fixes.candidates import Adjustment, CandidateFix, rules
from schedweb.advice.fixes.edits import Edit, Part, Place
from schedweb.advice.fixes.fix import Kind
from schedweb.advice.fixes.text.base import BlockPath
from schedweb.advice.fixes.trials import Trial
from schedweb.domain.job import Group, Job
from schedweb.domain.queue import QUOTA
from schedweb.engine import estimates, rule_of
from schedweb.engine.record.entries import Check
from schedweb.explain.words import amount

_LEAST_MB = 10  # as a job file allows
_FEWER_IS_WORSE = 0.25  # extra weight of a lower count, since some work does not run at all


class Amount(NamedTuple):
    """A number in the job, and where it is written."""

    kind: Kind
    place: Place
    field: str  # of the part of the job at that place
    path: BlockPath
    attribute: str
    label: tuple[str, str]  # its name, and whose it is
    asked: int
    least: int
    line: int | None

    def adjustment(self, guess: int | None, least: int = 0) -> Adjustment:
        return Adjustment(self.asked, max(self.least, least), self._edit, guess)

    def _edit(self, value: int) -> Edit:
        less, is_count = self.asked - value, self.kind == "count"

        def lowered(part: Part) -> Part:
            return replace(part, **{self.field: getattr(part, self.field) - less})

        if is_count:
            cost = f"{less:,} fewer than the {self.asked:,} asked for."
        else:
            asked = amount(self.kind, self.asked)
            cost = f"Each gets {amount(self.kind, less)} less than the {asked} asked for."
        return Edit(
            kind=self.kind,
            words=f"{self.label[0]} = {value}{self.label[1]}",
            cost=cost,
            weight=less / self.asked + _FEWER_IS_WORSE * is_count,
            place=self.place,
            line=self.line,
            in_text=lambda text: text.set(self.path, self.attribute, value),
            in_job=lambda job: self.place.changed(job, lowered, restarts=not is_count),
        )


def lower_count(trial: Trial) -> Iterator[CandidateFix]:
    job, gang, adjustments = trial.asked, trial.record.gang, []
    placed = {record.name: record.placed for record in trial.record.groups}
    for group, _ in () if job.is_system else trial.short():
        place, least = Place(group.name), max(group.scaling[0] if group.scaling else 1, 1)
        guess = group.count - (gang.total - gang.fit) if gang else placed[group.name]
        label, line = _label(job, "count", group), group.lines.get("count")
        asked = Amount(
            "count", place, "count", place.path, "count", label, group.count, least, line
        )
        adjustments += [asked.adjustment(guess)] if group.count > least else []
    yield CandidateFix(adjustments, lambda check: "room" in rule_of(check).cures)


def _smaller(kind: Kind, trial: Trial) -> Iterator[CandidateFix]:
    """Of several tasks, first lower only the largest, by up to half; then lower them all."""
    largest, every = [], []
    for group, checks in trial.short():
        if not any(_is_about(kind, check) and check.failed.any() for check in checks):
            continue
        amounts = [a for a in _amounts(trial.asked, group, kind) if a.asked > a.least]
        if amounts:
            main = max(amounts, key=lambda a: a.asked)
            guess = main.asked - estimates.excess_demand(trial.context(group.name), kind)
            largest.append(main.adjustment(guess, main.asked // 2 if amounts[1:] else 0))
            every += [each.adjustment(None if amounts[1:] else guess) for each in amounts]
    others = rules(*{"cores": ["cpu"], "devices": ["device"]}.get(kind, []))

    def affects(check: Check) -> bool:
        return _is_about(kind, check) or others(check)

    yield CandidateFix(largest, affects)
    if len(every) > len(largest):
        yield CandidateFix(every, affects)


def _is_about(kind: Kind, check: Check) -> bool:
    counts_as = {"cores": "cpu", "devices": "gpus"}.get(kind, kind)
    return check.rule == kind or (check.rule, check.subject) == (QUOTA, counts_as)


less_cpu = partial(_smaller, "cpu")
less_memory = partial(_smaller, "memory")
less_disk = partial(_smaller, "disk")
fewer_cores = partial(_smaller, "cores")
fewer_devices = partial(_smaller, "devices")


def _amounts(job: Job, group: Group, kind: Kind) -> Iterator[Amount]:
    if kind == "disk":
        place, line = Place(group.name), group.lines.get("size")
        label = _label(job, "disk" if job.key.is_reservation else "ephemeral_disk size", group)
        path = (*place.path, ("ephemeral_disk", 0))
        yield Amount(kind, place, "disk", path, "size", label, group.disk, _LEAST_MB, line)
        return
    for task in group.tasks:
        if kind == "devices":
            for position, device in enumerate(task.devices):
                place = Place(group.name, task.name, position)
                label = _label(job, f"{device.name} count", group, task.name)
                asked, line = device.count, device.line
                yield Amount(kind, place, "count", place.path, "count", label, asked, 1, line)
            continue
        place, asked, least = Place(group.name, task.name), getattr(task, kind), 1
        if kind == "memory":
            secrets = _secrets(job, place)
            asked, least = asked - secrets, max(_LEAST_MB, secrets)
        path, label = (*place.path, ("resources", 0)), _label(job, kind, group, task.name)
        yield Amount(kind, place, kind, path, kind, label, asked, least, task.lines.get(kind))


def _label(job: Job, name: str, group: Group, task: str = "") -> tuple[str, str]:
    owners = [group.name] * (len(job.groups) > 1) + [task] * bool(task and group.tasks[1:])
    return name, f" for {'.'.join(owners)}" if owners else ""


def _secrets(job: Job, place: Place) -> int:
    """The part of a task's memory that is written as `secrets`."""
    groups = msgspec.json.decode(job.document or "{}").get("TaskGroups", ())
    tasks = (task for g in groups if g["Name"] == place.group for task in g["Tasks"])
    resources = (task["Resources"] for task in tasks if task["Name"] == place.task)
    return next((int(each.get("SecretsMB") or 0) for each in resources), 0)
