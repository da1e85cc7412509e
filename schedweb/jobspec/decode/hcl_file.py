"""A whole HCL file: its variables, and the one job in it."""

from pathlib import Path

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
_TERRAFORM = ("resource", "provider", "terraform", "module", "output", "data")
_AGENT = ("client", "server", "data_dir", "bind_addr", "plugin")


def decode_hcl(source: Source, folder: Path | None, report: Report) -> Section | None:
    """Raises HclError when nothing more can be read."""
    files = hcl.UploadedFiles(source.files) if folder is None else hcl.FolderFiles(folder)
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
        report.add(*module.diagnostics)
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
    is_block = isinstance(item, nodes.Block)
    name = item.type if isinstance(item, nodes.Block) else item.name
    span = item.type_span if isinstance(item, nodes.Block) else item.name_span
    message = f"{hcl.quote(name)} cannot stand outside a job block."
    if is_block and name in _TERRAFORM:
        report.error(span, f"{message} This looks like a Terraform file, not a job file.")
    elif name in _AGENT:
        report.error(span, f"{message} This looks like an agent's configuration, not a job file.")
    else:
        report.error(span, message, report.suggest(name, _TOP_LEVEL) if is_block else None)
