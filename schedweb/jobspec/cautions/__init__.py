"""Warnings about jobs that Nomad accepts in silence."""

from schedweb.jobspec.cautions.contradictions import warn_of_contradictions
from schedweb.jobspec.cautions.slips import warn_of_slips
from schedweb.jobspec.cautions.unmodelled import warn_of_unmodelled
from schedweb.jobspec.report import Report
from schedweb.jobspec.section import Section


def caution(job: Section, report: Report) -> None:
    warn_of_slips(job, report)
    warn_of_contradictions(job, report)
    warn_of_unmodelled(job, report)
