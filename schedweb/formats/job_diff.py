"""The one comparison of two jobs, block by block.

It follows the schema of the job file, so that no field is missed. `job_changes` presents it as a
list for pages, the REST API and commands, and `nomad.job_diff` as Nomad's tree.
"""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from schedweb.jobspec import Document
from schedweb.jobspec.schema.fields import Field, block
from schedweb.jobspec.schema.jobs import JOB

# Set by the server, or compared in the groups, which inherit them.
_NOT_COMPARED = frozenset(
    ("ID", "Status", "StatusDescription", "Stable", "Version", "SubmitTime", "VersionTag")
) | {"CreateIndex", "ModifyIndex", "JobModifyIndex", "Update", "Reschedule", "Migrate"}
# What tells a block from others of its kind.
IDENTIFIERS = ("Name", "DestPath", "GetterSource", "Attribute", "DestinationName")
_LABELS = (*IDENTIFIERS, "LTarget", "Operand")
_FREE_FORM = ("map(any)", "map(list(string))")

_Pair = tuple[Document | None, Document | None]
_canonical = msgspec.json.Encoder(order="sorted").encode


class ValueDiff(NamedTuple):
    """An attribute, or an entry of a map. A side is None where it is not set."""

    key: str  # in Nomad's JSON: "MemoryMB", "Env[PORT]"
    name: str  # in the job file: "memory", "env.PORT"
    old: Any
    new: Any
    field: Field | None = None  # None for a name of the author's own

    @property
    def changed(self) -> bool:
        return bool(self.old != self.new)


@dataclass(frozen=True)
class BlockDiff:
    """A block in both jobs, or in one. Its `values` and `blocks` include the unchanged."""

    field: Field
    old: Document | None
    new: Document | None

    @property
    def label(self) -> str:
        return _label(self.field, self.new or self.old or {})

    @cached_property
    def changed(self) -> bool:
        if self.old == self.new:
            return False
        parts: list[ValueDiff | BlockDiff] = [*self.values, *self.blocks]
        return self.old is None or self.new is None or any(part.changed for part in parts)

    @cached_property
    def values(self) -> list[ValueDiff]:
        old, new = self.old or {}, self.new or {}
        if self.field.block is None:
            olds, news = _leaves(old), _leaves(new)
            return [ValueDiff(key, key, olds.get(key), news.get(key)) for key in olds | news]
        found = (_values(f, old.get(f.key), new.get(f.key)) for f in self._fields)
        return [value for values in found for value in values]

    @cached_property
    def blocks(self) -> list["BlockDiff"]:
        return [
            BlockDiff(field, *pair)
            for field in self._fields
            if field.block or field.kind in _FREE_FORM
            for pair in self._pairs(field)
        ]

    @property
    def _fields(self) -> list[Field]:
        return list(self.field.block.stored.values()) if self.field.block else []

    def _pairs(self, field: Field) -> Iterator[_Pair]:
        olds, news = (_listed(field, (side or {}).get(field.key)) for side in (self.old, self.new))
        for pair in _paired(field, olds, news):
            yield self._without_inherited_restart(pair) if field.key == "Tasks" else pair

    def _without_inherited_restart(self, tasks: _Pair) -> _Pair:
        """A task's restart policy is worth comparing only where it is not its group's."""
        key, sides = "RestartPolicy", zip(tasks, (self.old, self.new), strict=True)
        if any(task and group and task.get(key) != group.get(key) for task, group in sides):
            return tasks
        old, new = (task and task | {key: None} for task in tasks)
        return old, new


def compare_jobs(old: Document | None, new: Document) -> BlockDiff:
    """Of two jobs in Nomad's JSON."""

    def authored(job: Document) -> Document:
        return {key: value for key, value in job.items() if key not in _NOT_COMPARED}

    return BlockDiff(block("job", "Job", JOB), authored(old) if old else None, authored(new))


def plain_text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _values(field: Field, old: Any, new: Any) -> Iterator[ValueDiff]:
    """An empty text or list counts as not set, except in a map, where the key says something."""
    if field.kind == "map(string)":
        old, new = old or {}, new or {}
        for key in old | new:
            yield ValueDiff(
                f"{field.key}[{key}]", f"{field.name}.{key}", old.get(key), new.get(key)
            )
    elif field.block is None and field.kind not in _FREE_FORM:
        old, new = (None if side in ("", []) else side for side in (old, new))
        if old is not None or new is not None:
            yield ValueDiff(field.key, field.name, old, new, field)


def _listed(field: Field, value: Any) -> list[Document]:
    if field.kind == "blocks":
        return value or []
    if field.kind == "named blocks":
        return list((value or {}).values())
    is_set = value is not None if field.block else bool(value)
    return [value] if is_set else []


def _paired(field: Field, olds: list[Document], news: list[Document]) -> Iterator[_Pair]:
    """Equal blocks are paired first, and then those with the same label, in order."""
    if field.kind != "blocks" and field.kind != "named blocks":
        if olds or news:
            yield next(iter(olds), None), next(iter(news), None)
        return
    partners: dict[int, int] = {}
    unpaired = dict(enumerate(olds))
    for identity in (_canonical, lambda each: _label(field, each)):
        waiting: dict[object, deque[int]] = defaultdict(deque)
        for at, old in unpaired.items():
            waiting[identity(old)].append(at)
        for at, new in enumerate(news):
            if at not in partners and (alike := waiting[identity(new)]):
                partners[at] = alike.popleft()
                del unpaired[partners[at]]
    yield from ((olds[partners[at]] if at in partners else None, n) for at, n in enumerate(news))
    yield from ((old, None) for old in unpaired.values())


def _label(field: Field, section: Document) -> str:
    if field.block is None or field.kind == "block":
        return ""
    return next(
        (str(section[key]) for key in (field.block.label, *_LABELS) if section.get(key)), ""
    )


def _leaves(tree: Document) -> dict[str, str]:
    """`{"args": ["a"]}` as `{"args[0]": "a"}`."""

    def leaves(name: str, value: object) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict | list):
            for key, item in value.items() if isinstance(value, dict) else enumerate(value):
                yield from leaves(f"{name}[{key}]", item)
        else:
            yield name, plain_text(value)

    return dict(leaf for item in tree.items() for leaf in leaves(*item))
