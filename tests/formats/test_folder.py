import json

import pytest
from msgspec.structs import replace

from schedweb.domain.errors import Refused
from schedweb.domain.reservation import Owner, Reservation
from schedweb.engine.lifecycle import nodes, reservations
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.state.change import Change
from schedweb.formats.folder import Contents, read_folder, write_folder
from schedweb.formats.sources import load_snapshot
from schedweb.jobspec import job_source, read_job
from tests.builders import NOW, cluster, key, node

JOB = """
variable "image" {{ default = "app:1" }}
job "{name}" {{
  priority = {priority}
  group "app" {{
    count = {count}
    network {{
      port "http" {{}}
    }}
    task "main" {{
      driver = "docker"
      config {{ image = var.image }}
      resources {{ memory = {memory} }}
    }}
  }}
}}
"""


def job(name, count, memory, priority=50, image="app:1"):
    text = JOB.format(name=name, count=count, memory=memory, priority=priority)
    return read_job(job_source(text, variables={"image": image})).job


@pytest.fixture(scope="module")
def lived_in():
    """A cluster with a second version, an eviction, a drain, a reservation and waiting work."""
    simulation = cluster(
        node("a"), node("b"), replace(node("c"), name="=c"), strategy="tight", preempt=("service",)
    )
    simulation.submit(job("web", 4, 3000, priority=20))
    first = simulation.snapshot.job(key("web"))
    simulation.submit(job("web", 4, 3000, priority=20, image="app:2"))
    simulation.submit(job("db", 2, 7000, priority=90))
    hold = Reservation("spare", 100, 100, owners=(Owner("db"),))
    simulation.apply(reservations.create(simulation.snapshot, hold, NOW))
    simulation.apply(nodes.set_eligibility(simulation.snapshot, "a", False))
    simulation.run()
    state = simulation.snapshot
    change = Change.of(*state.nodes, first, *state.jobs.values(), *simulation.history.values())
    change.put(*state.deployments.values(), *state.reservations.values(), *state.waiting.values())
    change.policy = state.policy
    assert change.waiting
    assert any(allocation.desired == "evict" for allocation in change.allocations.values())
    return Contents(change, {"retention_days": 3.0})


@pytest.fixture
def folder(lived_in, tmp_path):
    write_folder(tmp_path / "out", lived_in)
    return tmp_path / "out"


def test_export_then_import_loses_nothing(lived_in, folder):
    assert read_folder(folder) == lived_in


def test_nomad_s_documents_alone_leave_only_the_short_job_to_decide(folder):
    (folder / "schedweb.json").unlink()
    snapshot = load_snapshot(folder).snapshot
    decisions = {key.id: evaluate(snapshot, key, NOW) for key in snapshot.jobs}
    assert not decisions["db"].change
    assert not decisions["web"].change.allocations
    assert decisions["web"].record.groups[0].unplaced == 2


def test_totals_count_what_takes_room(folder):
    rows = (folder / "totals.csv").read_text().splitlines()
    assert rows[0] == "node_id,name,allocations,cpu_mhz,memory_mb"
    assert rows[1].split(",")[1] == "'=c"
    assert sorted(row.split(",", 2)[2] for row in rows[1:]) == ["1,100,7000"] * 2 + ["2,200,6000"]


def test_only_the_owner_may_read_an_export(folder):
    assert {file.stat().st_mode & 0o077 for file in (folder, *folder.iterdir())} == {0}


def test_an_edited_document_is_read_as_it_stands(folder):
    jobs = json.loads((folder / "jobs.json").read_text())
    jobs[0]["TaskGroups"][0]["Count"] = 9
    (folder / "jobs.json").write_text(json.dumps(jobs, indent=2), "utf-16")
    contents = read_folder(folder)
    edited, untouched = contents.change.jobs[key("db"), 0], contents.change.jobs[key("web"), 1]
    assert (edited.groups[0].count, edited.source) == (9, None)
    assert untouched.source.variables == {"image": "app:2"}
    assert "changed or removed since the export: 1" in contents.notes[0]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("allocations.json", '[{"ID": "x"}]', r"allocations.json: allocation 1 \(x\): .*JobID"),
        ("jobs.json", "[{", "jobs.json: line 1, column 3"),
        ("jobs.json", '[{"ID": "x", "JobSummary": {}}]', "an entry of the list of jobs"),
        ("schedweb.json", '{"format": 2}', "schedweb.json: It is in format 2"),
    ],
)
def test_a_wrong_file_is_named(folder, name, text, cause):
    (folder / name).write_text(text)
    with pytest.raises(Refused, match=cause):
        read_folder(folder)


def test_a_folder_with_something_in_it_is_overwritten_only_on_request(folder):
    with pytest.raises(Refused, match=r"is not empty.*--overwrite"):
        write_folder(folder, Contents(Change()))
    write_folder(folder, Contents(Change.of(node("z"))), overwrite=True)
    assert list(read_folder(folder).change.nodes) == ["z"]
