"""`schedweb plan` on a repository, as a pipeline runs it."""

import json
import re
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from typer.testing import CliRunner

from schedweb.advice.gate.report import FileReport, GateReport
from schedweb.cli.main import app
from schedweb.cli.plan_markdown import markdown
from tests.api.calling import Api, job_file

NODES = 'node "n" {\n  cpu = 4000\n  memory = 4096\n}\n'
SECRET = "hunter2"
WITH_VARIABLE = 'variable "copies" {\n  default = 1\n}\n' + job_file("{}", count="var.copies")


def variable_job(id):
    return WITH_VARIABLE.replace('"{}"', f'"{id}"')


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()
    (tmp_path / "nodes.hcl").write_text(NODES)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content if type(content) is bytes else content.encode())

    return write


def plan(*arguments, cluster="nodes.hcl", fixes=0, **options):
    command = ["plan", *arguments, "--cluster", cluster, "--fix-seconds", str(fixes)]
    return CliRunner().invoke(app, command, catch_exceptions=False, **options)


def reported(field, *arguments, **options):
    report = json.loads(plan(*arguments, "--format", "json", **options).stdout)
    return {each["file"]: each[field] for each in report["files"]}


def test_jobs_are_told_from_the_rest_of_a_repository(write):
    task = {"Name": "t", "Driver": "docker"}
    as_json = {"Job": {"ID": "e", "TaskGroups": [{"Name": "g", "Tasks": [task]}]}}
    jobs = {
        "a.nomad.hcl": job_file("a"),
        "deep/b.nomad": job_file("b"),
        "deep/c.hcl": job_file("c").replace("\n", "\r\n").encode("utf-16"),
        "deep/d.job": "\ufeff" + job_file("d"),
        "e.json": json.dumps(as_json),
    }
    others = {
        "main.tf": 'resource "nomad_job" "a" {}',
        "terragrunt.hcl": f"inputs = {{\n  spec = <<EOF\n{job_file('x')}EOF\n}}\n",
        "vault.hcl": 'path "secret/*" {\n  capabilities = ["read"]\n}\n',
        "consul.hcl": 'service {\n  name = "job"\n}\n',
        "data.volume.hcl": 'id = "data"\ntype = "csi"\n',
        "client.nomad.hcl": "client {\n  enabled = true\n}\n",
        "retired.hcl": f"/*\n{job_file('x')}*/\n",
        "prod.vars.hcl": 'job = "x"',
        "package.json": '{"job": "x"}',
        "web.nomad.tpl": job_file("x"),
        ".terraform/modules/x.nomad": job_file("x"),
    }
    write(jobs | others)
    assert reported("verdict", ".") == dict.fromkeys(jobs, "ok")
    assert "web.nomad.tpl is a template, and was not planned." in plan(".").stdout


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("b.hcl", job_file("b")[:-3]),
        ("b.hcl", job_file("b").replace("job ", "jbo ")),
        ("b.nomad", "<<<<<<< HEAD"),
        ("b.hcl", f"# b\n{job_file('b')}".replace("\n", "\r")),
        ("b.nomad.hcl", ""),
        ("b.json", '{"Job": {"TaskGroups": ['),
    ],
)
def test_a_broken_file_is_an_error_and_the_rest_are_planned(write, name, text):
    write({"a.hcl": job_file("a"), name: text, "c.hcl": job_file("c", memory=9000)})
    result = plan(".")
    assert result.exit_code == 2
    assert f"\n{name}:" in result.stderr
    *_, ok, first, second, _, summary, _ = result.stdout.splitlines()
    assert ok.split() == ["pass", "a.hcl", "a", "new", "1", "of", "1", "ok"]
    assert {first.split()[1], second.split()[1]} == {name, "c.hcl"}
    assert summary.startswith("Fails. 3 files:")


