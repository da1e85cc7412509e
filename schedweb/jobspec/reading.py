"""The way from a job's text to a Job: decode, default, add what is implied, validate, map."""

from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from schedweb import hcl
from schedweb.domain.job import DEFAULT_MAX_PRIORITY, MAX_PRIORITY, Job, Source
from schedweb.jobspec.cautions.contradictions import warn_of_contradictions
from schedweb.jobspec.cautions.mistakes import warn_of_mistakes
from schedweb.jobspec.cautions.unmodelled import drop_ignored, warn_of_unmodelled
from schedweb.jobspec.decode.hcl_file import decode_hcl
from schedweb.jobspec.decode.json_job import decode_json
from schedweb.jobspec.decode.json_text import read_json
from schedweb.jobspec.defaults import apply_defaults
from schedweb.jobspec.document import as_held, take_server_fields, with_server_fields
from schedweb.jobspec.implicit import (
    add_implicit_constraints,
    constrained_attributes,
    implied_as_in,
    implied_only_on,
)
from schedweb.jobspec.mapping import to_job
from schedweb.jobspec.report import Report
from schedweb.jobspec.results import JobRefused, ParsedJob, Reading
from schedweb.jobspec.schema.jobs import JOB
from schedweb.jobspec.section import Document, Section, published
from schedweb.jobspec.sidecars import add_sidecars
from schedweb.jobspec.validation.job import validate_job


def parse_job(source: Source, *, folder: Path | None = None, validate: bool = False) -> ParsedJob:
    """The job as written, in Nomad's JSON. With `folder`, file() reads the disk below it."""
    report = Report()
    try:
        job = _decoded(lambda: _decode_source(source, folder, report), report)
        document = published(JOB, job)
        if validate:
            _finished(job, source, report, DEFAULT_MAX_PRIORITY)
    except JobRefused as refusal:
        return refusal.as_parsed()
    return ParsedJob(document, report.diagnostics())


def canonicalize(document: Mapping[str, object]) -> Document:
    """A copy with the defaults filled in. Raises JobRefused if it is not shaped like a job."""
    report = Report()
    job = _decoded(lambda: decode_json(document, report), report)
    apply_defaults(job)
    return with_server_fields(job)


def read_job(
    source: Source, *, folder: Path | None = None, max_priority: int = MAX_PRIORITY
) -> Reading:
    """Parse and validate. Raises JobRefused.

    A cluster refuses a priority above its limit anyway. Given here, the error has its line.
    """
    report = Report()
    job = _decoded(lambda: _decode_source(source, folder, report), report)
    return _finished(job, source, report, max_priority)


def read_document(
    document: Mapping[str, object],
    *,
    source: Source | None = None,
    lenient: bool = False,
    max_priority: int = MAX_PRIORITY,
) -> Reading:
    """Read a job that is already in Nomad's JSON. Raises JobRefused.

    `lenient` is for a job that a Nomad server holds: what is wrong with it becomes warnings, and
    its version and state are kept. `source` is attached as it is; see `with_lines`.
    """
    report = Report(lenient=lenient)
    return _finished(
        _decoded(lambda: decode_json(document, report), report), source, report, max_priority
    )


def with_lines(job: Job) -> Job:
    """The job with the lines of its source, provided that the source still describes it."""
    if job.source is None or job.lines:
        return job
    try:
        read = read_job(job.source).job
    except JobRefused:
        return job
    if read.fingerprint != job.fingerprint:
        return job
    groups = zip(implied_as_in(job, read).groups, job.groups, strict=True)
    return replace(
        job,
        groups=tuple(replace(lined, count=group.count) for lined, group in groups),
        constraints=read.constraints,
        affinities=read.affinities,
        spreads=read.spreads,
        lines=read.lines,
    )


def companion_files(source: Source, folder: Path) -> dict[str, bytes]:
    """What file() and its relatives read from the disk, for a source that reads as a job."""
    files = hcl.FolderFiles(folder)
    if source.format == "hcl":
        decode_hcl(source, files, Report())
    return files.contents


def _decode_source(source: Source, folder: Path | None, report: Report) -> Section | None:
    if source.format == "json":
        return decode_json(read_json(source.text), report)
    return decode_hcl(source, hcl.FolderFiles(folder) if folder else None, report)


def _decoded(decode: Callable[[], Section | None], report: Report) -> Section:
    job = None
    try:
        job = decode()
    except hcl.HclError as error:
        report.lead_with(*error.diagnostics)
    if job is None and report.lenient:
        return Section(JOB)
    if job is None:
        raise report.refusal()
    report.refuse_if_wrong()
    return job


def _finished(job: Section, source: Source | None, report: Report, max_priority: int) -> Reading:
    held = take_server_fields(job)
    drop_ignored(job, report)
    apply_defaults(job)
    add_sidecars(job)
    constrained = constrained_attributes(job)
    add_implicit_constraints(job)
    validate_job(job, report, max_priority)
    warn_of_mistakes(job, report)
    warn_of_contradictions(job, report)
    warn_of_unmodelled(job, report)
    report.refuse_if_wrong()
    read = to_job(job, source)
    if report.lenient:
        read = as_held(read, held)
        if held["SubmitTime"]:  # its server has already implied all that it will
            read = implied_only_on(constrained, read)
    elif held["Stop"]:
        read = replace(read, stopped=True)
    return Reading(read, report.diagnostics())
