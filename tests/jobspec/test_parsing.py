import pytest

from schedweb.jobspec import declared_variables, job_source, outline, parse_job
from tests.jobspec.helpers import hcl, line_of, parsed, parsed_task, read, refusal

COUNTED = hcl(top='variable "n" {type = number}', group="count = var.n")


@pytest.mark.parametrize(
    ("snippet", "attribute", "operator", "value"),
    [
        ("distinct_hosts = false", "", "distinct_hosts", "false"),
        ('distinct_hosts = "1"', "", "distinct_hosts", "true"),
        ('operator = "distinct_hosts"; value = false', "", "distinct_hosts", "false"),
        ('value = "true"; distinct_hosts = false', "", "distinct_hosts", "false"),
        ('distinct_property = "${meta.a}"; value = 2', "${meta.a}", "distinct_property", "2"),
        ('attribute = "a"; regexp = "b"', "a", "regexp", "b"),
        ('attribute = "a"; set_contains_any = "b"', "a", "=", ""),
    ],
)
def test_a_constraints_shorthand_is_spelt_out(snippet, attribute, operator, value):
    (constraint,) = parsed(job=f"constraint {{{snippet}}}")["Constraints"]
    assert constraint == {"LTarget": attribute, "Operand": operator, "RTarget": value}


def test_parsing_adds_no_defaults():
    document = parsed()
    assert (document["Type"], document["TaskGroups"][0]["Count"]) == (None, None)


def test_the_label_is_the_name_even_when_the_id_is_set():
    document = parsed(job='id = "other"')
    assert (document["ID"], document["Name"]) == ("other", "web")


def test_a_loose_task_becomes_a_group_ahead_of_the_others():
    groups = parsed(job='task "loose" {driver = "exec"}')["TaskGroups"]
    assert [group["Name"] for group in groups] == ["loose", "app"]


def test_vault_and_secrets_are_handed_down_to_tasks():
    task = parsed_task(
        job='vault {role = "job"}; secret "a" {}',
        group='vault {role = "group"}; secret "b" {}',
        task='secret "c" {}',
    )
    assert task["Vault"]["Role"] == "group"
    assert [secret["Name"] for secret in task["Secrets"]] == ["c", "b", "a"]


def test_blocks_and_written_objects_in_config_become_lists():
    task = parsed_task(task='config {a = {b = 1}; c = merge({d = 1.5}); e "f" {g = true}}')
    assert task["Config"] == {"a": [{"b": 1}], "c": {"d": 1.5}, "e": [{"f": [{"g": True}]}]}


def test_dynamic_blocks_keep_their_order():
    ports = 'dynamic "port" {for_each = ["b", "c"]; labels = [port.value]; content {}}'
    group = parsed(group=f'network {{port "a" {{}}; {ports}; port "d" {{}}}}')["TaskGroups"][0]
    assert [port["Label"] for port in group["Networks"][0]["DynamicPorts"]] == list("abcd")


@pytest.mark.parametrize(
    ("level", "snippet", "at", "words"),
    [
        ("group", "cuont = 2", "cuont", 'Did you mean "count"?'),
        ("group", "constraints {}", "constraints", 'Did you mean "constraint"?'),
        ("group", "distinct_hosts = true", "distinct", "It belongs in constraint."),
        ("group", "resources {}", "resources", "It belongs in task"),
        ("job", 'vault_token = "x"', "vault_token", "removed"),
        ("task", "config = {}", "config", "is a block"),
        ("group", "count {}", "count", "is an attribute"),
        ("group", 'dynamic "tasks" {for_each = []; content {}}', "dynamic", '"task"?'),
        ("group", "task {}", "task {", "needs a name"),
        ("group", 'network "a" {}', "network", "takes no label"),
        ("group", 'vault "a" {}', "vault", "takes no label"),
        ("task", "resources {}; resources {}", "resources", "another is on line 5"),
        ("task", "env = {}; env {}", "env", "Only one env"),
        ("task", "env {a {}}", "a {", "only attributes"),
        ("task", "lifecycle {}", "lifecycle", '"hook"'),
        ("task", 'resources {memory = "2GB"}', "memory", "write 2048"),
        ("task", 'kill_timeout = "2d"', "kill", 'write "48h"'),
        ("job", 'datacenters = "dc1"', "datacenters", 'write ["dc1"]'),
        ("group", "count = 1.5", "count", "whole number"),
        ("group", 'constraint {distinct_hosts = "maybe"}', "distinct", "distinct_hosts"),
        ("group", 'spread {target "a" {percent = -1}}', "percent", "from 0 to 255"),
        ("group", "scaling {}", "scaling", '"max"'),
        ("task", 'scaling "disk" {}', "scaling", '"cpu" or "mem"'),
        ("top", 'job "other" {}', '"web"', "one job"),
        ("top", 'varaible "a" {}', "varaible", '"variable"?'),
    ],
)
def test_a_mistake_is_refused_on_its_line(level, snippet, at, words):
    text = hcl(**{level: snippet})
    (error,) = parse_job(job_source(text)).errors
    assert words in error.text
    assert error.line == line_of(text, at)


