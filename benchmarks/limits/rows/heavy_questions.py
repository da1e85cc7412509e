"""A viewer keeps 16 what-ifs, 16 blocking queries and 16 long reads open on 10,000 nodes."""

import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import httpx

from benchmarks import fleet
from benchmarks.limits.machines import API as METAL
from benchmarks.limits.machines import Machines
from benchmarks.limits.trial import Trial
from benchmarks.served import API, CLUSTER, seconds

AT_ONCE = 16
WHAT_IF = {"changes": [{"kind": "lose", "datacenter": "dc0"}]}
READS = (f"/v1/allocations?region={CLUSTER}", f"{API}allocations/?limit=1000")


def run(trial: Trial) -> None:
    served, nodes = trial.serve(), trial.size(10_000)
    trial.start_django()
    served.import_nodes(nodes)
    served.run(fleet.job_text("web", nodes, cpu=500, memory=512))
    machines = Machines(served, count=50, interval=1, ttl=3)
    viewer = served.server.client(trial.site.token("viewer", "viewer"))
    viewer.timeout, done = httpx.Timeout(600), threading.Event()
    statuses: Counter[tuple[str, int]] = Counter()

    def keep_asking(kind: str, method: str, route: str, body: object = None) -> None:
        while not done.is_set():
            with viewer.stream(method, route, json=body) as answer:
                statuses[kind, answer.status_code] += 1
                any(done.is_set() for _ in answer.iter_raw())
            done.wait(0.5 if answer.status_code == 429 else 0)

    def report() -> None:
        served.api.post(f"{METAL}nodes/{machines.ids[0]}/status/", json={"status": "ready"})

    probes: dict[str, tuple[Callable[[], object], float]] = {
        "report": (report, 1),
        "/healthz": (lambda: served.api.get("/healthz"), 1),
        "job, from its submission to its decision": (
            lambda: served.run(fleet.job_text(f"job-{time.time_ns()}", 1, cpu=100, memory=100)),
            5,
        ),
    }
    slowest = dict.fromkeys(probes, 0.0)
    blocking = f"/v1/jobs?region={CLUSTER}&index=999999&wait=2s"
    asked = [("what-ifs", "POST", f"{API}what-if/", WHAT_IF), ("blocking queries", "GET", blocking)]
    with machines.beating(), ThreadPoolExecutor(3 * AT_ONCE) as pool:
        askers = [
            pool.submit(keep_asking, *request)
            for number in range(AT_ONCE)
            for request in (*asked, ("long reads", "GET", READS[number % len(READS)]))
        ]
        try:
            least, most = (time.monotonic() + s for s in (max(30 * trial.scale, 5), 120))
            while time.monotonic() < (least if statuses["what-ifs", 200] else most):
                for name, (probe, _) in probes.items():
                    slowest[name] = max(slowest[name], seconds(probe))
                time.sleep(0.2)
        finally:
            done.set()
        for asker in askers:
            asker.result()
        trial.at_most("nodes of another cluster marked down", machines.marked_down(), 0)
    machines.check(trial)
    for name, (_, bound) in probes.items():
        trial.at_most(f"the slowest {name}", slowest[name], bound, "s")
    for kind, good in [
        ("what-ifs", {200, 429}),
        ("blocking queries", {200}),
        ("long reads", {200}),
    ]:
        got = {status: count for (of, status), count in statuses.items() if of == kind and count}
        trial.expect(f"{kind} by status: {got}", min(good) in got and got.keys() <= good)
