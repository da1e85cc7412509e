"""Warnings about a valid job that asks for something which no node has."""

from itertools import chain, islice

from schedweb.advice.checks.attributes import check_attributes
from schedweb.advice.checks.finding import Finding, SpanLocator
from schedweb.advice.checks.names import check_group_names, check_job_names
from schedweb.advice.checks.sizes import check_sizes
from schedweb.domain.job import Job
from schedweb.engine import Snapshot, as_registered, queries
from schedweb.hcl import Diagnostic

MOST_FINDINGS = 50


def check_job(snapshot: Snapshot, job: Job) -> list[Diagnostic]:
    """Warnings, in the order of the file. A cluster with no nodes has nothing to check against."""
    nodes = snapshot.nodes
    if not len(nodes):
        return []
    job = as_registered(snapshot, job)
    contexts = queries.group_contexts(snapshot, job)
    findings = chain(
        check_job_names(nodes, job),
        check_attributes(nodes, job),
        chain.from_iterable(chain(check_group_names(s), check_sizes(s)) for s in contexts),
    )
    locator = SpanLocator(job.source.text if job.source else "")
    warnings = {_warning(locator, finding): None for finding in islice(findings, MOST_FINDINGS)}
    return sorted(warnings, key=lambda warning: warning.span.start if warning.span else -1)


def _warning(locator: SpanLocator, finding: Finding) -> Diagnostic:
    span = locator.of_word(finding.line, finding.word) or locator.of_line(finding.line)
    return finding.kind(finding.message, span, "warning", finding.suggestion)
