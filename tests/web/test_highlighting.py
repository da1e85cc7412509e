import html
import re

import pytest
from django.utils.html import strip_tags

from schedweb.web.highlighting import highlighted


def coloured(text):
    found = re.findall(r'<span class="syntax-(\w+)">(.*?)</span>', "".join(lines_of(text)))
    return [(kind, html.unescape(token).strip()) for kind, token in found]


def lines_of(text):
    return highlighted(text.split("\n"))


def test_blocks_strings_numbers_and_comments_are_told_apart():
    assert coloured('task "a#b" { # why\n  port80 = 80\n}') == [
        ("keyword", "task"),
        ("string", '"a#b"'),
        ("comment", "# why"),
        ("constant", "80"),
    ]


def test_a_string_ends_at_its_own_quote():
    assert coloured('x = ["a", 1.5, var.b, "c"]') == [
        ("string", '"a"'),
        ("constant", "1.5"),
        ("reference", "var.b"),
        ("string", '"c"'),
    ]


def test_json_is_coloured_as_json():
    (line,) = highlighted(['{"Count": 2}'], "json")
    assert re.findall(r"syntax-(\w+)", line) == ["label", "constant"]


def test_a_heredoc_is_a_string_on_each_of_its_lines_and_no_further():
    assert coloured("data = <<-EOT\n# 1\n  EOT\nx = 2") == [
        ("string", "EOT"),
        ("string", "# 1"),
        ("string", "EOT"),
        ("constant", "2"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        'a = "<script>" <b> # </span>',
        '"open\\',
        "/* open\n&amp;",
        "<<A\r\nb\r\n",
        "\n\n",
        "",
        "a = <<A\nb = 1\nc",
        "\ufeff\ta\r",
        pytest.param("#" + "<" * 250_000 + "\nx", id="long"),
    ],
)
def test_the_text_stays_as_it_is_line_by_line(text):
    assert [html.unescape(strip_tags(line)) for line in lines_of(text)] == text.split("\n")
