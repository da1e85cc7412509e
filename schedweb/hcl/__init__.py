"""The HCL language as Nomad reads it: `parse` a file, `load` it, and evaluate in its scope."""

from schedweb.hcl.conversion import convert, to_bool, to_int, to_number, to_string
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
from schedweb.hcl.files import Files, FolderFiles, UploadedFiles
from schedweb.hcl.inputs import Inputs, VarFile
from schedweb.hcl.limits import MAX_DEPTH, MAX_SOURCE_BYTES
from schedweb.hcl.module import Module, load
from schedweb.hcl.nodes import Attribute, Block, Body, Expression, as_reference, references, walk
from schedweb.hcl.scope import Scope
from schedweb.hcl.source import Source, read_source
from schedweb.hcl.syntax.parser import parse, parse_expression
from schedweb.hcl.types import (
    ANY,
    BOOL,
    NUMBER,
    STRING,
    ListType,
    MapType,
    ObjectType,
    SetType,
    TupleType,
    Type,
)
from schedweb.hcl.values import Value, describe, to_plain
from schedweb.hcl.variables import Variable

__all__ = [
    "ANY",
    "BOOL",
    "MAX_DEPTH",
    "MAX_SOURCE_BYTES",
    "NUMBER",
    "STRING",
    "Attribute",
    "Block",
    "Body",
    "Diagnostic",
    "Expression",
    "Files",
    "FolderFiles",
    "HclError",
    "Inputs",
    "InvalidValue",
    "LimitExceeded",
    "ListType",
    "MapType",
    "MissingFile",
    "Module",
    "ObjectType",
    "Scope",
    "SetType",
    "Source",
    "Span",
    "TupleType",
    "Type",
    "UploadedFiles",
    "Value",
    "VarFile",
    "Variable",
    "as_reference",
    "convert",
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
    "walk",
]
