"""Walks an HCL body beside the schema."""

from collections.abc import Callable
from functools import partial
from typing import Any

from schedweb.hcl import (
    HclError,
    InvalidValue,
    LimitExceeded,
    MissingFile,
    Scope,
    Span,
    Value,
    nodes,
    quote,
)
from schedweb.jobspec.decode.hcl_forms import finish
from schedweb.jobspec.decode.hcl_values import attribute_value, entry_value
from schedweb.jobspec.decode.limits import Budget, fitting_text
from schedweb.jobspec.decode.misplaced import report_unknown
from schedweb.jobspec.extensions import PREFIX
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.fields import Block, Field
from schedweb.jobspec.schema.jobs import GROUP
from schedweb.jobspec.section import Section

_SINGLE = ("block", "map(string)", "map(list(string))", "map(any)")


class BodyDecoder:
    """With `files_optional`, a missing file that scheduling does not need is only a warning."""

    def __init__(self, report: Report, budget: Budget, *, files_optional: bool) -> None:
        self.report = report
        self.budget = budget
        self.files_optional = files_optional

    def section(self, block: Block, node: nodes.Block, scope: Scope) -> Section:
        self.budget.count_block(node.header_span)
        section = Section(block, node.header_span)
        if block.label:
            self._label(section, node.labels[0])
        for item in node.body.items:
            if isinstance(item, nodes.Attribute):
                self._attribute(section, item, node.type, scope)
            else:
                self._blocks(section, item, node.type, scope)
        for name in block.mandatory:
            if name not in node.body.attributes:
                self.report.error(node.body.span, f'A {node.type} block needs "{name}".')
        finish(section, self.report, self.budget)
        self.budget.count_pattern(section)
        return section

    def labelled_right(self, node: nodes.Block, *, wants_label: bool) -> bool:
        if len(node.labels) == wants_label:
            return True
        if not node.labels:
            message = f'A {node.type} block needs a name, as in {node.type} "example" {{ ... }}.'
            self.report.error(node.type_span, message)
        else:
            allowed = "only one label" if wants_label else "no label"
            self.report.error(
                node.labels[wants_label].span, f"A {node.type} block takes {allowed}."
            )
        return False

    def _label(self, section: Section, label: nodes.Label) -> None:
        key = section.block.label
        self.budget.count_value(label.value, label.span)
        try:
            section[key] = fitting_text(section.block.by_key[key], label.value)
        except InvalidValue as problem:
            self.report.add(*problem.at(label.span, "Bad name: ").diagnostics)

    def _attribute(
        self, section: Section, node: nodes.Attribute, parent: str, scope: Scope
    ) -> None:
        field = section.block.attributes.get(node.name)
        if field is None:
            report_unknown(node, section.block, parent, self.report)
        elif self._first(section, field, node.span):
            value = self._value(
                node,
                scope,
                partial(attribute_value, field),
                needed=bool(field.hint) and (field.name != "meta" or _names_a_setting(node)),
                stand_in=field.kind == "string" and not field.values,
            )
            if value is not None:
                section[field.key] = value
            if isinstance(node.expression, nodes.ObjectExpression):
                section.spans |= {
                    f"{field.key}.{key.value}": key.span.through(item.span)
                    for key, item in node.expression.items
                    if isinstance(key, nodes.Literal)
                }

    def _blocks(self, section: Section, node: nodes.Block, parent: str, scope: Scope) -> None:
        dynamic = node.type == "dynamic" and node.labels
        field = section.block.blocks.get(node.labels[0].value if dynamic else node.type)
        if field is None:
            report_unknown(node, section.block, parent, self.report)
            return
        try:
            expanded = scope.expand(node)
        except HclError as error:
            self._failed(error, needed=bool(field.hint))
            return
        # Nomad overlooks mistakes in what a group hands down to its tasks.
        overlooked = section.block is GROUP and not field.stored
        decoder = self._forgiving() if overlooked else self
        for generated, inner_scope in expanded:
            if self.labelled_right(generated, wants_label=bool(field.block and field.block.label)):
                decoder._block(section, field, generated, inner_scope)

    def _block(self, section: Section, field: Field, node: nodes.Block, scope: Scope) -> None:
        if field.kind in _SINGLE:
            self._first(section, field, node.header_span)
        else:
            section.spans.setdefault(field.key, node.header_span)
        if field.block is None:
            section[field.key] = self._entries(section, field, node.body, scope)
            return
        inner = self.section(field.block, node, scope)
        if field.kind == "block":
            section[field.key] = inner
        elif field.kind == "blocks":
            section.setdefault(field.key, []).append(inner)
        else:
            named = section.setdefault(field.key, {})
            if (name := inner[field.block.label]) in named:
                message = f"This replaces the earlier {node.type} {quote(name)}."
                self.report.warn(node.header_span, message)
            named[name] = inner

    def _first(self, section: Section, field: Field, span: Span) -> bool:
        earlier = section.spans.get(field.key)
        if earlier:
            message = f"Only one {field.name} is allowed here; another is on line {earlier.line}."
            self.report.error(span, message)
        section.spans[field.key] = span
        return earlier is None

    def _entries(
        self, section: Section, field: Field, body: nodes.Body, scope: Scope
    ) -> dict[str, object]:
        """Decode a block whose names are the author's own, such as `config` or `env`."""
        entries = {}
        for item in body.attributes.values():
            section.spans[f"{field.key}.{item.name}"] = item.span
            needed = bool(field.hint) and item.name.startswith(PREFIX)
            entries[item.name] = self._entry(field, item, scope, needed=needed)
        if field.kind == "map(any)":
            return entries | self._nested(field, body, scope)
        for node in body.blocks:
            message = f'A {field.name} block holds only attributes, such as {node.type} = "...".'
            self.report.error(node.type_span, message)
        return {name: value for name, value in entries.items() if value is not None}

    def _nested(self, field: Field, body: nodes.Body, scope: Scope) -> dict[str, Any]:
        """Blocks in free form become lists of objects, with one more level for each label."""
        nested: dict[str, list[object]] = {}
        for node in body.blocks:
            self.budget.count_block(node.header_span)
            if node.type == "dynamic":
                message = f"Inside {field.name}, a dynamic block is not expanded but kept as data."
                self.report.warn(node.header_span, message)
            value: dict[str, Any] = {
                name: self._entry(field, item, scope, needed=False)
                for name, item in node.body.attributes.items()
            } | self._nested(field, node.body, scope)
            for label in reversed(node.labels):
                value = {label.value: [value]}
            self.budget.count_value([label.value for label in node.labels], node.header_span)
            nested.setdefault(node.type, []).append(value)
        return nested

    def _entry(self, field: Field, node: nodes.Attribute, scope: Scope, *, needed: bool) -> object:
        # An object written out in free form reads like a block.
        as_block = field.kind == "map(any)" and isinstance(node.expression, nodes.ObjectExpression)
        self.budget.count_value(node.name, node.name_span)
        return self._value(
            node,
            scope,
            lambda value: entry_value(field, [value] if as_block else value),
            needed=needed,
            stand_in=field.kind != "map(list(string))",
        )

    def _value(
        self,
        node: nodes.Attribute,
        scope: Scope,
        convert: Callable[[Value], object],
        *,
        needed: bool,
        stand_in: bool,
    ) -> object:
        """The attribute's value, or None after reporting why it has none."""
        try:
            value = scope.evaluate(node.expression)
            self.budget.count_value(value, node.span)
            return convert(value)
        except InvalidValue as problem:
            lead = f"Bad value for {node.name}: "
            self.report.add(*problem.at(node.expression.span, lead).diagnostics)
        except HclError as error:
            self._failed(error, needed=needed)
            if isinstance(error, MissingFile) and stand_in:
                return f"(from the missing file {quote(error.path)})"
        return None

    def _failed(self, error: HclError, *, needed: bool) -> None:
        if isinstance(error, LimitExceeded):
            raise error
        if isinstance(error, MissingFile) and self.files_optional and not needed:
            for found in error.diagnostics:
                self.report.warn(found.span, f"{found.message} Scheduling does not need it.")
        else:
            self.report.add(*error.diagnostics)

    def _forgiving(self) -> "BodyDecoder":
        return BodyDecoder(self.report.forgiving(), self.budget, files_optional=self.files_optional)


def _names_a_setting(meta: nodes.Attribute) -> bool:
    texts = (item.value for item in nodes.walk(meta) if isinstance(item, nodes.Literal))
    return any(isinstance(text, str) and text.startswith(PREFIX) for text in texts)
