"""Whatever the text, the outcome is a value or diagnostics that point into it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from schedweb import hcl
from tests.hcl.helpers import evaluate_file, expression, value_of

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)

SAMPLE = """\
variable "sites" {
  type    = list(object({ name = string }))
  default = [{ name = "a" }, { name = "b" }]
  validation {
    condition     = length(var.sites) > 0
    error_message = "Name one."
  }
}
locals { names = { for i, s in var.sites[*].name : s => i... if s != "" } }
job "x" {
  dynamic "group" {
    for_each = local.names
    labels   = [group.key]
    content {
      count = group.value.0 >= 1 ? -(-2) : 3 % 2 /* c */
      data  = <<-EOT
        %{ for n in [1] ~} ${format("%03d\\n", n)} $${a} ${attr.x["y"]} %{ endfor }
      EOT
    }
  }
}
"""
FRAGMENTS = st.sampled_from(
    [
        *'{}[]()",.=:?!-*/#\\$%~\n\r 0é\u201c',
        *["${", "%{", "~}", "<<E\n", "\nE\n", "...", "=>", "[*]", ".*", "/*", "::", "a = "],
        *[" for ", " in ", " if ", "else", "endif", "null", "var", "local", "1e9", "x"],
    ]
)
EDITS = st.lists(
    st.tuples(st.integers(0, len(SAMPLE)), st.integers(0, 6), FRAGMENTS | st.just("")), max_size=3
)
TEXTS = st.sampled_from(
    ["", "a", "%s %5.2f", "1", "10.0.0.0/8", "2024-01-01T00:00:00Z", "a: [1]", "a,b\n1,2", "(", "~"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-3, 70) | st.integers() | TEXTS | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=6,
)


def assert_value_or_diagnostics(text):
    try:
        evaluate_file(text)
    except hcl.HclError as refused:
        problems = refused.diagnostics
    else:
        return
    assert problems
    for problem in problems:
        assert 0 <= problem.span.start <= problem.span.end <= len(text)
        assert problem.line >= 1
        assert problem.column >= 1


def test_the_sample_is_valid():
    assert evaluate_file(SAMPLE)["job x"]["group b"]["count"] == 2


@seeded
@given(st.text() | st.binary() | st.lists(FRAGMENTS).map(lambda parts: "a = " + "".join(parts)))
@pytest.mark.slow
def test_arbitrary_text(text):
    assert_value_or_diagnostics(text)


@seeded
@given(EDITS)
def test_mutated_text(edits):
    text = SAMPLE
    for position, removed, added in edits:
        text = text[:position] + added + text[position + removed :]
    assert_value_or_diagnostics(text)


@settings(seeded, max_examples=100)
@given(st.lists(VALUES, max_size=3))
@pytest.mark.slow
def test_any_function_with_any_arguments(arguments):
    for name in set(hcl.Scope.function_names) - {"bcrypt"}:
        scope = hcl.Scope().bind({"arguments": arguments})
        try:
            result = scope.evaluate(expression(f"{name}(arguments...)"))
        except hcl.HclError as refused:
            result = refused.diagnostics[0].text
        assert json.dumps(hcl.to_plain(result), ensure_ascii=False).encode()


@seeded
@given(VALUES)
def test_json_and_yaml_give_back_what_they_were_given(data):
    inputs = hcl.Inputs(typed={"a": data})
    trips = "[var.a, jsondecode(jsonencode(var.a)), yamldecode(yamlencode(var.a))]"
    original, *returned = value_of(trips, 'variable "a" {}', inputs)
    assert returned == [original, original]
