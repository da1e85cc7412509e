import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from schedweb.cli.main import app
from tests.jobspec.helpers import hcl


@pytest.fixture
def parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "good.hcl").write_text(hcl())
    (tmp_path / "bad.hcl").write_text(hcl(group="cuont = 2"))
    return lambda *arguments, **options: CliRunner().invoke(app, ["parse", *arguments], **options)


def test_json_is_a_line_a_file_and_any_refusal_exits_1(parse):
    result = parse("--json", "./good.hcl", "bad.hcl", "absent.hcl")
    good, bad, absent = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert (good["file"], good["job"]["ID"]) == ("./good.hcl", "web")
    assert bad["errors"] == [
        {
            "line": 3,
            "column": 1,
            "message": 'There is no attribute "cuont" in group. Did you mean "count"?',
        }
    ]
    assert "No such file" in absent["errors"][0]["message"]


def test_a_mistake_is_underlined(parse):
    lines = parse("bad.hcl").stderr.splitlines()
    assert lines[0].startswith("bad.hcl:3:1: error: ")
    assert lines[1:] == ["    3 | cuont = 2", "      | ^^^^^"]


def test_a_good_file_is_summed_up(parse):
    result = parse("-", input=hcl())
    assert (result.exit_code, result.stdout) == (0, '-: job "web" (1 group, 1 task)\n')


def test_validation_is_asked_for(parse):
    text = hcl(group="count = -1")
    assert (parse("-", input=text).exit_code, parse("--validate", "-", input=text).exit_code) == (
        0,
        1,
    )


def test_variables_and_files_come_from_every_place(parse, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/d.txt").write_text("beside")
    (tmp_path / "vars.hcl").write_text('b = "file"')
    declared = ";".join(f'variable "{name}" {{}}' for name in "abc")
    meta = 'meta {a = var.a; b = var.b; c = var.c; d = file("d.txt")}'
    (tmp_path / "jobs/web.hcl").write_text(hcl(top=declared, job=meta))
    result = parse(
        *("--json", "--var", "a=x=y", "--var-file", "vars.hcl", "jobs/web.hcl"),
        env={"NOMAD_VAR_b": "no", "NOMAD_VAR_c": "environment"},
    )
    expected = {"a": "x=y", "b": "file", "c": "environment", "d": "beside"}
    assert json.loads(result.stdout)["job"]["Meta"] == expected


def test_a_var_without_a_value_is_a_usage_error(parse):
    assert parse("--var", "a", "good.hcl").exit_code == 2


@pytest.mark.process
def test_parsing_loads_nothing_that_is_slow_to_start():
    script = "import sys, schedweb.cli.main, schedweb.jobspec; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"django", "celery", "numpy", "httpx", "pydantic", "rich"}.isdisjoint(loaded)
