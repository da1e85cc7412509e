"""Reading a type, such as `map(list(string))`, from the expression that spells it."""

from schedweb.hcl import nodes
from schedweb.hcl.diagnostics import did_you_mean, error, quote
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

_PRIMITIVES = {kind.name: kind for kind in (STRING, NUMBER, BOOL, ANY)}
_COLLECTIONS = {"list": ListType, "set": SetType, "map": MapType}
_EXAMPLES = {
    **{name: f"{name}(string)" for name in _COLLECTIONS},
    "tuple": "tuple([string, number])",
    "object": "object({ name = string })",
}


def read_type(node: nodes.Expression) -> Type:
    match node:
        case nodes.Name(name=name) if name in _PRIMITIVES:
            return _PRIMITIVES[name]
        case nodes.Call(name=name, arguments=(element,)) if name in _COLLECTIONS:
            return _COLLECTIONS[name](read_type(element))
        case nodes.Call(name="tuple", arguments=(nodes.TupleExpression(items=items),)):
            return TupleType(tuple(map(read_type, items)))
        case nodes.Call(name="object", arguments=(nodes.ObjectExpression(items=pairs),)):
            return ObjectType({_attribute_name(key): read_type(kind) for key, kind in pairs})
        case nodes.Call(name="optional"):
            raise error("optional() is Terraform's: in Nomad every key is required.", node.span)
        case nodes.Name(name=name) | nodes.Call(name=name):
            if name in _EXAMPLES:
                raise error(f"Say what the {name} holds, as in {_EXAMPLES[name]}.", node.span)
            suggestion = did_you_mean(name, [*_PRIMITIVES, *_EXAMPLES])
            raise error(f"{quote(name)} is not a type.", node.span, suggestion)
    raise error("Expected a type, with no quotes, such as string or list(number).", node.span)


def _attribute_name(key: nodes.Expression) -> str:
    match key:
        case nodes.Literal(value=str(name)) if len(name) == key.span.end - key.span.start:
            return name
    raise error("The keys of an object type are plain names, with no quotes.", key.span)
