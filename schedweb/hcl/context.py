"""What every expression in one file shares."""

from collections.abc import Iterable
from itertools import chain

from schedweb.hcl.diagnostics import (
    Diagnostic,
    HclError,
    MissingFile,
    Span,
    did_you_mean,
    error,
    quote,
)
from schedweb.hcl.files import Files, UploadedFiles
from schedweb.hcl.limits import Budget
from schedweb.hcl.values import Absent, Value, present

_MOST_SUGGESTIONS = 30


class Suggester:
    """Finding a suggestion is slow, so only a file's first few misspellings get one."""

    def __init__(self) -> None:
        self._found: dict[tuple[str, Span | None], str | None] = {}

    def __call__(self, name: str, span: Span | None, known: Iterable[str]) -> str | None:
        if (name, span) not in self._found and len(self._found) < _MOST_SUGGESTIONS:
            self._found[name, span] = did_you_mean(name, known)
        return self._found.get((name, span))


class Namespace:
    """`var` or `local`: each member's value, or the error that kept it from having one."""

    def __init__(self, noun: str, budget: Budget, suggest: Suggester) -> None:
        self.members: dict[str, Value | HclError] = {}
        self.pending: set[str] = set()
        self._noun = noun
        self._budget = budget
        self._suggest = suggest

    def member(self, name: str, span: Span) -> Value:
        if name in self.pending:
            raise error(f"The {self._noun} {quote(name)} depends on itself.", span)
        if name not in self.members:
            message = f"No {self._noun} named {quote(name)} is declared."
            raise error(message, span, self._suggest(name, span, chain(self.members, self.pending)))
        return present(self._usable(self.members[name]))

    def everything(self) -> Value:
        self._budget.spend(len(self.members))
        return {name: self._usable(member) for name, member in self.members.items()}

    @staticmethod
    def _usable(member: Value | HclError) -> Value:
        if isinstance(member, MissingFile):
            return Absent.because(member)
        if isinstance(member, HclError):
            raise HclError(*member.diagnostics)
        return member


class Context:
    def __init__(self, files: Files | None = None) -> None:
        self.files = UploadedFiles({}) if files is None else files
        self.budget = Budget()
        self.suggest = Suggester()
        self.namespaces: dict[str, Namespace] = {}
        self._diagnostics: dict[Diagnostic, None] = {}

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return list(self._diagnostics)

    def report(self, *diagnostics: Diagnostic) -> None:
        self._diagnostics.update(dict.fromkeys(diagnostics))

    def add_namespace(self, name: str, noun: str) -> Namespace:
        namespace = self.namespaces[name] = Namespace(noun, self.budget, self.suggest)
        return namespace
