import json

import pytest
from django.test import Client

from schedweb.control.services.nodes import nodes_register
from schedweb.control.services.tokens import token_create
from tests.api.nomad.samples import machines


class NomadApi:
    """Calls /v1 with a user's token. `get` and `put` insist on success and give the JSON."""

    def __init__(self, user):
        self.token = token_create(user=None, account=user, all_nodes=True).secret
        self.client = Client(enforce_csrf_checks=True, headers={"X-Nomad-Token": self.token})

    def send(self, method, route, body=None):
        data = body if isinstance(body, bytes) else b"" if body is None else json.dumps(body)
        return self.client.generic(method, f"/v1/{route}", data)

    def get(self, route):
        return self._good(self.send("GET", route))

    def put(self, route, body=None):
        return self._good(self.send("PUT", route, body))

    def delete(self, route):
        return self._good(self.send("DELETE", route))

    def parse(self, hcl):
        return self.put("jobs/parse", {"JobHCL": hcl, "Canonicalize": True})

    def run(self, hcl, query="", **more):
        body = {"Job": self.parse(hcl), "Submission": {"Source": hcl}} | more
        return self.put(f"jobs{query}", body)

    def plan(self, hcl):
        job = self.parse(hcl)
        return self.put(f"job/{job['ID']}/plan", {"Job": job, "Diff": True})

    def _good(self, response):
        assert response.status_code == 200, response.text
        return response.json()


@pytest.fixture
def nomad_of(db):
    return NomadApi


@pytest.fixture
def api(cluster, operator):
    """An operator's client, for a default cluster that has the sample machines."""
    nodes_register(cluster=cluster, user=None, machines=machines())
    return NomadApi(operator)
