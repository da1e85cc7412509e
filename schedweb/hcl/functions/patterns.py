"""Regular expressions, in RE2's syntax and with its linear-time matching."""

import re

import re2

from schedweb.hcl.context import Context
from schedweb.hcl.conversion import to_string
from schedweb.hcl.diagnostics import InvalidValue, quote
from schedweb.hcl.functions.library import Library
from schedweb.hcl.limits import Budget

library = Library()

_GROUP_REFERENCE = re.compile(rb"\$(?:(\$)|(\w+)|\{(\w+)\})")
_CONTINUATIONS = frozenset(bytes([byte]) for byte in range(0x80, 0xC0))
_PATTERN_MEMORY = 1024 * 1024
_STEPS_PER_MATCH = 10
# RE2 may read every byte once for each instruction, at about this many a step.
_READS_PER_STEP = 1024


@library.define("regex_replace", to_string, to_string, to_string, uses_context=True, steps=20)
def _regex_replace(context: Context, text: str, pattern: str, replacement: str) -> str:
    budget = context.budget
    compiled = _compile(pattern, budget)
    data, template = text.encode(), replacement.encode()
    budget.spend(len(data) * compiled.programsize // _READS_PER_STEP)
    result = bytearray()
    copied, last_end = 0, -1
    for match in compiled.finditer(data):
        start, end = match.span()
        # To settle on one match, RE2 may have to read all the rest.
        budget.spend(_STEPS_PER_MATCH + compiled.groups + (len(data) - end) // _READS_PER_STEP)
        # An empty match does not count right after another match, or inside a character.
        if start == end and (start == last_end or data[start : start + 1] in _CONTINUATIONS):
            continue
        result += data[copied:start] + _expand(template, match, budget)
        copied = last_end = end
    return (result + data[copied:]).decode(errors="replace")


def _compile(pattern: str, budget: Budget) -> "re2._Regexp":
    options = re2.Options()
    options.log_errors = False
    options.max_mem = _PATTERN_MEMORY
    budget.spend(len(pattern))
    try:
        compiled = re2.compile(pattern.encode(), options)
    except re2.error:
        budget.spend(_PATTERN_MEMORY // 100)
        raise InvalidValue(f"{quote(pattern)} is not a pattern that RE2 accepts") from None
    budget.spend(compiled.programsize // 4)
    return compiled


def _expand(template: bytes, match: "re2._Match", budget: Budget) -> bytes:
    """Fill in $1, $name and ${name}. A group that does not exist is empty."""

    def group(reference: re.Match[bytes]) -> bytes:
        name = reference[2] or reference[3]
        if name is None:
            return b"$"
        try:
            found: bytes = match.group(int(name) if _is_index(name) else name) or b""
        except IndexError:
            found = b""
        budget.spend(_STEPS_PER_MATCH + len(found) // 16)
        return found

    budget.spend(len(template) // 16)
    return _GROUP_REFERENCE.sub(group, template)


def _is_index(name: bytes) -> bool:
    return name.isdigit() and len(name) < 9 and (name == b"0" or not name.startswith(b"0"))
