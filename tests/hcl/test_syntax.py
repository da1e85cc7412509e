import codecs
from concurrent.futures import ThreadPoolExecutor

import pytest

from schedweb import hcl
from schedweb.hcl import nodes
from tests.hcl.helpers import evaluate_file, expression, refusal, value_of

JOB = """\
job /* the id */ "café" {
  größe = 4096-512 # spare some
  group web {
    count = "${var.copies}"
    meta { tier = upper(local["tier"]) }
  }
}
"""


def test_spans_cut_out_exactly_the_written_text():
    (job,) = hcl.parse(JOB).blocks
    size, group = job.body.items
    tier = group.body.blocks[0].body.attributes["tier"]
    spans = [job.header_span, job.labels[0].span, size.span, size.name_span, size.expression.span]
    spans += [group.labels[0].span, group.body.blocks[0].body.span, tier.expression.span]
    assert [JOB[span.start : span.end] for span in spans] == [
        'job /* the id */ "café"',
        '"café"',
        "größe = 4096-512",
        "größe",
        "4096-512",
        "web",
        '{ tier = upper(local["tier"]) }',
        'upper(local["tier"])',
    ]
    assert (tier.span.line, tier.span.column, job.span.end_line) == (5, 12, 7)


def test_references_are_found_inside_strings_and_calls():
    found = hcl.references(hcl.parse(JOB))
    assert [JOB[one.span.start : one.span.end] for one in found] == ["var.copies", 'local["tier"]']


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("var.n", "n"),
        ('"${var.n}"', "n"),
        ("(local.m)", "m"),
        ("var.n + 1", None),
        ("var.n.x", None),
    ],
)
def test_an_expression_that_only_names_a_variable_is_recognised(text, name):
    found = hcl.as_reference(expression(text))
    assert (found and found.name) == name


def test_blocks_keep_their_order_and_labels_their_escapes():
    blocks = hcl.parse('a "x\\ty" {}\nb {}\na z {}').blocks
    assert [(b.type, [label.value for label in b.labels]) for b in blocks] == [
        ("a", ["x\ty"]),
        ("b", []),
        ("a", ["z"]),
    ]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("4096-512", 3584),
        ("!!true", True),
        ("- -1", 1),
        ("/* c */ 1 /* d */ + 2 * 3", 7),
        ("(1\n\n- 2\n)", -1),
        ("({ a = [5] }\n.a\n[0])", 5),
        ('"$${"', "${"),
        ('"${\n1 }x"', "1x"),
        ("<<_END\n x\n_END", " x\n"),
        ("<<E\r\nx\r\nE\r", "x\r\n"),
        ("{ for x in [1] :\n x\n => x }", {"1": 1}),
    ],
)
def test_valid_forms_that_the_library_alone_refuses(text, value):
    assert value_of(text) == value


