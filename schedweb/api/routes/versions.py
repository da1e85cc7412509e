"""A job's history: its versions, their sources, what changed between them, and going back."""

import base64
import difflib
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct
from rest_framework.request import Request
from rest_framework.response import Response

from schedweb.api.answers import filled
from schedweb.api.fields import Body, Whole
from schedweb.api.openapi import documented
from schedweb.api.routes.job_answers import shown_document
from schedweb.api.routes.jobs import Accepted, JobView, WhichJob, accepted
from schedweb.control import access
from schedweb.control.access import Ability
from schedweb.control.selectors.jobs import job_get, job_version_get, job_versions
from schedweb.control.services import jobs
from schedweb.domain.errors import NotFound
from schedweb.domain.job import Job
from schedweb.formats.nomad.job_diff import job_diff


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
    """What was handed in. `files` are in base64."""

    version: int
    text: str
    format: Literal["hcl", "json"]
    variables: dict[str, str]
    var_file: str
    files: dict[str, str]


class FieldChange(Struct):
    path: list[str]
    kind: Literal["added", "deleted", "edited"]
    old: str
    new: str


class Diff(Struct):
    """`text` is a unified diff of the sources. Viewers get none, and no change of a secret."""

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


class HistoryView(JobView):
    def version(self, number: int | None) -> Job:
        newest = job_get(self.cluster, self.key).version
        return job_version_get(self.cluster, self.key, newest if number is None else number).value

    def document(self, job: Job) -> dict[str, Any]:
        return shown_document(job, sees_sources=access.can_see_sources(self.user))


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
        if job.source is None:
            raise NotFound(f'Version {job.version} of "{job.id}" came without its source.')
        files = {path: base64.b64encode(data).decode() for path, data in job.source.files.items()}
        return Response(filled(Source, job.source, version=job.version, files=files))


class JobDiff(HistoryView):
    @documented("version_diff", Diff, query=WhichVersions)
    def get(self, request: Request) -> Response:
        """Compare two versions."""
        which = WhichVersions.read(request.query_params)
        new = self.version(which.get("new"))
        old = self.version(which.get("old", max(new.version - 1, 0)))
        changes = list(_changes(job_diff(self.document(old), self.document(new)), []))
        text = _text_diff(old, new) if access.can_see_sources(self.user) else None
        return Response(Diff(old.version, new.version, changes, text))


class JobRevert(JobView):
    @documented("version_revert", Accepted, status=202, body=Reversal, query=WhichJob)
    def post(self, request: Request) -> Response:
        """Submit an earlier version again, as a new one."""
        return accepted(jobs.job_revert(**self.caller, key=self.key, **Reversal.read(request.data)))


def _changes(diff: dict[str, Any], path: list[str]) -> Iterator[FieldChange]:
    for field in diff.get("Fields") or ():
        if field["Type"] != "None":
            yield FieldChange(
                [*path, field["Name"]], field["Type"].lower(), field["Old"], field["New"]
            )
    for key, lead in (("Objects", ""), ("TaskGroups", "group "), ("Tasks", "task ")):
        for part in diff.get(key) or ():
            yield from _changes(part, [*path, lead + part["Name"]])


def _text_diff(old: Job, new: Job) -> str | None:
    if old.source is None or new.source is None:
        return None
    before, after = old.source.text.splitlines(), new.source.text.splitlines()
    names = (f"version {old.version}", f"version {new.version}")
    return "".join(f"{line}\n" for line in difflib.unified_diff(before, after, *names, lineterm=""))
