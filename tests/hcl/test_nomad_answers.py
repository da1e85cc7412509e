"""Expressions, each with what Nomad 1.11.3 gives for `jsonencode` of it, or null for a refusal."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from schedweb import hcl
from tests.hcl.helpers import refusal, value_of
from tests.nomad_server import nomad_program

LINES = Path(__file__).with_name("nomad_answers.jsonl").read_text(encoding="utf-8").splitlines()
ANSWERS = dict(map(json.loads, LINES))


@pytest.mark.parametrize("text", [text for text in ANSWERS if ANSWERS[text] is not None])
def test_value_is_nomads(text):
    assert value_of(f"jsonencode({text}\n)") == ANSWERS[text]


@pytest.mark.parametrize("text", [text for text in ANSWERS if ANSWERS[text] is None])
def test_what_nomad_refuses_is_refused_with_a_place(text):
    assert refusal(value_of, f"jsonencode({text}\n)").line is not None


@pytest.mark.process
def test_the_real_nomad_gives_these_values(tmp_path):
    accepted = {text: answer for text, answer in ANSWERS.items() if answer is not None}
    lines = "".join(f"a{n:04} = jsonencode({text}\n)\n" for n, text in enumerate(accepted))
    job = tmp_path / "answers.nomad.hcl"
    job.write_text(f'job "answers" {{\nmeta {{\n{lines}}}\n}}\n', encoding="utf-8")
    output = subprocess.check_output(
        [nomad_program(), "job", "run", "-output", job],
        env=os.environ | {"CHECKPOINT_DISABLE": "1"},
    )
    assert list(json.loads(output)["Job"]["Meta"].values()) == list(accepted.values())


@pytest.mark.parametrize(
    ("text", "ours"),
    [("1.1 * 1.1", "1.21"), ("1 - 0.9", "0.1"), ("range(0, 1, 0.1)[7]", "0.7"), ("-0", "0")],
)
def test_arithmetic_is_exact_where_nomad_shows_rounding(text, ours):
    assert hcl.to_string(value_of(text)) == ours


def test_dividing_by_zero_is_refused_rather_than_infinite():
    assert "divide by zero" in refusal(value_of, "1 / 0 > 1").message