def test_keywords_are_ordinary_names():
    assert evaluate_file("for = 1\nin { if = 2 }\nnull = 3") == {
        "for": 1,
        "null": 3,
        "in": {"if": 2},
    }


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("a = 1 b = 2", 1, "line break after the value"),
        ("a = 1,\nb = 2", 1, "no commas"),
        ('network { port "x" {} }', 1, "one line holds one setting"),
        ("a { b = 1\n}", 1, "one line holds one setting"),
        ('job "x"\n{\n}', 1, "on the same line"),
        ("a {\n  x = 1 }", 2, "line break after the value"),
        ("a = 1\n\na = 2", 3, "already set, on line 1"),
        ('\na = "x\ny"', 2, "not closed on its line"),
        ('a = "\\d"', 1, "write two"),
        ("a = 1 +\n2", 1, "Expected a value"),
        ("a = true ? 1\nb = 2", 1, "condition is false"),
        ("a = { x = 1 y = 2 }", 1, "between the object's items"),
        ("a = {\n  x {}\n}", 2, "cannot hold blocks"),
        ("a = { for = 1 }", 1, "put it in quotes"),
        ("a = x.0.0", 1, "After a dot"),
        ("a = 1.2.3", 1, "use quotes"),
        ('a = [\n"x"\n"y"\n]', 3, "a comma"),
        ("a = [1,\nb = 2\nc = 3", 2, "an operator"),
        ("a = [1,\n,2,\n3]", 2, "Expected a value"),
        ("a = [\n1", 1, "never closed"),
        ('job "${x}" {}', 1, "label is fixed text"),
        ('a {\n  "b.c" = 1\n}', 2, "cannot be quoted"),
        ("a = <<E\nx\n${PORT:-80}\nE\n", 3, "write $${"),
        ("a = <<E\nx\n", 3, "heredoc on line 1 never ends"),
        ("a = << E\nx\nE\n", 1, "A heredoc starts with"),
        ('a = "%{ if true }x"', 1, "endif"),
        ('a = "%{ endfor }"', 1, "no open %{ for }"),
        ('a = "%{http_code}"', 1, "write %%{"),
        ("a {\n  b {\n}\n", 1, "never closed"),
        ('a {\n  b = %{"c"\n}\n', 2, "only work inside quotes"),
        ("a {}\n}\n", 2, "one too many"),
        ("/* a\nb = 1", 1, "never closed"),
    ],
)
def test_invalid_forms_are_refused_on_nomads_line(text, line, words):
    problem = refusal(hcl.parse, text)
    assert words in problem.message
    assert problem.line == line


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("a = \u201cx\u201d", "curly quote"),
        ('a = "x\u201d', "curly quote"),
        ("a =\u00a01", "no-break space"),
        ("a = 1\u200b", "zero width space"),
        ("a = 'x'", "double quotes"),
        ("a = {{ copies }}", "Jinja"),
        ("{% if web %}", "Jinja"),
        ("a = {{ .Copies }}", "Go template"),
        ("a = [[ .copies ]]", "Levant"),
        ('a = "[[ var "image" . ]]"', "nomad-pack"),
        ("a = ${copies}", "templatefile"),
        ("a = <%= @copies %>", "ERB"),
        ("<<<<<<< HEAD", "merge conflict"),
        ("apiVersion: v1", "YAML"),
    ],
)
def test_the_real_cause_is_named(line, cause):
    problem = refusal(hcl.parse, f"job {{\n{line}\n}}\n")
    assert cause in problem.message
    assert problem.line == 2


def test_a_terraform_file_is_named():
    assert "Terraform" in refusal(evaluate_file, 'resource "nomad_job" "a" {}').message


def test_every_bad_line_is_reported_at_once():
    with pytest.raises(hcl.HclError) as caught:
        hcl.parse('a = 1 2\nb {\n  c = [,]\n  d = "${}"\n  e = 1\n}\nf = 1 ? 2\n')
    assert [problem.line for problem in caught.value.diagnostics] == [1, 3, 4, 7]


def test_a_stray_character_is_named_first_as_in_nomad():
    assert refusal(hcl.parse, "a = 1 2\nb = 'x'\n").line == 2


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-16-le"),
        lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
        lambda text: text.encode("utf-32"),
        lambda text: text.replace("\n", "\r\n").replace("  ", "\t"),
        lambda text: "\ufeff" + text.rstrip(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(save):
    assert evaluate_file(save('a {\n  b = "5 € café" # c\n}\n')) == {"a": {"b": "5 € café"}}


def test_a_byte_order_mark_keeps_its_offset_but_takes_no_column():
    (attribute,) = hcl.parse("\ufeffa = 1").items
    assert (attribute.span.start, attribute.span.column) == (1, 1)


@pytest.mark.parametrize("data", [b"\x7fELF\x02\x00\x00\x00", b"\xff\xfea", 'a = "\ud800"'])
def test_what_is_not_text_is_refused(data):
    assert refusal(hcl.parse, data).line == 1


def test_a_long_sum_is_flat():
    node = expression("+".join(["1"] * 2000))
    assert isinstance(node, nodes.Binary)
    assert hcl.Scope().evaluate(node) == 2000


def test_threads_can_parse_at_once():
    texts = [JOB.replace("4096", str(number)) * 5 for number in range(40)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(hcl.parse, texts)) == [hcl.parse(text) for text in texts]


def test_a_string_left_open_inside_an_interpolation_is_traced_to_its_start():
    found = refusal(hcl.parse, 'a {\n  b = "${meta.tier\n  c = "web"\n}\n')
    assert "starts on line 2" in found.message
