"""Real Nomad and real schedweb on loopback, behind one interface.

Both answer Nomad's HTTP API. They differ in how machines report to them: to Nomad over RPC, and
to schedweb over its own REST API.
"""

import json
import sys
import tempfile
import urllib.error
import urllib.parse
import urllib.request
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest

from conformance.machines import Json
from tests.nomad_server import NomadServer, nomad_program, nomad_server
from tests.servers import Site

NODES_PER_REQUEST = 1000

# httpx would add about a millisecond to each call, which the race would count.
_NO_PROXY = urllib.request.ProxyHandler({})


class Refused(Exception):
    """The server answered with an error. `reason` is the whole of what it said."""

    def __init__(self, call: str, reason: str = "", status: int = 0) -> None:
        super().__init__(f"{call} {reason[:400]}")
        self.reason = reason
        self.status = status


class Server(ABC):
    """One cluster on a running server."""

    scope = ""  # keeps its nodes' ids apart from those of other clusters on the server
    _opener = urllib.request.build_opener(_NO_PROXY)

    def __init__(self, url: str, pid: int, token: str = "", **query: str) -> None:
        """`query` is added to every call to Nomad's API."""
        self.url, self.pid, self.token, self._query = url, pid, token, urllib.parse.urlencode(query)

    def request(self, method: str, path: str, body: Any = None) -> Any:
        if path.startswith("/v1/") and self._query:
            path += ("&" if "?" in path else "?") + self._query
        headers = {"Content-Type": "application/json"}
        if self.token:
            headers["Authorization"] = f"Bearer {self.token}"
        data = None if body is None else json.dumps(body).encode()
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            with self._opener.open(request, timeout=600) as response:
                return json.loads(response.read() or "null")
        except urllib.error.HTTPError as error:
            reason = error.read().decode(errors="replace")
            raise Refused(f"{method} {path}: {error.code}", reason, error.code) from None

    def parse(self, hcl: str) -> Json:
        job: Json = self.request("POST", "/v1/jobs/parse", {"JobHCL": hcl, "Canonicalize": True})
        return job

    def is_crash(self, refusal: Refused) -> bool:
        return refusal.status >= 500

    @abstractmethod
    def add_nodes(self, nodes: list[Json]) -> None: ...

    @abstractmethod
    def set_node_status(self, node_id: str, status: str) -> None: ...

    @abstractmethod
    def report(self, allocation: Json, status: str) -> None:
        """Report an allocation as running (and healthy), failed or complete."""


class Nomad(Server):
    def __init__(self, agent: NomadServer, **query: str) -> None:
        super().__init__(agent.address, agent.pid, agent.token, **query)
        self.agent = agent
        if agent.tls:
            https = urllib.request.HTTPSHandler(context=agent.tls)
            self._opener = urllib.request.build_opener(_NO_PROXY, https)

    def is_crash(self, refusal: Refused) -> bool:
        return False  # it answers many a bad request with a 500

    def add_nodes(self, nodes: list[Json]) -> None:
        for node in nodes:
            self.agent.register_document(node)

    def set_node_status(self, node_id: str, status: str) -> None:
        self.agent.call_as_node(node_id, "Node.UpdateStatus", {"NodeID": node_id, "Status": status})

    def report(self, allocation: Json, status: str, events: Sequence[Json] = ()) -> None:
        now = _go_time(datetime.now(UTC))
        task: Json = {"State": "running", "StartedAt": now, "Events": events}
        if status != "running":
            task |= {"State": "dead", "Failed": status == "failed", "FinishedAt": now}
        update = {
            "ID": allocation["ID"],
            "NodeID": allocation["NodeID"],
            "ClientStatus": status,
            "TaskStates": {"task": task},
        }
        if status != "complete":  # which says nothing of its health
            update["DeploymentStatus"] = {"Healthy": status == "running", "Timestamp": now}
        self.agent.call_as_node(allocation["NodeID"], "Node.UpdateAlloc", {"Alloc": [update]})


class NomadNamespace(Nomad):
    """A namespace and a node pool that act as an empty cluster, so that many can share a Nomad."""

    def __init__(self, nomad: Nomad) -> None:
        self.scope = _new_name()
        nomad.request("POST", "/v1/namespace", {"Name": self.scope})
        super().__init__(nomad.agent, namespace=self.scope)

    def parse(self, hcl: str) -> Json:
        return super().parse(hcl) | {"Namespace": self.scope, "NodePool": self.scope}

    def add_nodes(self, nodes: list[Json]) -> None:
        super().add_nodes([node | {"NodePool": self.scope} for node in nodes])


class Schedweb(Server):
    def __init__(self, url: str, pid: int, token: str) -> None:
        """Makes an empty cluster whose nodes, like Nomad's, report for themselves."""
        self.name = _new_name()
        super().__init__(url, pid, token, region=self.name)
        self.request("POST", "/api/v1/clusters/", {"name": self.name, "mode": "reported"})

    def new_cluster(self) -> "Schedweb":
        return Schedweb(self.url, self.pid, self.token)

    def add_nodes(self, nodes: list[Json]) -> None:
        for start in range(0, len(nodes), NODES_PER_REQUEST):
            self._post("nodes/import/", nodes[start : start + NODES_PER_REQUEST])

    def set_node_status(self, node_id: str, status: str) -> None:
        self._post(f"nodes/{node_id}/status/", {"status": status})

    def report(self, allocation: Json, status: str) -> None:
        self._post(f"allocations/{allocation['ID']}/status/", {"status": status})

    def _post(self, path: str, body: Any) -> None:
        self.request("POST", f"/api/v1/clusters/{self.name}/{path}", body)


@contextmanager
def nomad(version: str | None = None, *, acl: bool = False, tls: bool = False) -> Iterator[Nomad]:
    """A lone server with no client, so it runs no task and probes nothing."""
    try:
        nomad_program(version)
    except (pytest.skip.Exception, pytest.fail.Exception):
        where = f"{version} in ~/.cache/nomad-{version}" if version else "1.11.3 on the PATH"
        sys.exit(f"This needs Nomad {where}.")
    with nomad_server(version=version, acl=acl, tls=tls) as agent:
        yield Nomad(agent)


@contextmanager
def schedweb() -> Iterator[Schedweb]:
    """`schedweb serve` with the default set-up, in a new home folder."""
    with tempfile.TemporaryDirectory() as folder, Site(Path(folder)) as site:
        token = site.token()
        web = site.serve()
        yield Schedweb(web.url, web.popen.pid, token)


def _new_name() -> str:
    return f"c{uuid.uuid4().hex[:8]}"


def _go_time(moment: datetime) -> bytes:
    """Encode a UTC time as Go's binary form: version, seconds since year 1, nanos, zone."""
    seconds = int(moment.timestamp()) + 62_135_596_800
    return b"\x01" + seconds.to_bytes(8) + (moment.microsecond * 1000).to_bytes(4) + b"\xff\xff"
