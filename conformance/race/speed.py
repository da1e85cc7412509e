"""Workloads that measure how long planning, running and recovering take."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import cycle

from conformance import machines, servers
from conformance.machines import Json
from conformance.race.clusters import RACKS, SIZES, allow_preemption, busy_cluster, fill, fleet
from conformance.race.jobs import GB, PORT, Job, rule
from conformance.race.run import Run, polls, require


def dry_runs(run: Run, job: Job, rounds: int, fits: bool = True) -> list[Json]:
    """Time plans. A plan names no nodes, so then run the job and return where it went."""
    busy_cluster(run)
    for i in range(rounds):
        variant = replace(job, name=f"plan-{i}", cpu=job.cpu + i)
        body = run.parse(variant)
        with run.timed():
            plan = run.server.request("POST", f"/v1/job/{variant.name}/plan", body)
        wanted = plan["Annotations"]["DesiredTGUpdates"]["group"]["Place"]
        failure = (plan.get("FailedTGAllocs") or {}).get("group")
        require(wanted == job.count and fits == (not failure), "the plan is wrong")
        require(not failure or failure["NodesExhausted"] == run.size, "the explanation is wrong")
    require(run.place(job) == fits, "the run differs from the plan")
    live, _ = run.check([other for other in run.jobs.values() if fits or other is not job])
    return [run.nodes[a["NodeID"]] for a in live if a["JobID"] == job.name]


def plan_small(run: Run) -> None:
    def allows(node: Json) -> bool:
        recent = node["Attributes"]["kernel.version"] >= "6.1"
        return recent and node["Meta"]["disk"] == "ssd" and node["NodeClass"] in ("medium", "large")

    extra = rule("meta.disk", "=", "ssd") + rule("attr.kernel.version", "version", ">= 6.1")
    extra += rule("node.class", "regexp", "^(medium|large)$") + PORT
    dry_runs(run, Job("small", 10, 500, 512, extra=extra, allows=allows), rounds=51)


def plan_spread(run: Run) -> None:
    extra = 'spread { attribute = "${meta.rack}" }\n'
    extra += rule("node.class", "=", "medium", "affinity") + PORT
    nodes = dry_runs(run, Job("spread", 300, 500, 512, extra=extra), rounds=3)
    racks = Counter(node["Meta"]["rack"] for node in nodes)
    run.result.quality = {
        "most in one rack": (max(racks.values()), 300 // RACKS),
        "on preferred nodes": (sum(node["NodeClass"] == "medium" for node in nodes), 300),
    }


def plan_fail(run: Run) -> None:
    dry_runs(run, Job("huge", 10, 500, 600 * GB, extra=PORT), rounds=21, fits=False)


def runs(run: Run, job: Job, rounds: int) -> None:
    busy_cluster(run)
    for i in range(rounds):
        variant = replace(job, name=f"{job.name}-{i}")
        body = run.parse(variant)
        with run.timed():
            run.place(variant, body)
        run.check_all()


def run_large(run: Run) -> None:
    runs(run, Job("large", 5000, 250, 256, extra=PORT), rounds=1)


def run_system(run: Run) -> None:
    runs(run, Job("agent", run.size, 100, 128, kind="system"), rounds=3)


def run_many(run: Run) -> None:
    busy_cluster(run)
    for i in range(3):
        jobs = [Job(f"many-{i}-{n}", 1 + n % 5, 100 + n, 256, extra=PORT) for n in range(200)]
        bodies = [run.parse(job) for job in jobs]
        with ThreadPoolExecutor(4) as threads, run.timed():
            list(threads.map(run.submit, jobs, bodies))
            run.settle()
        run.check_all()


def preempt(run: Run) -> None:
    run.add(fleet(run))
    for size, (cpu, memory, _, _) in SIZES.items():
        fill(run, size, [(cpu // 2, memory // 2, 10), (cpu // 2, memory // 2, 20)])
    allow_preemption(run)
    job = Job("urgent", 200, 8000, 16 * GB, priority=90)
    body = run.parse(job)
    with run.timed():
        run.place(job, body)
    _, victims = run.check([job])
    require(0 < len(victims) <= job.count, f"{len(victims)} victims")


def node_down(run: Run) -> None:
    """Fail three racks in turn. Each is loaded first and then closed, so both sides lose alike."""
    descriptions = fleet(run)
    racks = [descriptions[i::RACKS] for i in range(3)]  # one in each datacenter
    for i, rack in enumerate(racks):
        run.add(rack)
        for n in range(40):
            count = max(1, len(rack) // 8)
            run.place(Job(f"web-{i}-{n}", count, 1000, GB, datacenter=f"dc{i}", extra=PORT))
    for node_id in run.nodes:
        run.server.request("POST", f"/v1/node/{node_id}/eligibility", {"Eligibility": "ineligible"})
    busy_cluster(run, [spec for i, spec in enumerate(descriptions) if i % RACKS >= 3])
    for rack in racks:
        run.settle()
        with run.timed():
            for node_id in (machines.node_id(spec["name"]) for spec in rack):
                run.server.set_node_status(node_id, "down")
                run.nodes[node_id]["Status"] = "down"
            run.settle()
        run.check_all()


def backlog(run: Run, teams: tuple[str, ...] = ()) -> None:
    """1,000 batch jobs wait for 40 slots. Free a slot, wait until it is taken, and repeat."""
    run.add([{"name": "node", "count": 10, "cpu": 4000}])
    for name in teams:
        if isinstance(run.server, servers.Nomad):  # schedweb takes any namespace
            run.server.request("POST", "/v1/namespace", {"Name": name})
    for i, namespace in zip(range(1040), cycle(teams or ["default"])):
        job = Job(f"task-{i}", 1, 1000, 64, kind="batch", namespace=namespace)
        run.submit(job, run.parse(job))
    run.settle()

    def busy() -> list[Json]:
        listed = run.server.request("GET", "/v1/allocations?task_states=false&namespace=*")
        return [a for a in listed if a["ClientStatus"] == "pending"]

    with run.timed():
        for _ in range(40):
            run.server.report(busy()[0], "complete")
            for _ in polls():
                if len(busy()) >= 40:
                    break
    require(len(busy()) == 40, "more slots are in use than there are")
