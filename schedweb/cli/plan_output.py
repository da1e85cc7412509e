"""An explanation, laid out for a terminal."""

from collections import Counter
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.table import Column, Table

from schedweb.advice.fixes.fix import Fixes
from schedweb.cli.planner import Outcome
from schedweb.cli.terminal import indented, listed, plain, print_blocks
from schedweb.explain.headline import impact
from schedweb.explain.preemption import Preemption, Resident
from schedweb.explain.report import Explanation, GroupReport, explain
from schedweb.explain.words import count, listing, sentences
from schedweb.formats.job_changes import JobChanges, unified_diff

CANDIDATES = 5
MISSES = 3
PREEMPTIONS = 5
SPARED = 3
TARGETS = 8


def print_outcome(outcome: Outcome, *, with_secrets: bool) -> None:
    blocks = list(_blocks(explain(outcome.record, fates=outcome.fates, candidates=CANDIDATES)))
    if effect := impact(outcome.record).text:
        blocks.insert(0, plain(effect, "bold yellow"))
    if outcome.is_launch:
        blocks.insert(0, plain(f"{outcome.record.job.id} only launches jobs. This is one launch."))
    if outcome.stalled:
        blocks.append(plain("The rollout starts, but stalls at a later step:", "bold red"))
        blocks += _blocks(explain(outcome.stalled, candidates=CANDIDATES))
    if outcome.current and (changes := outcome.changes(with_secrets=with_secrets)):
        blocks += _changes(changes, f"version {outcome.current.version}")
    if outcome.fixes:
        blocks += _fixes(outcome.fixes)
    print_blocks(blocks)


def _changes(changes: JobChanges, version: str) -> Iterator[RenderableType]:
    lines = [
        f"{each.field}: {each.kind}"
        if each.before == each.after
        else f"{each.field}: {each.before or '(none)'} -> {each.after or '(none)'}"
        for each in changes.fields
    ]
    if changes.hidden:
        lines.append("Fields that may hold secrets have changed; --diff shows them.")
    if lines:
        yield listed(f"Changes since {version}:", lines)
    if changes.texts:
        yield plain(unified_diff(changes.texts, version, "planned").rstrip("\n"))


def _fixes(found: Fixes) -> Iterator[RenderableType]:
    if found.fixes:
        table = Table.grid(*(Column(overflow="fold") for _ in range(3)), padding=(0, 4))
        for fix in found.fixes:
            table.add_row(plain(fix.change), plain(fix.outcome, "green"), plain(fix.cost, "dim"))
        yield Group(plain("Fixes, each tried:", "bold"), indented(table))
    if found.note:
        yield plain(found.note)


def _blocks(explanation: Explanation) -> Iterator[RenderableType]:
    if not explanation.groups:
        yield plain(explanation.summary, "bold")
    for group in explanation.groups:
        if_short = "bold yellow" if group.not_known else "bold red"
        yield plain(
            group.summary, "bold green" if group.fits and not explanation.gang else if_short
        )
        if group.caveats:
            yield plain(group.caveats, "bold yellow")
        if group.funnel:
            yield _funnel(group, explanation.nodes)
        if group.placements and not group.coverage:
            yield plain(_targets(group))
        if group.candidates and not group.coverage:
            yield _candidates(group)
        yield from map(_preemption, group.preemptions[:PREEMPTIONS])
        if (more := len(group.preemptions) - PREEMPTIONS) > 0:
            yield plain(f"And {more:,} more like these; --json lists every one.")
        if group.misses:
            yield listed("Nearest misses:", [miss.text for miss in group.misses[:MISSES]])
        if group.no_eviction:
            yield plain(group.no_eviction)
    if explanation.gang:
        yield plain(f"The gang: {explanation.gang.text}")


def _funnel(group: GroupReport, nodes: int) -> RenderableType:
    width = len(f"{nodes:,}")
    table = Table.grid(
        Column(overflow="fold"), Column(no_wrap=True), Column(overflow="fold"), padding=(0, 4)
    )
    table.add_row(count(nodes, "node"))
    for step in group.funnel:
        table.add_row(
            plain(f"{step.remaining:>{width},} {step.label}", "" if step.remaining else "red"),
            plain(f"line {step.line}" if step.line else "", "dim"),
            plain(step.note),
        )
    return indented(table)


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
        table.add_row(plain(f"{candidate.rank}. {candidate.node}"), *(f"{v:.3f}" for v in values))
    return indented(table)


def _preemption(preemption: Preemption) -> RenderableType:
    lines = [*map(_resident, preemption.victims), *map(_resident, preemption.spared[:SPARED])]
    return listed(preemption.text, [*lines, preemption.why_node])


def _resident(resident: Resident) -> str:
    fate = resident.fate.text if resident.fate else ""
    return sentences(f"{resident.name}, priority {resident.priority}.", resident.text, fate)
