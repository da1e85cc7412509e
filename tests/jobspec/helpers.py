"""Job files in few words. In the snippets, `;` stands for a line break."""

import re

import pytest

from schedweb.jobspec import JobRefused, job_source, parse_job, read_job

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{};]')
_BREAKS = {"{": "{\n", "}": "\n}", ";": "\n"}


def hcl(job="", group="", task="", top=""):
    """A job with one group and one task, and these snippets added at each level."""
    task = f'task "main" {{driver = "exec"; {task}}}'
    text = f'{top}; job "web" {{{job}; group "app" {{{group}; {task}}}}}'
    broken = _TOKEN.sub(lambda token: _BREAKS.get(token[0], token[0]), text)
    return "".join(f"{line.strip()}\n" for line in broken.splitlines() if line.strip())


def line_of(text, part):
    """The number of the last line that holds `part`."""
    return max(number for number, line in enumerate(text.splitlines(), 1) if part in line)


def read(text, **inputs):
    return read_job(job_source(text, **inputs), max_priority=100)


def job_of(**snippets):
    return read(hcl(**snippets)).job


def group_of(**snippets):
    return job_of(**snippets).groups[0]


def parsed(**snippets):
    result = parse_job(job_source(hcl(**snippets)))
    assert not result.errors
    return result.document


def parsed_task(**snippets):
    return parsed(**snippets)["TaskGroups"][0]["Tasks"][0]


def refusal(text, **inputs):
    with pytest.raises(JobRefused) as caught:
        read(text, **inputs)
    return caught.value
