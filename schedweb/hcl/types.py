"""HCL's types, which variables declare and conversions aim at."""

from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, slots=True)
class Primitive:
    name: str

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class CollectionType:
    """Any number of values of one type."""

    keyword: ClassVar[str]
    element: "Type"

    def __str__(self) -> str:
        return f"{self.keyword}({self.element})"


class ListType(CollectionType):
    keyword = "list"


class SetType(CollectionType):
    keyword = "set"


class MapType(CollectionType):
    keyword = "map"


@dataclass(frozen=True, slots=True)
class TupleType:
    elements: tuple["Type", ...]

    def __str__(self) -> str:
        return f"tuple([{', '.join(map(str, self.elements))}])"


@dataclass(frozen=True, slots=True)
class ObjectType:
    attributes: dict[str, "Type"]

    def __str__(self) -> str:
        pairs = ", ".join(f"{name} = {kind}" for name, kind in self.attributes.items())
        return f"object({{{pairs}}})"


Type = Primitive | CollectionType | TupleType | ObjectType

STRING = Primitive("string")
NUMBER = Primitive("number")
BOOL = Primitive("bool")
ANY = Primitive("any")
