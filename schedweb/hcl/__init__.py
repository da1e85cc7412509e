"""The HCL language as Nomad reads it: `parse` a file, `load` it, and evaluate in its scope."""

from schedweb.hcl.conversion import to_bool, to_int, to_number, to_string
from schedweb.hcl.diagnostics import (
    Diagnostic,
    HclError,
    InvalidValue,
    LimitExceeded,
    MissingFile,
    Span,
    did_you_mean,
    error,
    quote,
)
from schedweb.hcl.files import FolderFiles, UploadedFiles
from schedweb.hcl.inputs import Inputs, VarFile
from schedweb.hcl.limits import MAX_DEPTH, MAX_SOURCE_BYTES
from schedweb.hcl.module import Module, load
from schedweb.hcl.nodes import Expression, as_reference, references
from schedweb.hcl.scope import Scope
from schedweb.hcl.source import Source, read_source
from schedweb.hcl.syntax.parser import parse, parse_expression
from schedweb.hcl.types import NUMBER, ListType
from schedweb.hcl.values import Value, describe, to_plain
from schedweb.hcl.variables import Variable

__all__ = [
    "MAX_DEPTH",
    "MAX_SOURCE_BYTES",
    "NUMBER",
    "Diagnostic",
    "Expression",
    "FolderFiles",
    "HclError",
    "Inputs",
    "InvalidValue",
    "LimitExceeded",
    "ListType",
    "MissingFile",
    "Module",
    "Scope",
    "Source",
    "Span",
    "UploadedFiles",
    "Value",
    "VarFile",
    "Variable",
    "as_reference",
    "describe",
    "did_you_mean",
    "error",
    "load",
    "parse",
    "parse_expression",
    "quote",
    "read_source",
    "references",
    "to_bool",
    "to_int",
    "to_number",
    "to_plain",
    "to_string",
]
