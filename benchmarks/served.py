"""The large cluster on a real `schedweb serve`, with the default set-up, and a client for it."""

import re
import time
from collections.abc import Callable
from pathlib import Path

import httpx
import msgspec

from benchmarks import fleet
from schedweb.formats.nomad.node_documents import node_document
from tests.servers import Site

CLUSTER = "large"
API = f"/api/v1/clusters/{CLUSTER}/"
PAGES = f"/c/{CLUSTER}/"
NODES_PER_REQUEST = 10_000


class Failed(Exception):
    def __init__(self, response: httpx.Response) -> None:
        super().__init__(f"{response.url}: {response.status_code} {response.read()[:500]!r}")
        self.status = response.status_code


def _refuse_error(response: httpx.Response) -> None:
    """An error is quick, and must not be taken for a result."""
    if response.is_error:
        raise Failed(response)


_NO_ERRORS = {"response": [_refuse_error]}


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


class Served:
    def __init__(self, site: Site) -> None:
        self.site, token = site, site.token()
        self.server = site.serve()
        self.api = self.server.client(token)
        self.api.timeout, self.api.event_hooks = httpx.Timeout(600), _NO_ERRORS
        self.api.post("/api/v1/clusters/", json={"name": CLUSTER})

    def import_nodes(self, count: int) -> float:
        """Return the seconds that the server took."""
        documents = [node_document(node) for node in fleet.nodes(count)]
        bodies = [
            msgspec.json.encode(documents[start : start + NODES_PER_REQUEST])
            for start in range(0, count, NODES_PER_REQUEST)
        ]
        headers = {"Content-Type": "application/json"}

        def send() -> None:
            for body in bodies:
                self.api.post(f"{API}nodes/import/", content=body, headers=headers)

        return seconds(send)

    def run(self, text: str) -> str:
        """Submit a job, wait until it is decided, and return its evaluation's id."""
        receipt = self.api.post(f"{API}jobs/", json={"hcl": text}).json()
        route = f"/v1/evaluation/{receipt['evaluation']}"
        while (status := self.api.get(route).json()["Status"]) == "pending":
            time.sleep(0.002)
        assert status == "complete", f"An evaluation is {status}."
        return str(receipt["evaluation"])

    def count(self, route: str) -> int:
        return int(self.api.get(f"{API}{route}").json()["count"])

    def browser(self) -> httpx.Client:
        """A client that is signed in by a link, and whose forms pass the CSRF check."""
        link = re.search(r"/sign-in/\S+", self.site.run("link", "tester").stdout)
        assert link, "There is no sign-in link."
        client = httpx.Client(
            base_url=self.server.url, timeout=600, trust_env=False, event_hooks=_NO_ERRORS
        )
        client.get(link[0])
        client.post(link[0], headers={"X-CSRFToken": client.cookies["csrftoken"]})
        client.headers["X-CSRFToken"] = client.cookies["csrftoken"]  # signing in renews it
        return client

    def peak_megabytes(self) -> float:
        status = Path(f"/proc/{self.server.popen.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024
