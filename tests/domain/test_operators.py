import pytest

from schedweb.domain.job import Constraint
from schedweb.domain.operators import holds, operand_problem, switches_on


@pytest.mark.parametrize(
    ("left", "operator", "right", "expected"),
    [
        ("1", "=", "1.0", False),
        ("a", "is", "a", True),
        (None, "=", "", False),
        (None, "!=", "db", True),
        (None, "not", "", False),
        ("8", ">", "10", False),
        ("9.5", "<", "1e1", True),
        ("r2", ">", "r10", True),
        ("9007199254740993", ">", "9007199254740992", True),
        ("1_0", "<", "2", True),
        (None, "<", "1", False),
        ("", "is_set", "", True),
        (None, "is_not_set", "", True),
        ("web-12", "regexp", r"\d\d", True),
        ("web", "regexp", "(", False),
        ("c, a,b", "set_contains", "a ,c", True),
        ("ab", "set_contains_all", "a", False),
        ("a,b", "set_contains_any", "z, b", True),
        ("v1.10", "version", "> 1.9.9, < 2", True),
        ("2.1.0+build", "version", "2.1", True),
        ("1.9.0", "version", "~> 1.2", True),
        ("2.0.0", "version", "~> 1.2", False),
        ("1.3.0", "version", "~> 1.2.3", False),
        ("1.3.0-beta1", "version", ">= 0.6.1", False),
        ("1.3.0-beta1", "semver", ">= 0.6.1", True),
        ("1.3.0-beta.10", "version", ">= 1.3.0-beta.9", True),
        ("1.3.0-rc1", "semver", "< 1.3.0", True),
        ("1.3.0", "version", "~> 1.3.0-rc1", False),
        ("1.3.0-rc1", "version", "!= 1.2", True),
        ("new", "version", "!= 1.2", False),
    ],
)
def test_operator(left, operator, right, expected):
    assert holds(operator, left, right) is expected


@pytest.mark.parametrize(
    ("operator", "value", "word"),
    [("regexp", "(", "RE2"), ("version", "newest", "range"), ("semver", "~> 1.2", "~>")],
)
def test_an_operand_that_cannot_be_read_is_explained(operator, value, word):
    assert word in operand_problem(operator, value)


@pytest.mark.parametrize(
    ("value", "on"),
    [("", True), ("true", True), ("no", True), ("false", False), ("0", False), ("F", False)],
)
def test_distinct_hosts_is_off_only_for_false_boolean_text(value, on):
    assert switches_on(Constraint(operator="distinct_hosts", value=value)) is on
