import random

import pytest
from msgspec.structs import replace

from schedweb.domain.job import Source
from schedweb.formats.job_changes import job_changes
from schedweb.formats.nomad.job_diff import job_diff
from schedweb.formats.text_diff import unified_lines
from schedweb.jobspec import job_document, read_job
from tests.api.calling import job_file
from tests.formats.nomad.test_job_diff import BASE, EDITS, read

APP, MAIN = 'group "app" / ', 'group "app" / task "main" / '
FROM_FILE = 'variable "tag" {}\n' + job_file(
    image="app:${var.tag}", task='template {\n data = file("app.conf")\n destination = "x"\n }'
)


def told(old, new, sees_sources=True):
    found = job_changes(read(old), read(new), sees_sources=sees_sources)
    return [(each.field, each.before, each.after) for each in found.fields]


def with_files(conf, tag="1"):
    return read_job(Source(FROM_FILE, variables={"tag": tag}, files={"app.conf": conf})).job


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("memory = 256", "memory = 512", (MAIN + "resources / memory", "256", "512")),
        ("app:1", "app:2", (MAIN + "config / image", "app:1", "app:2")),
        ("to = 80", "to = 81", (APP + 'network / port "http" / to', "80", "81")),
        ('a = "1"', 'a = ""', ("meta.a", "1", '""')),
        ('"a", "b"', '"b", "a"', (APP + 'service "web" / tags', '["a", "b"]', '["b", "a"]')),
        ('value = "web"', 'value = "db"', (APP + 'constraint "${meta.tier}" / value', "web", "db")),
        (
            "count = 1",
            "ephemeral_disk { size = 500 }",
            (APP + "ephemeral_disk / size", "300", "500"),
        ),
        (
            "count = 1",
            'update { progress_deadline = "90m" }',
            (APP + "update / progress_deadline", "10m", "1h30m"),
        ),
    ],
)
def test_a_change_has_the_job_files_names_and_units(old, new, expected):
    assert told(BASE, BASE.replace(old, new)) == [expected]


def test_an_added_or_deleted_block_lists_only_what_is_not_a_default():
    fields = [field for field, _, _ in told(job_file(), job_file().replace('"app"', '"new"'))]

    assert {'group "new"', 'group "app"', 'group "new" / task "main" / driver'} <= set(fields)
    assert not [field for field in fields if "restart" in field or "logs" in field]


@pytest.mark.parametrize("edit", [*EDITS, ('"a", "b"', '"b", "a"')])
def test_the_list_and_nomads_tree_agree_on_whether_anything_changed(edit):
    old, new = read(BASE), read(BASE.replace(*edit))
    tree = job_diff(job_document(old), job_document(new))

    assert bool(job_changes(old, new, sees_sources=True).fields) == (tree["Type"] != "None")


def test_companion_files_and_variables_show_only_to_those_who_may_read_them():
    old, new = with_files(b"a\nb\n"), with_files(b"a\nhunter2\n", tag="hunter2")

    assert dict(job_changes(old, new, sees_sources=True).texts) == {
        "variables": ["@@ -1 +1 @@", "-tag = 1", "+tag = hunter2"],
        "app.conf": ["@@ -1,2 +1,2 @@", " a", "-b", "+hunter2"],
    }
    assert job_changes(old, new, sees_sources=False) == ([], [], ["app"], True)


def test_a_companion_file_that_differs_only_in_its_line_ends_is_named():
    (text,) = job_changes(with_files(b"a\n"), with_files(b"a\r\n"), sees_sources=True).texts
    assert text == ("app.conf", ["\\ Only its line ends differ."])


def test_without_a_source_a_template_is_still_compared_by_lines():
    old, new = (replace(with_files(conf), source=None) for conf in (b"a\nb\n", b"a\nc\n"))
    (text,) = job_changes(old, new, sees_sources=True).texts

    assert text == (MAIN + 'template "x" / data', ["@@ -1,2 +1,2 @@", " a", "-b", "+c"])


def patched(lines, diff):
    result, done = [], 0
    for line in diff:
        if line.startswith("@@"):
            start, _, length = line.split()[1][1:].partition(",")
            start = int(start) - (length != "0")
            result, done = result + lines[done:start], start
        else:
            assert line[0] == "+" or lines[done] == line[1:]
            result += [line[1:]] * (line[0] != "-")
            done += line[0] != "+"
    return result + lines[done:]


@pytest.mark.parametrize("length", [0, 1, 5, 40, 20_000])
def test_a_text_diff_turns_the_old_text_into_the_new(length):
    chance = random.Random(length)
    for _ in range(1 if length > 100 else 50):
        old = [f"line {chance.randrange(300)}" for _ in range(length)]
        new = [line for line in old if chance.random() > 0.1]
        for _ in range(chance.randrange(length // 10 + 3)):
            new.insert(chance.randint(0, len(new)), f"line {chance.randrange(300)}")

        assert patched(old, unified_lines("\n".join(old), "\n".join(new))) == new
