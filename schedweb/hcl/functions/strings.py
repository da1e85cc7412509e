"""Functions on text. Lengths and offsets count characters as a reader sees them."""

import re
from collections.abc import Callable

import regex

from schedweb.hcl.context import Context
from schedweb.hcl.conversion import to_int, to_string
from schedweb.hcl.diagnostics import InvalidValue
from schedweb.hcl.functions.library import Library, string_list, to_strings
from schedweb.hcl.limits import Budget
from schedweb.hcl.values import Value

library = Library()

_SPACES = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(
    map(chr, range(0x2000, 0x200B))
)
# In ASCII, anything but a letter, a digit or _ ends a word. Beyond it, only a space does.
_WORD_START = re.compile(r"(?<![0-9A-Za-z_])(?<![^\x00-\x7f\s])\w")

library.define("chomp", to_string)(lambda text: text.rstrip("\r\n"))
library.define("trimspace", to_string)(lambda text: text.strip(_SPACES))
library.define("trimprefix", to_string, to_string)(str.removeprefix)
library.define("trimsuffix", to_string, to_string)(str.removesuffix)


def characters(text: str, budget: Budget) -> list[str]:
    """Grapheme clusters: a letter with its accents, or a whole emoji, counts once."""
    budget.spend(len(text) // 4)
    if text.isascii() and "\r\n" not in text:
        return list(text)
    # Pairing flags looks back over the whole run, so a long run takes quadratic time.
    budget.spend(len(regex.findall(r"\p{Regional_Indicator}", text)) ** 2 // 256)
    clusters: list[str] = regex.findall(r"\X", text)
    return clusters


def _recase(text: str, change: Callable[[str], str], budget: Budget) -> str:
    """One character at a time, and never into two: "ß" has no capital."""
    if text.isascii():
        return change(text)
    budget.spend(len(text) // 4)
    return "".join([changed if len(changed := change(c)) == 1 else c for c in text])


@library.define("upper", to_string, uses_context=True)
def _upper(context: Context, text: str) -> str:
    return _recase(text, str.upper, context.budget)


@library.define("lower", to_string, uses_context=True)
def _lower(context: Context, text: str) -> str:
    return _recase(text.replace("\u0130", "i"), str.lower, context.budget)


@library.define("title", to_string, uses_context=True)
def _title(context: Context, text: str) -> str:
    context.budget.spend(len(text) // 2)
    return _WORD_START.sub(lambda first: _recase(first[0], str.title, context.budget), text)


@library.define("trim", to_string, to_string, uses_context=True)
def _trim(context: Context, text: str, unwanted: str) -> str:
    context.budget.spend(len(text) * len(unwanted) // 4096)
    return text.strip(unwanted)


@library.define("strlen", to_string, uses_context=True)
def _strlen(context: Context, text: str) -> int:
    return len(characters(text, context.budget))


@library.define("reverse", to_string, uses_context=True)
@library.define("strrev", to_string, uses_context=True)
def _strrev(context: Context, text: str) -> str:
    return "".join(reversed(characters(text, context.budget)))


@library.define("substr", to_string, to_int, to_int, uses_context=True)
def _substr(context: Context, text: str, offset: int, length: int) -> str:
    rest = characters(text, context.budget)[offset:]
    # As in Nomad, a length of 0 after a negative offset takes all the rest.
    return "".join(rest if length < 0 or (length == 0 and offset < 0) else rest[:length])


@library.define("indent", to_int, to_string, uses_context=True)
def _indent(context: Context, spaces: int, text: str) -> str:
    if spaces < 0:
        raise InvalidValue("the number of spaces cannot be negative")
    context.budget.spend_text(spaces)
    return _replace(context, text, "\n", "\n" + " " * spaces)


@library.define("replace", to_string, to_string, to_string, uses_context=True)
def _replace(context: Context, text: str, old: str, new: str) -> str:
    context.budget.spend_text(len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new)


@library.define("join", to_string, to_strings, rest=to_strings, uses_context=True)
def _join(context: Context, separator: str, *lists: list[str]) -> str:
    items = [item for one in lists for item in one]
    context.budget.spend_text(sum(map(len, items)) + len(separator) * len(items))
    return separator.join(items)


@library.define("split", to_string, to_string, uses_context=True)
def _split(context: Context, separator: str, text: str) -> Value:
    context.budget.spend(text.count(separator))
    return string_list(text.split(separator) if separator else list(text))
