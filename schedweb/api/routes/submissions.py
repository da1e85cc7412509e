"""A job in a request's body: as text, as Nomad's JSON, or as an upload."""

import json
from collections.abc import Mapping
from functools import cached_property, partial
from typing import Any, NamedTuple

from rest_framework.exceptions import ValidationError
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.serializers import DictField, FileField, JSONField, ListField

from schedweb import hcl
from schedweb.api.errors import Finding
from schedweb.api.fields import Body, Labels, Text, Values, Whole
from schedweb.api.views import ClusterView
from schedweb.api.wire import MULTIPART, JsonParser, is_upload
from schedweb.control import limits, questions
from schedweb.control.access import Ability
from schedweb.domain.errors import Refused
from schedweb.domain.job import Job, Source
from schedweb.domain.text import checked_encoding
from schedweb.hcl import VarFile
from schedweb.jobspec import JobRefused, job_source, read_job

_VARIABLES = "Values for the job's variables, of any type. Text is read as after --var."
_EXPECTED = "The version that this must follow, or -1 if the job must be new. Otherwise 409."
_ENCODING = "Of the job file and the var files, such as Windows-1251. By default it is detected."
REVISION = "The job's `revision` as you read it. If the job has changed since, the answer is 409."
_NOMAD_KEYS = {"Job", "TaskGroups"}


class Submission(NamedTuple):
    job: Job
    warnings: list[Finding]
    expected_version: int | None


class _JobBody(Body):
    expected_version = Whole(-1, required=False, allow_null=True, help_text=_EXPECTED)
    revision = Text(None, required=False, allow_null=True, help_text=REVISION)

    def validate_variables(self, variables: object) -> Mapping[str, object]:
        if not isinstance(variables, dict | None):
            raise ValidationError("This must be a JSON object of names and values.")
        _json_text(variables)
        return variables or {}


class JobText(_JobBody):
    """Give `hcl` or `job`. A job file in Nomad's JSON may also be the whole body."""

    hcl = Text(None, required=False, allow_blank=True, help_text="The text of a job file.")
    job = DictField(required=False, help_text="A job in Nomad's JSON.")
    variables = DictField(required=False, allow_null=True, help_text=_VARIABLES)
    var_files = ListField(
        child=Text(None, allow_blank=True), required=False, help_text="Their texts. The last wins."
    )
    files = Labels(
        child=Text(None, allow_blank=True), required=False, help_text="For file(), by their paths."
    )

    def validate_job(self, job: object) -> str:
        return _json_text(job)

    def validate_files(self, files: dict[str, str]) -> dict[str, bytes]:
        return {path: text.encode() for path, text in files.items()}

    def validate(self, given: Values) -> Values:
        if ("hcl" in given) == ("job" in given):
            raise ValidationError({"hcl": 'Give either this, or Nomad\'s JSON as "job".'})
        return given | {"text": given.get("hcl", given.get("job"))}


class JobUpload(_JobBody):
    file = FileField(allow_empty_file=True, help_text="A job file, in HCL or Nomad's JSON.")
    variables = JSONField(required=False, help_text=f"A JSON object. {_VARIABLES}")
    var_files = ListField(child=FileField(allow_empty_file=True), required=False)
    files = ListField(
        child=FileField(allow_empty_file=True), required=False, help_text="For file()."
    )
    encoding = Text(required=False, allow_blank=True, help_text=_ENCODING)

    def validate_encoding(self, name: str) -> str:
        try:
            return checked_encoding(name)
        except Refused as refusal:
            raise ValidationError(str(refusal)) from None

    def validate(self, given: Values) -> Values:
        encoding = given.get("encoding", "")
        try:
            job = hcl.read_source(given["file"].read(), encoding=encoding)
            var_files = [
                hcl.read_source(file.read(), file.name, encoding)
                for file in given.get("var_files", ())
            ]
        except hcl.HclError as error:
            raise JobRefused(error.diagnostics) from None
        notes = [
            Finding(note, file=each.name or None)
            for each in (job, *var_files)
            for note in each.notes
        ]
        return given | {
            "text": job.text,
            "notes": notes,
            "var_files": [VarFile(each.name, each.text) for each in var_files],
            "files": {file.name: file.read() for file in given.get("files", ())},
        }


JOB_BODY: dict[str, Any] = {JsonParser.media_type: JobText, MULTIPART: JobUpload}


class SubmissionView(ClusterView):
    parser_classes = [JsonParser, MultiPartParser]
    body_limit = limits.JOB_BODY

    @cached_property
    def given(self) -> Values:
        return _given(self.request)

    def submission(self) -> Submission:
        """Raises JobRefused, with everything that is wrong."""
        limit = self.cluster.policy.priority_limit
        read = partial(read_job, source_of(self.given), max_priority=limit)
        is_question = self.writing is Ability.READ  # else it is a write, which no limit may refuse
        job, warnings = questions.call(self.user, read) if is_question else read()
        findings = [*self.given.get("notes", ()), *map(Finding.of, warnings)]
        return Submission(job, findings, self.given.get("expected_version"))


def source_of(given: Values) -> Source:
    """For what `JobText` or `JobUpload` has read."""
    variables = given.get("variables") or {}
    texts = {name: value for name, value in variables.items() if isinstance(value, str)}
    others = {name: value for name, value in variables.items() if name not in texts}
    var_files = [*given.get("var_files", ())]
    if others:
        var_files.append(VarFile("variables", _json_text(others)))
    return job_source(given["text"], variables=texts, var_files=var_files, files=given.get("files"))


def _given(request: Request) -> Values:
    if is_upload(request):
        return JobUpload.read(request.data)
    text = request.body  # kept, so that errors in a JSON job point into what was really sent
    if isinstance(request.data, dict) and request.data.keys() & _NOMAD_KEYS:
        return {"text": text}
    return JobText.read(request.data)


def _json_text(value: object) -> str:
    try:
        text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    except (ValueError, RecursionError):
        raise ValidationError("A number is not finite, or the nesting is too deep.") from None
    with_nul = "\\u0000" in text.replace("\\\\", "")
    Text(None).run_validation("\0" if with_nul else text)
    return text
