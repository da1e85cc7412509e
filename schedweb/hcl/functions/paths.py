"""Files and their paths. All reading goes through the context's Files."""

import base64
import posixpath
import re

import re2

from schedweb.hcl.context import Context
from schedweb.hcl.conversion import to_string
from schedweb.hcl.diagnostics import InvalidValue, MissingFile, quote
from schedweb.hcl.functions.library import Library
from schedweb.hcl.types import STRING
from schedweb.hcl.values import SetValue, Value, clean_text

library = Library()

_STEPS_PER_LOOK = 30
_LONGEST_GLOB = 1000
_GLOB_PART = re.compile(r"(?<![^/])\*\*(?:/|$)|\*|\[[^\]]+\]|\\.|.", re.DOTALL)
_GLOB_SYMBOLS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")"}


def _clean(path: str) -> str:
    return posixpath.normpath(re.sub("^//+", "/", path))


@library.define("basename", to_string)
def _basename(path: str) -> str:
    return posixpath.basename(path.rstrip("/")) or ("/" if path else ".")


@library.define("dirname", to_string)
def _dirname(path: str) -> str:
    return _clean(posixpath.dirname(path))


@library.define("abspath", to_string, uses_context=True, steps=_STEPS_PER_LOOK)
def _abspath(context: Context, path: str) -> str:
    return context.files.absolute(re.sub("^//+", "/", path))


@library.define("pathexpand", to_string, uses_context=True, steps=_STEPS_PER_LOOK)
def _pathexpand(context: Context, path: str) -> str:
    return context.files.expand_home(path)


def _read(context: Context, path: str) -> bytes:
    content = context.files.read(path)
    context.budget.spend_text(len(content))
    return content


@library.define("file", to_string, uses_context=True, steps=_STEPS_PER_LOOK)
def _file(context: Context, path: str) -> str:
    try:
        return _read(context, path).decode()
    except UnicodeDecodeError:
        raise InvalidValue(f"{quote(path)} is not UTF-8 text. Use filebase64") from None


@library.define("filebase64", to_string, uses_context=True, steps=_STEPS_PER_LOOK)
def _filebase64(context: Context, path: str) -> str:
    return base64.b64encode(_read(context, path)).decode()


@library.define("fileexists", to_string, uses_context=True, steps=_STEPS_PER_LOOK)
def _fileexists(context: Context, path: str) -> bool:
    exists = context.files.exists(path)
    if not exists and not context.files.is_complete:
        raise MissingFile(path)
    return exists


@library.define("fileset", to_string, to_string, uses_context=True, steps=1000)
def _fileset(context: Context, folder: str, pattern: str) -> Value:
    if len(pattern) > _LONGEST_GLOB:
        raise InvalidValue(f"the pattern is longer than {_LONGEST_GLOB:,} characters")
    # Only the folder that the pattern's fixed beginning names is searched.
    pattern = _clean(pattern).lstrip("/")
    fixed = re.split(r"[*?\[{\\]", pattern)[0].rpartition("/")[0]
    rest = pattern[len(fixed) :].lstrip("/")
    matcher = _compile_glob(rest)
    depth = None if "**" in rest else rest.count("/")
    found = []
    for path in context.files.below(posixpath.join(folder, fixed), depth):
        context.budget.spend(_STEPS_PER_LOOK)
        if path is not None and matcher.fullmatch(name := clean_text(path)):
            found.append(posixpath.join(fixed, name))
    if not found and not context.files.is_complete:
        raise MissingFile(_clean(posixpath.join(folder, pattern)))
    return SetValue(found, STRING)


def _compile_glob(pattern: str) -> "re2._Regexp":
    parts = []
    braces = 0
    for part in _GLOB_PART.findall(pattern):
        braces += (part == "{") - (part == "}")
        if part in _GLOB_SYMBOLS:
            parts.append(_GLOB_SYMBOLS[part])
        elif part.startswith("["):
            parts.append(part)
        else:
            parts.append("|" if part == "," and braces else re2.escape(part[-1]))
    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile("".join(parts), options)
    except re2.error:
        raise InvalidValue(f"{quote(pattern)} is not a valid file pattern") from None
