"""Seeded random jobs: any text gives a job or diagnostics, and JSON loses nothing."""

import json
import random
from contextlib import suppress

import msgspec
import pytest

from schedweb.domain.job import Job
from schedweb.jobspec import (
    JobRefused,
    canonicalize,
    job_document,
    job_source,
    parse_job,
    read_document,
    read_job,
)
from tests.jobspec.cases import ACCEPTED, REFUSED
from tests.jobspec.everything import every_attribute
from tests.jobspec.helpers import hcl

ODD_JSON = [
    None,
    "",
    "x",
    "\ud800",
    0,
    -1,
    2**70,
    1.5,
    True,
    [],
    {},
    [None],
    ["x"],
    [{}],
    {"a": {}},
]
ODD_HCL = [
    "null",
    '""',
    '"${x}"',
    "0",
    "-1",
    "1e30",
    "0.5",
    "true",
    "[]",
    "{}",
    'file("a")',
    "var.x",
]


def mixed_job(chance, cases):
    snippets = {"job": [], "group": [], "task": []}
    for level, snippet, *_ in chance.sample(cases, chance.randint(1, 4)):
        snippets[level].append(snippet)
    return hcl(**{level: ";".join(parts) for level, parts in snippets.items()})


def mutated_text(chance, text):
    lines = text.splitlines()
    at = chance.randrange(len(lines))
    name, equals, _ = lines[at].partition("=")
    cut = chance.randint(0, len(lines[at]))
    lines[at] = chance.choice(
        [
            f"{name}= {chance.choice(ODD_HCL)}" if equals else "",
            lines[at][:cut] + chr(chance.randrange(0x2100)) + lines[at][cut:],
            lines[at][:cut],
            chance.choice(lines),
        ]
    )
    return "\n".join(lines)


def places(data):
    for key in data if isinstance(data, dict) else range(len(data)):
        yield data, key
        if isinstance(data[key], dict | list):
            yield from places(data[key])


def assert_can_be_stored(job):
    assert msgspec.json.decode(msgspec.json.encode(job), type=Job) == job
    json.dumps(job_document(job), allow_nan=False)


@pytest.mark.parametrize("seed", range(2))
def test_any_text_gives_a_job_or_diagnostics(seed):
    chance = random.Random(seed)
    for _ in range(100):
        text = mixed_job(chance, ACCEPTED + REFUSED)
        if chance.random() < 0.2 and (document := parse_job(job_source(text)).document):
            text = json.dumps(document, indent=1)
        for data in (mutated_text(chance, text), chance.randbytes(20).decode("latin-1")):
            source = job_source(data)
            result = parse_job(source, validate=True)
            assert bool(result.errors) == (result.document is None)
            if result.document:
                assert_can_be_stored(read_job(source).job)


@pytest.mark.parametrize("seed", range(2))
def test_any_document_is_read_leniently_and_read_or_refused_strictly(seed):
    chance = random.Random(seed)
    everything = json.dumps(parse_job(job_source(every_attribute())).document)
    for _ in range(25):
        document = json.loads(everything)
        for container, key in chance.sample(list(places(document)), 30):
            container[key] = json.loads(json.dumps(chance.choice(ODD_JSON)))
        assert_can_be_stored(read_document(document, lenient=True).job)
        with suppress(JobRefused):
            assert_can_be_stored(read_document(canonicalize(document)).job)


@pytest.mark.parametrize("seed", range(2))
def test_a_job_loses_nothing_on_its_way_through_json(seed):
    chance, compared = random.Random(seed), 0
    for _ in range(50):
        source = job_source(mixed_job(chance, ACCEPTED))
        if (document := parse_job(source, validate=True).document) is None:
            continue
        job = read_job(source).job
        compared += 1
        plain = read_document(document).job
        assert (plain.document, plain.fingerprint) == (job.document, job.fingerprint)
        for form in (canonicalize(document), job_document(job)):
            assert read_document(json.loads(json.dumps(form))).job == plain
    assert compared > 20


def test_every_attribute_survives_json():
    document = parse_job(job_source(every_attribute())).document
    assert parse_job(job_source(json.dumps(document))).document == document
