"""What reading a job gives back."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from schedweb.domain.job import Job
from schedweb.hcl import Diagnostic, Variable
from schedweb.jobspec.section import Document


class Reading(NamedTuple):
    """A job that was accepted, with its warnings."""

    job: Job
    warnings: tuple[Diagnostic, ...] = ()


class _Findings:
    diagnostics: tuple[Diagnostic, ...]

    @property
    def errors(self) -> tuple[Diagnostic, ...]:
        return tuple(found for found in self.diagnostics if found.severity == "error")

    @property
    def warnings(self) -> tuple[Diagnostic, ...]:
        return tuple(found for found in self.diagnostics if found.severity == "warning")


@dataclass(frozen=True)
class ParsedJob(_Findings):
    """A job in Nomad's JSON, or None if it was refused, with everything that was found."""

    document: Document | None
    diagnostics: tuple[Diagnostic, ...] = ()
    unset_variables: tuple[Variable, ...] = ()


class JobRefused(_Findings, Exception):
    """A job that cannot be used. `diagnostics` has all its errors, then its warnings."""

    def __init__(
        self, diagnostics: Iterable[Diagnostic], unset_variables: Iterable[Variable] = ()
    ) -> None:
        self.diagnostics = tuple(diagnostics)
        self.unset_variables = tuple(unset_variables)
        super().__init__(self.diagnostics, self.unset_variables)

    def __str__(self) -> str:
        return "\n".join(f"{_place(error)}{error.text}" for error in self.errors)

    def as_parsed(self) -> ParsedJob:
        return ParsedJob(None, self.diagnostics, self.unset_variables)


def _place(diagnostic: Diagnostic) -> str:
    if (span := diagnostic.span) is None:
        return ""
    return f"{span.file}{', ' if span.file else ''}line {span.line}, column {span.column}: "
