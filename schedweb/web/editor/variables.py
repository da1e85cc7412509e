"""The fields that ask for a job's variables."""

import hashlib
from dataclasses import dataclass
from typing import ClassVar

from schedweb import hcl
from schedweb.hcl.nodes import Literal
from schedweb.web.editor.draft import VALUE_PREFIX, Draft

_LONGEST_DEFAULT = 80
MOST_FIELDS = 500  # Django takes 1,000 fields in a form; more can be set in a variable file


@dataclass(frozen=True)
class VariableField:
    BOOLEANS: ClassVar = ("", "true", "false")

    name: str
    type: str = ""
    description: str = ""
    default: str | None = None  # as written
    value: str = ""
    is_unset: bool = False

    @property
    def html_name(self) -> str:
        return VALUE_PREFIX + self.name

    @property
    def if_empty(self) -> str:
        return "needs a value" if self.default is None else f"default: {self.default}"


def variable_fields(
    draft: Draft, declared: tuple[hcl.Variable, ...], unset: tuple[hcl.Variable, ...]
) -> list[VariableField]:
    """Always includes the variables that have a value or need one."""
    lacking = {variable.name for variable in unset}
    pressing = lacking | draft.values.keys()
    fields = [
        VariableField(
            variable.name,
            str(variable.type or ""),
            variable.description,
            _as_written(draft.text, variable.default) if variable.default else None,
            draft.values.get(variable.name, ""),
            variable.name in lacking,
        )
        for variable in declared
    ]
    shown = {f.name for f in sorted(fields, key=lambda f: f.name not in pressing)[:MOST_FIELDS]}
    return [field for field in fields if field.name in shown]


def signature(fields: list[VariableField]) -> str:
    """It changes with the declarations only, so the editor leaves alone a field being typed in."""
    declarations = [(f.name, f.type, f.description, f.default) for f in fields]
    return hashlib.sha256(repr(declarations).encode()).hexdigest()[:16]


def _as_written(text: str, expression: hcl.Expression) -> str:
    if isinstance(expression, Literal) and isinstance(expression.value, str):
        written = expression.value or '""'
    else:
        written = text[expression.span.start : expression.span.end]
    written = " ".join(written.split())
    return written if len(written) <= _LONGEST_DEFAULT else f"{written[:_LONGEST_DEFAULT]}…"
