"""The `schedweb_*` keys of `meta`: our own settings, in a form that stays valid for Nomad."""

import re
from collections.abc import Mapping

from schedweb.domain.job import Gang
from schedweb.domain.operators import boolean_text
from schedweb.hcl import quote
from schedweb.hcl.durations import parse_duration
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.fields import SECOND
from schedweb.jobspec.section import Section

PREFIX = "schedweb_"
ORIGINATOR = "schedweb_originator"
PREEMPTIBLE = "schedweb_preemptible"
GANG = "schedweb_gang"
GANG_TIMEOUT = "schedweb_gang_timeout"

# For each key: where it counts, and what it does.
SETTINGS = {
    ORIGINATOR: (("group",), "Its allocation 0 started the application, and is evicted late."),
    PREEMPTIBLE: (("job", "group"), "False means that it is evicted only as a last resort."),
    GANG: (("job",), '"hard" or "soft": at first, place every allocation or none.'),
    GANG_TIMEOUT: (("job",), "How long a waiting gang holds its places."),
}
# Our prefix, or a misspelling of it before one of our names.
_MEANT_FOR_US = re.compile(r"sched[_-]?web|s[chedwb]{5,8}[_.-](originator|preemptible|gang)", re.I)


def is_originator(group: Section) -> bool:
    return boolean_text(group["Meta"].get(ORIGINATOR)) is True


def is_preemptible(group: Section, job: Section) -> bool:
    return boolean_text(group["Meta"].get(PREEMPTIBLE, job["Meta"].get(PREEMPTIBLE))) is not False


def gang(meta: Mapping[str, str]) -> Gang | None:
    if meta.get(GANG) not in ("hard", "soft"):
        return None
    nanoseconds = parse_duration(meta.get(GANG_TIMEOUT, "")) or 0
    timeout = {"timeout": nanoseconds / SECOND} if nanoseconds > 0 else {}
    return Gang("hard" if meta[GANG] == "hard" else "soft", **timeout)


def check_extensions(job: Section, report: Report) -> None:
    _check_keys(job, "job", report)
    for group in job["TaskGroups"]:
        inner = report.within("group", group["Name"])
        _check_keys(group, "group", inner)
        for task in group["Tasks"]:
            _check_keys(task, "task", inner)
    for extra in [group for group in job["TaskGroups"] if is_originator(group)][1:]:
        message = f"Only one group can have {ORIGINATOR}, and {quote(extra['Name'])} is a second."
        report.error(extra.span(f"Meta.{ORIGINATOR}"), message)
    if GANG_TIMEOUT in job["Meta"] and GANG not in job["Meta"]:
        report.warn(
            job.span(f"Meta.{GANG_TIMEOUT}"), f"{GANG_TIMEOUT} does nothing without {GANG}."
        )
    if GANG in job["Meta"] and job["Type"] in ("system", "sysbatch"):
        message = f"A {job['Type']} job cannot have {GANG}: each of its nodes is judged alone."
        report.error(job.span(f"Meta.{GANG}"), message)


def _check_keys(owner: Section, level: str, report: Report) -> None:
    for key, value in owner["Meta"].items():
        span = owner.span(f"Meta.{key}")
        if key not in SETTINGS:
            if _MEANT_FOR_US.match(key):
                message = f"{quote(key)} is not one of schedweb's settings, so it has no effect."
                report.warn(span, message, report.suggest(key, SETTINGS))
        elif level not in (levels := SETTINGS[key][0]):
            report.warn(
                span, f"{key} has no effect on a {level}; put it in the {levels[-1]}'s meta."
            )
        elif wanted := _unless_valid(key, value):
            report.error(span, f"{key} must be {wanted}, not {quote(value)}.")


def _unless_valid(key: str, value: str) -> str | None:
    if key == GANG:
        return None if value in ("hard", "soft") else '"hard" or "soft"'
    if key == GANG_TIMEOUT:
        return None if (parse_duration(value) or 0) > 0 else 'a duration such as "15m"'
    return "true or false" if boolean_text(value) is None else None
