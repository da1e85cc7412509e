"""The functions and types that declare the schema.

An attribute is `kind(name, key)`: its name in HCL, then its key in Nomad's JSON where that is not
the name in CamelCase. Nomad tells some attributes' absence from their zero. Those say `unset=`,
with the default, and may be null. The others are zero until set, or `blank=` if that is given.

Only what scheduling reads has a `hint`.
"""

from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Protocol, TypedDict, Unpack

SECOND = 1_000_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE

INT8 = range(-(2**7), 2**7)
INT64 = range(-(2**63), 2**63)
UINT8 = range(2**8)
UINT16 = range(2**16)
UINT32 = range(2**32)
UINT64 = range(2**64)

Kind = Literal[
    "string",
    "number",
    "bool",
    "duration",
    "list(string)",
    "list(number)",
    "map(string)",
    "map(list(string))",
    "map(any)",
    "block",  # at most one
    "blocks",  # a list
    "named blocks",  # a map, by label
]
Syntax = Literal["attribute", "block", "either", "json"]

_ZEROS: dict[Kind, object] = {"string": "", "number": 0, "bool": False, "duration": 0}
_EMPTIES: dict[Kind, object] = {
    **dict.fromkeys(("list(string)", "list(number)", "blocks"), ()),
    **dict.fromkeys(
        ("map(string)", "map(list(string))", "map(any)", "named blocks"), MappingProxyType({})
    ),
}


class Field(NamedTuple):
    """An attribute or a nested block: its names in HCL and JSON, its default and its limits."""

    name: str
    key: str
    kind: Kind
    syntax: Syntax = "attribute"
    nullable: bool = False
    default: Any = None
    hint: str = ""
    values: tuple[str, ...] = ()  # validation refuses any other text
    least: int | None = None  # validation refuses a smaller number
    most: int | None = None
    required: bool = False  # validation refuses an empty value
    holds: range = INT64  # parsing refuses a number outside this
    mandatory: bool = False  # parsing refuses an HCL block without it
    stored: bool = True  # false for what parsing turns into other fields
    block: "Block | None" = None

    @property
    def is_bounded(self) -> bool:
        return self.least is not None or self.most is not None

    @property
    def zero(self) -> object:
        """What Nomad's JSON shows until it is set."""
        return None if self.nullable else _ZEROS.get(self.kind)


class Block:
    """A kind of block, with the tables that decoding needs made once."""

    def __init__(self, *fields: Field, label: str = "") -> None:
        self.fields = fields
        self.label = label  # the key that the block's label fills
        self.attributes = {f.name: f for f in fields if f.syntax in ("attribute", "either")}
        self.blocks = {f.name: f for f in fields if f.syntax in ("block", "either")}
        self.by_key = {f.key: f for f in fields}
        self.stored = {f.key: f for f in fields if f.stored}
        self.by_lower_key = {key.lower(): f for key, f in self.stored.items()}
        self.zeros = {key: f.zero for key, f in self.stored.items()}
        self.empties = {f.key: _EMPTIES.get(f.kind, f.zero) for f in fields}
        self.defaults = {f.key: f.default for f in fields if f.default is not None}
        self.zero_is_unset = {f.key for f in fields if not f.nullable or f.kind not in _ZEROS}
        self.nested = {key: f.block for key, f in self.stored.items() if f.block}
        self.mandatory = [f.name for f in fields if f.mandatory]
        self.limited = [f for f in fields if f.values or f.required or f.is_bounded]


class Options(TypedDict, total=False):
    unset: object
    blank: object
    syntax: Syntax
    hint: str
    values: tuple[str, ...]
    least: int
    most: int
    required: bool
    holds: range
    mandatory: bool
    stored: bool


class _Declare(Protocol):
    def __call__(self, name: str, key: str = "", **options: Unpack[Options]) -> Field: ...


def _declarer(kind: Kind, syntax: Syntax = "attribute") -> _Declare:
    def declare(name: str, key: str = "", **options: Unpack[Options]) -> Field:
        rest: dict[str, Any] = {"syntax": syntax, **options}
        rest["nullable"] = "unset" in rest or kind not in _ZEROS
        rest["default"] = rest.pop("unset" if "unset" in rest else "blank", None)
        return Field(name, key or name.title().replace("_", ""), kind, **rest)

    return declare


text = _declarer("string")
number = _declarer("number")
flag = _declarer("bool")
duration = _declarer("duration")
texts = _declarer("list(string)")
numbers = _declarer("list(number)")
text_map = _declarer("map(string)", "block")
texts_map = _declarer("map(list(string))", "block")
free_form = _declarer("map(any)", "block")


def block(name: str, key: str, body: Block, **options: Unpack[Options]) -> Field:
    return _declarer("block", "block")(name, key, **options)._replace(block=body)


def blocks(name: str, key: str, body: Block, **options: Unpack[Options]) -> Field:
    return _declarer("blocks", "block")(name, key, **options)._replace(block=body)


def named_blocks(name: str, key: str, body: Block, **options: Unpack[Options]) -> Field:
    return _declarer("named blocks", "block")(name, key, **options)._replace(block=body)


def json_only(field: Field) -> Field:
    """A field that HCL cannot set by name: a label, or something that the server keeps."""
    return field._replace(syntax="json")
