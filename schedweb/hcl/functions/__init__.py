"""Nomad's functions. A module is imported at its first call, as some need slow libraries."""

from functools import cache
from importlib import import_module

from schedweb.hcl.context import Context
from schedweb.hcl.diagnostics import HclError, Span, error, quote
from schedweb.hcl.functions.library import Function, Library

_NAMES_BY_MODULE = {
    "arithmetic": "abs ceil floor log max min parseint pow signum",
    "digests": "md5 sha1 sha256 sha512 uuidv4 uuidv5",
    "encodings": "base64decode base64encode csvdecode jsondecode jsonencode urlencode",
    "formatting": "format formatlist",
    "lists": "chunklist coalesce coalescelist compact concat contains distinct element flatten "
    "index length range slice sort",
    "maps": "keys lookup merge setintersection setproduct setunion values zipmap",
    "networks": "cidrhost cidrnetmask cidrsubnet cidrsubnets",
    "paths": "abspath basename dirname file filebase64 fileexists fileset pathexpand",
    "patterns": "regex_replace",
    "secrets": "bcrypt rsadecrypt",
    "strings": "chomp indent join lower replace reverse split strlen strrev substr title trim "
    "trimprefix trimspace trimsuffix upper",
    "times": "formatdate timeadd",
    "yaml_text": "yamldecode yamlencode",
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

# can, convert and try take unevaluated arguments, and are in calls.py.
FUNCTION_NAMES = tuple(sorted([*_MODULES, "can", "convert", "try"]))

_FROM_TERRAFORM = {
    "tostring": "convert(value, string)",
    "tonumber": "convert(value, number)",
    "tobool": "convert(value, bool)",
    "tolist": "convert(value, list(string))",
    "toset": "convert(value, set(string))",
    "tomap": "convert(value, map(string))",
    "templatefile": "file(path) in a template block",
    "regex": "regex_replace",
    "regexall": "regex_replace",
    "startswith": "trimprefix(text, prefix) != text",
    "endswith": "trimsuffix(text, suffix) != text",
    "strcontains": 'replace(text, part, "") != text',
    "timestamp": "a variable",
    "uuid": "uuidv4()",
}


def find_function(name: str) -> Function | None:
    return _library(_MODULES[name]).functions[name] if name in _MODULES else None


def unknown_function(name: str, span: Span, context: Context) -> HclError:
    if name in _FROM_TERRAFORM:
        instead = _FROM_TERRAFORM[name]
        return error(f"{name}() is Terraform's, and Nomad does not have it. Use {instead}.", span)
    message = f"There is no function named {quote(name)}."
    return error(message, span, context.suggest(name, span, FUNCTION_NAMES))


@cache
def _library(module: str) -> Library:
    library: Library = import_module(f"{__name__}.{module}").library
    return library
