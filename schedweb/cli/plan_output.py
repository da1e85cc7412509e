"""A report and its explanations, laid out for a terminal."""

from collections import Counter
from collections.abc import Collection, Iterator

from rich.console import Group, RenderableType
from rich.table import Column, Table

from schedweb.advice.gate.report import FileDetail, FileReport, GateReport
from schedweb.cli.plan_words import UNFILED, change_lines, stranded_lines
from schedweb.cli.terminal import indented, listed, plain, print_blocks
from schedweb.explain.preemption import Preemption, Resident
from schedweb.explain.report import Explanation, GroupReport
from schedweb.explain.words import count, listing, sentences

MISSES = 3
PREEMPTIONS = 5
SPARED = 3
TARGETS = 8


def print_report(report: GateReport, in_full: Collection[str]) -> None:
    """The files `in_full` are explained, and so are those that fail. The rest get a row."""
    is_alone = len(report.files) == 1 and bool(in_full)
    blocks: list[RenderableType] = []
    for file in report.files:
        if file.detail and (file.file in in_full or not file.passes or file.detail.diff):
            blocks += [] if is_alone else [plain(f"== {file.file}", "bold underline")]
            blocks += _file(file, file.detail)
    blocks += map(plain, report.notes)
    if report.unfiled:
        jobs = [f"{each.name} ({each.type}, {each.running:,} running)" for each in report.unfiled]
        blocks.append(listed(UNFILED, jobs))
    if not is_alone:
        blocks.append(_table(report.files))
    if not is_alone or report.fail_on != "short":
        blocks.append(plain(report.summary, "bold green" if report.passes else "bold red"))
    print_blocks(blocks)


def _table(files: list[FileReport]) -> RenderableType:
    """What fails comes last, where the reader of a log looks first."""
    table = Table(box=None, header_style="dim", pad_edge=False)
    for heading in ("", "File", "Job", "Drift", "Placed", "Result", ""):
        table.add_column(
            heading, overflow="fold", justify="right" if heading == "Placed" else "left"
        )
    for file in sorted(files, key=lambda each: (not each.passes, each.verdict != "ok")):
        style = "red" if not file.passes else "green" if file.verdict == "ok" else "yellow"
        cells = map(plain, (file.file, file.name, file.drift or "", file.tally))
        mark = plain("pass" if file.passes else "FAIL", style)
        table.add_row(mark, *cells, plain(file.result, style), plain(file.summary))
    return table


def _file(file: FileReport, detail: FileDetail) -> Iterator[RenderableType]:
    if file.is_launch:
        yield plain(f"{file.job} only launches jobs. This is one launch.")
    if file.impact.text:
        yield plain(file.impact.text, "bold red" if file.stranded else "bold yellow")
    yield from _blocks(detail.explanation)
    if detail.stalled:
        yield plain("The rollout starts, but stalls at a later step:", "bold red")
        yield from _blocks(detail.stalled)
    fits_alone = (detail.explanation.fits or detail.explanation.not_known) and not detail.stalled
    if file.reason and fits_alone:
        yield plain(f"Once all the files are in, it is short. {file.reason}", "bold red")
    elif file.verdict == "ok" and (file.impact.strands or not fits_alone):
        yield plain("Once all the files are in, there is room for everything.", "bold green")
    elif file.verdict == "not-known" and not detail.explanation.not_known:
        yield plain(file.summary, "bold yellow")
    yield from (plain(line, "bold red") for line in stranded_lines(file))
    if changes := change_lines(file):
        yield listed(f"Changes since version {file.current_version}:", changes)
    if detail.diff:
        yield Group(*map(plain, detail.diff.splitlines()))
    if file.fixes:
        table = Table.grid(*(Column(overflow="fold") for _ in range(3)), padding=(0, 4))
        for fix in file.fixes:
            table.add_row(plain(fix.change), plain(fix.outcome, "green"), plain(fix.cost, "dim"))
        yield Group(plain("Fixes, each tried:", "bold"), indented(table))
    if file.fixes_note:
        yield plain(file.fixes_note)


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
        table.add_row(plain(f"{candidate.rank}. {candidate.node}"), *(f"{v:z.3f}" for v in values))
    return indented(table)


def _preemption(preemption: Preemption) -> RenderableType:
    lines = [*map(_resident, preemption.victims), *map(_resident, preemption.spared[:SPARED])]
    return listed(preemption.text, [*lines, preemption.why_node])


def _resident(resident: Resident) -> str:
    fate = resident.fate.text if resident.fate else ""
    return sentences(f"{resident.name}, priority {resident.priority}.", resident.text, fate)
