import pytest

from schedweb.jobspec import JobRefused, job_source, parse_job, read_document
from tests.jobspec.cases import ACCEPTED, REFUSED
from tests.jobspec.helpers import hcl, job_of, line_of, parsed, refusal


@pytest.mark.parametrize(("level", "snippet", "at", "words"), REFUSED)
def test_an_invalid_job_parses_and_is_then_refused_on_the_line_at_fault(level, snippet, at, words):
    text = hcl(**{level: snippet})
    assert parse_job(job_source(text)).document
    lines = [error.line for error in refusal(text).errors if words in error.text]
    assert lines == [line_of(text, at)], str(refusal(text))


@pytest.mark.parametrize(("level", "snippet"), ACCEPTED)
def test_an_unusual_job_is_accepted(level, snippet):
    assert job_of(**{level: snippet}).id == "web"


def test_a_mount_needs_its_volume():
    text = hcl(
        group='volume "data" {type = "host"; source = "s"}', task='volume_mount {volume = "dat"}'
    )
    assert 'no volume "dat" to mount. Did you mean "data"?' in str(refusal(text))


def test_a_job_needs_a_group():
    assert "at least one group" in str(refusal('job "web" {}'))


def test_all_problems_come_at_once_in_the_order_of_the_file():
    text = hcl(job="priority = 500", group="count = -1", task="resources {memory = 1}")
    assert [error.line for error in refusal(text).errors] == [2, 4, 8]


def test_without_lines_a_message_names_the_group_and_task():
    with pytest.raises(JobRefused, match='In group "app", task "main": The resources memory'):
        read_document(parsed(task="resources {memory = 1}"))


@pytest.mark.parametrize("namespace", ["/reservations", "*", "a\\u0000"])
def test_a_namespace_that_means_something_else_is_refused(namespace):
    assert "namespace" in str(refusal(hcl(job=f'namespace = "{namespace}"')))
