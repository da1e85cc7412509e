"""How large a job may grow once its variables and dynamic blocks are expanded."""

from schedweb.hcl import MAX_DEPTH, Diagnostic, InvalidValue, LimitExceeded, Span
from schedweb.jobspec.schema.fields import Field
from schedweb.jobspec.section import Section

MAX_BLOCKS = 25_000
MAX_VALUE_BYTES = 8_000_000
MAX_NAME_LENGTH = 255
MAX_PATTERNS = 100
MAX_PATTERN_CHARACTERS = 20_000

_BYTES_PER_ITEM = 8
_NAMES = ("ID", "Name", "Namespace", "NodePool", "TaskName")


class Budget:
    """Counts what decoding one job has produced, and refuses once a limit is passed."""

    def __init__(self) -> None:
        self._blocks = 0
        self._bytes = 0
        self._patterns: set[str] = set()

    def count_block(self, span: Span | None) -> None:
        self._blocks += 1
        if self._blocks > MAX_BLOCKS:
            raise too_much(f"{MAX_BLOCKS:,} blocks", span)

    def count_pattern(self, section: Section) -> None:
        """Each different pattern of a constraint or affinity has to be compiled."""
        if section.get("Operand") == "regexp":
            self._patterns.add(section["RTarget"])
            if len(self._patterns) > MAX_PATTERNS:
                raise too_much(f"{MAX_PATTERNS} different patterns", section.span())
            if sum(map(len, self._patterns)) > MAX_PATTERN_CHARACTERS:
                raise too_much(f"{MAX_PATTERN_CHARACTERS:,} characters of patterns", section.span())

    def count_value(self, value: object, span: Span | None, depth: int = 0) -> None:
        self._bytes += _BYTES_PER_ITEM + (len(value) if isinstance(value, str) else 0)
        if self._bytes > MAX_VALUE_BYTES:
            raise too_much(f"{MAX_VALUE_BYTES // 1_000_000} MB of values", span)
        if isinstance(value, list | dict):
            if depth > MAX_DEPTH:
                raise too_much(f"{MAX_DEPTH} levels of nesting", span)
            for item in (*value, *value.values()) if isinstance(value, dict) else value:
                self.count_value(item, span, depth + 1)


def too_much(limit: str, span: Span | None) -> LimitExceeded:
    return LimitExceeded(Diagnostic(f"The job is too large: the limit is {limit}.", span))


def fitting_text(field: Field, text: str) -> str:
    """Names and keywords are short, since they are copied into many places."""
    if len(text) > MAX_NAME_LENGTH and (field.values or field.key in _NAMES):
        raise InvalidValue(f"it is longer than {MAX_NAME_LENGTH} characters")
    return text


def fitting_number(field: Field, number: int) -> int:
    if number not in field.holds:
        raise InvalidValue(f"it must be from {field.holds[0]:,} to {field.holds[-1]:,}")
    return number
