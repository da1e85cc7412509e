"""What the editor draws in the text: underlines, their one-click corrections, and counts."""

import re
from typing import Any

from schedweb.advice.checks.finding import SpanLocator
from schedweb.control.selectors.placement_rules import PlacementRule
from schedweb.hcl import Diagnostic, Span, did_you_mean
from schedweb.web.editor.review import Review

Mark = dict[str, Any]

_MISSPELT = re.compile(r'(?:[\w-]+\s*=\s*|"\w+"\s*:\s*)?"?(?P<name>[\w.*/-]+|\$\{[\w.-]+\})"?')


def underlines(review: Review) -> list[Mark]:
    """A problem in a variable file, or in the job as a whole, is only listed."""
    return [
        _place(problem.span)
        | {
            "number": number,
            "severity": problem.severity,
            "message": problem.text,
            "suggestion": problem.suggestion,
            "correction": correction(review.draft.text, problem),
        }
        for number, problem in enumerate(review.problems)
        if problem.span and not problem.span.file
    ]


def correction(text: str, problem: Diagnostic) -> str | None:
    """What to write in place of the span, if it ends in the misspelt name itself."""
    span, meant = problem.span, problem.suggestion
    if span is None or meant is None or span.file or re.search(r'["\\\n]', meant):
        return None
    written = text[span.start : span.end]
    if not (found := _MISSPELT.fullmatch(written)):
        return None
    start, end = found.span("name")
    if found["name"].lstrip("${").startswith(("var.", "local.")):
        start, end = written.rindex(".") + 1, end - found["name"].endswith("}")
        if not did_you_mean(written[start:end], [meant]):
            return None  # it is the variable's value that is misspelt
    return written[:start] + meant + written[end:]


def count_edits(review: Review) -> list[Mark | None]:
    """For each scaled group, the edit that keeps its present count, if that is written out."""
    locator = SpanLocator(review.draft.text)
    found = [locator.of_word(s.group.lines.get("count"), str(s.group.count)) for s in review.scaled]
    return [
        _place(span) | {"correction": str(scaled.running)} if span else None
        for scaled, span in zip(review.scaled, found, strict=True)
    ]


def tallies(review: Review) -> list[Mark]:
    """A block inside `dynamic`, or in a job's every group, can give a line several."""
    return [
        {"line": rule.line, **_tally(rule, review.nodes)}
        for rule in dict.fromkeys(rule._replace(scope="") for rule in review.rules)
        if rule.line and rule.kind != "spread" and not rule.implied_by
    ]


def _tally(rule: PlacementRule, nodes: int) -> Mark:
    if rule.passing is None:
        return {"text": f"{rule.state}: {rule.note}", "title": rule.text, "tone": "idle"}
    is_constraint = rule.kind == "constraint"
    return {
        "text": f"{rule.passing:,} of {nodes:,} nodes {'pass' if is_constraint else 'match'}",
        "title": rule.text,
        "tone": "idle" if rule.passing else "bad" if is_constraint else "warn",
    }


def _place(span: Span) -> Mark:
    return {"from": [span.line, span.column], "to": [span.end_line, span.end_column]}
