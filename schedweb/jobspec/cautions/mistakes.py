"""Warnings about placement rules that are probably mistakes."""

from schedweb.domain.operators import DISTINCT_HOSTS, DISTINCT_PROPERTY, boolean_text
from schedweb.hcl import quote
from schedweb.jobspec.defaults import SYSTEM_TYPES
from schedweb.jobspec.report import Report
from schedweb.jobspec.section import Section
from schedweb.jobspec.validation.placement import is_target, likely_target

_ROOTS = ("attr.", "meta.", "node.", "device.")


def warn_of_mistakes(job: Section, report: Report) -> None:
    on_job = _distinct_hosts(job, job["Type"], report)
    _targets(job, report)
    for group in job["TaskGroups"]:
        inner = report.within("group", group["Name"])
        on_group = _distinct_hosts(group, job["Type"], inner)
        if on_job and on_group and _is_on(on_job) and not _is_on(on_group):
            line = f" (line {on_job.line()})" if on_job.line() else ""
            inner.warn(
                on_group.span("RTarget"),
                f"distinct_hosts = false has no effect here, because the job has it on{line}."
                " Move that constraint into the groups that need it.",
            )
        _targets(group, inner)
        for task in group["Tasks"]:
            for owner in (task, *task["Resources"]["Devices"]):
                _targets(owner, inner)


def _is_on(constraint: Section) -> bool:
    return boolean_text(constraint["RTarget"]) is not False


def _distinct_hosts(owner: Section, job_type: str, report: Report) -> Section | None:
    """Return the distinct_hosts constraint that takes effect."""
    found = [c for c in owner["Constraints"] if c["Operand"] == DISTINCT_HOSTS]
    for constraint in found:
        value, span = constraint["RTarget"], constraint.span("RTarget")
        if job_type in SYSTEM_TYPES:
            message = f"A {job_type} job ignores distinct_hosts: each group runs once on each node."
            report.warn(span, message)
        elif _is_on(constraint) != _is_on(found[0]):
            report.warn(span, "Only the first distinct_hosts in a block counts, so this does not.")
        elif value and boolean_text(value) is None:
            message = f"distinct_hosts reads {quote(value)} as on. To turn it off, write false."
            report.warn(span, message)
    return found[0] if found and job_type not in SYSTEM_TYPES else None


def _targets(owner: Section, report: Report) -> None:
    for key in ("Constraints", "Affinities"):
        for rule in owner.get(key, ()):
            if rule["Operand"] != DISTINCT_HOSTS and not rule.implied_by:
                _comparison(rule, report, validated=key == "Constraints")
    for spread in owner.get("Spreads", ()):
        _left_side(spread, "Attribute", report, validated=False)


def _comparison(rule: Section, report: Report, *, validated: bool) -> None:
    value, operator = rule["RTarget"], rule["Operand"]
    if value.startswith("${") and not is_target(value):
        message = f"No node has {quote(value)}, so it is compared as a missing value."
        report.warn(rule.span("RTarget"), f"{message} Text needs quotes and no ${{}}.")
    elif "${" in value[1:] and operator not in ("regexp", DISTINCT_PROPERTY):
        message = f"Nothing is filled in inside {quote(value)}; it is compared as it stands."
        report.warn(rule.span("RTarget"), message)
    if not is_target(value):
        _left_side(rule, "LTarget", report, validated=validated)


def _left_side(rule: Section, key: str, report: Report, *, validated: bool) -> None:
    text, span = rule[key], rule.span(key)
    if text.startswith(_ROOTS):
        wrapped = f"${{{text}}}"
        meant = wrapped if is_target(wrapped) else likely_target(text, report)
        report.warn(span, f"Without ${{}}, {quote(text)} is plain text, not the node's.", meant)
    elif text == DISTINCT_HOSTS:
        report.warn(span, "As an attribute, this is plain text. Write distinct_hosts = true.")
    elif text and not text.startswith("$"):
        report.warn(span, f"{quote(text)} is plain text, the same on every node.")
    elif text and not validated and not is_target(text):
        report.warn(span, f"No node has {quote(text)}.", likely_target(text, report))