def test_each_job_gets_its_own_and_its_configured_var_files(write):
    config = """exclude = ["old"]
    [var_files]
    "prod" = ["vars/all.hcl", "vars/{name}.hcl"]"""
    write(
        {
            f"{folder}/{id}.nomad.hcl": variable_job(id)
            for folder, id in (
                ("dev", "a"),
                ("dev", "b"),
                ("prod", "c"),
                ("prod", "d"),
                ("old", "c"),
            )
        }
    )
    write({"dev/a.vars.hcl": "copies = 2", "vars/d.hcl": "copies = 4", "schedweb.toml": config})
    write({"vars/all.hcl": "other = {\n  a = 1\n}\ncopies = 3", "prod/e.hcl": job_file("e")})
    assert list(reported("wanted", ".").values()) == [2, 1, 3, 4, 1]
    assert reported("wanted", "prod/d.nomad.hcl") == {"prod/d.nomad.hcl": 4}


def test_without_a_config_a_named_file_takes_no_var_file_unasked(write):
    write({"a.hcl": variable_job("a"), "a.vars.json": '{"copies": 2}'})
    assert (reported("wanted", "."), reported("wanted", "a.hcl")) == ({"a.hcl": 2}, {"a.hcl": 1})


@pytest.mark.parametrize("given", [["--var", "{}=3"], ["--var-file", "{}.vars"]])
def test_a_shared_value_goes_to_the_jobs_that_have_its_variable(write, given):
    write({"a.hcl": variable_job("a"), "b.hcl": job_file("b")})
    write({"copies.vars": "copies = 3", "copys.vars": "copys = 3"})
    assert reported("wanted", ".", given[0], given[1].format("copies")) == {"a.hcl": 3, "b.hcl": 1}
    misspelt = plan(".", given[0], given[1].format("copys"))
    assert misspelt.exit_code == 2
    assert '"copys", but no job has such a variable' in misspelt.stderr


@pytest.mark.parametrize(
    ("files", "arguments", "said"),
    [
        ({}, [], "There is no job file in . or below it."),
        ({"schedweb.toml": "exclude = ["}, [], "schedweb.toml: "),
        ({"schedweb.toml": "exclued = []"}, [], "unknown field `exclued`"),
        ({"a.hcl": job_file(), "schedweb.toml": '[var_files]\n"*" = ["x"]'}, [], "Cannot read x"),
        ({}, ["--format", "junit", "--diff"], "never shows secrets"),
    ],
)
def test_bad_input_exits_2_and_names_the_cause(write, files, arguments, said):
    write(files)
    result = plan(".", *arguments)
    assert result.exit_code == 2
    assert said in result.stderr


@pytest.mark.parametrize("form", ["markdown", "junit", "json"])
def test_a_report_has_the_fix_and_no_secret(write, form):
    env = f'env {{ PASSWORD = "{SECRET}" }}'
    beside = job_file("beside", memory="local.all.memory", task="env { A = local.all.key }")
    write(
        {
            "big.hcl": job_file("big", memory=5000, task=env).replace(
                "5000 }", f"5000 }} # {SECRET}"
            ),
            "beside.hcl": f'locals {{\n  all = {{ memory = 5000, key = "{SECRET}" }}\n}}\n{beside}',
            "literal.hcl": job_file("literal", count=f'"a\\"{SECRET}\\"b"'),
            "syntax.hcl": job_file("syntax", task=f'env {{ A = "x" {SECRET} }}'),
            "file.hcl": job_file("file", count='file("key")'),
            "key": SECRET,
            "variable.hcl": variable_job("variable"),
            "variable.vars.hcl": f'copies = "{SECRET}"',
        }
    )
    result = plan(".", "--format", form, fixes=60)
    assert result.stderr.count(SECRET) > 3
    assert SECRET not in result.stdout
    assert "+      resources { memory = 4096 }" in result.stdout
    assert "Bad value for count" in result.stdout


