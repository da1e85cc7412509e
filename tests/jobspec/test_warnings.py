import pytest

from tests.jobspec.cases import BATCH, ON_RACK, SYSTEM
from tests.jobspec.helpers import hcl, line_of, read


def rack(operator, value=""):
    return f'constraint {{{ON_RACK} operator = "{operator}"; value = "{value}"}}; '


@pytest.mark.parametrize(
    ("snippets", "at", "words"),
    [
        (
            {
                "job": "constraint {distinct_hosts = true}",
                "group": "constraint {distinct_hosts = false}",
            },
            "false",
            "the job has it on (line 2)",
        ),
        ({"group": 'constraint {operator = "distinct_hosts"; value = "no"}'}, '"no"', "as on"),
        ({"job": SYSTEM + "constraint {distinct_hosts = true}"}, "distinct", "ignores"),
        (
            {"group": "constraint {distinct_hosts = true}; constraint {distinct_hosts = false}"},
            "false",
            "Only the first",
        ),
        ({"job": "constraint {" + ON_RACK + 'value = 1; is_set = "a"}'}, "is_set", "ignores"),
        ({"job": 'constraint {attribute = "meta.rack"; value = 1}'}, "rack", '"${meta.rack}"?'),
        ({"job": 'spread {attribute = "node.datacenter"}'}, "node", '"${node.datacenter}"?'),
        ({"job": 'affinity {attribute = "${node.name}"; value = 1}'}, "node", "unique.name"),
        ({"job": "constraint {" + ON_RACK + "value = r1}"}, "r1", "needs quotes"),
        ({"job": "affinity {" + ON_RACK + "value = 1; weight = 200}"}, "200", "as -56"),
        ({"job": rack("=", "a"), "task": rack("=", "b")}, "constraint", "set_contains_any"),
        ({"group": rack("=", "a") + rack("!=", "a")}, "constraint", "No node can meet both"),
        ({"group": rack("regexp", "^b") + rack("=", "a")}, "constraint", "on line 3"),
        ({"group": rack(">", "10") + rack("<=", "9")}, "constraint", "No node"),
        ({"group": rack("is_not_set") + rack("is_set")}, "constraint", "No node"),
        (
            {"job": 'datacenters = ["a"]; constraint {attribute = node.datacenter; value = "b"}'},
            "constraint",
            "the job's datacenters",
        ),
        ({"group": "meta {schedweb_orginator = true}"}, "schedweb", '"schedweb_originator"?'),
        ({"job": 'meta = {shedweb_gang = "hard"}'}, "shedweb", '"schedweb_gang"?'),
        ({"group": 'meta {schedweb_gang = "hard"}'}, "schedweb", "put it in the job's meta"),
        ({"job": 'meta {schedweb_gang_timeout = "1m"}'}, "schedweb", "without schedweb_gang"),
        ({"job": 'multiregion {region "a" {}}'}, "multiregion", "not modelled"),
        ({"group": "disconnect {replace = false}"}, "replace", "lost_after"),
        ({"group": 'max_client_disconnect = "1h"'}, "max_client", "ignored"),
        ({"group": 'volume "v" {type = "nfs"}'}, "nfs", "ignored"),
        ({"group": "network {}; network {}"}, "network", "first network"),
        ({"task": 'resources {numa {affinity = "require"}}'}, "numa", "not modelled"),
        ({"task": "resources {disk = 500}"}, "disk", "ephemeral_disk"),
        ({"task": 'config {dynamic "a" {}}'}, "dynamic", "not expanded"),
        ({"group": 'vault {rol = "a"}'}, "rol", '"role"?'),
    ],
)
def test_a_likely_mistake_gets_one_warning_on_its_line(snippets, at, words):
    text = hcl(**snippets)
    (warning,) = read(text).warnings
    assert words in warning.text
    assert warning.line == line_of(text, at)


@pytest.mark.parametrize(
    "snippets",
    [
        {
            "job": "constraint {distinct_hosts = false}",
            "group": "constraint {distinct_hosts = true}",
        },
        {"group": rack(">=", "9") + rack("<=", "9") + rack("=", "9")},
        {"group": rack("is_not_set") + rack("!=", "a")},
        {
            "job": 'group "b" {' + rack("=", "b") + 'task "t" {driver = "a"}}',
            "group": rack("=", "a"),
        },
        {"job": 'datacenters = ["d*"]; constraint {attribute = node.datacenter; value = "dc1"}'},
        {"job": 'constraint {attribute = "a"; operator = "="; value = "${meta.a}"}'},
        {"job": BATCH + 'meta {schedule = "x"; schedweb_gang = "soft"}'},
    ],
)
def test_a_sound_job_gets_no_warning(snippets):
    assert read(hcl(**snippets)).warnings == ()
