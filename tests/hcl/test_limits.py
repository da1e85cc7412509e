import pytest

from schedweb import hcl
from tests.hcl.helpers import evaluate_file, refusal, value_of


def growing(first, step, times):
    """Locals, each made from the one before, which is @ in `step`."""
    lines = (f"a{n + 1} = {step.replace('@', f'local.a{n}')}\n" for n in range(times))
    return f"locals {{\na0 = {first}\n{''.join(lines)}}}\n"


LAUGHS = "a0: &a0 [1]\\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\\n" for n in range(40))
MEGABYTE = growing('"aaaaaaaaaaaaaaaa"', '"${@}${@}"', 16)
OVER_A_LIMIT = {
    "size": ("#" * (hcl.MAX_SOURCE_BYTES + 1), "1 MB"),
    "size in bytes": ("#" + "é" * (hcl.MAX_SOURCE_BYTES // 2), "1 MB"),
    "tokens": ("a = [" + "1," * 110_000 + "]", "symbols"),
    "one expression": ("a = 1" + "+1" * 13_000, "counted once"),
    "many forms": ("".join(f"a{n} = 1{'+1' * n}\n" for n in range(200)), "counted once"),
    "brackets": ("a = " + "[" * 65 + "]" * 65, "64 levels"),
    "blocks": ("a {\n" * 65 + "}\n" * 65, "64 levels"),
    "strings": ("a = " + '"${' * 65 + "1" + '}"' * 65, "64 levels"),
    "directives": ('a = "' + "%{if true}" * 500 + '"', "64 levels"),
    "conditionals": ("a = " + "true ? 1 : " * 500 + "1", "64 levels"),
    "negations": ("a = " + "!" * 500 + "true", "64 levels"),
    "splats": ("a = 1" + "[*]" * 500, "64 levels"),
    "nested locals": (growing("1", "[@]", 100), "64 levels"),
    "nested json": ('a = jsondecode("' + "[" * 5000 + '")', "64 levels"),
    "nested yaml": ('a = yamldecode("' + "[" * 200 + "]" * 200 + '")', "64 levels"),
    "doubling text": (growing('"ab"', '"${@}${@}"', 60), "limit"),
    "doubling list": (growing("[1]", "[@, @]", 60), "steps"),
    "doubling concat": (growing("[1]", "concat(@, @)", 60), "steps"),
    "loops": ("a = [for i in range(1000) : [for j in range(1000) : 1]]", "steps"),
    "setproduct": ("a = setproduct(range(1000), range(1000), range(1000))", "steps"),
    "format": ('a = format("%999999999d", 1)', "characters"),
    "indent": ('a = indent(1e9, "\\n")', "characters"),
    "replace": (MEGABYTE + 'a = replace(local.a16, "a", local.a16)', "characters"),
    "join": (MEGABYTE + "a = join(local.a16, range(1000))", "characters"),
    "yaml aliases": (f'a = yamldecode("{LAUGHS}")', "steps"),
    "inside try": ('a = try(format("%999999999d", 1), "")', "characters"),
    "dynamic": (
        'dynamic "a" {\nfor_each = setproduct(range(200), range(200))\ncontent {}\n}',
        "steps",
    ),
}


@pytest.mark.parametrize("name", OVER_A_LIMIT)
@pytest.mark.slow
def test_passing_a_limit_is_refused_with_a_place(name):
    text, words = OVER_A_LIMIT[name]
    with pytest.raises(hcl.LimitExceeded, match=words) as caught:
        evaluate_file(text)
    assert caught.value.diagnostics[0].line is not None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("range(1e9)", "1,024"),
        ('bcrypt("a", 31)', "limited to 12"),
        ("1e999999999", "400 digits"),
        ("1e300 * 1e300", "400 digits"),
    ],
)
def test_an_argument_over_its_limit_is_refused(text, words):
    assert words in refusal(value_of, text).message


@pytest.mark.parametrize(("opener", "closer"), [("(", ")"), ('"${', '}"'), ("max(", ")")])
def test_the_deepest_allowed_nesting_works(opener, closer):
    assert value_of(opener * hcl.MAX_DEPTH + "1" + closer * hcl.MAX_DEPTH) == 1


def test_a_pattern_that_would_backtrack_is_harmless():
    text = "a" * 200
    assert value_of(f'regex_replace("{text}", "(a+)+b", "")') == text
