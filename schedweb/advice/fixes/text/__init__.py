"""Changing a job's own text, and as little of it as will do."""

from pathlib import Path

from schedweb.advice.fixes.text.base import JobText
from schedweb.advice.fixes.text.hcl_job import HclJob
from schedweb.advice.fixes.text.json_job import JsonJob
from schedweb.domain.job import Source


def job_text(source: Source, folder: Path | None) -> JobText:
    """For a source that reads as a job. With `folder`, file() reads the disk below it."""
    return JsonJob(source) if source.format == "json" else HclJob(source, folder)
