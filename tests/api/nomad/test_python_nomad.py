"""python-nomad against a live server."""

from urllib.parse import urlsplit

import nomad
import pytest
from nomad.api.exceptions import BadRequestNomadException, URLNotFoundNomadException

from tests.api.calling import job_file
from tests.api.nomad.samples import NODE_IDS, PARAMETERIZED


@pytest.fixture
def python_nomad(live_server, api):
    address = urlsplit(live_server.url)
    return nomad.Nomad(host=address.hostname, port=address.port, address=None, token=api.token)


def test_a_job_goes_through_its_life(python_nomad, work):
    jobs, job = python_nomad.jobs, python_nomad.job
    body = {"Job": jobs.parse(job_file(count=2))}
    assert job.plan_job("web", body, diff=True)["Diff"]["Type"] == "Added"

    evaluation = job.register_job("web", body)["EvalID"]
    work()

    assert python_nomad.evaluation.get_evaluation(evaluation)["Status"] == "complete"
    assert "web" in jobs
    assert job.get_summary("web")["Summary"]["app"]["Running"] == 2
    assert [d["Status"] for d in job.get_deployments("web")] == ["successful"]
    allocation = python_nomad.allocation.get_allocation(job.get_allocations("web")[0]["ID"])
    assert allocation["Job"]["ID"] == "web"
    assert job.evaluate_job("web")["EvalID"]

    job.deregister_job("web", purge=True)

    assert jobs.get_jobs(prefix="") == []
    with pytest.raises(URLNotFoundNomadException):
        job.get_job("web")


def test_a_job_is_dispatched(python_nomad):
    template = python_nomad.jobs.parse(job_file(job=PARAMETERIZED))
    python_nomad.jobs.register_job({"Job": template})

    child = python_nomad.job.dispatch_job("web", meta={"customer": "acme"})["DispatchedJobID"]

    assert python_nomad.job.get_job(child)["Meta"] == {"customer": "acme"}
    with pytest.raises(BadRequestNomadException, match="customer"):
        python_nomad.job.dispatch_job("web")


def test_nodes_are_listed_and_closed(python_nomad):
    python_nomad.node.eligible_node(NODE_IDS["a"], ineligible=True)
    python_nomad.node.drain_node_with_spec(NODE_IDS["b"], drain_spec={"Deadline": -1})

    found = {n["Name"]: n["SchedulingEligibility"] for n in python_nomad.nodes.get_nodes()}

    assert found == {"a": "ineligible", "b": "ineligible", "c": "eligible"}


def test_the_server_introduces_itself(python_nomad, live_server):
    assert python_nomad.regions.get_regions() == ["main"]
    assert python_nomad.status.leader.get_leader() == urlsplit(live_server.url).netloc
