"""The upload form as a plain form, which is also what the editor posts."""

import codecs
import html
import json
import re
from pathlib import Path

import pytest
from django.contrib.staticfiles import finders
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from schedweb.control.models import Cluster, Evaluation, Mirror
from schedweb.control.services.clusters import cluster_update
from schedweb.control.services.jobs import job_scale, job_stop, job_submit
from schedweb.control.services.launches import job_launch
from schedweb.control.services.nodes import nodes_register
from schedweb.jobspec import job_document, job_source, read_document, read_job
from schedweb.web.editor.draft import STARTERS
from schedweb.web.editor.uploads import MAX_COMPANION_BYTES
from tests.builders import key, node
from tests.web.editing import EDIT, JOB, NEW, WITH_FILE, WITH_VARIABLES, add_nodes, stored, submit


@pytest.fixture
def client(cluster, client_of, operator):
    add_nodes(cluster)
    return client_of(operator)


def upload(name, content):
    return SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)


def words(response):
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", response.text)).split())


def fields(response):
    """What a browser would post from that page."""
    found = re.findall(r'<input type="hidden" name="(.+?)" value="(.*?)">', response.text, re.S)
    found += re.findall(r'<textarea [^>]*name="(.+?)"[^>]*>\n(.*?)</textarea>', response.text, re.S)
    form = {}
    for name, value in found:
        form.setdefault(name, []).append(html.unescape(value).replace("\n", "\r\n"))
    return form


def text_in(response):
    return fields(response)["text"][0].replace("\r\n", "\n")


def ask(client, text, path=NEW, **more):
    """As the editor does."""
    return client.post(path, {"text": text, **more}, headers={"Accept": "application/json"}).json()


def test_plan_explains_and_stores_nothing(client, cluster):
    response = client.post(NEW, {"action": "plan", "file": upload("web.nomad", JOB)})
    assert "web.app: 2 of 2 placed" in words(response)
    assert text_in(response) == JOB
    assert stored(cluster) is None
    assert not Evaluation.objects.exists()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_a_file_from_windows_is_stored_like_a_clean_one(client, cluster, encoding):
    text = f"# café\n{JOB}"
    saved = text.replace("\n", "\r\n").encode(encoding)
    response = client.post(NEW, {"action": "run", "text": "old", "file": upload("web.hcl", saved)})
    assert response.url == f"/c/main/evaluations/{Evaluation.objects.get().evaluation_id}/"
    assert stored(cluster).source.text == text


@pytest.mark.parametrize("action", ["plan", "run"])
def test_a_bad_file_gets_its_place_and_stays_in_the_form(client, cluster, action):
    text = "\n# </textarea><b>\n" + JOB.replace("memory", "memroy")
    response = client.post(NEW, {"action": action, "file": upload("web.nomad", text)})
    assert response.status_code == 400
    assert 'Did you mean "memory"? line 18, column 9' in words(response)
    assert text_in(response) == text
    assert stored(cluster) is None


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
        (b"#" * (2**20 + 1), "larger than 1 MB"),
        (codecs.BOM_UTF16_LE + b"j", "cut off or damaged"),
        (b"", "It is empty"),
    ],
    ids=["binary", "large", "damaged", "empty"],
)
def test_a_file_that_cannot_be_taken_neither_runs_nor_replaces_the_text(
    client, cluster, content, why
):
    response = client.post(NEW, {"action": "run", "text": JOB, "file": upload("x.hcl", content)})
    assert response.status_code == 400
    assert re.search(f"x.hcl was not taken.*{why}", words(response))
    assert text_in(response) == JOB
    assert stored(cluster) is None


def test_an_empty_form_is_a_mistake_only_when_run(client):
    assert client.post(NEW, {"action": "plan", "text": " "}).status_code == 200
    assert "There is no job in this file" in words(client.post(NEW, {"action": "run"}))


@pytest.mark.parametrize(
    "damage", [{"seen": "{"}, {"seen": '[["a", 1]]'}, {"seen": "[" * 9999}, {"kept": "é:a"}]
)
def test_a_damaged_hidden_field_is_refused(client, cluster, damage):
    response = client.post(NEW, {"action": "run", "text": JOB, **damage})
    assert (response.status_code, stored(cluster)) == (400, None)


