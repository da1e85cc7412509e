"""The expressions of Nomad's `?filter=`, such as `ParentID == "" and Periodic is not nil`."""

import json
import re
from collections.abc import Callable

import re2

from schedweb.domain.errors import Refused
from schedweb.formats.nomad.wire import Document

Filter = Callable[[Document], bool]
MAX_LENGTH = 4096
MAX_DEPTH = 32
_LOOP_DEPTH = 12  # what `any` and `all` count for, so that only two can nest

_TOKEN = re.compile(r'\s*("(?:[^"\\]|\\.)*"|`[^`]*`|[=!]=|[()\[\]{}]|[\w./:-]+|\S)')
_QUOTES = ('"', "`")
_OPERAND = re.compile(r'["`].|[\w./:-]', re.DOTALL)


def read_filter(text: str) -> Filter:
    """Raises Refused, as does the filter itself when it names a field that a document lacks."""
    return _Parser(text).whole()


def required_values(text: str) -> dict[str, str]:
    """Fields that have a known text in every document that passes, by which to narrow a search."""
    parser = _Parser(text)
    parser.whole()
    return parser.required


class _Parser:
    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise Refused(f"The filter is longer than {MAX_LENGTH:,} characters.")
        self._left: list[str] = _TOKEN.findall(text)[::-1]
        self.required: dict[str, str] = {}

    def whole(self) -> Filter:
        test = self._either(0)
        if self._left:
            raise self._unexpected('"and", "or" or its end')
        return test

    def _either(self, depth: int) -> Filter:
        tests = [self._both(depth)]
        while self._takes("or"):
            tests.append(self._both(depth))
            if depth == 0:
                self.required.clear()
        return lambda document: any(test(document) for test in tests)

    def _both(self, depth: int) -> Filter:
        tests = [self._single(depth)]
        while self._takes("and"):
            tests.append(self._single(depth))
        return lambda document: all(test(document) for test in tests)

    def _single(self, depth: int) -> Filter:
        if depth > MAX_DEPTH:
            raise Refused("The filter is nested too deeply.")
        if self._takes("not"):
            inner = self._single(depth + 1)
            return lambda document: not inner(document)
        if self._takes("("):
            return self._up_to(")", depth)
        for word, quantifier in (("any", any), ("all", all)):
            if self._takes(word):
                return self._over_items(quantifier, depth)
        return self._comparison(depth)

    def _up_to(self, closer: str, depth: int) -> Filter:
        test = self._either(depth + 1)
        self._expect(closer)
        return test

    def _over_items(self, quantifier: Callable[[list[bool]], bool], depth: int) -> Filter:
        """`any TaskGroups as group { group.Count == 0 }`"""
        path = self._path(self._operand())
        self._expect("as")
        name = self._operand()
        self._expect("{")
        test = self._up_to("}", depth + _LOOP_DEPTH)

        def holds(document: Document) -> bool:
            items = _look_up(document, path)
            listed = items if isinstance(items, list | tuple | dict) else ()
            return quantifier([test(document | {name: item}) for item in listed])

        return holds

    def _comparison(self, depth: int) -> Filter:
        first = self._operand()
        path = self._path(first)
        asks_state = self._takes("is")
        negated = self._takes("not")
        test: Callable[[object], bool]
        if asks_state:
            test = _is_nil if self._expect("nil", "empty") == "nil" else _is_empty
        else:
            signs = () if negated else ("==", "!=")
            operator = self._expect(*signs, "in", "contains", "matches")
            negated |= operator == "!="
            second = self._operand()
            if operator == "in":
                path, second = self._path(second), first
            test = _TESTS[operator](_unquoted(second))
            if operator == "==" and depth == 0 and len(path) == 1:
                self.required[path[0]] = _unquoted(second)
        return lambda document: test(_look_up(document, path)) != negated

    def _path(self, first: str) -> list[str]:
        """`Meta.rack`, `Meta["rack"]` and `"/Meta/rack"` name the same field."""
        quoted = first.startswith(_QUOTES)
        path = _unquoted(first).removeprefix("/").split("/") if quoted else first.split(".")
        while self._takes("["):
            path.append(_unquoted(self._operand()))
            self._expect("]")
            if self._left and self._left[-1].startswith("."):
                path += self._left.pop()[1:].split(".")
        return path

    def _operand(self) -> str:
        if not self._left or not _OPERAND.match(self._left[-1]):
            raise self._unexpected("a field or a value")
        return self._left.pop()

    def _takes(self, word: str) -> bool:
        return self._left[-1:] == [word] and bool(self._left.pop())

    def _expect(self, *words: str) -> str:
        if not self._left or self._left[-1] not in words:
            raise self._unexpected(" or ".join(f'"{word}"' for word in words))
        return self._left.pop()

    def _unexpected(self, wanted: str) -> Refused:
        found = f"has {self._left[-1]}" if self._left else "ends"
        return Refused(f"The filter {found} where it needs {wanted}.")


def _unquoted(token: str) -> str:
    if not token.startswith('"'):
        return token.strip("`")
    try:
        return str(json.loads(token)).encode().decode()
    except ValueError:
        raise Refused(f"The filter has a bad escape in {token}.") from None


def _look_up(document: Document, path: list[str]) -> object:
    if path[0] not in document:
        raise Refused(f'The filter names "{path[0]}". The fields are: {", ".join(document)}.')
    value: object = document
    for step in path:
        if isinstance(value, list | tuple):
            value = {str(position): item for position, item in enumerate(value)}
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _text(value: object) -> str | None:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str | int | float) else None


def _is_nil(value: object) -> bool:
    return value is None


def _is_empty(value: object) -> bool:
    return not value


def _equals(wanted: str) -> Callable[[object], bool]:
    return lambda value: _text(value) == wanted


def _contains(wanted: str) -> Callable[[object], bool]:
    def test(value: object) -> bool:
        if isinstance(value, list | tuple | dict):
            return wanted in map(_text, value)
        return isinstance(value, str) and wanted in value

    return test


def _matches(wanted: str) -> Callable[[object], bool]:
    options = re2.Options()
    options.log_errors = False
    try:
        pattern = re2.compile(wanted, options)
    except re2.error:
        raise Refused(f'The filter has a bad regular expression: "{wanted}".') from None
    return lambda value: isinstance(value, str) and pattern.search(value) is not None


_TESTS = {"==": _equals, "!=": _equals, "in": _contains, "contains": _contains, "matches": _matches}
