"""Long lists and objects are parsed in parts, by a parser that was compiled beforehand."""

import pytest

from schedweb import hcl
from schedweb.hcl.syntax import grammar, library
from tests.hcl.helpers import refusal, value_of

MANY = ", ".join(map(str, range(100)))
PAIRS = "\n".join(f"k{n} = {n}" for n in range(100))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"[{MANY}]", list(range(100))),
        (f"[{MANY},][99] + 1", 100),
        (f"[{MANY}, 1 + 1, [{MANY}]][101][7]", 7),
        (f"[for n in [{MANY}] : n if n < 2]", [0, 1]),
        (f"max([{MANY}]...)", 99),
        (f"{{\n{PAIRS}\n}}", {f"k{n}": n for n in range(100)}),
        (f"{{\n{PAIRS}, k1 = 5}}.k1", 5),
        (f"length([{'1,' * 20_000}])", 20_000),
    ],
    ids=range(8),
)
def test_a_long_collection_has_the_value_of_all_its_items(text, expected):
    assert hcl.to_plain(value_of(text)) == expected


@pytest.mark.parametrize(
    ("tail", "message"),
    [
        (",\n, 1]", 'Expected a value, but found ",".'),
        (",\n1 +, 2]", 'Expected a value, but found ",".'),
        (",\n1 +]", 'Expected a value, but found "]".'),
    ],
)
def test_a_fault_in_a_long_list_is_found_where_it_is(tail, message):
    found = refusal(hcl.parse, f"a = [{MANY}{tail}")
    assert (found.message, found.line) == (message, 2)


def test_the_compiled_parser_is_current():
    assert library.compiled_parser(), "Run scripts/compile_grammar.py"


@pytest.mark.slow
def test_with_another_grammar_installed_the_library_compiles_its_own(monkeypatch):
    text = f"b c {{}}\nd = [for n in x.y[*].z : f(n, [{MANY}]) if !n]\na = 1 + 2 * 3\n"
    expected = hcl.parse(text)
    monkeypatch.setattr(library, "_grammar", lambda: b"another")
    monkeypatch.setattr(library, "_parser", library._parser.__wrapped__)
    monkeypatch.setattr(grammar, "_parse_short", grammar._parse)
    assert library.compiled_parser() is None
    assert hcl.parse(text) == expected
