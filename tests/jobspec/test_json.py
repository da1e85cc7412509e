import json

import pytest
from msgspec.structs import replace

from schedweb.jobspec import (
    JobRefused,
    canonicalize,
    job_document,
    job_source,
    read_document,
    with_lines,
)
from tests.jobspec.cases import BATCH, BRIDGE, SIDECAR
from tests.jobspec.helpers import hcl, job_of, line_of, parsed, read, refusal

SMALL = {
    "ID": "web",
    "TaskGroups": [{"Name": "app", "Tasks": [{"Name": "main", "Driver": "exec"}]}],
}


@pytest.mark.parametrize("document", [SMALL, {"Job": SMALL}, {"job": SMALL}])
def test_json_with_or_without_its_wrapper_gives_the_same_job_as_hcl(document):
    assert read(json.dumps(document)).job.document == job_of().document


def test_keys_may_be_in_any_case():
    assert read_document(SMALL | {"priority": 70}).job.priority == 70


def test_json_text_has_lines_too():
    text = json.dumps(parsed(group="count = -1"), indent=2)
    assert [error.line for error in refusal(text).errors] == [line_of(text, '"Count"')]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ('{\n"ID": "a",\n}', 3, "remove the comma"),
        ('{\n"ID": “a”}', 2, "straight double quotes"),
        ('{\n"Priority": "high"}', 2, "whole number is needed"),
        ('{\n"Update": {"Stagger": "5s"}}', 2, "nanoseconds"),
        ('{\n"TaskGroups": [null]}', 2, "an object is needed"),
        ('{"job": {"web": {"group": {}}}}', 1, "not a job in Nomad's JSON"),
        ('// web\n{"ID": "a"}', 1, "no comments"),
        ("[{}]", None, "not a list"),
    ],
)
def test_bad_json_is_refused_on_its_line(text, line, words):
    (error,) = refusal(text).errors
    assert (error.line, words in error.text) == (line, True), error


def test_an_unknown_key_is_a_warning_with_the_json_name():
    (warning,) = read_document(SMALL | {"node_pool": "a"}).warnings
    assert warning.suggestion == "NodePool"


def test_canonicalize_fills_defaults_in_a_copy_and_adds_no_constraints():
    document = parsed(task="vault {}")
    before = json.dumps(document)
    (group,) = canonicalize(document)["TaskGroups"]
    assert (group["Count"], group["Tasks"][0]["Resources"]["CPU"]) == (1, 100)
    assert group["Constraints"] is None
    assert json.dumps(document) == before


def test_what_is_implied_is_not_added_twice_and_stays_marked():
    job = job_of(group=BRIDGE + SIDECAR, task="vault {}")
    (again,), (group,) = read_document(job_document(job)).job.groups, job.groups
    assert [c.implied_by for c in again.constraints] == [c.implied_by for c in group.constraints]
    assert (len(again.tasks), len(again.ports)) == (2, 1)


HELD = SMALL | {"Version": 4, "Stop": True, "Stable": True, "SubmitTime": 5 * 10**9}


def test_a_submitter_cannot_set_what_the_server_keeps():
    job = read_document(HELD | {"ParentID": "other", "Dispatched": True}).job
    assert (job.version, job.stable, job.parent_id, job.dispatched) == (0, False, "", False)
    assert job.document == job_of().document


def test_a_lenient_reading_keeps_the_servers_state_and_refuses_nothing():
    odd = HELD | {"Priority": 500, "Type": "new", "Datacenters": 3}
    job, warnings = read_document(odd, lenient=True, max_priority=100)
    assert (job.version, job.stopped, job.stable, job.submitted_at) == (4, True, True, 5)
    assert (job.priority, len(warnings)) == (500, 3)
    with pytest.raises(JobRefused):
        read_document(odd)


def test_the_document_shows_what_the_scheduler_changed():
    job = job_of()
    scaled = replace(job, groups=(replace(job.groups[0], count=9),), version=3, stopped=True)
    document = job_document(scaled)
    assert (document["TaskGroups"][0]["Count"], document["Version"], document["Stop"]) == (
        9,
        3,
        True,
    )


def test_a_launched_child_loses_periodic():
    parent = job_of(job=BATCH + 'periodic {cron = "@daily"}')
    assert job_document(parent)["Periodic"]["Spec"] == "@daily"
    assert job_document(replace(parent, periodic=None))["Periodic"] is None


def test_a_dispatched_child_keeps_parameterized_in_its_document_alone():
    parent = job_of(job=BATCH + "parameterized {}")
    child = replace(parent, parameterized=None, dispatched=True, payload=b"hi", meta={"a": "b"})
    document = job_document(child)
    assert (document["ParameterizedJob"]["Payload"], document["Payload"]) == ("optional", "aGk=")
    held = read_document(document, lenient=True).job
    assert (held.is_template, held.payload, held.meta) == (False, b"hi", {"a": "b"})


def test_lines_come_from_a_source_that_gives_the_same_job():
    job = read_document(parsed(group="count = 5"), source=job_source(hcl(group="count = 2"))).job
    (group,) = with_lines(job).groups
    assert (group.count, group.lines["count"]) == (5, 3)


@pytest.mark.parametrize("text", [hcl(job="priority = 70"), "not a job"])
def test_a_stale_source_gives_no_lines(text):
    job = read_document(SMALL, source=job_source(text)).job
    assert with_lines(job) is job
