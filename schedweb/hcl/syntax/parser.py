"""Parsing a file or a lone expression, and gathering every syntax error in it."""

from collections.abc import Iterator
from contextlib import suppress

from schedweb.hcl import nodes
from schedweb.hcl.diagnostics import Diagnostic, HclError, LimitExceeded
from schedweb.hcl.limits import MAX_ERRORS
from schedweb.hcl.source import Source, read_source
from schedweb.hcl.syntax.builder import Builder, build_expression
from schedweb.hcl.syntax.causes import foreign_syntax
from schedweb.hcl.syntax.grammar import Grammar
from schedweb.hcl.syntax.layout import Layout, Section
from schedweb.hcl.syntax.mask import SHORT_MASK, Mask
from schedweb.hcl.syntax.scanner import Token, scan, without_outer_line_breaks

_Items = tuple[nodes.Attribute | nodes.Block, ...]


def parse(text: str | bytes, name: str = "") -> nodes.Body:
    """The body of a file. `name` goes into each span, to tell one file from another."""
    source = read_source(text, name)
    tokens, stray = scan(source)
    layout = Layout(source, tokens)
    reader = _SectionReader(source, layout.problems)
    items = reader.items(layout.top)
    if reader.problems:
        raise _refusal(source, reader.problems, stray)
    # After another error, a missing brace is more likely its echo than a fault of its own.
    if layout.unclosed:
        raise HclError(layout.unclosed)
    return nodes.Body(source.span(0, len(source.text)), items)


def parse_expression(text: str, name: str = "") -> nodes.Expression:
    """One expression, such as the `["a", "b"]` given for a variable."""
    source = read_source(text, name)
    tokens, _ = scan(source)
    return build_expression(Grammar(source), without_outer_line_breaks(tokens))


class _SectionReader:
    """Has the library parse each section, and gathers the problems that it finds."""

    def __init__(self, source: Source, problems: list[Diagnostic]) -> None:
        self.problems = problems
        self._grammar = Grammar(source)
        self._most_problems = len(problems) + MAX_ERRORS

    def items(self, section: Section) -> _Items:
        """A long or faulty body goes a statement at a time: those repeat, and each may fail."""
        inner = [self.items(block) for block in section.blocks]
        if len(section.mask.tokens) <= SHORT_MASK:
            with suppress(HclError):
                return self._read(section.mask, iter(inner))
        bodies = iter(inner)
        items: list[nodes.Attribute | nodes.Block] = []
        for start, end in section.statements:
            if len(self.problems) >= self._most_problems:
                break
            try:
                items += self._read(section.mask.part(start, end), bodies)
            except LimitExceeded:
                raise
            except HclError as problem:
                self.problems += problem.diagnostics
        return tuple(items)

    def _read(self, mask: Mask, bodies: Iterator[_Items]) -> _Items:
        builder = Builder(self._grammar, mask)
        return tuple(
            builder.block(tree, next(bodies)) if tree.data == "block" else builder.attribute(tree)
            for tree in self._grammar.parse(mask)
        )


def _refusal(source: Source, problems: list[Diagnostic], stray: Token | None) -> HclError:
    """The problems in written order. Another tool's template is named once, not on every line."""
    problems.sort(key=lambda problem: problem.span.start if problem.span else 0)
    if stray:
        # Nomad names a stray character before all else, and it is often the cause of the rest.
        span = source.span(stray.start, stray.end)
        first = next((one for one in problems if one.span == span), Diagnostic(stray.text, span))
        problems = [first, *(one for one in problems if one != first)]
    reported: list[Diagnostic] = []
    causes: set[str] = set()
    for problem in problems[:MAX_ERRORS]:
        cause = foreign_syntax(source, problem)
        if cause is None:
            reported.append(problem)
        elif cause.message not in causes:
            causes.add(cause.message)
            reported.append(cause)
    return HclError(*reported)