def test_what_the_scheduler_refuses_is_said_once_and_keeps_the_text(client, cluster):
    submit(cluster)
    text = JOB.replace("  datacenters", '  type = "batch"\n  datacenters')
    response = client.post(NEW, {"action": "run", "text": text})
    assert words(response).count("cannot change from service to batch") == 1
    assert (response.status_code, text_in(response)) == (400, text)


@pytest.mark.parametrize("name", STARTERS)
def test_each_template_fits_with_no_warning(client, cluster, name):
    nodes_register(cluster=cluster, user=None, machines=[node("d")])
    review = client.get(NEW, {"start": name}).context["review"]
    assert (review.problems, review.explanation.fits) == ([], True)


def test_variables_are_asked_for_by_name_and_type_and_stored(client, cluster):
    asked = client.post(NEW, {"action": "run", "text": WITH_VARIABLES})
    assert 'The variable "replicas" (number) has no default' in words(asked)
    given = {"action": "run", "var.replicas": "3", "var.label": '""', "var.gone": "x"}
    client.post(NEW, fields(asked) | given)
    assert stored(cluster).source.variables == {"replicas": "3", "label": ""}
    client.post(EDIT, fields(client.get(EDIT)) | {"action": "run"})
    assert (stored(cluster).version, stored(cluster).source.variables["label"]) == (0, "")


def test_values_outlive_a_text_that_cannot_be_parsed(client):
    response = client.post(NEW, {"text": WITH_VARIABLES + "{", "var.replicas": "3"})
    assert fields(response)["var.replicas"] == ["3"]


def test_companions_and_var_files_last_from_plan_to_run_to_edit(client, cluster):
    text = 'variable "dc" {}\n' + WITH_FILE.replace('"east"', "var.dc")
    files = [
        upload("count.txt", "4\n"),
        upload("a:b.bin", b"\0\xff"),
        upload("x.vars", 'dc="east"'),
    ]
    planned = client.post(NEW, {"text": text, "files": files})
    assert "4 of 4 placed" in words(planned)
    client.post(NEW, fields(planned) | {"action": "run"})
    assert stored(cluster).source.files == {"count.txt": b"4\n", "a:b.bin": b"\0\xff"}
    without = client.post(EDIT, fields(client.get(EDIT)) | {"remove": "count.txt"})
    assert '"conf/count.txt" was not uploaded' in words(without)
    assert 'dc="east"' in fields(without)["var_file"][0]


def test_a_var_file_replaces_the_one_of_its_name_and_names_its_own_errors(client):
    first = client.post(NEW, {"text": WITH_VARIABLES, "files": upload("a.vars", "replicas = 1")})
    second = client.post(NEW, fields(first) | {"files": upload("a.vars", "\nreplicsa = 1")})
    assert 'Did you mean "replicas"? a.vars, line 2, column 1' in words(second)
    assert "replicas = 1" not in fields(second)["var_file"][0]


def test_an_upload_replaces_the_file_that_was_stored_with_its_folder(client, cluster):
    submit(cluster, WITH_FILE, files={"conf/count.txt": b"1"})
    form = fields(client.get(EDIT)) | {"action": "run", "files": upload("count.txt", "3")}
    client.post(EDIT, form)
    assert stored(cluster).source.files == {"conf/count.txt": b"3"}


def test_companions_are_limited(client):
    large = upload("large.bin", bytes(MAX_COMPANION_BYTES))
    response = client.post(NEW, {"text": JOB, "files": [upload("small.txt", "x"), large]})
    assert "large.bin was not taken. Companion files may be 8 MB in all." in words(response)
    assert len(fields(response)["kept"]) == 1


