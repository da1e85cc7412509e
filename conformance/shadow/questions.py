"""What is asked of both sides. conformance/README.md has a table of the questions."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import NamedTuple

from conformance import machines
from conformance.servers import Schedweb
from conformance.shadow.cluster import Cluster
from conformance.shadow.estate import CRASHING, NAMESPACES, Estate
from conformance.shadow.jobs import Job
from conformance.shadow.mirror import Mirror, comes_true
from tests.support import eventually

DRAIN_SECONDS = 4
RESUME_SECONDS = 30
MANY_JOBS = 2100


class Answer(NamedTuple):
    question: str
    subject: str
    nomad: object
    ours: object


def lived_in(estate: Estate, server: Schedweb) -> Iterator[Answer]:
    cluster = estate.cluster
    estate.build()
    estate.run_jobs()
    mirror = Mirror(server, cluster.nomad)
    try:
        _refresh(mirror)
        estate.live_a_while()
        candidates = estate.candidates()
        yield from _shortfalls(cluster, mirror)
        for job in candidates:
            yield Answer("gate", job.name, cluster.would_run(job), mirror.would_run(job))
        yield _eviction(cluster, mirror)
        yield from _crashes(cluster, mirror)
        warnings = mirror.get("mirror/")["warnings"]
        yield Answer("access", "warnings", [], [text for text in warnings if "token" in text])
        lost_zone = estate.rng.choice(estate.good_zones)
        yield from _restart(cluster, mirror)
        cluster.stop("old-csi-taken")  # it would race for the volume that a drain frees
        zone = estate.nodes_in[estate.rng.choice(estate.good_zones)]
        for names in (zone[:-1], zone[1:]):  # one node with the CSI plugin is left, and then none
            yield from _drain(cluster, mirror, names)
        yield from _loss(cluster, mirror, estate.nodes_in[lost_zone])
    finally:
        mirror.delete()


def large(estate: Estate, server: Schedweb) -> Iterator[Answer]:
    """Nomad's paging token points backwards where one namespace's name begins another's."""
    estate.build()
    cluster = estate.cluster
    job = cluster.nomad.parse(Job("idle", count=0).hcl)

    def register(number: int) -> None:
        namespace = NAMESPACES[number >= 1200]
        own = {"ID": f"j{number}", "Name": f"j{number}", "Namespace": namespace}
        cluster.post(f"jobs?namespace={namespace}", {"Job": job | own})

    with ThreadPoolExecutor(8) as threads:
        list(threads.map(register, range(MANY_JOBS)))
    mirror = Mirror(server, cluster.nomad)
    yield Answer("large", "jobs", MANY_JOBS, mirror.refresh() or mirror.get("jobs/")["count"])
    mirror.delete()


def _refresh(mirror: Mirror) -> None:
    if failure := mirror.refresh():
        raise RuntimeError(f"the mirror failed: {failure}")


def _shortfalls(cluster: Cluster, mirror: Mirror, when: str = "") -> Iterator[Answer]:
    """A job that has crashed is left out: nothing of it is waiting for a place."""
    _refresh(mirror)
    short = cluster.short_jobs()
    for name, job in cluster.jobs.items():
        if job in CRASHING:
            continue
        latest = mirror.latest_evaluation(job)
        yield Answer("short", name + when, name in short, bool(latest and not latest["fits"]))
        if name in short and latest:
            fixes = mirror.get(f"evaluations/{latest['id']}/fixes/")
            yield Answer("fixes", name + when, False, fixes["fits"])


def _eviction(cluster: Cluster, mirror: Mirror) -> Answer:
    evicted = any(allocation["DesiredStatus"] == "evict" for allocation in cluster.allocations())
    events = mirror.get("events/?reason=Preempted&job=lowly&namespace=prod")
    return Answer("evicted", "lowly", evicted, bool(events["count"]))


def _crashes(cluster: Cluster, mirror: Mirror) -> Iterator[Answer]:
    for stub in cluster.allocations():
        if stub["ClientStatus"] != "failed":
            continue
        name, scope = stub["JobID"], f"?namespace={stub['Namespace']}"
        theirs = cluster.get(f"allocation/{stub['ID']}{scope}")
        ours = mirror.get(f"allocations/{stub['ID']}/")
        replacement, booked = theirs.get("NextAllocation") or None, None
        if theirs.get("FollowupEvalID") and not replacement:
            until = cluster.get(f"evaluation/{theirs['FollowupEvalID']}{scope}")["WaitUntil"]
            booked = int(datetime.fromisoformat(until).timestamp())
        due = ours["reschedule_at"]
        (event,) = theirs["TaskStates"]["task"]["Events"]
        was_killed = event["Details"]["oom_killed"] == "true"
        task_events = ours["nomad"]["report"]["task_events"]
        says_killed = any(each["oom_killed"] for each in task_events)
        yield Answer("crash", f"{name}: replacement", replacement, ours["next"])
        yield Answer("crash", f"{name}: reschedule", booked, due and int(due))
        yield Answer("crash", f"{name}: out of memory", was_killed, says_killed)


def _restart(cluster: Cluster, mirror: Mirror) -> Iterator[Answer]:
    agent, job = cluster.nomad.agent, Job("after-restart")
    agent.stop()
    noticed = comes_true(lambda: bool(mirror.get("mirror/")["is_failing"]), RESUME_SECONDS)
    yield Answer("restart", "is down", True, noticed)
    yield Answer("restart", "jobs meanwhile", len(cluster.jobs), mirror.get("jobs/")["count"])
    agent.start()
    eventually(agent.is_ready)
    cluster.run(job)
    yield Answer("restart", "new job", True, comes_true(lambda: mirror.has(job), RESUME_SECONDS))


def _drain(cluster: Cluster, mirror: Mirror, names: list[str]) -> Iterator[Answer]:
    _refresh(mirror)
    stranded = mirror.stranded_by({"kind": "drain", "nodes": names, "deadline": DRAIN_SECONDS})
    short, node_ids = cluster.short_jobs(), [machines.node_id(name) for name in names]
    cluster.drain(node_ids, DRAIN_SECONDS)
    yield from _outcomes("drain", cluster, short, stranded)
    yield from _shortfalls(cluster, mirror, " after a drain")
    cluster.reopen(node_ids)


def _loss(cluster: Cluster, mirror: Mirror, names: list[str]) -> Iterator[Answer]:
    _refresh(mirror)
    stranded, short = mirror.stranded_by({"kind": "lose", "nodes": names}), cluster.short_jobs()
    cluster.lose([machines.node_id(name) for name in names])
    yield from _outcomes("loss", cluster, short, stranded)


def _outcomes(
    question: str, cluster: Cluster, short_before: set[str], stranded: set[str]
) -> Iterator[Answer]:
    short = cluster.short_jobs()
    for name in sorted(cluster.jobs.keys() - short_before):
        yield Answer(question, name, name in short, name in stranded)
