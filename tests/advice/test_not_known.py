"""An answer that rests on something unchecked is never "fits" or "safe"."""

import json

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from schedweb.advice.capacity.headroom import headroom
from schedweb.advice.capacity.removable import removable
from schedweb.advice.fixes.search import find_fixes
from schedweb.advice.fork import Fork
from schedweb.advice.resilience.sweep import begin, sweep
from schedweb.advice.what_if.changes import DrainNodes
from schedweb.advice.what_if.outcome import what_if
from schedweb.cli.main import app
from schedweb.domain.job import Source
from schedweb.domain.namespace import Namespace
from schedweb.engine import Change, decide
from schedweb.explain.report import explain
from schedweb.jobspec import read_job
from tests.builders import NOW, cluster, job, node
from tests.mirroring import job_text

PLAIN = job_text("db", 1, 300)
NUMA = PLAIN.replace("memory = 300", '\n cores = 1\n numa { affinity = "require" }\n')
MULTIREGION = PLAIN.replace("group", 'multiregion {\n region "west" {}\n}\n group', 1)


def run(tmp_path, text, *arguments):
    (nodes := tmp_path / "nodes.csv").write_text(
        "name,cpu,memory,cores\na,4000,4096,4\nb,4000,4096,4"
    )
    (file := tmp_path / "db.nomad.hcl").write_text(text)
    return CliRunner().invoke(app, [*arguments, str(file), "--cluster", str(nodes)])


@pytest.mark.parametrize(("text", "cause"), [(NUMA, "NUMA"), (MULTIREGION, "multiregion")])
def test_a_plan_of_something_unmodelled_exits_1(tmp_path, text, cause):
    printed, as_json = run(tmp_path, text, "plan"), run(tmp_path, text, "plan", "--json")
    document = json.loads(as_json.stdout)
    assert (printed.exit_code, as_json.exit_code, document["fits"]) == (1, 1, False)
    assert "not known" in printed.stdout
    assert cause in document["not_known"][0]


@pytest.mark.parametrize("question", [("what-if", "lose a"), ("resilience",)])
@pytest.mark.parametrize(("text", "exit_code"), [(MULTIREGION, 1), (PLAIN, 0)])
def test_a_loss_that_moves_such_work_exits_1(tmp_path, question, text, exit_code):
    result = run(tmp_path, text, *question, "--running")
    assert (result.exit_code, "not known" in result.stdout) == (exit_code, bool(exit_code))


def test_only_answers_that_place_the_work_are_in_doubt():
    simulation = cluster(*(node(name) for name in "abcdef"))
    (decision,) = simulation.submit(db := read_job(Source(MULTIREGION)).job)
    stored = explain(decision.record)
    assert (stored.fits, stored.not_known, len(stored.not_checked)) == (True, [], 1)

    rest = Fork.at_rest(simulation.snapshot, NOW)
    assert what_if(rest, [DrainNodes(nodes=("f",))]).safe
    outcome = what_if(rest, [DrainNodes(nodes=("a",))])
    assert (outcome.safe, outcome.is_in_doubt) == (False, True)
    assert "Nothing is stranded" not in outcome.summary
    *_, swept = sweep(rest, begin(rest.snapshot, "node"))
    assert swept.not_known == headroom(rest, db).not_known == outcome.not_known
    assert [each.node for each in removable(rest).needed] == ["a"]


def test_a_fix_for_such_work_is_not_promised():
    large = read_job(Source(MULTIREGION.replace("300", "900000"))).job
    found = find_fixes(Fork.at_rest(cluster(node("a")).snapshot, NOW), large)
    assert found.fixes
    assert all(fix.not_known and "not known" in fix.summary for fix in found.fixes)


def test_a_quota_and_unseen_work_count_only_where_nomad_is_predicted():
    snapshot = cluster(node("a"), node("b"), unseen=("some work is hidden",)).snapshot
    snapshot = snapshot.apply(Change.of(Namespace("default", nomad_quota="small")))
    mirror = snapshot.apply(Change(replace(snapshot.policy, mode="mirror")))
    assert not decide.plan(snapshot, job(), NOW).record.not_known
    hidden, quota = decide.plan(mirror, job(), NOW).record.not_known
    assert (hidden, "quota small" in quota) == ("some work is hidden", True)
    assert not what_if(Fork.at_rest(mirror, NOW), [DrainNodes(nodes=("b",))]).safe