@pytest.mark.parametrize(
    ("text", "dropped", "new_text", "companions"),
    [
        ("", {"notes.txt": "x", "web": JOB}, JOB, ["notes.txt"]),
        (JOB, {"main.tf": "resource {}"}, "resource {}", []),
        ("", {"pasted": "jbo {}"}, "jbo {}", []),
        (JOB, {"nginx.conf": "server {}"}, JOB, ["nginx.conf"]),
        (JOB, {"prod.vars.hcl": "a = 1"}, JOB, []),
        ('a = file("./c.json")', {"c.json": "{}"}, 'a = file("./c.json")', ["c.json"]),
        (
            'a = file("child.nomad")',
            {"child.nomad": JOB},
            'a = file("child.nomad")',
            ["child.nomad"],
        ),
    ],
)
def test_dropped_files_are_told_apart(client, text, dropped, new_text, companions):
    answer = ask(client, text, action="take", dropped=[upload(*each) for each in dropped.items()])
    assert answer["text"] == new_text
    assert re.findall('name="remove" value="(.*?)"', answer["files"]) == companions


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("memory", "memroy"),
        ("resources", "resourses"),
        ("${meta.rack}", "${meta.rak}"),
        ("${meta.rack}", "meta.rack"),
        ('"east"', '"eastt"'),
        ("var.label", "var.lable"),
        ('"service"', '"servcie"'),
        ("lower(", "lowre("),
    ],
)
def test_a_correction_restores_what_was_meant(client, right, wrong):
    good = WITH_VARIABLES.replace("  datacenters", '  type = "service"\n  datacenters')
    good = good.replace('"docker"', 'lower("Docker")')
    lines = good.replace(right, wrong).split("\n")
    (mark,) = ask(client, "\n".join(lines), **{"var.replicas": "1"})["underlines"]
    (line, start), (_, end) = mark["from"], mark["to"]
    lines[line - 1] = lines[line - 1][: start - 1] + mark["correction"] + lines[line - 1][end - 1 :]
    assert "\n".join(lines) == good


def test_no_correction_renames_a_variable_whose_value_is_wrong(client):
    text = 'variables { kind = "servcie" }\n' + JOB.replace("  group", "  type = var.kind\n  group")
    assert [mark["correction"] for mark in ask(client, text)["underlines"]] == [None]


def test_a_name_that_was_taken_after_the_plan_is_warned_of(client, cluster):
    planned = client.post(NEW, {"text": JOB})
    submit(cluster, JOB.replace("1024", "2048"))
    assert client.post(NEW, fields(planned) | {"action": "run"}).status_code == 409


def test_trying_many_names_does_not_forget_the_version_that_was_opened(client, cluster):
    submit(cluster)
    seen = fields(client.get(EDIT))["seen"]
    for number in range(25):
        answer = ask(client, JOB.replace('"web"', f'"web{number}"'), EDIT, seen=seen)
        seen = answer["seen"]
    assert "Running it leaves web as it is" in answer["plan"]
    submit(cluster, JOB.replace("1024", "2048"))
    assert "has changed since you began" in ask(client, JOB, EDIT, seen=seen)["findings"]


def test_only_a_count_that_undoes_a_scaling_is_noted(client, cluster):
    submit(cluster)
    assert "was scaled" not in ask(client, JOB.replace("count = 2", "count = 7"))["findings"]
    job_scale(cluster=cluster, user=None, key=key("web"), group="app", count=5)
    assert "Group app was scaled from 2 to 5" in words(client.get(EDIT))
    assert "was scaled" not in ask(client, JOB.replace("count = 2", "count = 5"))["findings"]


def test_a_stopped_job_without_a_source_opens_as_json_and_runs(client, cluster):
    job = read_document(job_document(read_job(job_source(JOB)).job)).job
    job_submit(cluster=cluster, user=None, job=job)
    job_stop(cluster=cluster, user=None, key=key("web"))
    opened = client.get(EDIT)
    assert json.loads(text_in(opened))["ID"] == "web"
    assert opened.context["review"].comparison["lines"] == []
    client.post(EDIT, fields(opened) | {"action": "run"})
    assert not stored(cluster).stopped


def test_an_edit_handed_over_keeps_the_stored_variables_and_files(client, cluster):
    submit(cluster, WITH_VARIABLES, variables={"replicas": "3"}, files={"a.txt": b"a"})
    edited = WITH_VARIABLES.replace("1024", "512")
    form = fields(client.post(EDIT, {"start": "stored", "text": edited, "action": "plan"}))
    assert (form["var.replicas"], form["kept"]) == (["3"], ["YQ==:a.txt"])


@pytest.mark.parametrize(("memory", "status"), [("1024", 302), ("2048", 409)])
def test_editing_a_launched_job_does_not_undo_a_newer_parent(client, cluster, memory, status):
    text = JOB.replace("\n", '\ntype = "batch"\nperiodic { crons = ["@yearly"] }\n', 1)
    submit(cluster, text)
    child = job_launch(cluster=cluster, user=None, key=key("web")).job
    submit(cluster, text.replace("1024", memory))
    page = reverse("job-edit", args=["main", child.key])
    form = fields(client.get(page))
    assert client.post(page, form | {"action": "run"}).status_code == status


