"""An explanation, laid out for a terminal."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from schedweb.cli.rehearsal import Outcome
from schedweb.explain.preemption import Preemption, Resident
from schedweb.explain.report import Explanation, GroupReport, explain
from schedweb.explain.words import count, listing, sentences

CANDIDATES = 5
MISSES = 3
PREEMPTIONS = 5
SPARED = 3
TARGETS = 8
PIPED_WIDTH = 2000  # so that a sentence in a log stays on one line

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def print_outcome(outcome: Outcome) -> None:
    console = Console(highlight=False)
    if not console.is_terminal:
        console.width = PIPED_WIDTH
    blocks = list(_blocks(explain(outcome.record, fates=outcome.fates, candidates=CANDIDATES)))
    if outcome.is_launch:
        blocks.insert(0, _text(f"{outcome.record.job.id} only launches jobs. This is one launch."))
    if outcome.stalled:
        blocks.append(_text("The rollout starts, but stalls at a later step:", "bold red"))
        blocks += _blocks(explain(outcome.stalled, candidates=CANDIDATES))
    for block in blocks:
        with console.capture() as captured:
            console.print(block)
        lines = [line.rstrip() for line in captured.get().splitlines()]
        console.file.write("\n".join(lines) + "\n\n")


def _blocks(explanation: Explanation) -> Iterator[RenderableType]:
    if not explanation.groups:
        yield _text(explanation.summary, "bold")
    for group in explanation.groups:
        yield _text(
            group.summary, "bold green" if group.fits and not explanation.gang else "bold red"
        )
        if group.funnel:
            yield _funnel(group, explanation.nodes)
        if group.placements and not group.coverage:
            yield _text(_targets(group))
        if group.candidates and not group.coverage:
            yield _candidates(group)
        yield from map(_preemption, group.preemptions[:PREEMPTIONS])
        if (more := len(group.preemptions) - PREEMPTIONS) > 0:
            yield _text(f"And {more:,} more like these; --json lists every one.")
        if group.misses:
            yield _listed("Nearest misses:", [miss.text for miss in group.misses[:MISSES]])
        if group.no_eviction:
            yield _text(group.no_eviction)
    if explanation.gang:
        yield _text(f"The gang: {explanation.gang.text}")


def _text(text: str, style: str = "") -> Text:
    """Names come from users, so they must be neither markup nor escape codes."""
    return Text(_CONTROL.sub(" ", text), style)


def _indented(table: Table) -> Padding:
    return Padding.indent(table, 2)


def _funnel(group: GroupReport, nodes: int) -> RenderableType:
    width = len(f"{nodes:,}")
    table = Table.grid(
        Column(overflow="fold"), Column(no_wrap=True), Column(overflow="fold"), padding=(0, 4)
    )
    table.add_row(count(nodes, "node"))
    for step in group.funnel:
        table.add_row(
            _text(f"{step.remaining:>{width},} {step.label}", "" if step.remaining else "red"),
            _text(f"line {step.line}" if step.line else "", "dim"),
            _text(step.note),
        )
    return _indented(table)


def _targets(group: GroupReport) -> str:
    nodes = Counter(placement.node for placement in group.placements)
    names = [
        node if number == 1 else f"{node} ({number:,})" for node, number in nodes.most_common()
    ]
    return f"Placed on {listing(names, limit=TARGETS)}."


def _candidates(group: GroupReport) -> RenderableType:
    shown = group.candidates
    used = [at for at in range(len(shown[0].parts)) if any(c.parts[at].value for c in shown)]
    table = Table(box=None, header_style="dim", pad_edge=False)
    table.add_column(f"Best {len(shown)} of {group.fitting:,}", overflow="fold")
    for heading in ("score", *(shown[0].parts[at].name for at in used)):
        table.add_column(heading, justify="right")
    for candidate in shown:
        values = [candidate.score, *(candidate.parts[at].value for at in used)]
        table.add_row(_text(f"{candidate.rank}. {candidate.node}"), *(f"{v:.3f}" for v in values))
    return _indented(table)


def _preemption(preemption: Preemption) -> RenderableType:
    lines = [*map(_resident, preemption.victims), *map(_resident, preemption.spared[:SPARED])]
    return _listed(preemption.text, [*lines, preemption.why_node])


def _resident(resident: Resident) -> str:
    fate = resident.fate.text if resident.fate else ""
    return sentences(f"{resident.name}, priority {resident.priority}.", resident.text, fate)


def _listed(heading: str, lines: Sequence[str]) -> RenderableType:
    table = Table.grid(Column(overflow="fold"))
    table.add_row(_text(heading))
    for line in lines:
        table.add_row(Padding.indent(_text(line), 2))
    return table