def test_names_stay_text_in_markdown_and_junit(write):
    name = "a|`b`<img>[x](y)*z*@team#1&amp;"
    wanted = (
        'constraint {\nattribute = "${meta.a}"\nvalue = "www.x.org https://x.org\\n# \\u0001"\n}'
    )
    write({f"{name}.hcl": job_file(name, group=wanted)})
    html = MarkdownIt("commonmark").enable("table").render(plan(".", "--format", "markdown").stdout)
    assert set(re.findall(r"<(\w+)", html)) == {
        *("h3", "h4", "p", "strong", "code", "table", "thead", "tbody", "tr", "th", "td")
    }
    assert html.count("<code>a|`b`&lt;img&gt;[x](y)*z*@team#1&amp;amp;") == 3
    assert not re.search(r"@team|#1|www\.|://", re.sub("<code>.*?</code>", "", html))
    case = ElementTree.fromstring(plan(".", "--format", "junit").stdout).find(".//testcase")
    assert case.get("classname") == name


def test_a_file_whose_name_is_not_utf_8_is_reported(write):
    write({"caf\udce9.hcl": job_file()})
    assert reported("verdict", ".") == {"caf\ufffd.hcl": "ok"}


def test_junit_has_a_case_for_each_file(write):
    write({"a.hcl": job_file("a"), "b.hcl": job_file("b", memory=9000), "c.nomad": "job"})
    suite = ElementTree.fromstring(plan(".", "--format", "junit").stdout).find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert [case[0].tag for case in suite.iter("testcase")] == ["system-out", "failure", "error"]


def test_long_markdown_keeps_what_fails_and_says_what_it_left_out():
    fine = FileReport(file="é" * 99, verdict="ok", passes=True, summary="", drift="new")
    short = replace(fine, file="last", verdict="short", passes=False, reason="_" * 999)
    text = markdown(GateReport.of([fine] * 1800 + [short] * 200, [], "short", []))
    assert 55_000 < len(text) <= 60_000
    assert text.count(b"| `last` |") == 200
    assert re.search(rb"leaves out [\d,]+ rows and \d+ sections", text)


@pytest.fixture
def served(write, live_server, api_of, admin, viewer, cluster, work):
    """Plans as a viewer, on a cluster that runs `web` and `unfiled`."""
    api = Api(api_of(admin))
    api.add_nodes(1)
    api.submit("web", task=f'env {{ PASSWORD = "{SECRET}" }}')
    api.submit("unfiled")
    work()
    token = api_of(viewer)._credentials["HTTP_AUTHORIZATION"].split()[1]
    return {"cluster": f"{live_server.url}/c/main/", "env": {"SCHEDWEB_TOKEN": token}}


@pytest.mark.slow
def test_a_viewers_token_gates_on_a_server_and_learns_no_secret(write, served):
    reads = job_file("web", memory="var.memory", task='env { PASSWORD = file("key") }')
    local = job_file("local", task='env { HERE = abspath(".") }')
    write({"web.hcl": f'variable "memory" {{}}\n{reads}', "key": SECRET, "local.hcl": local})
    write({"web.vars.hcl": "memory = 256"})
    assert reported("drift", ".", **served) == {"local.hcl": "new", "web.hcl": "same"}

    write({"key": "another", "web.vars.hcl": "memory = 5000", "z.nomad": 'job "unfiled" {'})
    for form in (["--json"], ["--format", "json"], ["--format", "markdown"], []):
        result = plan(".", *form, fixes=60, **served)
        assert result.exit_code == 2
        assert SECRET not in result.output
    assert "memory: 256 -> 5000" in result.stdout
    assert "Fields that may hold secrets have changed" in result.stdout
    assert "memory = 3584 (as the value given for var.memory" in result.stdout
    assert "in none of the files" not in result.stdout  # its file is only broken
    assert "403: You may not read job sources." in plan(".", "--diff", **served).stderr

    assert "401" in plan(".", **served | {"env": {"SCHEDWEB_TOKEN": "wrong"}}).stderr
    assert "put a token in" in plan(".", **served | {"env": {"SCHEDWEB_TOKEN": ""}}).stderr
