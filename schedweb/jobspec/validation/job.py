"""Walks a job, applying the schema's limits and each kind of block's own rules."""

from schedweb.domain.job import MAX_ALLOCATIONS, MAX_AMOUNT, MAX_UNITS
from schedweb.hcl import quote
from schedweb.hcl.durations import duration_text
from schedweb.jobspec.extensions import check_extensions
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.fields import Block, Field
from schedweb.jobspec.schema.jobs import GROUP, JOB, TASK
from schedweb.jobspec.schema.services import CONNECT
from schedweb.jobspec.section import Section
from schedweb.jobspec.validation import networks, placement, policies, services, tasks
from schedweb.jobspec.validation.common import Rule, repeats

_SIZE_LIMITS = (MAX_AMOUNT, MAX_UNITS)
_ALLOWED_TYPES = {
    "Periodic": ("batch", "sysbatch"),
    "ParameterizedJob": ("batch", "sysbatch"),
    "Update": ("service", "system"),
    "Migrate": ("service",),
    "Scaling": ("service", "batch", "sysbatch"),
    "ReschedulePolicy": ("service", "batch"),
    "Affinities": ("service", "batch", "sysbatch"),
    "Spreads": ("service", "batch", "sysbatch"),
}
# The first two are checked where they take effect, in each group and in the proxy's task.
# Nomad does not check the third.
_PASSED_OVER = {(JOB, "Update"), (CONNECT, "SidecarTask"), (TASK, "RestartPolicy")}


def validate_job(job: Section, report: Report, max_priority: int) -> None:
    _walk(job, "job", report)
    _check_field(job, JOB.by_key["Priority"]._replace(least=1, most=max_priority), "job", report)
    check_extensions(job, report)


def _walk(section: Section, name: str, report: Report) -> None:
    block = section.block
    if block is GROUP or block is TASK:
        report = report.within(name, section["Name"])
    for field in block.limited:
        _check_field(section, field, name, report)
    for key, child in section.children():
        if (block, key) not in _PASSED_OVER:
            _walk(child, block.by_key[key].name, report)
    for rule in _RULES.get(block, ()):
        rule(section, report)


def _check_field(section: Section, field: Field, owner: str, report: Report) -> None:
    value = section.get(field.key)
    if field.required and not value:
        wanted = f"at least one {field.name}" if field.kind == "blocks" else f'"{field.name}"'
        report.error(section.span(field.key), f"This {owner} block needs {wanted}.")
        _reset(section, field)
    elif value and field.values and value not in field.values:
        report.error(
            section.span(field.key),
            f"The {owner} {field.name} cannot be {quote(value)}."
            f" It is one of: {', '.join(field.values)}.",
            report.suggest(value, field.values),
        )
        _reset(section, field)
    elif value is not None and field.is_bounded and (bound := _broken_bound(field, value)):
        shown = duration_text(value) if field.kind == "duration" else value
        report.error(section.span(field.key), f"The {owner} {field.name} {bound}, not {shown}.")
        if field.most in _SIZE_LIMITS:  # a lenient reading goes on, with a size that can be summed
            section[field.key] = min(value, field.most)


def _reset(section: Section, field: Field) -> None:
    """Replace an unknown keyword, so that later checks and a lenient reading never meet it."""
    if field.values and field.key != "Operand":
        section[field.key] = field.default or ""


def _broken_bound(field: Field, value: int) -> str | None:
    least, most = field.least, field.most
    if most is not None and value > most:
        return f"must be at most {most:,}" if least is None else f"must be from {least} to {most:,}"
    if least is None or value >= least:
        return None
    if most is not None and most not in _SIZE_LIMITS:
        return f"must be from {least} to {most}"
    if least == 0:
        return "must be 0 or more"
    if field.kind == "duration":
        return "must be above 0" if least == 1 else f"must be at least {duration_text(least)}"
    return f"must be at least {least}"


def _job(job: Section, report: Report) -> None:
    if " " in job["ID"]:
        report.error(job.span("ID"), f"A job's ID cannot hold a space: {quote(job['ID'])}.")
    if not job["Name"] and job["ID"]:
        report.error(job.span("Name"), "A job's name cannot be empty.")
    for key in ("ID", "Name", "Namespace", "NodePool"):
        if "\0" in job[key]:
            report.error(job.span(key), f"A job's {job.name_of(key)} cannot hold a NUL character.")
    if job["Namespace"].startswith("/") or job["Namespace"] == "*":
        report.error(job.span("Namespace"), f"{quote(job['Namespace'])} cannot be a namespace.")
    if "" in job["Datacenters"]:
        report.error(job.span("Datacenters"), "A datacenter's name cannot be empty.")
    for group in repeats(job["TaskGroups"], "Name"):
        report.error(group.span(), f"There is already a group named {quote(group['Name'])}.")
    total = 0
    for group in job["TaskGroups"]:
        if total <= MAX_ALLOCATIONS < (total := total + group["Count"]):
            message = (
                f"A job's counts add up to {MAX_ALLOCATIONS:,} at most; this count passes that."
            )
            report.within("group", group["Name"]).error(group.span("Count"), message)


def _suits_type(job: Section, report: Report) -> None:
    job_type = job["Type"]
    _allowed_blocks(job, ("ParameterizedJob", "Affinities", "Spreads"), job, report)
    if job["Periodic"] and job["Periodic"]["Enabled"]:
        _allowed_blocks(job, ("Periodic",), job, report)
    for group in job["TaskGroups"]:
        inner = report.within("group", group["Name"])
        keys = ("Update", "Migrate", "ReschedulePolicy", "Scaling", "Affinities", "Spreads")
        _allowed_blocks(group, keys, job, inner)
        for task in group["Tasks"]:
            _allowed_blocks(task, ("Affinities",), job, inner)
        if job_type == "system" and group["Count"] > 1:
            message = "A system job runs one allocation on each node, so count must be 0 or 1."
            inner.error(group.span("Count"), message)
        if "MaxRunDuration" in group and job_type not in ("batch", "sysbatch"):
            message = f"max_run_duration is for batch and sysbatch jobs, not {job_type} ones."
            inner.error(group.span("MaxRunDuration"), message)
        policies.check_for_type(group, job_type, inner)


def _allowed_blocks(owner: Section, keys: tuple[str, ...], job: Section, report: Report) -> None:
    for key in keys:
        if key in owner and job["Type"] not in (types := _ALLOWED_TYPES[key]):
            report.error(
                owner.sections(key)[0].span(),
                f"A {job['Type']} job cannot have {owner.name_of(key)} blocks."
                f" They are for {' and '.join(types[:2])} jobs.",
            )


def _by_block(*rules: tuple[Block, Rule]) -> dict[Block, list[Rule]]:
    return {block: [rule for its, rule in rules if its is block] for block, _ in rules}


_RULES = _by_block(
    (JOB, _job),
    (JOB, _suits_type),
    *placement.RULES,
    *policies.RULES,
    *networks.RULES,
    *tasks.RULES,
    *services.RULES,
)
