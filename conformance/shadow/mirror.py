"""A mirror on a real `schedweb serve`, asked through the REST API."""

import re
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from conformance.machines import Json
from conformance.servers import Nomad, Refused, Schedweb
from conformance.shadow.jobs import Job
from tests.nomad_server import TLS_NAME

MANUAL = Path(__file__).parents[2] / "docs/your-own-cluster.md"
REFRESH_SECONDS = 120


class Mirror:
    """Its poll is so slow that only events and `refresh` bring it up to date."""

    def __init__(self, server: Schedweb, nomad: Nomad) -> None:
        name = f"m{uuid.uuid4().hex[:8]}"
        self._server, self._base = server, f"/api/v1/clusters/{name}/"
        settings = {"name": name, "address": nomad.url, "interval": 3600}
        if nomad.token:
            settings["token"] = _documented_token(nomad)
        if nomad.agent.certificate:
            cert, key = nomad.agent.certificate
            settings |= {"ca_cert": cert, "client_cert": cert, "client_key": key}
            settings["tls_server_name"] = TLS_NAME
        server.request("POST", "/api/v1/mirrors/", settings)

    def get(self, path: str) -> Any:
        return self._server.request("GET", self._base + path)

    def post(self, path: str, body: Json) -> Any:
        return self._server.request("POST", self._base + path, body)

    def delete(self) -> None:
        self._server.request("DELETE", self._base)

    def refresh(self) -> str:
        """Wait for a whole read that began after this call. Return its failure, if any."""
        return self._await_read() or self._await_read()  # the first may have been under way

    def latest_evaluation(self, job: Job) -> Json | None:
        found = self.get(f"evaluations/?job={job.name}&namespace={job.namespace}")["results"]
        return next((each for each in found if each["fits"] is not None), None)

    def has(self, job: Job) -> bool:
        return bool(self.get(f"allocations/?job={job.name}&namespace={job.namespace}")["count"])

    def would_run(self, job: Job) -> bool:
        try:
            return bool(self.post("plan/", {"hcl": job.hcl})["fits"])
        except Refused as refusal:
            if refusal.status != 400:
                raise
            return False

    def stranded_by(self, change: Json) -> set[str]:
        return {entry["job"] for entry in self.post("what-if/", {"changes": [change]})["stranded"]}

    def _await_read(self) -> str:
        before = self.post("mirror/refresh/", {})

        def has_new(field: str) -> bool:
            return bool(self.get("mirror/")[field] != before[field])

        if not comes_true(lambda: has_new("succeeded_at") or has_new("failed_at"), REFRESH_SECONDS):
            return f"no refresh in {REFRESH_SECONDS} seconds"
        return str(self.get("mirror/")["failure"]) if has_new("failed_at") else ""


def comes_true(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True


def _documented_token(nomad: Nomad) -> str:
    """A token with the policy that the manual prints, and no more."""
    blocks = re.findall(r"```hcl\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    (rules,) = (block for block in blocks if 'policy = "read"' in block)
    nomad.request("POST", "/v1/acl/policy/mirror", {"Name": "mirror", "Rules": rules})
    token = nomad.request("POST", "/v1/acl/token", {"Type": "client", "Policies": ["mirror"]})
    return str(token["SecretID"])
