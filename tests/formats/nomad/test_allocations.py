import json

import pytest
from msgspec.structs import replace

from schedweb.domain.allocation import AssignedPort
from schedweb.domain.job import DeviceRequest, Port
from schedweb.domain.policy import Policy
from schedweb.formats.nomad.allocation_documents import allocation_document, allocation_stub
from schedweb.formats.nomad.allocations import read_allocations
from schedweb.formats.nomad.scheduler import read_scheduler_config, scheduler_config
from schedweb.formats.nomad.wire import split
from schedweb.formats.problems import Unreadable
from tests.builders import cluster, gpus, group, job, live, node

STUB = {
    "ID": "a1",
    "Name": "web.app[0]",
    "JobID": "web",
    "TaskGroup": "app",
    "NodeID": "n1",
    "DesiredStatus": "run",
    "ClientStatus": "running",
    "AllocatedResources": {},
}


def read(document, *jobs):
    return read_allocations(split(json.dumps(document)), jobs)[0].allocation


def task(cpu, memory, cores=None):
    return {"Cpu": {"CpuShares": cpu, "ReservedCores": cores}, "Memory": {"MemoryMB": memory}}


def test_an_allocation_takes_the_peak_of_its_tasks_over_their_lifecycle():
    tasks = {
        "app": task(200, 900),
        "init": task(700, 100),
        "log": task(10, 20),
        "pin": task(5, 1, [3]),
    }
    hooks = {
        "init": {"Hook": "prestart"},
        "log": {"Hook": "prestart", "Sidecar": True},
        "app": None,
    }
    held = read(STUB | {"AllocatedResources": {"Tasks": tasks, "TaskLifecycles": hooks}}).resources
    assert (held.cpu, held.memory, held.cores) == (715, 921, [3])


def test_ports_asked_for_by_a_task_take_room_too():
    network = {"IP": "10.0.0.1", "ReservedPorts": [{"Label": "db", "Value": 5432}]}
    held = read(STUB | {"AllocatedResources": {"Tasks": {"db": {"Networks": [network]}}}}).resources
    assert held.ports == (AssignedPort("db", "10.0.0.1", 5432, static=True),)


def test_the_job_gives_what_the_list_lacks():
    web = job("web", group(originator=True), priority=80)
    current = read(STUB, web)
    assert (current.priority, current.victim_class) == (80, "originator")
    assert current.fingerprint == web.groups[0].fingerprint
    assert read(STUB, replace(web, version=1)).fingerprint == ""


def test_what_nomad_has_stopped_is_owed_no_replacement():
    assert read(STUB | {"DesiredStatus": "evict", "ClientStatus": "complete"}, job()).is_history
    assert not read(STUB | {"ClientStatus": "failed"}, job()).is_history


def test_a_list_without_resources_is_refused():
    with pytest.raises(Unreadable, match=r"allocation 1 \(web.app\[0\]\).*resources=true"):
        read(STUB | {"AllocatedResources": None})


def test_both_written_forms_read_back():
    ports = (Port("http", static=80, to=8080), Port("admin"))
    web = job("web", group(cores=1, devices=(DeviceRequest("gpu"),), ports=ports))
    simulation = cluster(node("n1", devices=(gpus(1),)))
    simulation.submit(web)
    (placed,) = live(simulation, "web")
    whole = allocation_document(placed, "n1", job={"Version": 0, "Type": "service"})
    for document in (allocation_stub(placed, "n1"), whole):
        assert read(document, web) == replace(placed, choice=None)


def test_scheduler_settings_keep_what_nomad_has_no_word_for():
    ours = Policy(strategy="tight", priority_gap=5, preempt=("batch",), oversubscribe_memory=True)
    config = scheduler_config(ours)
    assert read_scheduler_config(json.dumps({"SchedulerConfig": config}), ours) == ours
    spread = read_scheduler_config(json.dumps(config | {"SchedulerAlgorithm": "spread"}), ours)
    assert spread == replace(ours, strategy="spread")
    with pytest.raises(Unreadable, match="SchedulerAlgorithm"):
        read_scheduler_config('{"SchedulerAlgorithm": "best"}')
