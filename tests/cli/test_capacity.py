"""The commands for resilience, capacity and moves, on the example cluster."""

import json
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from schedweb.cli.main import app

EXAMPLES = Path(__file__).parents[2] / "examples"


def run(command, *running):
    files = [word for name in running for word in ("--running", f"{EXAMPLES / name}.nomad.hcl")]
    cluster = ["--cluster", str(EXAMPLES / "cluster.hcl")]
    return CliRunner().invoke(app, [*shlex.split(command), *cluster, *files])


@pytest.mark.parametrize(
    ("command", "running", "code", "words"),
    [
        ("resilience", "api", 0, "None leaves work short"),
        ("resilience --by datacenter", "api", 1, "Losing east strands 5"),
        ("resilience --by zone", "api", 2, "meta.zone"),
        ("capacity headroom api --at-least 2", "api", 0, "2 more fit"),
        ("capacity headroom api --at-least 3", "api", 1, "2 more fit"),
        ("capacity headroom nope", "api", 2, "no job"),
        ("capacity growth", "cache-distinct", 0, "would clear the queue. That is the fewest"),
        ("capacity growth --shape 'cpu=8GHz memory=8GiB'", "cache-distinct", 1, "none of it"),
        ("capacity growth --shape cpu=fast", "api", 2, "fast"),
        ("capacity removable --among 'tier=web datacenter=east'", "api", 0, "2 of 7 nodes"),
        ("capacity removable --among 'tier=db datacenter=east'", "cache-distinct", 1, "No node"),
        ("capacity removable --survive datacenter", "storefront", 0, "Room is kept for the loss"),
        ("capacity forecast --grow 100%", "api", 0, "for 210.00"),
        ("capacity forecast --survive datacenter", "api", 1, "Without east: api.web"),
        ("capacity forecast --grow 0.3", "api", 2, "a whole percentage"),
        ("capacity forecast --shapes nowhere.csv", "api", 2, "Cannot read nowhere.csv"),
        ("make-room api", "storefront api", 0, "2 moves would place them all"),
        ("make-room log-archiver", "log-archiver", 1, "no node suits"),
        ("rebalance storefront", "storefront", 0, "as well as it can be"),
        ("rebalance queue-workers --by datacenter", "queue-workers", 1, "In this order"),
    ],
)
@pytest.mark.slow
def test_the_exit_code_says_how_it_went(command, running, code, words):
    result = run(command, *running.split())
    assert (result.exit_code, words in result.output) == (code, True), result.output


def test_json_gives_the_whole_answer():
    plan = json.loads(run("make-room api --json", "storefront", "api").stdout)
    assert [move["job"] for move in plan["moves"]] == ["storefront"] * 2
    assert plan["unbalances"] == ["storefront"]
