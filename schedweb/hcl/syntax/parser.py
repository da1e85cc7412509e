"""Parsing a file or a lone expression, and gathering every syntax error in it."""

from schedweb.hcl import nodes
from schedweb.hcl.diagnostics import Diagnostic, HclError, LimitExceeded
from schedweb.hcl.limits import MAX_ERRORS
from schedweb.hcl.source import Source, read_source
from schedweb.hcl.syntax.builder import Builder, build_expression
from schedweb.hcl.syntax.causes import foreign_syntax
from schedweb.hcl.syntax.grammar import parse_mask
from schedweb.hcl.syntax.layout import Layout
from schedweb.hcl.syntax.scanner import Token, scan, without_outer_line_breaks


def parse(text: str | bytes, name: str = "") -> nodes.Body:
    """The body of a file. `name` goes into each span, to tell one file from another."""
    source = read_source(text, name)
    tokens, stray = scan(source)
    layout = Layout(source, tokens)
    builder = Builder(source, layout.mask)
    try:
        body = builder.file(parse_mask(source, layout.mask))
    except LimitExceeded:
        raise
    except HclError as first:
        # The library stops at its first error. Given one attribute at a time, it finds them all.
        faults = _attribute_faults(source, layout) or list(first.diagnostics)
        raise _refusal(source, layout.problems + faults, stray) from None
    if problems := layout.problems + builder.problems:
        raise _refusal(source, problems, stray)
    return body


def parse_expression(text: str, name: str = "") -> nodes.Expression:
    """One expression, such as the `["a", "b"]` given for a variable."""
    source = read_source(text, name)
    tokens, _ = scan(source)
    return build_expression(source, without_outer_line_breaks(tokens))


def _attribute_faults(source: Source, layout: Layout) -> list[Diagnostic]:
    faults: list[Diagnostic] = []
    for start, end in layout.attributes:
        mask = layout.mask.part(start, end)
        builder = Builder(source, mask)
        try:
            builder.file(parse_mask(source, mask))
        except HclError as problem:
            faults += problem.diagnostics
        faults += builder.problems
        if len(faults) >= MAX_ERRORS:
            break
    return faults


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
