"""Pages that were opened before the job, or the cluster, changed."""

import html
import re

import pytest

from schedweb.control.models import Evaluation, JobVersion
from schedweb.control.services.clusters import cluster_update
from schedweb.control.services.jobs import job_purge
from schedweb.web.editor.draft import Draft
from schedweb.web.editor.merging import merged
from tests.builders import key
from tests.web.editing import EDIT, JOB, NEW, WITH_VARIABLES, add_nodes, stored, submit
from tests.web.test_upload_form import ask, fields, text_in, upload, words

URGENT = JOB.replace("  group", "  priority = 90\n  group")
VERSIONS = "/c/main/jobs/default/web/versions/"


@pytest.fixture(autouse=True)
def _nodes(cluster):
    add_nodes(cluster)


def press(client, page, label, path=EDIT):
    (action,) = re.findall(f'name="action" value="([^"]*)"[^>]*>{label}<', page.text)
    return client.post(path, fields(page) | {"action": html.unescape(action)})


def texts():
    return [row.value.source.text for row in JobVersion.objects.order_by("version")]


def fill_the_rack(cluster, work, name="old"):
    cluster_update(cluster=cluster, user=None, settings={"preempt": ["service"]})
    submit(cluster, JOB.replace("1024", "8000").replace('"web"', f'"{name}"'))
    work()


def test_two_comments_conflict_and_are_merged(client, cluster, admin):
    submit(cluster)
    form = fields(client.get(EDIT)) | {"text": f"{JOB}# mine\n", "action": "run"}
    submit(cluster, f"# theirs\n{JOB}", admin)
    warned = client.post(EDIT, form)
    assert warned.status_code == 409
    assert re.search(r"Version 1 was made .* by admin.*\+# theirs", words(warned))
    assert press(client, press(client, warned, "Merge into my text"), "Run").status_code == 302
    assert texts() == [JOB, f"# theirs\n{JOB}", f"# theirs\n{JOB}# mine\n"]


def test_a_newer_version_is_run_over_only_once_it_has_been_seen(client, cluster):
    submit(cluster)
    form = fields(client.get(EDIT)) | {"text": JOB.replace("1024", "512"), "action": "run"}
    submit(cluster, JOB.replace("1024", "2048"))
    warned = client.post(EDIT, form)
    assert "Merge" not in words(warned)
    submit(cluster, JOB.replace("1024", "4096"))
    again = press(client, warned, "Run over version 1")
    assert again.status_code == 409
    assert press(client, again, "Run over version 2").status_code == 302
    assert stored(cluster).groups[0].tasks[0].memory == 512


def test_an_editor_on_a_purged_job_does_not_replace_its_namesake(client, cluster):
    submit(cluster)
    form = fields(client.get(EDIT)) | {"action": "run"}
    job_purge(cluster=cluster, user=None, key=key("web"))
    submit(cluster, JOB.replace("1024", "2048"))
    warned = client.post(EDIT, form)
    assert warned.status_code == 409
    assert re.search("was purged, and this is another.*memory 2048 1024", words(warned))
    assert press(client, warned, "Run over version 0").status_code == 302


def test_a_draft_that_holds_only_a_version_number_is_warned_of(client, cluster):
    submit(cluster)
    form = {"text": f"# mine\n{JOB}", "seen": '[[["default", "web"], 0]]', "action": "run"}
    assert client.post(EDIT, form).status_code == 409


def test_a_fix_that_is_opened_late_does_not_undo_a_newer_version(client, cluster, work):
    text = JOB.replace("1024", "9000").replace('"docker"', '"docker"\nconfig { image = "app:1" }')
    submit(cluster, text)
    work()
    evaluation = Evaluation.objects.filter(status="complete").first().evaluation_id
    offered = fields(client.get(f"/c/main/evaluations/{evaluation}/fixes/"))
    submit(cluster, text.replace("app:1", "app:2"))
    opened = client.post(EDIT, {name: values[0] for name, values in offered.items()})
    assert press(client, opened, "Run").status_code == 409
    press(client, press(client, opened, "Merge into my text"), "Run")
    assert stored(cluster).source.text == text.replace("app:1", "app:2").replace("9000", "8192")


