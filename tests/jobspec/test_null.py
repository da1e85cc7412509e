"""null for an optional attribute is as if the attribute were not written."""

import json
import re

from schedweb.formats.inventory import read_inventory
from schedweb.jobspec import job_source, parse_job, read_job
from tests.jobspec.everything import every_attribute

JOB = """job "web" {
  meta = { a = "1", b = null }
  constraint {
    attribute = "${meta.rack}"
    operator  = null
    value     = "r1"
  }
  group "app" {
    count = null
    task "main" {
      driver = "docker"
      config { image = "app" }
      env { DEBUG = null }
      kill_timeout = null
    }
  }
}"""


def test_a_job_with_nulls_is_the_job_without_them():
    without = re.sub(r"(, )?\w+ += null", "", JOB)
    assert read_job(job_source(JOB)).job.document == read_job(job_source(without)).job.document


def test_every_optional_attribute_takes_null():
    assignment = re.compile(r"^(?!(?:hook|max|a) )(\w+) = .*$", re.MULTILINE)
    nulls = parse_job(job_source(assignment.sub(r"\1 = null", every_attribute())))
    omitted = parse_job(job_source(assignment.sub("", every_attribute())))
    assert not nulls.errors
    assert nulls.document == omitted.document
    assert [each.text for each in nulls.warnings] == [each.text for each in omitted.warnings]


def test_a_mandatory_attribute_does_not():
    text = JOB.replace("kill_timeout = null", "lifecycle { hook = null }")
    (error,) = parse_job(job_source(text)).errors
    assert "Bad value for hook" in error.text


def test_a_null_in_a_json_map_is_no_entry():
    text = json.dumps({"ID": "web", "Meta": {"a": "1", "b": None}})
    assert parse_job(job_source(text)).document["Meta"] == {"a": "1"}


def test_a_null_in_an_inventory_lets_the_defaults_block_through():
    text = 'defaults { pool = "gpu" }\nnode "a" {\ncpu = 4000\nmemory = 4096\npool = null\n}'
    assert read_inventory(text.encode()).nodes[0].pool == "gpu"