def test_a_job_of_many_groups_gets_a_total_and_its_short_groups_first(client):
    task = 'task "t" {{\ndriver = "docker"\nresources {{ memory = {} }}\n}}'.format
    groups = [f'group "g{n}" {{\n{task(9000 if n == 24 else 10)}\n}}\n' for n in range(25)]
    answer = ask(client, f'job "web" {{\n{"".join(groups)}}}')
    assert "24 of 25 placed" in answer["status"]
    assert "1 of the 25 groups falls short" in answer["plan"]
    assert re.findall('data-group="(.*?)"', answer["plan"]) == ["g24"] + [
        f"g{n}" for n in range(19)
    ]


@pytest.mark.parametrize("names", ["a", "ab"])
def test_a_system_job_that_suits_no_node_does_not_read_0_of_0(client, work, names):
    groups = [f'group "{name}" {{\ntask "t" {{ driver = "docker" }}\n}}\n' for name in names]
    text = f'job "agent" {{\ntype = "system"\ndatacenters = ["north"]\n{"".join(groups)}}}'
    plan = client.post(NEW, {"action": "plan", "text": text})
    evaluation = client.post(NEW, {"action": "run", "text": text}).url
    work()
    for page in (plan, client.get(evaluation)):
        assert "0 of 3 nodes" in words(page)
        assert "0 of 0" not in words(page)


def test_the_plan_names_its_victims(client, cluster, work):
    cluster_update(cluster=cluster, user=None, settings={"preempt": ["service"]})
    submit(cluster, JOB.replace("1024", "8000").replace('"web"', '"old"'))
    work()
    answer = ask(client, JOB.replace("  group", "  priority = 90\n  group"))
    assert "2 of 2 placed · evicts 1" in answer["status"]
    assert "old.app[" in answer["plan"]


def test_fixes_can_be_asked_for_without_the_script(client):
    response = client.post(NEW, {"action": "fixes", "text": JOB.replace("1024", "9000")})
    assert "memory = 8192" in words(response)


def test_a_viewer_plans_but_sees_no_source_and_cannot_run(client, cluster, client_of, viewer):
    submit(cluster, JOB.replace("measured", "hunter2"))
    viewing, text = client_of(viewer), JOB.replace("1024", "512")
    planned = viewing.post(NEW, {"text": text})
    assert "memory 1024 512" in words(planned)
    assert "hunter2" not in planned.text + str(ask(viewing, text))
    assert 'value="run"' not in planned.text
    assert "hunter2" in client.post(NEW, {"text": text}).text
    assert viewing.get(EDIT).status_code == 403
    assert viewing.post(EDIT, {"start": "stored"}).status_code == 403
    assert viewing.post(NEW, {"action": "run", "text": text}).status_code == 403
    assert stored(cluster).version == 0


def test_a_mirror_is_planned_against_and_never_written(client, cluster):
    Cluster.objects.update(mode="mirror")
    Mirror.objects.create(cluster=cluster)
    planned = client.post(NEW, {"text": JOB})
    assert "2 of 2 placed" in words(planned)
    assert 'value="run"' not in planned.text
    refused = client.post(NEW, {"action": "run", "text": JOB})
    assert (refused.status_code, text_in(refused), stored(cluster)) == (400, JOB, None)


def test_values_are_offered_for_what_has_been_typed(client):
    def offered(**query):
        return client.get("/c/main/editor/values/", query).json()["values"]

    assert offered(target="meta.rack") == [["r1", 2], ["r2", 1]]
    assert offered(target="meta.rack", typed="R2") == [["r2", 1]]
    assert offered(target="meta.none") == []


def test_a_live_plan_takes_few_queries(client, cluster, django_assert_max_num_queries):
    submit(cluster)
    with django_assert_max_num_queries(3):  # the session, the user and the cluster
        assert "2 of 2 placed" in ask(client, JOB)["status"]


@pytest.mark.parametrize("path", ["/c/main/", "/c/main/jobs/", "/c/main/nodes/"])
def test_the_form_is_one_click_away(client, path):
    assert f'href="{NEW}"' in client.get(path).text


def test_the_licence_notices_name_the_htmx_that_is_served():
    served = Path(finders.find("django_htmx/htmx-2.js")).read_text()
    version = re.search(r"version: '(.+?)'", served)[1]
    assert f"htmx.org {version} (0BSD)" in Path(finders.find("editor/NOTICES.txt")).read_text()
