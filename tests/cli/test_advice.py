import json

import pytest
from typer.testing import CliRunner

from schedweb.cli.main import app
from tests.cli.test_plan import LARGE, SMALL, documents, example, plan

STUCK = example("node-exporter"), example("storefront"), example("api")


def what_if(*arguments):
    given = ["--cluster", str(SMALL), "--running", str(example("cache-shared"))]
    return CliRunner().invoke(app, ["what-if", *given, *arguments], catch_exceptions=False)


def test_a_plan_that_falls_short_ends_with_its_fixes():
    lines = plan(*STUCK, cluster=LARGE).stdout.partition("Fixes, each tried:\n")[2].splitlines()
    assert lines[0].split()[:8] == ["memory", "=", "3840", "(line", "30)", "places", "all", "5"]


def test_the_text_in_a_plans_json_fits_in_the_files_place(tmp_path):
    *fitting, short = documents(plan(*STUCK, "--json", cluster=LARGE))
    assert short["fixes_complete"]
    assert not any("fixes" in document for document in fitting)
    (tmp_path / "api.hcl").write_text(short["fixes"][0]["hcl"])
    assert plan(*STUCK[:2], tmp_path / "api.hcl", cluster=LARGE).exit_code == 0


def test_fixes_can_be_left_out_or_cut_short():
    assert "ixes" not in plan(example("cache-distinct"), "--fix-seconds", 0).stdout
    assert "ran out of time" in plan(example("cache-distinct"), "--fix-seconds", 1e-9).stdout


def test_a_fix_reads_the_files_beside_the_job(tmp_path):
    (tmp_path / "count").write_text("5")
    text = example("cache-distinct").read_text().replace("count = 5", 'count = file("count")')
    (tmp_path / "job.hcl").write_text(text)
    (document,) = documents(plan(tmp_path / "job.hcl", "--json"))
    assert all(
        'file("count")' in f["hcl"] for f in document["fixes"] if f["kind"] == "distinct_hosts"
    )
    assert "distinct_hosts" in [fix["kind"] for fix in document["fixes"]]


def test_a_safe_what_if_exits_0():
    result = what_if("drain db-3 deadline=10m")
    assert result.exit_code == 0
    assert "Drained from db-3. Moves to" in result.stdout


def test_one_that_strands_exits_1_and_a_later_change_can_rescue_it():
    result = what_if("lose tier=db")
    assert result.exit_code == 1
    assert "Stranded:\n  cache-shared.redis[0]: Lost with db-1." in result.stdout
    rescued = what_if("lose tier=db", "add 3 like=db-1 memory=64GiB meta.rack=r9", "--json")
    assert (rescued.exit_code, len(json.loads(rescued.stdout)["moved"])) == (0, 5)


def test_jobs_and_settings_can_be_changed():
    changes = "settings strategy=spread preempt=service", "scale cache-shared 1"
    result = what_if(*changes, f"submit {example('node-exporter')}", "stop cache-shared", "--json")
    answer = json.loads(result.stdout)
    assert (len(answer["stopped"]), {each["job"] for each in answer["placed"]}) == (
        5,
        {"node-exporter"},
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("", "it must start with add, drain"),
        ("lose 'db-1", "No closing quotation"),
        ("lose db-9", 'no node named "db-9"'),
        ("drain db-1 deadline=soon", "a deadline is a duration"),
        ("add many like=db-1", "count is a whole number from 1 to 10,000"),
        ("add 1 ram=4", 'there is no "ram" here'),
        ("scale cache-shared", "missing required field `count`"),
        ("stop a b", '"b" should be written as name=value'),
        ("submit nowhere.hcl", "Cannot read nowhere.hcl"),
    ],
)
def test_bad_input_exits_2(change, message):
    result = what_if(change)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr
