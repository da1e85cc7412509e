"""JSON text as plain data, in which every object knows where its members were written."""

import json
import re
from collections.abc import Iterator
from typing import Any

from schedweb import hcl
from schedweb.hcl.json_text import fault
from schedweb.hcl.limits import MAX_DEPTH, MAX_TOKENS
from schedweb.jobspec.decode.limits import too_much

_TOKEN = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[{}\[\]]|[^\s"{}\[\],:]++', re.DOTALL)
_LONGEST_NUMBER = 100


class Located(dict[str, Any]):
    """`spans` has each member's place, and the opening brace's under ""."""

    spans: dict[str, hcl.Span]


def read_json(text: str) -> object:
    """Raises HclError, with the place, if it is not JSON."""
    source = hcl.read_source(text)
    _check_size(text, source)
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        span = source.span(error.pos, min(error.pos + 1, len(text)))
        raise hcl.error(f"This is not valid JSON: {fault(error)}.", span) from None
    tokens = _TOKEN.finditer(text)
    return _value(next(tokens), tokens, source)


def _check_size(text: str, source: hcl.Source) -> None:
    depth = 0
    for count, token in enumerate(_TOKEN.finditer(text), 1):
        if count > MAX_TOKENS:
            raise too_much(f"{MAX_TOKENS:,} tokens", source.span(*token.span()))
        first = text[token.start()]
        depth += (first in "{[") - (first in "}]")
        if depth > MAX_DEPTH:
            raise too_much(f"{MAX_DEPTH} levels of nesting", source.span(*token.span()))
        if first in "-0123456789" and token.end() - token.start() > _LONGEST_NUMBER:
            raise too_much(f"{_LONGEST_NUMBER} digits in a number", source.span(*token.span()))


def _value(first: re.Match[str], tokens: Iterator[re.Match[str]], source: hcl.Source) -> object:
    if first[0] == "[":
        items = []
        while (token := next(tokens))[0] != "]":
            items.append(_value(token, tokens, source))
        return items
    if first[0] != "{":
        return json.loads(first[0])
    members = Located()
    members.spans = {"": source.span(*first.span())}
    while (key := next(tokens))[0] != "}":
        name, token = json.loads(key[0]), next(tokens)
        members.spans[name] = source.span(key.start(), token.end())
        members[name] = _value(token, tokens, source)
    return members
