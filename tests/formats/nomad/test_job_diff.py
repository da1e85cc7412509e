import pytest

from schedweb.engine.operations.decide import plan
from schedweb.formats.nomad.job_diff import annotate, job_diff
from schedweb.jobspec import job_document, job_source, read_job
from tests.api.calling import job_file
from tests.api.nomad.samples import on_tier
from tests.builders import NOW, cluster, node
from tests.nomad_server import nomad_server

SERVICE = """
network {
  port "http" { to = 80 }
}
service {
  name     = "web"
  provider = "nomad"
  port     = "http"
  tags     = ["a", "b"]
}
volume "data" {
  type   = "host"
  source = "data"
}
"""
TEMPLATE = 'template {\n data = "hello"\n destination = "local/x"\n }'
BASE = job_file(job='meta { a = "1" }', group=SERVICE + on_tier("web"), task=TEMPLATE)
OMITTED_BY_NOMAD = ("Value", "IgnoreCollision")  # of a dynamic port
EDITS = [
    ("count = 1", "count = 3"),
    ("app:1", "app:2"),
    ("memory = 256", "memory = 512"),
    ('a = "1"', 'b = "2"'),
    ('meta { a = "1" }', 'meta { a = "1" }\n datacenters = ["*", "east"]'),
    ('value = "web"', 'value = "db"'),
    ('"a", "b"', '"a", "c"'),
    ('"a", "b"', ""),
    ('provider = "nomad"', 'provider = "nomad"\n canary_tags = []'),
    ("to = 80", "to = 81"),
    ("hello", "goodbye"),
    ('source = "data"', 'source = "other"'),
    ("count = 1", "count = 1\n update { canary = 1 }"),
    ('driver = "docker"', 'driver = "docker"\n env { A = "1" }'),
    ("count = 1", "count   =   1"),
]


def read(text):
    return read_job(job_source(text)).job


def diff_of(old, new):
    return job_diff(job_document(read(old)), job_document(read(new)))


def changes(diff, path=()):
    """Every changed field, with the names of the parts that lead to it."""
    found = {
        (*path, field["Name"], field["Old"], field["New"])
        for field in diff["Fields"] or ()
        if field["Type"] != "None" and field["Name"] not in OMITTED_BY_NOMAD
    }
    for kind in ("Objects", "TaskGroups", "Tasks"):
        for part in diff.get(kind) or ():
            found |= changes(part, (*path, part["Name"]))
    return found


def annotated(old, new):
    simulation = cluster(node("a"))
    simulation.submit(read(old))
    decision = plan(simulation.snapshot, read(new), NOW)
    (submitted,) = decision.change.jobs.values()
    current = simulation.snapshot.job(submitted.key)
    return annotate(diff_of(old, new), decision.record, current, submitted)


def test_a_real_server_finds_the_same_changes(subtests):
    with nomad_server() as server:
        server.run(BASE)
        for edit in EDITS:
            text = BASE.replace(*edit)
            job = server.call("PUT", "jobs/parse", {"JobHCL": text, "Canonicalize": True})
            theirs = server.call("PUT", "job/web/plan", {"Job": job, "Diff": True})["Diff"]
            ours = diff_of(BASE, text)
            with subtests.test(edit[1]):
                assert (ours["Type"], changes(ours)) == (theirs["Type"], changes(theirs))


def test_a_changed_block_shows_its_other_fields_too():
    (group,) = diff_of(job_file(), job_file(memory=512))["TaskGroups"]

    (resources,) = group["Tasks"][0]["Objects"]
    kinds = {field["Name"]: field["Type"] for field in resources["Fields"]}
    assert (kinds["MemoryMB"], kinds["CPU"]) == ("Edited", "None")
    assert group["Fields"] == []


@pytest.mark.parametrize("empty", [[], {}, None])
@pytest.mark.parametrize("other", [[], {}, None])
def test_nothing_is_nothing_however_it_is_written(empty, other):
    diff = job_diff({"ID": "web", "Tags": empty}, {"ID": "web", "Tags": other})
    assert changes(diff) == set()


def test_a_renamed_group_is_destroyed_and_created():
    diff = annotated(job_file(), job_file().replace('"app"', '"new"'))

    assert [
        (g["Type"], g["Updates"], g["Tasks"][0]["Annotations"]) for g in diff["TaskGroups"]
    ] == [
        ("Deleted", {"destroy": 1}, ["forces destroy"]),
        ("Added", {"create": 1}, ["forces create"]),
    ]


def test_a_change_says_what_it_forces():
    (group,) = annotated(job_file(count=2), job_file(task='kill_timeout = "9s"'))["TaskGroups"]

    assert group["Updates"] == {"in-place update": 1, "destroy": 1}
    assert group["Fields"][0]["Annotations"] == ["forces destroy"]
    assert group["Tasks"][0]["Annotations"] == ["forces in-place update"]
