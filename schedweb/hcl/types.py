"""HCL's types, which variables declare and conversions aim at."""

from typing import ClassVar

import msgspec


class Primitive(msgspec.Struct, frozen=True):
    name: str

    def __str__(self) -> str:
        return self.name


class CollectionType(msgspec.Struct, frozen=True):
    """Any number of values of one type."""

    keyword: ClassVar[str]
    element: "Type"

    def __str__(self) -> str:
        return f"{self.keyword}({self.element})"


class ListType(CollectionType, frozen=True):
    keyword = "list"


class SetType(CollectionType, frozen=True):
    keyword = "set"


class MapType(CollectionType, frozen=True):
    keyword = "map"


class TupleType(msgspec.Struct, frozen=True):
    elements: tuple["Type", ...]

    def __str__(self) -> str:
        return f"tuple([{', '.join(map(str, self.elements))}])"


class ObjectType(msgspec.Struct, frozen=True):
    attributes: dict[str, "Type"]

    def __str__(self) -> str:
        pairs = ", ".join(f"{name} = {kind}" for name, kind in self.attributes.items())
        return f"object({{{pairs}}})"


Type = Primitive | CollectionType | TupleType | ObjectType

STRING = Primitive("string")
NUMBER = Primitive("number")
BOOL = Primitive("bool")
ANY = Primitive("any")
