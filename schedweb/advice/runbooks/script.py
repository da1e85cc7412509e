"""A runbook as a POSIX shell script.

Names reach its code only percent-encoded, as Nomad's `urlquery` gives them, and its comments only
on one printable line. A job's text and variables are quoted.
"""

import shlex
import textwrap
from collections.abc import Iterable, Iterator
from importlib.resources import files
from urllib.parse import quote_plus

from schedweb.advice.outages import GroupKey
from schedweb.advice.runbooks.runbook import FixStep, MoveStep, Runbook, WaveStep, title_of
from schedweb.domain.job import JobKey

_WIDTH = 98
_RUN_WAVES = (
    "Run it with: PATCH=./patch-nodes sh FILE. That command is run for each drained wave, with the"
    " nodes' names as its arguments. Without PATCH, the script waits for Enter instead."
)
_USAGE = (
    "It needs nomad, with NOMAD_ADDR and NOMAD_TOKEN set as usual. Before each step it checks that"
    " the cluster is as planned, and after it waits for health, for at most TIMEOUT seconds (3600)."
    " However it stops, it first undoes its own temporary changes. A second run goes on from there."
)


def script(runbook: Runbook) -> str:
    writer = _Writer(runbook)
    parts = [writer.opening(), "\n".join(writer.tables()), *map(_functions, writer.libraries())]
    return "\n\n".join([*parts, "main\n"])


def opening(runbook: Runbook) -> str:
    """The part that an operator should read: what it does, and its steps."""
    return _Writer(runbook).opening()


class _Writer:
    def __init__(self, runbook: Runbook) -> None:
        self._runbook, self._labels = runbook, {node.id: node.label for node in runbook.nodes}
        self._rivals: dict[frozenset[str], str] = {}  # the variable that holds each set

    def opening(self) -> str:
        runbook = self._runbook
        run = _RUN_WAVES if runbook.kind == "waves" else "Run it with: sh FILE"
        about = [runbook.title, runbook.summary, *runbook.notes, run, _USAGE]
        comments = "\n#\n".join("\n".join(_comment(each)) for each in about)
        steps = [f"  {line}" if line else "" for line in self._steps()]
        return "\n".join(["#!/bin/sh", comments, "", "steps() {", *steps[1:], "}"])

    def _steps(self) -> Iterator[str]:
        runbook = self._runbook
        for number, step in enumerate(runbook.steps, 1):
            yield ""
            yield from _comment(f"{number}. {title_of(step, self._labels)}")
            if isinstance(step, MoveStep):
                yield self._move(step)
            elif isinstance(step, WaveStep):
                yield from self._wave(step)
            else:
                yield from self._fix(step)
        if runbook.kind in ("make-room", "rebalance"):
            yield from ("", "# Let the nodes that were left take work again.", "release_all")
        if runbook.goal:
            yield f"await_placed {_quoted([_job(runbook.goal.job)])} {runbook.goal.placed}"

    def tables(self) -> Iterator[str]:
        """Call it after `opening`, which names the sets of rivals."""
        runbook = self._runbook
        yield f"MARK={_quoted([quote_plus(runbook.mark)])}"
        yield "\n# The nodes as planned: name, id and eligibility.\nNODES='"
        for node in runbook.nodes:
            eligibility = "eligible" if node.eligible else "ineligible"
            yield f"{quote_plus(node.label)} {quote_plus(node.id)} {eligibility}"
        yield "'\n\n# The groups as planned: name, when its job was submitted (ms), how many are"
        yield "# healthy before a step takes one, and a stated minimum that a drain would not keep."
        yield "GROUPS_PLANNED='"
        for group in runbook.groups:
            facts = round(group.submitted_at * 1000), group.least, group.guarded
            yield " ".join([_group(group.key), *map(str, facts)])
        yield "'"
        if self._rivals:
            yield "\n# Nodes that could take a replacement. All but one are made ineligible for it."
        for ids, variable in self._rivals.items():
            yield f"{variable}={self._nodes(sorted(ids, key=self._labels.__getitem__))}"

    def libraries(self) -> list[str]:
        own = {"waves": ["waves"], "fix": ["fix"]}.get(self._runbook.kind, [])
        return ["common", *(["moves"] if self._rivals else []), *own]

    def _move(self, move: MoveStep) -> str:
        ids = frozenset((*move.rivals, move.destination))
        variable = self._rivals.setdefault(ids, f"RIVALS_{len(self._rivals) + 1}")
        places = f"{self._nodes([move.source])} {self._nodes([move.destination])}"
        what = f"{_quoted([_group(move.group)])} {move.index}"
        return f'move {what} {places} {move.beside} "${variable}"'

    def _wave(self, wave: WaveStep) -> Iterator[str]:
        groups = [_quoted(map(_group, each)) for each in (wave.forced, wave.lasting)]
        if wave.forced:
            yield "# After the nodes: groups that may be stopped, and those that then stay short."
        start = " ".join(["start_wave", self._nodes(wave.nodes), *(groups if wave.forced else ())])
        if wave.moves:
            yield from (f"if {start}; then", *(f"  {self._move(move)}" for move in wave.moves))
            yield from ("  finish_wave", "fi")
        else:
            yield f"{start} && finish_wave"

    def _fix(self, fix: FixStep) -> Iterator[str]:
        assert self._runbook.goal
        namespace, id = self._runbook.goal.job
        yield f"start_fix {self._nodes(fix.opens)}"
        if source := fix.source:
            options = ["-json"] if source.format == "json" else []
            options += [shlex.quote(f"-var={n}={value}") for n, value in source.variables.items()]
            yield f"printf '%s\\n' {shlex.quote(source.text)} >\"$tmp/job\""
            if source.var_file:
                yield f"printf '%s\\n' {shlex.quote(source.var_file)} >\"$tmp/job.vars.hcl\""
                options.append('-var-file="$tmp/job.vars.hcl"')
            yield " ".join(["submit", shlex.join([namespace, id]), str(fix.version), *options])
        yield "keep_fix"

    def _nodes(self, ids: Iterable[str]) -> str:
        return _quoted(quote_plus(self._labels[id]) for id in ids)


def _job(key: JobKey) -> str:
    return "/".join(map(quote_plus, key))


def _group(key: GroupKey) -> str:
    return f"{_job(key[0])}/{quote_plus(key[1])}"


def _quoted(words: Iterable[str]) -> str:
    """One argument, of words that are percent-encoded and so hold no quote."""
    lines = textwrap.wrap(
        " ".join(words), _WIDTH - 20, break_long_words=False, break_on_hyphens=False
    )
    return "'" + "\n    ".join(lines) + "'"


def _comment(text: str) -> list[str]:
    printable = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)
    return [f"# {line}" for line in textwrap.wrap(printable, _WIDTH - 2, break_on_hyphens=False)]


def _functions(name: str) -> str:
    return (files(__package__) / "shell" / f"{name}.sh").read_text().strip()
