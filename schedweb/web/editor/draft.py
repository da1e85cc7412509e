"""A job being written: all that the form holds. The server keeps none of it between requests."""

import base64
import re
from collections.abc import Collection
from dataclasses import dataclass, field

import msgspec
from django.conf import settings
from django.http import QueryDict

from schedweb.control.selectors.drift import job_revision
from schedweb.domain.errors import Refused
from schedweb.domain.job import Job, JobKey, Source
from schedweb.jobspec import job_source
from schedweb.web.diffs import authored_text
from schedweb.web.editor.disruption import Disruption

VALUE_PREFIX = "var."
_EMPTY_TEXT = '""'  # since a field that is left empty asks for the default
_MOST_SEEN = 20

# A draft that 0.1.0 left in a browser has version numbers, which match no token.
_Seen = list[tuple[JobKey, str | int]]

STARTERS = {
    "service": "A web service",
    "spread": "A service across datacenters",
    "batch": "A batch job",
    "periodic": "A job on a schedule",
    "system": "An agent on every node",
    "gang": "A gang: all or none",
    "variables": "A job with variables",
}


@dataclass
class Draft:
    """The editor's form: a job's text, variables and files, and what its author has been shown."""

    text: str = ""
    values: dict[str, str] = field(default_factory=dict)  # as typed, by variable
    var_file: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    # For each job name that the text has had, the token of what the author first found under it.
    seen: dict[JobKey, str] = field(default_factory=dict)
    shown: Disruption = field(default_factory=Disruption)  # by the last plan that they asked for

    @classmethod
    def of_job(cls, job: Job) -> "Draft":
        source = job.source or Source(authored_text(job))
        return cls(
            unix_lines(source.text),
            {name: value or _EMPTY_TEXT for name, value in source.variables.items()},
            unix_lines(source.var_file),
            dict(source.files),
            {job.key: job_revision(job.key, job).token},
        )

    @classmethod
    def of_form(cls, form: QueryDict) -> "Draft":
        typed = {name: unix_lines(form.getlist(name)[-1]) for name in form}
        try:
            seen = msgspec.json.decode(typed.get("seen") or "[]", type=_Seen)
            kept = dict(map(_unpacked, form.getlist("kept")))
        except (ValueError, msgspec.DecodeError):
            raise Refused("The form is damaged. Go back, copy your text, and reload.") from None
        return cls(
            typed.get("text", ""),
            {
                name.removeprefix(VALUE_PREFIX): value
                for name, value in typed.items()
                if name.startswith(VALUE_PREFIX) and value
            },
            typed.get("var_file", ""),
            {name: content for name, content in kept.items() if name != typed.get("remove")},
            {key: str(token) for key, token in seen},
            Disruption.of_field(typed.get("shown", "")),
        )

    def with_changes_of(self, other: "Draft") -> "Draft":
        """A text that does not say what it was made from is taken to be out of date."""
        unknown = dict.fromkeys(self.seen, "") if other.text else {}
        values, seen = self.values | other.values, self.seen | unknown | other.seen
        text, var_file = other.text or self.text, other.var_file or self.var_file
        return Draft(text, values, var_file, self.files, seen)

    def source(self, declared: Collection[str]) -> Source:
        """Raises JobRefused. Values of undeclared variables stay in the draft, but are not used."""
        values = {
            name: "" if value == _EMPTY_TEXT else value
            for name, value in self.values.items()
            if name in declared
        }
        return job_source(self.text, variables=values, var_files=[self.var_file], files=self.files)

    def first_seen(self, key: JobKey, current: Job | None) -> str:
        """The job's revision when the author first saw it. Records the current one if needed."""
        token = self.seen.get(key)
        if token is None:
            token = self.seen[key] = job_revision(key, current).token
        if len(self.seen) > _MOST_SEEN:  # typing passes through many names; keep the opened job's
            del self.seen[next(other for other in list(self.seen)[1:] if other != key)]
        return token

    @property
    def seen_field(self) -> str:
        return msgspec.json.encode(list(self.seen.items())).decode()

    @property
    def kept_fields(self) -> list[tuple[str, int, str]]:
        """Each companion file's name, size and hidden field. A browser sends an upload once."""
        return [
            (name, len(content), f"{base64.b64encode(content).decode()}:{name}")
            for name, content in sorted(self.files.items())
        ]


def unix_lines(text: str) -> str:
    """A browser posts CRLF whatever was typed, so a heredoc would change with the way it came."""
    return re.sub(r"\r\n?", "\n", text)


def _unpacked(kept: str) -> tuple[str, bytes]:
    content, _, name = kept.partition(":")
    return name, base64.b64decode(content, validate=True)


def starter_text(name: str) -> str:
    """Empty for a name that is not known."""
    if name not in STARTERS:
        return ""
    path = settings.ASSETS_DIR / "templates" / "editor" / "starters" / f"{name}.nomad.hcl"
    return path.read_text(encoding="utf-8")
