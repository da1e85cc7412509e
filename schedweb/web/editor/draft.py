"""A job being written: all that the form holds. The server keeps none of it between requests."""

import base64
import re
from collections.abc import Collection
from dataclasses import dataclass, field

import msgspec
from django.http import QueryDict

from schedweb.domain.errors import Refused
from schedweb.domain.job import Job, JobKey, Source
from schedweb.jobspec import job_source
from schedweb.web.diffs import authored_text

VALUE_PREFIX = "var."
_EMPTY_TEXT = '""'  # since a field that is left empty asks for the default
_MOST_SEEN = 20

_Seen = list[tuple[JobKey, int]]


@dataclass
class Draft:
    text: str = ""
    values: dict[str, str] = field(default_factory=dict)  # as typed, by variable
    var_file: str = ""
    files: dict[str, bytes] = field(default_factory=dict)
    # The version at which the author first met each job of this name; -1 if there was none.
    seen: dict[JobKey, int] = field(default_factory=dict)

    @classmethod
    def of_job(cls, job: Job) -> "Draft":
        source = job.source or Source(authored_text(job))
        return cls(
            unix_lines(source.text),
            {name: value or _EMPTY_TEXT for name, value in source.variables.items()},
            unix_lines(source.var_file),
            dict(source.files),
            {job.key: job.version},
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
            {key: version for key, version in seen if -1 <= version < 2**63},
        )

    def with_changes_of(self, other: "Draft") -> "Draft":
        values, seen = self.values | other.values, self.seen | other.seen
        text, var_file = other.text or self.text, other.var_file or self.var_file
        return Draft(text, values, var_file, self.files, seen)

    def source(self, declared: Collection[str]) -> Source:
        """Raises JobRefused. A value outlives its declaration, which may be coming back."""
        values = {
            name: "" if value == _EMPTY_TEXT else value
            for name, value in self.values.items()
            if name in declared
        }
        return job_source(self.text, variables=values, var_files=[self.var_file], files=self.files)

    def meet(self, key: JobKey, current: Job | None) -> int:
        """The version of this job that the author has seen: today's, if it is new to them."""
        version = self.seen.setdefault(key, current.version if current else -1)
        if len(self.seen) > _MOST_SEEN:  # typing a name meets many; the first is the one opened
            del self.seen[next(other for other in list(self.seen)[1:] if other != key)]
        return version

    @property
    def seen_field(self) -> str:
        return msgspec.json.encode(list(self.seen.items())).decode()

    @property
    def kept_fields(self) -> list[tuple[str, int, str]]:
        """Each companion file's name, size and hidden field, as a browser forgets its uploads."""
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
