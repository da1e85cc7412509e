"""Having the library parse masks, and putting its refusals into words."""

from functools import lru_cache

from lark import Token as LarkToken
from lark import UnexpectedInput, UnexpectedToken

from schedweb.hcl.diagnostics import HclError, error
from schedweb.hcl.limits import MAX_DISTINCT_TOKENS, exceeded
from schedweb.hcl.source import Source
from schedweb.hcl.syntax.library import RawTree, parse_to_tree
from schedweb.hcl.syntax.mask import OPERAND_ENDS, SHORT_MASK, SLOT, Mask, describe_token


class Grammar:
    """Parses one file's masks. The library is slow, so it sees each different mask once."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._trees: dict[tuple[str, ...], list[RawTree]] = {}
        self._tokens_left = MAX_DISTINCT_TOKENS

    def parse(self, mask: Mask) -> list[RawTree]:
        """The library's tree for each attribute and block in the mask."""
        form = tuple(mask.stand_ins)
        if (trees := self._trees.get(form)) is None:
            trees = self._trees[form] = self._parse_new(mask)
        return trees

    def _parse_new(self, mask: Mask) -> list[RawTree]:
        self._tokens_left -= len(mask.tokens)
        if self._tokens_left < 0:
            raise exceeded(
                f"The expressions up to here have more than {MAX_DISTINCT_TOKENS:,} names, values "
                "and symbols, the limit. Those of the same form are counted once.",
                self.source.span(mask.tokens[0].start, mask.tokens[0].end),
            )
        text = mask.text()
        try:
            return _parse_short(text) if len(mask.tokens) <= SHORT_MASK else _parse(text)
        except UnexpectedInput as problem:
            raise _reword(self.source, mask, _refused_index(text, problem)) from None


def subtrees(tree: RawTree) -> list[RawTree]:
    return [
        child
        for child in tree.children
        if not isinstance(child, LarkToken) and child.data != "new_line_or_comment"
    ]


def position(tree: RawTree, side: int) -> int:
    """Where in its mask the tree's first token (side 0) or its last (side -1) stands."""
    child = tree.children[side]
    while not isinstance(child, LarkToken):
        child = child.children[side]
    return (child.start_pos or 0) // SLOT


def _parse(text: str) -> list[RawTree]:
    (body,) = subtrees(parse_to_tree(text))
    return subtrees(body)


# Masks repeat between files too: every ${a.b} has the same one.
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
