"""The example bodies of the API reference, sent as they stand to the demo cluster."""

import pytest
from django.db import transaction

from schedweb.api.reference import openapi_document
from schedweb.control import models
from schedweb.control.demo import demo_install
from schedweb.control.services.mirrors import mirror_create
from schedweb.control.write.transaction import cluster_write
from schedweb.engine import Change
from schedweb.formats.nomad.connection import Connection
from tests.alerting import stored_channel
from tests.api.calling import Api, job_file
from tests.builders import node
from tests.support import free_port


def operations_with_bodies():
    for path, methods in openapi_document()["paths"].items():
        for method, operation in methods.items():
            if body := operation.get("requestBody"):
                yield operation["operationId"], method, path, body["content"]["application/json"]


@pytest.fixture
def demo(api_of, admin, work, monkeypatch):
    """With what the demo lacks: a second version, a job to dispatch and a mirror."""
    monkeypatch.setattr("schedweb.control.dispatch.send", lambda *_: None)  # no mirror is read
    demo_install()
    api = Api(api_of(admin), "demo")
    api.submit("report", job='type = "batch"\nparameterized {}')
    api.submit("plain")
    for image in "12":
        hcl = job_file("rolling", image=image, job="update { canary = 1 }")
        api.post("jobs/", {"hcl": hcl}, 202)
        work()
    nowhere = Connection(f"http://127.0.0.1:{free_port()}")
    mirror = mirror_create(user=None, name="live", connection=nowhere)
    with cluster_write(mirror.cluster, None, allow_mirror=True) as write:
        write.apply(Change.of(node("mirrored", datacenter="north")))
    stored_channel(models.Cluster.objects.get(name="demo"), "on-call")
    return api


@pytest.mark.slow
def test_every_example_body_is_accepted(demo):
    allocation = models.Allocation.objects.filter(job_id="plain", desired="run").first()
    deployment = models.Deployment.objects.get(job_id="rolling", version=1)
    ids = {
        "nodes": allocation.node_id,
        "allocations": allocation.allocation_id,
        "deployments": deployment.deployment_id,
    }
    jobs = {"job_dispatch": "report", "job_launch": "nightly-backup", "version_revert": "rolling"}
    refused = {}
    for name, method, path, content in operations_with_bodies():
        assert "examples" in content, f"{name} has no body in schedweb/api/examples.py"
        (example,) = content["examples"].values()
        body = example["value"]
        url = path.format(
            cluster="live" if name in ("mirror_configure", "runbook_create") else "demo",
            name="on-call",
            job=jobs.get(name, "storefront"),
            id=next((id for kind, id in ids.items() if f"/{kind}/" in path), ""),
        )
        if name == "moves_apply":
            body = _with_ids_of_a_proposal(demo, body)
        with transaction.atomic():
            answer = getattr(demo.client, method)(url, body)
            transaction.set_rollback(True)
        if answer.status_code >= 300:
            refused[name] = answer.text
    assert not refused


def _with_ids_of_a_proposal(demo, body):
    """No example can know the id of an allocation."""
    proposal = demo.post("make-room/", {"job": body["job"]})["proposal"]
    (example,) = body["moves"]
    moves = [{field: move[field] for field in example} for move in proposal["moves"]]
    return body | {"moves": moves}
