import pytest

from schedweb import hcl
from schedweb.hcl import Inputs, VarFile
from tests.hcl.helpers import refusal, value_of


def variable(body=""):
    return f'variable "copies" {{\n{body}\n}}\n'


def validation(condition="var.copies > 0", message="Too few."):
    return f'validation {{\ncondition = {condition}\nerror_message = "{message}"\n}}'


@pytest.mark.parametrize(
    ("body", "text", "value"),
    [
        ("", "7", "7"),
        ("default = 1", "7", 7),
        ('default = "a"', '["b"]', '["b"]'),
        ("default = null", "[1]", [1]),
        ("type = bool", "true", True),
        ("type = list(string)", '["b",\n 2]', ["b", "2"]),
        ("type = set(number)", "[2, 1, 2]", [1, 2]),
        ("type = map(string)", '{"a": 1}', {"a": "1"}),
        ("type = object({ a = number })", '{ a = "1", b = 2 }', {"a": 1}),
    ],
)
def test_given_text_is_read_by_the_variables_type(body, text, value):
    assert value_of("var.copies", variable(body), Inputs(values={"copies": text})) == value


def test_json_data_can_be_given():
    inputs = Inputs(typed={"copies": {"a": [1.5, True]}})
    found = value_of("var.copies", variable("type = map(list(string))"), inputs)
    assert found == {"a": ["1.5", "true"]}


def test_values_beat_files_which_beat_the_environment():
    declared = "variables {\n" + "".join(f'{name} = "default"\n' for name in "abcde") + "}"
    inputs = Inputs(
        values={"a": "value"},
        var_files=[
            VarFile("one.hcl", 'a = "one"\nb = "one"\nc = "one"'.encode("utf-16")),
            VarFile("two.json", '{"a": "two", "b": "two", "//": "a comment"}'),
        ],
        environment={f"NOMAD_VAR_{name}": "env" for name in "abcdz"} | {"e": "env"},
    )
    assert value_of("values(var)", declared, inputs) == ["value", "two", "one", "env", "default"]


def test_unset_variables_are_listed_for_a_form():
    text = variable('type = list(number)\ndescription = "How many."') + 'variable "any" {}\n'
    module = hcl.load(hcl.parse(text + "locals { n = var.copies }"))
    assert [(one.name, one.type, one.description) for one in module.unset] == [
        ("copies", hcl.ListType(hcl.NUMBER), "How many."),
        ("any", None, ""),
    ]
    assert [problem.line for problem in module.diagnostics] == [1, 5]
    assert '"copies" (list(number))' in module.diagnostics[0].message


@pytest.mark.parametrize(
    ("body", "line", "words"),
    [
        ("type = any", 2, "exact type"),
        ("type = list", 2, "list(string)"),
        ('type = "string"', 2, "no quotes"),
        ("type = strng", 2, 'Did you mean "string"?'),
        ("type = object({ a = optional(string) })", 2, "Terraform"),
        ("defualt = 1", 2, 'Did you mean "default"?'),
        ('default = upper("a")', 2, "cannot call functions"),
        ('default = "${attr.x}"', 2, 'cannot refer to "attr"'),
        ('type = list(number)\ndefault = [1, "x"]', 3, 'in element 1, "x" is not a number'),
        ("default = 0\n" + validation(), 2, "Too few."),
        ("default = 1\n" + validation(condition="true"), 4, "must test var.copies"),
        ("default = 1\n" + validation(condition="var.copies > least"), 4, "nothing else"),
        ("default = 1\n" + validation(condition="var.copies"), 4, "true or false"),
        ("default = 1\n" + validation(message=""), 5, "cannot be empty"),
        ("default = 0\n" + validation(message="too few"), 2, "too few"),
    ],
)
def test_a_bad_declaration_is_refused(body, line, words):
    problem = refusal(value_of, "1", variable(body))
    assert words in problem.text
    assert problem.line == line


def test_only_the_last_value_is_validated():
    declared = variable("default = 0\n" + validation())
    assert value_of("var.copies", declared, Inputs(values={"copies": "3"})) == 3


def test_a_variable_is_declared_once():
    assert "on line 1" in refusal(value_of, "1", variable("default = 1") * 2).message


@pytest.mark.parametrize(
    ("inputs", "words", "file"),
    [
        (Inputs(values={"copies": "many"}), '"many" is not a number', ""),
        (Inputs(values={"copys": "1"}), 'Did you mean "copies"?', None),
        (Inputs(var_files=[VarFile("v", 'copies = "x"')]), "not a number", "v"),
        (Inputs(var_files=[VarFile("v", "other = 1")]), "no such variable", "v"),
        (Inputs(var_files=[VarFile("v", variable())]), "declared in the job file", "v"),
        (Inputs(var_files=[VarFile("v.json", "{")]), "not valid JSON", "v.json"),
        (Inputs(var_files=[VarFile("v.json", "[]")]), "one object", "v.json"),
    ],
)
def test_a_bad_input_is_refused_in_the_file_it_came_from(inputs, words, file):
    problem = refusal(value_of, "1", variable("default = 1"), inputs)
    assert words in problem.text
    assert (problem.span and problem.span.file) == file


def test_a_misspelt_reference_gets_a_suggestion():
    assert refusal(value_of, "var.copes", variable("default = 1")).suggestion == "copies"
    assert refusal(value_of, "{ memory = 1 }.memroy").suggestion == "memory"
    assert refusal(value_of, 'uper("a")').suggestion == "upper"


def test_locals_come_in_any_order():
    chain = "".join(f"a{number} = local.a{number + 1} + 1\n" for number in range(1500))
    assert value_of("local.a0", f"locals {{\n{chain}}}\nlocals {{ a1500 = 0 }}") == 1500


@pytest.mark.parametrize(
    "definitions", ['a = local["${"b"}"]\nb = 1', "b = true ? 1 : local.a\na = local.b"]
)
def test_locals_whose_order_shows_only_when_evaluated(definitions):
    assert value_of("local.a", f"locals {{\n{definitions}\n}}") == 1


def test_a_cycle_of_locals_is_one_error():
    module = hcl.load(hcl.parse("locals {\na = local.b\nb = local.a\nc = local.b\n}"))
    assert [problem.message for problem in module.diagnostics] == [
        'The local "a" depends on itself.'
    ]


def test_a_local_defined_twice_takes_the_later_value_with_a_warning():
    text = "locals { a = 1 }\nlocals { a = 2 }"
    assert value_of("local.a", text) == 2
    assert [(d.severity, d.line) for d in hcl.load(hcl.parse(text)).diagnostics] == [("warning", 2)]
