"""A valid job checked against a cluster's machines, for what no amount of waiting would cure."""

from itertools import chain, islice

from schedweb.advice.checks.attributes import check_attributes
from schedweb.advice.checks.finding import Finding
from schedweb.advice.checks.names import check_group_names, check_job_names
from schedweb.advice.checks.sizes import check_sizes
from schedweb.advice.checks.spots import Spots
from schedweb.domain.job import Job
from schedweb.engine.placement.context import PlacementContext
from schedweb.engine.placement.proposed_usage import ProposedUsage
from schedweb.engine.state.snapshot import Snapshot
from schedweb.hcl import Diagnostic

MOST_FINDINGS = 50


def check_job(snapshot: Snapshot, job: Job) -> list[Diagnostic]:
    """Warnings, in the order of the file. A cluster with no nodes has nothing to check against."""
    nodes = snapshot.nodes
    if not len(nodes):
        return []
    proposed = ProposedUsage(snapshot, job)
    contexts = (PlacementContext(proposed, group) for group in job.groups)
    findings = chain(
        check_job_names(nodes, job),
        check_attributes(nodes, job),
        chain.from_iterable(chain(check_group_names(s), check_sizes(s)) for s in contexts),
    )
    spots = Spots(job.source.text if job.source else "")
    warnings = {_warning(spots, finding): None for finding in islice(findings, MOST_FINDINGS)}
    return sorted(warnings, key=lambda warning: warning.span.start if warning.span else -1)


def _warning(spots: Spots, finding: Finding) -> Diagnostic:
    span = spots.of_word(finding.line, finding.word) or spots.of_line(finding.line)
    return finding.kind(finding.message, span, "warning", finding.suggestion)
