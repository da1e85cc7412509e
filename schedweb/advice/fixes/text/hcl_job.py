"""Edits to a job in HCL. A value is changed where it is written, which may be in a variable."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from schedweb import hcl
from schedweb.advice.fixes.text.base import BlockPath, JobText, Rewrite, Scalar, Uneditable
from schedweb.advice.fixes.text.hcl_layout import inserted, literal, removed
from schedweb.advice.fixes.text.origins import Iterators, Origin, Tracer, holders_in
from schedweb.domain.job import Source
from schedweb.explain.words import listing
from schedweb.hcl import nodes
from schedweb.hcl.inputs import read_var_file
from schedweb.jobspec.source import var_files_of

_OPTIONAL_BLOCKS = ("resources", "ephemeral_disk", "update")


class Found(NamedTuple):
    """A block as the job has it. One that is generated shares its text with its siblings."""

    block: nodes.Block
    scope: hcl.Scope
    iterators: Iterators
    written: nodes.Block  # the dynamic block, for one that is generated
    key: Scalar | None = None  # in for_each, if it has siblings
    only_here: tuple[str, ...] = ()  # conditions that tell it from all that share its text


class HclJob(JobText):
    """A job's text in HCL."""

    def __init__(self, source: Source, folder: Path | None) -> None:
        super().__init__(source)
        files = hcl.FolderFiles(folder) if folder else hcl.UploadedFiles(source.files)
        inputs = hcl.Inputs(values=source.variables, var_files=var_files_of(source))
        module = hcl.load(hcl.parse(source.text), inputs, files)
        in_files = (read_var_file(file, module.scope) for file in inputs.var_files)
        given = {name for values in in_files for name, _, _ in values} | source.variables.keys()
        job = next(block for block in module.body.blocks if block.type == "job")
        self._found: dict[BlockPath, Found] = {(): Found(job, module.scope, {}, job)}
        self._tracer = Tracer(module, given)

    def set(self, path: BlockPath, name: str, value: Scalar, shorthand: str = "") -> Rewrite:
        statement = f"{name} = {literal(value)}"
        if path and path[-1][0] in _OPTIONAL_BLOCKS:
            parent, kind = self._find(path[:-1]), path[-1][0]
            if not any(_children(parent, kind)):
                return inserted(self, parent.block.body, [kind], statement)
        found = self._find(path)
        attributes = found.block.body.attributes
        attribute = attributes.get(shorthand) or attributes.get(name)
        if attribute is None:
            return inserted(self, found.block.body, [], statement)
        match origin := self._tracer.origin(attribute.expression, found.scope, found.iterators):
            case Origin(None):
                return self._given(origin, value if isinstance(value, str) else literal(value))
            case Origin(nodes.Literal(span=span, value=old)):
                quoted = isinstance(old, str) and not isinstance(value, str)
                new = literal(literal(value) if quoted else value)
                return self.spliced(span.start, span.end, new, _from(origin))
        return self._overridden(found, attribute.expression, literal(value))

    def set_list(self, name: str, old: tuple[str, ...], new: tuple[str, ...]) -> Rewrite:
        job, whole = self._find(()), f"[{', '.join(map(literal, new))}]"
        attribute = job.block.body.attributes.get(name)
        if attribute is None:
            return inserted(self, job.block.body, [], f"{name} = {whole}")
        match origin := self._tracer.origin(attribute.expression, job.scope, {}):
            case Origin(None):
                return self._given(origin, whole)
            case Origin(nodes.TupleExpression(items=items)) if len(items) == len(old):
                places = [(item.span.start, item.span.end) for item in items]
                return self.spliced(*self.list_patch(places, old, new, literal), _from(origin))
        return self._overridden(job, attribute.expression, whole)

    def remove(self, path: BlockPath) -> Rewrite:
        found = self._find(path)
        if found.key is None:
            return removed(self, found.written)
        for_each = found.written.body.attributes["for_each"].expression
        kept = f"for k, v in {self._text_of(for_each)} :"
        unless = f"if k != {literal(found.key)}"
        new = (
            f"[{kept} v {unless}]"
            if isinstance(found.key, int)
            else f"{{ {kept} k => v {unless} }}"
        )
        origin = f"from {listing(holders)}" if (holders := holders_in(for_each)) else ""
        return self.spliced(for_each.span.start, for_each.span.end, new, origin)

    def make_dynamic(self, network: BlockPath, label: str, *, mapped: bool) -> Rewrite:
        path = (*network, ("port", label))
        port = self._find(path)
        if port.only_here:  # its siblings keep theirs
            return self.set(path, "static", 0)
        attributes = port.block.body.attributes
        static = attributes["static"]
        if mapped and "to" not in attributes:
            return self.spliced(static.name_span.start, static.name_span.end, "to")
        return removed(self, static)

    def _find(self, path: BlockPath) -> Found:
        if path not in self._found:
            self._found[path] = self._look_for(path)
        return self._found[path]

    def _look_for(self, path: BlockPath) -> Found:
        *above, (kind, which) = path
        is_groupless = kind == "task" and above == [("group", which)]
        if is_groupless and (task := _child(self._find(()), kind, which)):
            return task  # straight under the job, in a group that is not written
        if found := _child(self._find(tuple(above)), kind, which):
            return found
        raise Uneditable(path)

    def _given(self, origin: Origin, text: str) -> Rewrite:
        variables = self.source.variables | {origin.holder.removeprefix("var."): text}
        words = f"as the value given for {origin.holder}"
        return Rewrite(replace(self.source, variables=variables), None, words)

    def _overridden(self, found: Found, expression: nodes.Expression, new: str) -> Rewrite:
        """A computed value cannot be changed at its origin, so it is replaced where it is used."""
        holders = holders_in(expression)
        if found.only_here:
            new = f"{' && '.join(found.only_here)} ? {new} : {self._text_of(expression)}"
        origin = f"in place of a value from {listing(holders)}" if holders else ""
        return self.spliced(expression.span.start, expression.span.end, new, origin)

    def _text_of(self, expression: nodes.Expression) -> str:
        return self.text[expression.span.start : expression.span.end]


def _from(origin: Origin) -> str:
    return f"from {origin.holder}" if origin.holder else ""


def _child(parent: Found, kind: str, which: str | int) -> Found | None:
    for position, found in enumerate(_children(parent, kind)):
        if which in (position, *(label.value for label in found.block.labels)):
            return found
    return None


def _children(parent: Found, kind: str) -> Iterator[Found]:
    for written in parent.block.body.blocks:
        if written.type == kind:
            yield parent._replace(block=written, written=written, key=None)
        elif written.type == "dynamic" and written.labels[0].value == kind:
            yield from _generated(parent, written, kind)


def _generated(parent: Found, dynamic: nodes.Block, kind: str) -> Iterator[Found]:
    attributes = dynamic.body.attributes
    named = attributes["iterator"].expression if "iterator" in attributes else None
    iterator = named.name if isinstance(named, nodes.Name) else kind
    its_key = hcl.parse_expression(f"{iterator}.key")
    expanded = parent.scope.expand(dynamic)
    for block, scope in expanded:
        key = scope.evaluate(its_key)
        iterators = {**parent.iterators, iterator: (attributes["for_each"].expression, key)}
        found = Found(block, scope, iterators, dynamic, None, parent.only_here)
        if len(expanded) > 1:
            if not isinstance(key, str | int):
                raise Uneditable(kind)
            only_here = (*parent.only_here, f"{iterator}.key == {literal(key)}")
            found = found._replace(key=key, only_here=only_here)
        yield found
