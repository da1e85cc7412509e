"""Our reading of jobs, against the real Nomad's."""

import json
import subprocess

import pytest

from schedweb.jobspec import job_source, parse_job, read_document
from tests.jobspec.cases import ACCEPTED, REFUSED
from tests.jobspec.everything import every_attribute
from tests.jobspec.helpers import parsed
from tests.nomad_server import nomad_program, nomad_server


@pytest.fixture(scope="module")
def nomad():
    with nomad_server() as server:
        yield server


def test_every_attribute_of_the_schema_is_parsed_as_nomad_parses_it():
    text = every_attribute()
    run = subprocess.run(
        [nomad_program(), "job", "run", "-output", "-"],
        input=text,
        capture_output=True,
        text=True,
        env={"CHECKPOINT_DISABLE": "1"},
        check=False,
    )
    assert run.returncode == 0, run.stderr
    ours, theirs = parse_job(job_source(text)).document, json.loads(run.stdout)["Job"]
    differing = set(_what_is_set(ours)) ^ set(_what_is_set(theirs))
    assert not {each for each in differing if not each.endswith(".RunOnFirstRender = False")}


def test_nomad_refuses_what_we_refuse(nomad):
    accepted = []
    for number, (level, snippet, _, _) in enumerate(REFUSED):
        document = parsed(**{level: snippet})
        document["ID"] += f"-refused-{number}"
        if nomad.http.post("/v1/jobs", json={"Job": document}).is_success:
            accepted.append(snippet)
    assert accepted == []


@pytest.mark.parametrize(("level", "snippet"), ACCEPTED)
def test_a_job_is_the_same_as_when_read_back_from_nomad(nomad, level, snippet):
    document = parsed(**{level: snippet})
    document["ID"] = f"web-{ACCEPTED.index((level, snippet))}"
    answer = nomad.http.post("/v1/jobs", json={"Job": document})
    assert answer.is_success, answer.text
    held = read_document(nomad.http.get(f"/v1/job/{document['ID']}").json(), lenient=True).job
    ours = read_document(document).job
    assert (held.groups, held.fingerprint) == (ours.groups, ours.fingerprint)


def _what_is_set(value, path=""):
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _what_is_set(item, f"{path}.{key}")
    elif value not in (None, ""):
        yield f"{path} = {value!r}"
