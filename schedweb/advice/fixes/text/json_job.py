"""Edits to a job in Nomad's JSON. As in Nomad, its keys may be in any case."""

import json
import re
from typing import Any, NamedTuple

from schedweb.advice.fixes.text.base import BlockPath, JobText, Rewrite, Scalar, Uneditable
from schedweb.jobspec.schema.fields import Block
from schedweb.jobspec.schema.jobs import JOB

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class Member(NamedTuple):
    """A member of an object or an array, and where it is."""

    key: str
    value: Any
    start: int  # of its key, if it has one
    value_start: int
    end: int


class JsonJob(JobText):
    """A job's text in Nomad's JSON."""

    def set(self, path: BlockPath, name: str, value: Scalar, shorthand: str = "") -> Rewrite:
        holder, block, missing = self._descend(path)
        if any(kind != "block" for _, kind in missing):
            raise Uneditable(path)
        field = block.attributes[name]
        data: object = _written(value) if field.kind == "string" and value is False else value
        key, *inner = [*(key for key, _ in missing), field.key]
        for each in reversed(inner):
            data = {each: data}
        return self._put(holder, key, data)

    def set_list(self, name: str, old: tuple[str, ...], new: tuple[str, ...]) -> Rewrite:
        job, key = self._object(()), JOB.attributes[name].key
        written = self._member(job, key)
        if written is None or not written.value:
            return self._put(job, key, new)
        places = [(item.start, item.end) for item in self._members(written)]
        return self.spliced(*self.list_patch(places, old, new, _written))

    def remove(self, path: BlockPath) -> Rewrite:
        item = self._object(path)
        lists = (m for m in self._members(self._object(path[:-1])) if isinstance(m.value, list))
        return self._without(next(m for m in lists if m.start < item.start < m.end), item)

    def make_dynamic(self, network: BlockPath, label: str, *, mapped: bool) -> Rewrite:
        path = (*network, ("reserved_ports", label))
        given = self._object(path).value
        port = {key: value for key, value in given.items() if key.lower() != "value"}
        if mapped:
            port = {key: value for key, value in port.items() if key.lower() != "to"}
            port["To"] = next(value for key, value in given.items() if key.lower() == "value")
        taken_out = self.remove(path)
        return JsonJob(taken_out.source)._add_port(network, port)._replace(line=taken_out.line)

    def _add_port(self, path: BlockPath, port: object) -> Rewrite:
        network = self._object(path)
        ports = self._member(network, "DynamicPorts")
        if ports and ports.value:
            return self._appended(ports, _written(port))
        return self._put(network, "DynamicPorts", [port])

    def _object(self, path: BlockPath) -> Member:
        found, _, missing = self._descend(path)
        if missing:
            raise Uneditable(path)
        return found

    def _descend(self, path: BlockPath) -> tuple[Member, Block, list[tuple[str, str]]]:
        """The last object on the way, the path's block, and the key and kind of what is absent."""
        top = self._at("", start := self.text.index("{"), start)
        found, block = self._member(top, "Job") or top, JOB
        missing: list[tuple[str, str]] = []
        for name, which in path:
            field = block.blocks[name]
            block = field.block or block
            inner = None if missing else self._member(found, field.key)
            if inner and inner.value and field.kind == "blocks":
                inner = self._item(inner, block, which)
            elif inner and inner.value and field.kind == "named blocks":
                inner = next((m for m in self._members(inner) if m.key == which), None)
            if inner and isinstance(inner.value, dict):
                found = inner
            else:
                missing.append((field.key, field.kind))
        return found, block, missing

    def _item(self, array: Member, block: Block, which: str | int) -> Member | None:
        for position, item in enumerate(self._members(array)):
            label = isinstance(item.value, dict) and self._member(item, block.label)
            if which == position or (label and which == label.value):
                return item
        return None

    def _put(self, holder: Member, key: str, data: object) -> Rewrite:
        if member := self._member(holder, key):
            return self.spliced(member.value_start, member.end, _written(data))
        added = self._appended(holder, f"{_written(key)}: {_written(data)}")
        return added._replace(line=self.line_of(holder.value_start))

    def _appended(self, holder: Member, text: str) -> Rewrite:
        if not holder.value:
            return self.spliced(holder.value_start + 1, holder.value_start + 1, text)
        last = self._members(holder)[-1]
        gap = self.newline + self.indent_at(last.start) if self.starts_line(last.start) else " "
        return self.spliced(last.end, last.end, f",{gap}{text}")

    def _without(self, array: Member, item: Member) -> Rewrite:
        items = self._members(array)
        position = items.index(item)
        if position:
            start, end = items[position - 1].end, item.end
        elif items[1:]:
            start, end = item.start, items[1].start
        else:
            start, end = array.value_start + 1, array.end - 1
        return self.spliced(start, end, "")._replace(line=self.line_of(item.start))

    def _member(self, holder: Member, key: str) -> Member | None:
        return {m.key.lower(): m for m in self._members(holder)}.get(key.lower())

    def _members(self, holder: Member) -> list[Member]:
        members, at = [], self._skip(holder.value_start + 1)
        while at < holder.end - 1:
            member = self._at("", at, at)
            if isinstance(holder.value, dict):
                member = self._at(member.value, at, self._skip(member.end))
            members.append(member)
            at = self._skip(member.end)
        return members

    def _at(self, key: str, start: int, value_start: int) -> Member:
        value, end = _DECODER.raw_decode(self.text, value_start)
        return Member(key, value, start, value_start, end)

    def _skip(self, at: int) -> int:
        between = _BETWEEN.match(self.text, at)
        return between.end() if between else at


def _written(data: object) -> str:
    return json.dumps(data, ensure_ascii=False)
