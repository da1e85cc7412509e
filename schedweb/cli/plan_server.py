"""Planning on a cluster of a schedweb server, through its REST API."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import httpx
import msgspec
from msgspec.structs import replace

from schedweb.advice.gate.report import FileReport, GateOptions, GateReport, JobFile
from schedweb.domain.errors import Refused
from schedweb.engine import jobs
from schedweb.jobspec import JobRefused, companion_files, parse_job, read_job, var_files_of

TOKEN = "SCHEDWEB_TOKEN"
_SECONDS = 600  # the server has its own, shorter limit
_TIMEOUT = httpx.Timeout(_SECONDS, connect=10)
_CLUSTER_URL = re.compile(r"(https?://[^?#]+?)/(api/v1/clusters|c)/([^/?#]+)(?:[/?#].*)?", re.I)


@dataclass(frozen=True)
class Server:
    url: str  # of the cluster in the API
    token: str = field(repr=False)

    @classmethod
    def named_by(cls, address: str) -> "Server | None":
        """For the URL of a cluster's page, or of the cluster in the API. Raises Refused."""
        found = _CLUSTER_URL.fullmatch(address.strip())
        if found is None:
            return None
        root, _, name = found.groups()
        if "@" in root:
            raise Refused(f"The URL may not hold a user or a password. Put a token in {TOKEN}.")
        token = os.environ.get(TOKEN, "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise Refused(f"To plan on {root}, put a token in {TOKEN}. A viewer's is enough.")
        return cls(f"{root}/api/v1/clusters/{name}/", token)

    def gate(self, files: Sequence[JobFile | FileReport], options: GateOptions) -> GateReport:
        """As `advice.gate.run.gate`. Files that could not be read are not sent."""
        seconds = min(_SECONDS, options.fix_seconds)
        body = msgspec.to_builtins(replace(options, fix_seconds=seconds))
        body["files"] = [_as_sent(each) for each in files if isinstance(each, JobFile)]
        answer = self._post("gate/", body)
        try:
            report = msgspec.json.decode(answer, type=GateReport)
        except msgspec.DecodeError:
            report = None
        if report is None or len(report.files) != len(body["files"]):
            raise Refused(f"{self.url} did not answer as a schedweb server does.")
        judged = iter(report.files)
        merged = [next(judged) if isinstance(each, JobFile) else each for each in files]
        return GateReport.of(merged, report.unfiled, report.fail_on, report.notes)

    def _post(self, route: str, body: object) -> bytes:
        headers = {"Authorization": f"Bearer {self.token}"}
        try:
            response = httpx.post(self.url + route, json=body, headers=headers, timeout=_TIMEOUT)
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Refused(f"Cannot reach {self.url}: {error}") from None
        if response.status_code == 200:
            return response.content
        said = response.reason_phrase
        if response.is_redirect:  # it is not followed, since the jobs hold secrets
            said = f"it redirects to {response.headers.get('Location')}"
        with suppress(ValueError, LookupError, TypeError):
            said = " ".join(each["message"] for each in response.json()["errors"])
        raise Refused(f"{self.url} answered {response.status_code}: {said}")


def _as_sent(file: JobFile) -> dict[str, Any]:
    """The text with all that it reads, so that fixes are edits to it. Failing that, the job.

    The server cannot repeat what depends on this machine or moment, such as abspath() or uuidv4().
    """
    entry, source = {"name": file.name, "overrides": file.overrides}, file.job.source
    assert source is not None
    assert file.folder is not None
    contents = companion_files(source, file.folder)
    with suppress(JobRefused, UnicodeDecodeError):
        texts = {path: content.decode() for path, content in contents.items()}
        is_text = not any("\0" in text for text in (source.text, *texts.values()))
        if is_text and jobs.is_unchanged(read_job(replace(source, files=contents)).job, file.job):
            var_files = [each.content for each in var_files_of(source)]
            given = {"variables": source.variables, "var_files": var_files, "files": texts}
            return entry | {"hcl": source.text} | given
    return entry | {"job": parse_job(source, folder=file.folder).document}
