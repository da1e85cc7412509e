"""A report as a comment for a pull request, in GitHub's and GitLab's Markdown."""

import re
from collections.abc import Iterator

from schedweb.advice.gate.report import FileReport, GateReport, TriedFix
from schedweb.cli.plan_words import UNFILED, change_lines, error_lines, stranded_lines
from schedweb.explain.words import count, listing

MAX_BYTES = 60_000  # GitHub refuses a comment of over 65,536 characters
LONGEST_TEXT = 600
LONGEST_CELL = 160
MOST_LINES = 10
MOST_FIXES = 4
MOST_NAMED = 30

_UNPRINTABLE = re.compile(
    r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
)
_MARKUP = re.compile(r"[\\`*_\[\]<>&|~#!$%@^{}]")
# Mentions, references and bare links are found after escapes are undone.
_LINKING = re.compile(r"[@#](?=\S)|:(?=[^\s\d])|(?<=\bwww)(?=\.)|(?<=\bGH)(?=-)", re.IGNORECASE)
_WORD_JOINER = "\u2060"
_HEADING = "| | File | Job | Drift | Placed | Result | |\n|---|---|---|---|--:|---|---|\n"


def markdown(report: GateReport, limit: int = MAX_BYTES) -> bytes:
    """What fails comes first, so what the limit leaves out matters least."""
    notable = [each for each in report.files if each.verdict != "ok" or each.drift != "same"]
    notable.sort(key=lambda each: (each.passes, each.verdict == "ok"))
    head = f"### schedweb plan\n\n**{_text(report.summary)}**\n"
    tail = "".join(f"\n{line}\n" for line in _closing(report, len(report.files) - len(notable)))

    room = limit - len((head + _HEADING + tail).encode()) - 200  # for saying what is left out
    rows = _as_many_as_fit([_row(each) for each in notable], room // 2)
    sections = [section for each in notable if (section := _section(each))]
    shown = _as_many_as_fit(sections, room - len("".join(rows).encode()))
    cuts = {"row": len(notable) - len(rows), "section": len(sections) - len(shown)}
    cut = listing([count(number, noun) for noun, number in cuts.items() if number])
    table = f"\n{_HEADING}{''.join(rows)}" if rows else ""
    notice = f"\nFor length, this leaves out {cut}. `--format text` has all.\n" if cut else ""
    return (head + table + "".join(shown) + notice + tail).rstrip().encode()


def _as_many_as_fit(parts: list[str], room: int) -> list[str]:
    for number, part in enumerate(parts):
        if (room := room - len(part.encode())) < 0:
            return parts[:number]
    return parts


def _closing(report: GateReport, quiet: int) -> Iterator[str]:
    if quiet:
        yield f"The same as what runs, and with room: {count(quiet, 'file')}."
    if report.unfiled:
        names = [_code(each.name) for each in report.unfiled]
        yield f"**{UNFILED}** {listing(names, limit=MOST_NAMED)}."
    if report.notes:
        yield _block(report.notes)


def _row(file: FileReport) -> str:
    mark = "❌" if not file.passes else "✅" if file.verdict in ("ok", "duplicate") else "⚠️"
    names = (_code(name).replace("|", "\\|") for name in (file.file, file.name))
    summary = _text(file.summary, LONGEST_CELL)
    return f"| {' | '.join((mark, *names, file.drift or '', file.tally, file.result, summary))} |\n"


def _section(file: FileReport) -> str:
    """Open if it fails, and otherwise folded."""
    if file.passes and file.drift == "same":
        return ""
    parts = [_block(error_lines(file))] if file.errors else []
    said = dict.fromkeys((file.impact.text, file.reason or file.caveats, *stranded_lines(file)))
    parts += [_text(text) for text in list(filter(None, said))[:MOST_LINES]]
    if changes := change_lines(file):
        parts.append(f"Changes since version {file.current_version}:\n\n{_block(changes)}")
    parts += map(_fix, file.fixes[:MOST_FIXES])
    if others := [_code(fix.change) for fix in file.fixes[MOST_FIXES:]]:
        parts.append(f"Also tried, and working: {listing(others, limit=MOST_LINES)}.")
    if file.fixes_note:
        parts.append(_text(file.fixes_note))
    if not parts:
        return ""
    body = "\n\n".join(parts)
    if file.passes:
        return f"\n<details><summary>\n\n{_code(file.file)}\n\n</summary>\n\n{body}\n\n</details>\n"
    return f"\n#### {_code(file.file)}\n\n{body}\n"


def _fix(fix: TriedFix) -> str:
    words = f"**Fix, tried:** {_code(fix.change)} {_text(f'{fix.outcome}. {fix.cost}')}"
    return f"{words}\n\n{_block(fix.diff, 'diff', 2 * MOST_LINES)}" if fix.diff else words


def _line(text: str, longest: int) -> str:
    text = _UNPRINTABLE.sub(" ", text)
    return text if len(text) <= longest else text[: longest - 1] + "…"


def _text(text: str, longest: int = LONGEST_TEXT) -> str:
    """A sentence with names in it, none of which becomes markup, a link or a mention."""
    line = _LINKING.sub(rf"\g<0>{_WORD_JOINER}", _line(text, longest).strip())
    escaped = _MARKUP.sub(r"\\\g<0>", line)
    # At a line's start, a name could begin a list, or a quick action of GitLab's.
    return re.sub(r"^(?=[-+=/]|\d+[.)])", _WORD_JOINER, escaped)


def _code(name: str) -> str:
    line = _line(name, LONGEST_CELL)
    if "`" not in line:
        return f"`{line}`" if line else ""
    fence = _fence(line, 1)
    return f"{fence} {line} {fence}"


def _block(lines: list[str], language: str = "text", most: int = MOST_LINES) -> str:
    more = [f"… and {len(lines) - most:,} more"] if lines[most:] else []
    body = "\n".join(_line(line, LONGEST_TEXT) for line in [*lines[:most], *more])
    fence = _fence(body, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