def test_run_asks_before_it_evicts_what_the_plan_did_not_show(client, cluster, work):
    planned = client.post(NEW, {"text": URGENT})
    fill_the_rack(cluster, work)
    asked = press(client, planned, "Run", NEW)
    assert re.search("would now evict . allocations? of old", words(asked))
    assert press(client, asked, "Run", NEW).status_code == 409
    assert stored(cluster) is None
    assert press(client, asked, "Run anyway", NEW).status_code == 302


def test_run_asks_about_other_victims_but_not_about_those_shown(client, cluster, work):
    fill_the_rack(cluster, work)
    planned = client.post(NEW, {"text": URGENT})
    job_purge(cluster=cluster, user=None, key=key("old"))
    fill_the_rack(cluster, work, "other")
    asked = press(client, planned, "Run", NEW)
    assert asked.status_code == 409
    assert press(client, press(client, asked, "Plan", NEW), "Run", NEW).status_code == 302


def test_run_asks_before_it_stops_more_than_the_plan_showed(client, cluster, work):
    submit(cluster)
    planned = client.post(NEW, {"text": JOB.replace("count = 2", "count = 1")})
    work()
    assert "would now stop 1 running allocation" in words(press(client, planned, "Run", NEW))


@pytest.mark.parametrize(
    ("mine", "theirs", "result"),
    [
        ("A b c", "a b C", "A b C"),
        ("A b c", "a B c", "A B c"),
        ("A b c", "A b C", "A b C"),
        ("m a b c", "t a b c", "t m a b c"),
        ("a c", "a b c d", "a c d"),
        ("a M c", "a T c", None),
        ("a c", "a T c", None),
    ],
)
def test_lines_are_merged_unless_both_changed_the_same(mine, theirs, result):
    draft = merged(*(Draft(text.replace(" ", "\n")) for text in ("a b c", mine, theirs)))
    assert (draft and draft.text.replace("\n", " ")) == result


def test_variables_and_files_are_merged_by_name():
    base = Draft(values={"a": "1", "b": "1"}, files={"x": b"1"})
    mine = Draft(values={"a": "2", "b": "1"}, files={"x": b"1", "y": b"1"})
    draft = merged(base, mine, Draft(values={"a": "1", "b": "3"}))
    assert (draft.values, draft.files) == ({"a": "2", "b": "3"}, {"y": b"1"})
    assert merged(base, mine, Draft(values={"a": "3"})) is None


@pytest.mark.parametrize(("name", "is_kept"), [("web", True), ("other", False)])
def test_only_the_same_job_keeps_the_variables_and_files(client, cluster, name, is_kept):
    inputs = {"variables": {"label": "red"}, "var_files": ["replicas = 1"], "files": {"a": b"a"}}
    submit(cluster, WITH_VARIABLES, **inputs)
    text = WITH_VARIABLES.replace('"web"', f'"{name}"').replace("1024", "512")
    opened = client.post(EDIT, fields(client.get(EDIT)) | {"file": upload("new.hcl", text)})
    form = fields(opened)
    held = ["kept" in form, form["var_file"] != [""], form["var.label"] == ["red"]]
    assert (text_in(opened), held) == (text, [is_kept] * 3)
    assert "the variable file and a." in words(opened)


def test_an_encoding_is_named_and_can_be_set(client):
    text = f"# Центр обработки данных в Москве\n{JOB}"

    def take(**more):
        return ask(client, "", action="take", file=upload("a.hcl", text.encode("cp1251")), **more)

    assert take()["text"] == text
    assert "a.hcl: Read as Windows-1251" in take()["refusals"]
    assert take(encoding="KOI8-R")["text"] == text.encode("cp1251").decode("koi8-r")
    assert "is not an encoding" in take(encoding="klingon")["refusals"]


def test_any_two_versions_are_compared(client, cluster):
    for memory in ("100", "200", "300"):
        submit(cluster, JOB.replace("1024", memory))
    assert "memory 200 300" in words(client.get(VERSIONS))
    assert "memory 100 300" in words(client.get(VERSIONS, {"against": 0}))
    assert "memory 300 100" in words(client.get(VERSIONS, {"against": 2, "version": 0}))
    assert client.get(VERSIONS, {"against": 7}).status_code == 404


def test_a_run_that_is_sent_twice_is_no_conflict(client, cluster):
    planned = client.post(NEW, {"text": JOB})
    assert [press(client, planned, "Run", NEW).status_code for _ in "12"] == [302, 302]
    assert texts() == [JOB]
