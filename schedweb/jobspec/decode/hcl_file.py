"""A whole HCL file: its variables, and the one job in it."""

from schedweb import hcl
from schedweb.domain.job import Source
from schedweb.hcl import nodes
from schedweb.jobspec.decode.hcl_body import BodyDecoder
from schedweb.jobspec.decode.limits import Budget
from schedweb.jobspec.report import Report
from schedweb.jobspec.schema.jobs import JOB
from schedweb.jobspec.section import Section
from schedweb.jobspec.source import var_files_of

_TOP_LEVEL = ("job", "variable", "variables", "locals")


def decode_hcl(source: Source, folder: hcl.FolderFiles | None, report: Report) -> Section | None:
    """Raises HclError when nothing more can be read."""
    files = folder or hcl.UploadedFiles(source.files)
    inputs = hcl.Inputs(values=source.variables, var_files=var_files_of(source))
    module = hcl.load(hcl.parse(source.text), inputs, files)
    report.unset_variables += module.unset
    decoder = BodyDecoder(report, Budget(), files_optional=folder is None)
    try:
        node = _job_block(module.body, report)
        if node is None or not decoder.labelled_right(node, wants_label=True):
            return None
        job = decoder.section(JOB, node, module.scope)
    finally:
        report.lead_with(*module.diagnostics)
    job.setdefault("Name", node.labels[0].value)
    return job


def _job_block(body: nodes.Body, report: Report) -> nodes.Block | None:
    jobs = []
    for item in body.items:
        if isinstance(item, nodes.Block) and item.type == "job":
            jobs.append(item)
        else:
            _report_stray(item, report)
    for extra in jobs[1:]:
        message = f"A file holds one job, and there is another on line {jobs[0].span.line}."
        report.error(extra.header_span, message)
    if not body.items:
        report.error(None, 'There is no job in this file. One starts with job "name" {')
    return jobs[0] if jobs else None


def _report_stray(item: nodes.Attribute | nodes.Block, report: Report) -> None:
    if isinstance(item, nodes.Block):
        name, span, meant = item.type, item.type_span, report.suggest(item.type, _TOP_LEVEL)
    else:
        name, span, meant = item.name, item.name_span, None
    report.error(span, f"{hcl.quote(name)} cannot stand outside a job block.", meant)
