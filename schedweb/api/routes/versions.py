"""A job's history: its versions, their sources, what changed between them, and going back."""

import base64
from typing import Any, Literal

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.answers import filled
from schedweb.api.fields import Body, Text, Whole
from schedweb.api.openapi import documented
from schedweb.api.routes.job_answers import shown_document
from schedweb.api.routes.jobs import Accepted, JobView, WhichJob, accepted
from schedweb.api.routes.submissions import REVISION
from schedweb.control import access, questions
from schedweb.control.access import Ability
from schedweb.control.selectors.drift import SourceDrift, job_revision, source_drift
from schedweb.control.selectors.jobs import job_get, job_version_get, job_versions
from schedweb.control.services import jobs
from schedweb.domain.errors import NotFound
from schedweb.domain.job import Job
from schedweb.formats.job_changes import FieldChange, job_changes, unified_diff


class Version(Struct):
    """`stable` means that a deployment of it succeeded."""

    version: int
    stable: bool
    stopped: bool
    submitted_at: float
    submitted_by: str


class WholeVersion(Version):
    document: dict[str, Any]


class Source(Struct):
    """What was handed in. `files` are in base64. Send `revision` back with an edit of it.

    `differences` go from what the text says to what the job has, as after scaling. They are null
    if the text cannot be read.
    """

    version: int
    revision: str
    text: str
    format: Literal["hcl", "json"]
    variables: dict[str, str]
    var_file: str
    files: dict[str, str]
    differences: list[FieldChange] | None


class Diff(Struct):
    """`text` is a unified diff of the sources, variables and companion files.

    Viewers get none, and no change of a secret.
    """

    old: int
    new: int
    changes: list[FieldChange]
    text: str | None


class WhichVersion(WhichJob):
    version = Whole(required=False, help_text="By default, the newest.")


class WhichVersions(WhichJob):
    old = Whole(required=False, help_text="By default, the one before the new.")
    new = Whole(required=False, help_text="By default, the newest.")


class Reversal(Body):
    version = Whole(help_text="The one to go back to.")
    expected_version = Whole(required=False, allow_null=True, help_text="The newest, or else 409.")
    revision = Text(None, required=False, allow_null=True, help_text=REVISION)


class HistoryView(JobView):
    def version(self, number: int | None) -> Job:
        newest = job_get(self.cluster, self.key).version
        return job_version_get(self.cluster, self.key, newest if number is None else number).value

    def document(self, job: Job) -> dict[str, Any]:
        return shown_document(
            job, sees_sources=access.can_see_sources(self.user, self.cluster, self.key.namespace)
        )


class VersionList(HistoryView):
    @documented("version_list", list[Version], query=WhichJob)
    def get(self, request: Request) -> Response:
        """List a job's versions, newest first."""
        rows = job_versions(self.cluster, job_get(self.cluster, self.key).key).defer("data")
        return self.page(rows, lambda row: filled(Version, row))


class VersionDetail(HistoryView):
    @documented("version_get", WholeVersion, query=WhichJob)
    def get(self, request: Request, number: int) -> Response:
        """Read one version, with the job as it was in Nomad's JSON."""
        row = job_version_get(self.cluster, self.key, number)
        job = row.value
        document, author = self.document(job), row.submitted_by
        return Response(filled(WholeVersion, job, submitted_by=author, document=document))


class JobSource(HistoryView):
    reading = Ability.READ_SOURCES

    @documented("version_source", Source, query=WhichVersion)
    def get(self, request: Request) -> Response:
        """Read the text and the variables that were submitted."""
        job = self.version(WhichVersion.read(request.query_params).get("version"))
        access.require(self.user, Ability.READ_SOURCES, self.cluster, job.namespace)
        if job.source is None:
            raise NotFound(f'Version {job.version} of "{job.id}" came without its source.')
        files = {path: base64.b64encode(data).decode() for path, data in job.source.files.items()}
        revision, drift = job_revision(job.key, job).token, source_drift(job) or SourceDrift([])
        return Response(
            filled(
                Source,
                job.source,
                version=job.version,
                revision=revision,
                files=files,
                differences=None if drift.problem else drift.changes,
            )
        )


class JobDiff(HistoryView):
    @documented("version_diff", Diff, query=WhichVersions)
    def get(self, request: Request) -> Response:
        """Compare two versions."""
        which = WhichVersions.read(request.query_params)
        new = self.version(which.get("new"))
        old = self.version(which.get("old", max(new.version - 1, 0)))
        sees_sources = access.can_see_sources(self.user, self.cluster, self.key.namespace)
        found = questions.call(self.user, job_changes, old, new, sees_sources=sees_sources)
        names = f"version {old.version}", f"version {new.version}"
        has_text = sees_sources and (found.texts or (old.source and new.source))
        text = unified_diff(found.texts, *names) if has_text else None
        return Response(Diff(old.version, new.version, found.fields, text))


class JobRevert(JobView):
    @documented("version_revert", Accepted, status=202, body=Reversal, query=WhichJob)
    def post(self, request: Request) -> Response:
        """Submit an earlier version again. One that equals the current version makes no new one."""
        return accepted(jobs.job_revert(**self.caller, key=self.key, **Reversal.read(request.data)))
