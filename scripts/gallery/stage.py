"""Putting the demo in the states that its pages can show, at its own size or at 5,000 nodes."""

import time

import msgspec

from benchmarks import fleet
from schedweb.formats.nomad.node_documents import node_document
from tests.support import eventually

API = "/api/v1/clusters/demo/"
LARGE = 5_000
IN_FLEET = 'datacenters = ["dc*"]'
CANARIES = "update {\n      canary = 2\n    }"
OVER_RACKS = 'spread {\n      attribute = "${meta.rack}"\n    }'
DISPATCHED = 'type = "batch"\n  parameterized {\n    meta_required = ["month"]\n  }'
ON_GPU_NODES = 'constraint {\n      attribute = "${node.class}"\n      value = "gpu"\n    }'
DEMO_SUBJECTS = {
    "short": "api",
    "spread": "storefront",
    "group": "web",
    "evictor": "fraud-scoring",
    "node": "east-web-04",
    "roomy": "north-web-06",
    "datacenter": "west",
}
LARGE_SUBJECTS = {
    "short": "renderer",
    "spread": "edge-proxy",
    "group": "app",
    "evictor": "risk-model",
    "node": "node-00042",
    "roomy": "node-00021",
    "datacenter": "dc1",
}


def stage(api, token, large):
    """Return the names and ids that `views.VIEWS` refers to."""
    subjects = dict(LARGE_SUBJECTS if large else DEMO_SUBJECTS)
    if large:
        _enlarge(api)
    subjects["moment"] = time.time()
    api.post("/api/v1/clusters/", json={"name": "staging"})
    for cpu in (200, 300):
        _run(api, fleet.job_text("checkout", 6, cpu, 256, CANARIES))
    _run(api, _with(fleet.job_text("invoices", 1, 200, 256), DISPATCHED))
    lost = {"kind": "lose", "datacenter": subjects["datacenter"]}
    subjects["what_if"] = api.post(f"{API}what-if/", json={"changes": [lost]}).json()["id"]
    subjects["sweep"] = api.post(f"{API}resilience/", json={"attribute": "rack"}).json()["id"]
    # It speaks Nomad's API, so it can mirror itself.
    mirror = {"name": "production", "address": str(api.base_url), "token": token}
    api.post("/api/v1/mirrors/", json=mirror | {"interval": 3600})
    eventually(lambda: api.get("/api/v1/clusters/production/mirror/").json()["succeeded_at"], 600)
    waves = {"waves": {"nodes": [subjects["roomy"]]} if large else {"datacenter": "north"}}
    made = api.post("/api/v1/clusters/production/runbooks/", json=waves)
    subjects["runbook"] = made.json()["id"]
    _alert(api, subjects)
    return subjects | _ids(api, subjects) | {"mirrored": time.time()}


def _alert(api, subjects):
    """schedweb's own port is the webhook: it turns every message away, so failures show too."""
    hook = f"json://{api.base_url.netloc.decode()}/healthz"
    api.post(f"{API}channels/", json={"name": "on-call", "url": hook, "after": 0})
    api.put(f"{API}daily-sweep/", json={"attributes": ["datacenter"]})
    silence = {"object": subjects["short"], "ttl": "1d", "comment": "New nodes come tomorrow."}
    api.post(f"{API}silences/", json=silence)
    eventually(lambda: api.get(f"{API}channels/on-call/").json()["failure"], 600)


def _enlarge(api):
    added = LARGE - api.get(f"{API}nodes/").json()["count"]
    documents = msgspec.json.encode([node_document(node) for node in fleet.nodes(added)])
    api.post(f"{API}nodes/import/", content=documents, headers={"Content-Type": "application/json"})
    for text in fleet.background(added):
        _run(api, _with(text, IN_FLEET))
    for text, settings in (
        (fleet.job_text("edge-proxy", 1_200, 500, 512, OVER_RACKS), ""),
        (fleet.job_text("renderer", 4_000, 30_000, 100 * fleet.GB), ""),
        (fleet.job_text("risk-model", 60, 150_000, 400 * fleet.GB, ON_GPU_NODES), "priority = 90"),
    ):
        _run(api, _with(text, f"{IN_FLEET}\n  {settings}"))


def _with(text, settings):
    return text.replace("  group", f"  {settings}\n\n  group", 1)


def _run(api, text):
    receipt = api.post(f"{API}jobs/", json={"hcl": text}).json()
    if id := receipt["evaluation"]:
        eventually(lambda: api.get(f"/v1/evaluation/{id}").json()["Status"] != "pending", 600)


def _ids(api, subjects):
    def first(route, **query):
        return api.get(f"{API}{route}/", params=query).json()["results"][0]["id"]

    return {
        "node_id": first("nodes", search=subjects["node"]),
        "allocation": first("allocations", job=subjects["spread"]),
        "victim": first("allocations", desired="evict"),
        "deployment": first("deployments", job="checkout"),
        **{
            f"{role}_evaluation": first("evaluations", job=subjects[role], status="complete")
            for role in ("short", "spread", "evictor")
        },
    }
