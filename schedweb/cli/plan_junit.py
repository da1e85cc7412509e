"""A report as JUnit XML: a test case for each file, and for each job that has none."""

import re
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from schedweb.advice.gate.report import FileReport, GateReport
from schedweb.cli.plan_words import change_lines, error_lines, stranded_lines

SUITE = "schedweb plan"
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def junit(report: GateReport) -> bytes:
    """What is amiss but does not fail the gate is `skipped`."""
    suite = Element("testsuite", name=SUITE)
    for file in report.files:
        case = _add(suite, "testcase", classname=file.name or SUITE, name=file.file, file=file.file)
        message = (
            file.summary if file.verdict != "ok" else f"It differs from what runs: {file.drift}."
        )
        if not file.passes:
            kind = "error" if file.errors else "failure"
            _add(case, kind, _details(file), type=file.verdict, message=message)
            continue
        if file.verdict != "ok":
            _add(case, "skipped", message=f"{file.result}: {message}")
        _add(case, "system-out", _details(file))
    for job in report.unfiled:
        case = _add(suite, "testcase", classname=job.name, name=f"{job.name} has a file")
        kind = "failure" if report.fail_on == "drift" else "skipped"
        _add(case, kind, message=f"{job.name} is in the cluster, and in none of the files.")

    tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
    totals = {name: str(len(suite.findall(f".//{tag}"))) for name, tag in tags.items()}
    suite.attrib.update(totals)
    _add(suite, "system-out", "\n".join([report.summary, *report.notes]))
    root = Element("testsuites", totals, name=SUITE)
    root.append(suite)
    indent(root)
    document: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def _details(file: FileReport) -> str:
    lines = [*error_lines(file), file.drift and f"{file.tally} placed. Drift: {file.drift}."]
    lines += [file.impact.text, file.reason or file.caveats, *stranded_lines(file)]
    lines += change_lines(file)
    for fix in file.fixes:
        lines += [f"Fix, tried: {fix.change} {fix.outcome}. {fix.cost}", *fix.diff]
    return "\n".join(filter(None, [*lines, file.fixes_note]))


def _add(parent: Element, tag: str, text: str = "", /, **attributes: str) -> Element:
    element = SubElement(parent, tag, {k: _NOT_IN_XML.sub(" ", v) for k, v in attributes.items()})
    element.text = _NOT_IN_XML.sub(" ", text)
    return element
