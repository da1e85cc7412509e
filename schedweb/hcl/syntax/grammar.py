"""The one place that calls python-hcl2."""

import threading
from functools import cache, lru_cache

import hcl2
from lark import Token as LarkToken
from lark import Tree, UnexpectedInput, UnexpectedToken

from schedweb.hcl.diagnostics import HclError, error
from schedweb.hcl.source import Source
from schedweb.hcl.syntax.mask import OPERAND_ENDS, SLOT, Mask, describe_token

RawTree = Tree[LarkToken]

SHORT_MASK = 64
_loading = threading.Lock()


def parse_mask(source: Source, mask: Mask) -> list[RawTree]:
    """The library's tree for each attribute and block in the mask."""
    with _loading:
        _load_grammar()
    text = mask.text()
    try:
        return _parse_short(text) if len(mask.tokens) <= SHORT_MASK else _parse(text)
    except UnexpectedInput as problem:
        raise _reword(source, mask, _refused_index(text, problem)) from None


def subtrees(tree: RawTree) -> list[RawTree]:
    return [
        child
        for child in tree.children
        if not isinstance(child, LarkToken) and child.data != "new_line_or_comment"
    ]


@cache
def _load_grammar() -> None:
    """The first parse builds the library's parser and writes its cache file: once is enough."""
    _parse("")


def _parse(text: str) -> list[RawTree]:
    (body,) = subtrees(hcl2.parses_to_tree(text))
    return subtrees(body)


# Masks repeat: every ${a.b} has the same one, as has every block of two plain settings.
_parse_short = lru_cache(maxsize=256)(_parse)


def _refused_index(text: str, problem: UnexpectedInput) -> int:
    if isinstance(problem, UnexpectedToken) and problem.token.type == "$END":
        return len(text) // SLOT
    # The library counts the spaces before = and : as part of them, so round up.
    return -(-(problem.pos_in_stream or 0) // SLOT)


def _reword(source: Source, mask: Mask, index: int) -> HclError:
    """Past the mask's last token is the end of an expression, which is blamed on that token."""
    token = mask.tokens[min(index, len(mask.tokens) - 1)]
    found = describe_token(token) if index < len(mask.tokens) else "nothing more"
    wanted = _wanted(mask.stand_ins[:index])
    message = (
        f"Expected {wanted}, but found {found}." if wanted else f"Did not expect {found} here."
    )
    return error(message, source.span(token.start, token.end))


def _wanted(before: list[str]) -> str | None:
    """What should have come next, judged by the stand-ins so far."""
    if before[-1] == ".":
        return "a name after the dot"
    if before[-1] not in OPERAND_ENDS:
        return "a value"
    level = _current_level(before)
    if level.count("?") > level.count(":"):
        return '":" and the value for when the condition is false'
    if "for" in level and ":" not in level:
        return '":" after the collection' if "in" in level else '"in"'
    if level[:2] == ["{", "for"]:
        return None if "=>" in level else '"=>" between the key and the value'
    if level[0] == "{" and level[-2] in ("{", ","):
        return "= and a value after the key"
    return None


def _current_level(before: list[str]) -> list[str]:
    """The stand-ins since the innermost open bracket, less what is inside closed ones."""
    levels: list[list[str]] = [[]]
    for stand_in in before:
        if stand_in in ("(", "[", "{"):
            levels.append([])
        elif stand_in in (")", "]", "}"):
            levels.pop()
        levels[-1].append(stand_in)
    return levels[-1]
