import pytest

from schedweb import hcl
from tests.hcl.helpers import evaluate_file, expression, refusal


def test_dynamic_blocks_nest_and_see_the_outer_iterator():
    text = """
    dynamic "group" {
      for_each = { web = [80, 443], db = [] }
      labels   = ["${group.key}-tier"]
      content {
        dynamic "port" {
          for_each = group.value
          iterator = p
          labels   = [p.key]
          content { name = "${group.key}:${p.value}" }
        }
      }
    }
    """
    assert list(evaluate_file(text).items()) == [
        ("group db-tier", {}),
        ("group web-tier", {"port 0": {"name": "web:80"}, "port 1": {"name": "web:443"}}),
    ]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("content {}", 'needs "for_each"'),
        ("for_each = [1]", "one content block"),
        ("for_each = 3\ncontent {}", "can be looped over"),
        ("for_each = null\ncontent {}", "can be looped over"),
        ('for_each = [1]\niterator = "i"\ncontent {}', "no quotes"),
        ('for_each = [1]\nlabels = "a"\ncontent {}', "in brackets"),
        ("for_each = [1]\nlabels = [[]]\ncontent {}", "Expected text"),
        ("for_each = [1]\nlabel = []\ncontent {}", 'Did you mean "labels"?'),
    ],
)
def test_a_bad_dynamic_block_is_refused(body, words):
    assert words in refusal(evaluate_file, f'dynamic "group" {{\n{body}\n}}').text


def test_a_bound_name_is_seen_only_in_the_new_scope():
    outer = hcl.Scope()
    inner = outer.bind({"count": {"index": 3}})
    assert inner.evaluate(expression("count.index")) == 3
    assert outer.evaluate(expression("count.index")) == "${count.index}"


def test_the_brace_that_nomad_repeats_is_warned_of():
    module = hcl.load(hcl.parse(""))
    assert module.scope.evaluate(expression('"{${a}} ${b}"')) == "{${a}}} ${b}"
    assert [(d.severity, d.column) for d in module.diagnostics] == [("warning", 9)]
