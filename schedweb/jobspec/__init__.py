"""Job files, in HCL or Nomad's JSON, read into a Job or refused with every reason.

`reading` runs the steps: `decode/` by the `schema/`, then `defaults`, `sidecars`, `implicit`,
`validation/`, `cautions/` and `mapping`. `upgrading` runs them again on a stored job's document.
"""

from schedweb.hcl import Diagnostic, Variable
from schedweb.jobspec.document import job_document
from schedweb.jobspec.reading import (
    canonicalize,
    companion_files,
    parse_job,
    read_document,
    read_job,
    with_lines,
)
from schedweb.jobspec.results import JobRefused, ParsedJob, Reading
from schedweb.jobspec.schema.outline import outline
from schedweb.jobspec.section import Document
from schedweb.jobspec.source import declared_variables, job_source, var_file_for, var_files_of
from schedweb.jobspec.upgrading import MAPPING_VERSION, derived_again

__all__ = [
    "MAPPING_VERSION",
    "Diagnostic",
    "Document",
    "JobRefused",
    "ParsedJob",
    "Reading",
    "Variable",
    "canonicalize",
    "companion_files",
    "declared_variables",
    "derived_again",
    "job_document",
    "job_source",
    "outline",
    "parse_job",
    "read_document",
    "read_job",
    "var_file_for",
    "var_files_of",
    "with_lines",
]
