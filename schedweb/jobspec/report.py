"""Collects every problem in a job, so that they can be shown together."""

from collections.abc import Collection
from typing import Literal

from msgspec.structs import replace

from schedweb.hcl import Diagnostic, Span, Variable, did_you_mean, quote
from schedweb.jobspec.results import JobRefused

MAX_DIAGNOSTICS = 100  # of each severity
_MOST_SUGGESTIONS = 20

Severity = Literal["error", "warning"]


class Report:
    """A lenient report turns errors into warnings."""

    def __init__(self, *, lenient: bool = False) -> None:
        self.lenient = lenient
        self.unset_variables: list[Variable] = []
        self._found: dict[Severity, dict[Diagnostic, None]] = {"error": {}, "warning": {}}
        self._leading: dict[Diagnostic, int] = {}
        self._suggested: dict[tuple[str, str, int], str | None] = {}
        self._path: tuple[tuple[str, str], ...] = ()

    def within(self, kind: str, name: str) -> "Report":
        """The same report, naming this place in the messages that have no line."""
        inner = self._view()
        inner._path = (*self._path, (kind, name))
        return inner

    def forgiving(self) -> "Report":
        """The same report, but lenient."""
        inner = self._view()
        inner.lenient = True
        return inner

    def error(self, span: Span | None, message: str, suggestion: str | None = None) -> None:
        self._say("error", span, message, suggestion)

    def warn(self, span: Span | None, message: str, suggestion: str | None = None) -> None:
        self._say("warning", span, message, suggestion)

    def suggest(self, name: str, known: Collection[str]) -> str | None:
        """The likely meaning of `name`. The search is slow, so a report makes only so many."""
        question = (name, next(iter(known), ""), len(known))
        if question not in self._suggested and len(self._suggested) < _MOST_SUGGESTIONS:
            self._suggested[question] = did_you_mean(name, known)
        return self._suggested.get(question)

    def add(self, *diagnostics: Diagnostic) -> None:
        for diagnostic in diagnostics:
            kept = self._softened(diagnostic)
            if len(found := self._found[kept.severity]) <= MAX_DIAGNOSTICS:
                found[kept] = None

    def lead_with(self, *diagnostics: Diagnostic) -> None:
        """Add root causes, such as bad syntax. They are listed first, in the order given."""
        for diagnostic in diagnostics:
            kept = self._softened(diagnostic)
            self._leading.setdefault(kept, len(self._leading))
            self._found[kept.severity][kept] = None

    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Errors, then warnings, each in the order of the file."""
        return (*self._listed("error"), *self._listed("warning"))

    def refusal(self) -> JobRefused:
        return JobRefused(self.diagnostics(), self.unset_variables)

    def refuse_if_wrong(self) -> None:
        if self._found["error"]:
            raise self.refusal()

    def _softened(self, diagnostic: Diagnostic) -> Diagnostic:
        return replace(diagnostic, severity="warning") if self.lenient else diagnostic

    def _view(self) -> "Report":
        view = object.__new__(Report)
        view.__dict__.update(self.__dict__)
        return view

    def _say(
        self, severity: Severity, span: Span | None, message: str, suggestion: str | None
    ) -> None:
        if span is None and self._path:
            place = ", ".join(f"{kind} {quote(name)}" for kind, name in self._path)
            message = f"In {place}: {message}"
        self.add(Diagnostic(message, span, severity, suggestion))

    def _listed(self, severity: Severity) -> list[Diagnostic]:
        listed = sorted(self._found[severity], key=self._position)
        if len(listed) > MAX_DIAGNOSTICS:
            more = Diagnostic(f"There are more {severity}s than these.", None, severity)
            listed[MAX_DIAGNOSTICS:] = [more]
        return listed

    def _position(self, diagnostic: Diagnostic) -> tuple[int, int]:
        rank = self._leading.get(diagnostic, len(self._leading))
        return rank, diagnostic.span.start if diagnostic.span else -1
