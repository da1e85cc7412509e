"""Slow work through a real web server, PostgreSQL, Redis and two worker processes."""

import os
import signal
from functools import partial

import pytest

from schedweb.formats.inventory import read_inventory
from tests.api.calling import job_file
from tests.faults.forms import installed
from tests.faults.verdict import crashes
from tests.nomad_server import nomad_server
from tests.process_tree import children_of, is_running
from tests.support import eventually

INVENTORY = "name,cpu,memory\na,4000,4096\nb,4000,4096\n"


@pytest.fixture(scope="module")
def installation():
    with installed("PostgreSQL") as running:
        yield running


@pytest.fixture(scope="module")
def api(installation):
    site, token, (web, *_) = installation
    with web.client(token) as client:
        client.base_url = f"{web.url}/api/v1/"
        client.event_hooks["response"] = [lambda answer: answer.raise_for_status()]
        yield client
        audit = site.run("check")
        assert audit.returncode == 0, audit.stdout
        assert list(crashes(site)) == []


def nodes_of(api, cluster, job):
    allocations = api.get(f"clusters/{cluster}/allocations/", params={"job": job}).json()["results"]
    return sorted(each["node"] for each in allocations if each["desired"] == "run")


def add_cluster_with_a_job_on_each_node(api, name):
    api.post("clusters/", json={"name": name, "mode": "simulated"})
    api.post(f"clusters/{name}/nodes/import/", files={"file": ("nodes.csv", INVENTORY)})
    api.post(f"clusters/{name}/jobs/", json={"hcl": job_file("small", 2, 1500)})
    eventually(lambda: nodes_of(api, name, "small") == ["a", "b"])


def test_a_sweep_is_played_by_the_workers(api):
    add_cluster_with_a_job_on_each_node(api, "swept")
    sweep = api.post("clusters/swept/resilience/", json={"attribute": "datacenter"}).json()
    route = f"clusters/swept/resilience/{sweep['id']}/"
    eventually(lambda: api.get(route).json()["status"] == "complete")
    found = api.get(route).json()
    assert (found["safe"], found["losses"][0]["stranded"]) == (False, 2)


def test_a_plan_of_moves_makes_room_for_the_waiting_job(api):
    add_cluster_with_a_job_on_each_node(api, "scattered")
    submitted = api.post("clusters/scattered/jobs/", json={"hcl": job_file("big", 1, 3000)}).json()
    evaluation = f"clusters/scattered/evaluations/{submitted['evaluation']}/"
    eventually(lambda: api.get(evaluation).json()["status"] != "pending")
    assert nodes_of(api, "scattered", "big") == []

    plan = api.post("clusters/scattered/make-room/", json={"job": "big"}).json()
    api.post("clusters/scattered/moves/", json=plan["proposal"])
    (move,) = plan["moves"]
    assert eventually(lambda: nodes_of(api, "scattered", "big")) == [move["node"]]
    assert nodes_of(api, "scattered", "small") == list({"a", "b"} - {move["node"]}) * 2


def test_a_worker_takes_a_question_in_a_process_that_is_replaced(api, installation):
    _, _, (_, *workers) = installation
    add_cluster_with_a_job_on_each_node(api, "asked")
    headroom = partial(api.get, "clusters/asked/capacity/headroom/", params={"job": "small"})
    answer = headroom().json()
    processes = [pid for worker in workers for pid in children_of(worker)]
    for pid in processes:
        os.kill(pid, signal.SIGKILL)
    eventually(lambda: not any(map(is_running, processes)))
    # On a busy machine, the web server may take a question back before a worker has it.
    eventually(lambda: headroom().json() == answer and any(map(children_of, workers)))


def test_a_mirror_is_read_and_refreshed_by_the_workers(api):
    with nomad_server(acl=True) as nomad:  # so that a worker must decrypt the web server's token
        nomad.register(*read_inventory(INVENTORY.encode()).nodes)
        nomad.run(job_file("first", 2, 3000))
        api.post("mirrors/", json={"name": "prod", "address": nomad.address, "token": nomad.token})
        eventually(lambda: not api.get("clusters/prod/mirror/").json()["is_refreshing"])
        assert nodes_of(api, "prod", "first") == ["a", "b"]

        nomad.run(job_file("second", 1, 500))
        api.post("clusters/prod/mirror/refresh/")
        assert len(eventually(lambda: nodes_of(api, "prod", "second"))) == 1
        assert not api.get("clusters/prod/mirror/").json()["is_failing"]