def test_every_mistake_is_reported_with_its_span():
    text = hcl(job="typ = 1", group="count = true", task="nope {}")
    errors = refusal(text).errors
    assert [text[error.span.start : error.span.end] for error in errors] == ["typ", "true", "nope"]


def test_an_empty_file_says_that_it_has_no_job():
    assert "no job" in str(refusal("# nothing\n"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor_reads_the_same(encoding):
    text = hcl(job='meta {a = "größe"}')
    saved = text.replace("\n", "\r\n").encode(encoding)
    assert read(saved).job.document == read(text).job.document


def test_an_unset_variable_is_reported_once_with_its_name_and_type():
    refused = refusal(COUNTED)
    assert [(v.name, str(v.type)) for v in refused.unset_variables] == [("n", "number")]
    assert len(refused.errors) == 1


def test_declared_variables_are_listed_even_when_unset():
    assert [variable.name for variable in declared_variables(job_source(COUNTED))] == ["n"]
    assert declared_variables(job_source("job {{")) == ()


@pytest.mark.parametrize(
    ("inputs", "count"),
    [
        ({}, 1),
        ({"var_files": ["n = 2"]}, 2),
        ({"var_files": [b"n = 2", '{"n": 3}']}, 3),
        ({"var_files": ["n = 2"], "variables": {"n": "4"}}, 4),
    ],
)
def test_variables_beat_var_files_which_beat_the_environment(inputs, count):
    environment = {"NOMAD_VAR_n": "1", "NOMAD_VAR_undeclared": "x"}
    assert read(COUNTED, environment=environment, **inputs).job.groups[0].count == count


def test_a_mistake_in_a_var_file_names_that_file_and_line():
    assert "var file 2, line 2" in str(refusal(COUNTED, var_files=["n = 1", "\nn = = 2"]))


TEMPLATED = hcl(task='template {data = file("app.conf"); destination = "local/app.conf"}')


def test_an_uploaded_file_is_read():
    assert "port 80" in read(TEMPLATED, files={"app.conf": b"port 80"}).job.document


def test_a_missing_file_that_scheduling_does_not_need_is_a_warning(tmp_path, monkeypatch):
    (tmp_path / "app.conf").write_text("on the server's disk")
    monkeypatch.chdir(tmp_path)
    job, (warning,) = read(TEMPLATED)
    assert "app.conf" in warning.text
    assert "server's disk" not in job.document


@pytest.mark.parametrize(
    "snippet",
    [
        'count = file("n")',
        'meta {schedweb_originator = file("n")}',
        'meta = {schedweb_x = file("n")}',
    ],
)
def test_a_missing_file_that_scheduling_needs_is_named(snippet):
    assert '"n" was not uploaded' in str(refusal(hcl(group=snippet)))


def test_with_a_folder_a_missing_file_is_refused(tmp_path):
    (error,) = parse_job(job_source(TEMPLATED), folder=tmp_path).errors
    assert "app.conf" in error.text


def test_the_outline_gives_an_editor_names_values_and_defaults():
    job = outline()["job"]
    group = job["blocks"]["group"]
    assert "sysbatch" in job["attributes"]["type"]["values"]
    assert group["labels"] == ["name"]
    assert group["blocks"]["update"]["attributes"]["stagger"]["default"] == "30s"
    assert list(group["blocks"]["meta"]["attributes"]) == [
        "schedweb_originator",
        "schedweb_preemptible",
    ]
