import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from schedweb.cli.main import app

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL, LARGE = EXAMPLES / "small-cluster.csv", EXAMPLES / "cluster.hcl"


def example(name):
    return EXAMPLES / f"{name}.nomad.hcl"


def plan(*arguments, cluster=SMALL, **options):
    command = ["plan", *map(str, arguments), "--cluster", str(cluster)]
    return CliRunner().invoke(app, command, catch_exceptions=False, **options)


def documents(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_a_job_that_fits_exits_0_with_its_nodes_and_ranking():
    result = plan(example("cache-shared"))
    assert result.exit_code == 0
    assert "cache-shared.redis: 5 of 5 placed." in result.stdout
    assert "Placed on db-1 (2), db-2 (2) and db-3." in result.stdout
    assert "1. db-1" in result.stdout


def test_a_job_that_falls_short_exits_1_with_its_funnel_and_source_lines():
    result = plan(example("node-exporter"), example("storefront"), example("api"), cluster=LARGE)
    assert result.exit_code == 1
    assert (
        "  60 nodes\n"
        "  58 ready                                   others are: ineligible (1), down (1)\n"
        "  50 in pool default\n"
        "  19 in datacenter east           line 4\n"
        '   7 with ${meta.tier} = "web"    line 9     others have: batch (9), db (3)\n'
        "   0 with 4,096 MB free           line 30    nearest: east-web-01, 512 MB short\n"
    ) in result.stdout


def test_json_is_a_document_a_line():
    result = plan(example("cache-distinct"), example("cache-shared"), "--json")
    assert result.exit_code == 1
    assert [(d["job"], len(d["placements"])) for d in documents(result)] == [
        ("cache-distinct", 3),
        ("cache-shared", 5),
    ]


def test_preemption_can_be_switched_on_and_says_where_victims_go():
    files = [example(name) for name in ("spark-etl", "thumbnails", "fraud-scoring")]
    assert "switched off for service jobs" in plan(*files, cluster=LARGE).stdout
    result = plan(*files, "--preempt", "service", cluster=LARGE)
    assert result.exit_code == 1
    assert "with no place." in result.stdout
    assert "spark-etl.driver[0], priority 20. Spared: it is its application's" in result.stdout
    assert "Replaced on east-batch-01." in result.stdout
    assert "Now waits for room." in result.stdout


def test_variables_and_the_strategy_can_be_set():
    arguments = ["--var", "workers=2", "--strategy", "spread", "--json"]
    (document,) = documents(plan(example("queue-workers"), *arguments, cluster=LARGE))
    assert (document["groups"][0]["wanted"], document["strategy"]) == (2, "spread")


def test_a_periodic_job_is_planned_as_one_launch():
    result = plan(example("nightly-backup"), cluster=LARGE)
    assert result.stdout.startswith("nightly-backup only launches jobs. This is one launch.")
    assert "1 of 1 placed" in result.stdout


def test_a_rollout_that_stalls_after_its_first_step_does_not_fit(tmp_path):
    text = example("cache-shared").read_text().replace("count = 5", "count = 4")
    (tmp_path / "old.hcl").write_text(text)
    (tmp_path / "new.hcl").write_text(text.replace("6144", "40000"))
    result = plan(tmp_path / "old.hcl", tmp_path / "new.hcl")
    assert result.exit_code == 1
    assert "The rollout starts, but stalls at a later step:" in result.stdout
    _, new = documents(plan(tmp_path / "old.hcl", tmp_path / "new.hcl", "--json"))
    assert not new["fits"]
    assert "short of memory" in new["stalled"]["summary"]


def test_a_bad_file_exits_2_with_its_place_and_the_rest_are_still_planned(tmp_path):
    (tmp_path / "bad.hcl").write_text('job "x" {\n  priorty = 5\n}\n')
    result = plan(tmp_path / "bad.hcl", example("cache-shared"), "--json")
    bad, good = documents(result)
    assert (result.exit_code, bad["errors"][0]["line"], good["fits"]) == (2, 2, True)
    assert "bad.hcl:2:3" in result.stderr


def test_an_error_in_json_keeps_its_suggestion(tmp_path):
    (tmp_path / "typo.hcl").write_text('job "a" {\n  priorty = 1\n}')
    assert "Did you mean" in plan(str(tmp_path / "typo.hcl"), "--json", cluster=SMALL).stdout


@pytest.mark.parametrize(
    ("arguments", "cluster", "said"),
    [
        (["missing.hcl"], SMALL, "missing.hcl"),
        ([example("api")], "missing.csv", "missing.csv"),
        ([example("api"), "--strategy", "best"], SMALL, "binpack, spread, random or tight"),
        ([example("api"), "--preempt", "all"], SMALL, "service, batch, system or sysbatch"),
    ],
)
def test_other_bad_input_exits_2_and_names_the_cause(arguments, cluster, said):
    result = plan(*arguments, cluster=cluster)
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr


def test_names_are_printed_as_text():
    text = example("api").read_text().replace('"web"\n', '"[red]\\u001b[2J"\n')
    printed = plan("-", input=text).stdout
    assert '"[red] [2J"' in printed
    assert "\x1b" not in printed


@pytest.mark.process
def test_it_needs_no_django():
    script = (
        "import sys; from schedweb.cli.main import app; app(standalone_mode=False); "
        "sys.exit('django' in sys.modules)"
    )
    command = [sys.executable, "-c", script, "plan", example("api"), "--cluster", SMALL]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout.startswith("api.web: 4 of 5 placed.")
