"""A runbook for one fix of a job that is short."""

import msgspec
from msgspec.structs import replace

from schedweb.advice.fixes.fix import Fix, Fixes
from schedweb.advice.runbooks.runbook import FixStep, Goal, Runbook, planned_groups, planned_nodes
from schedweb.advice.selection import select_nodes
from schedweb.advice.what_if.changes import MakeEligible
from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.job import Job
from schedweb.engine import Snapshot
from schedweb.explain.words import job_name, sentences


def fix_runbook(actual: Snapshot, job: Job, found: Fixes, change: str) -> Runbook:
    """`change` names one of the fixes found. Raises Refused if no `nomad` command can make it."""
    fix = next((each for each in found.fixes if each.change == change), None)
    if fix is None:
        raise Conflict(sentences(f'"{change}" is not among the fixes now.', found.note))
    if not fix.has_script:
        raise Refused(_why_not(fix))
    source = None
    if job.source and fix.edits_job:
        variables = job.source.variables | fix.variables
        source = replace(job.source, text=fix.hcl or job.source.text, variables=variables)
        if source.files:
            raise Refused("The job reads other files, so edit it and run it where those are.")
    selections = (msgspec.convert(each, MakeEligible) for each in fix.what_if)
    opens = tuple(node.id for each in selections for node in select_nodes(actual, each))
    return Runbook(
        kind="fix",
        title=f"Fix {job_name(job.key)}",
        summary=sentences(f"{fix.summary.removesuffix('.')}.", fix.cost),
        steps=(FixStep(fix.change, source, job.version, opens),),
        nodes=planned_nodes(actual),
        groups=planned_groups(actual, [job.key]),
        goal=Goal(job.key, fix.places),
    )


def _why_not(fix: Fix) -> str:
    if any(each["kind"] != "eligible" for each in fix.what_if):
        return f'No nomad command can make the change "{fix.change}".'
    return "Nomad kept no text of this job, so make the change in the file that it was run from."
