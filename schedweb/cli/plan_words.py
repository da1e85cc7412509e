"""The lines about a file that text, Markdown and JUnit have in common."""

from schedweb.advice.gate.report import FileReport
from schedweb.explain.words import sentences, some_of

UNFILED = "In the cluster, and in none of the files:"


def change_lines(file: FileReport) -> list[str]:
    lines = [
        f"{each.field}: {each.kind}"
        if each.before == each.after
        else f"{each.field}: {each.before or '(none)'} -> {each.after or '(none)'}"
        for each in file.changes
    ]
    if file.hides_changes:
        lines.append("Fields that may hold secrets have changed; --diff shows them.")
    return lines


def stranded_lines(file: FileReport) -> list[str]:
    return [
        sentences(f"Evicted with no place: {some_of(each.short, each.name)}.", each.explanation)
        for each in file.stranded
    ]


def error_lines(file: FileReport) -> list[str]:
    places = ((each.file or file.file, each.line, each.column) for each in file.errors)
    return [
        f"{':'.join(str(part) for part in place if part)}: {each.message}"
        for place, each in zip(places, file.errors, strict=True)
    ]
