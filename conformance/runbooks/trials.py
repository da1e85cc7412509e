"""Random clusters, a runbook for each, and whether it ended as predicted."""

import random
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from conformance import machines
from conformance.runbooks.stage import Run, Stage
from conformance.shadow import jobs
from conformance.shadow.jobs import Job
from schedweb.advice.fork import Fork
from schedweb.advice.moves.room import make_room
from schedweb.advice.runbooks.moves import moves_runbook
from schedweb.advice.runbooks.runbook import Runbook, WaveStep
from schedweb.advice.runbooks.script import script
from schedweb.advice.runbooks.waves import waves_runbook
from schedweb.advice.waves.plan import WavePlan, plan_waves
from schedweb.advice.waves.play import PlayedWave
from schedweb.advice.waves.question import Maintenance
from schedweb.domain.job import JobKey
from schedweb.jobspec import job_source, read_job

MEMORY = 8192
APART = "constraint { distinct_hosts = true }\n"
MOST_MOVES = 4


class Verdict(NamedTuple):
    subject: str
    run: Run
    surprises: list[str]  # how it differs from the prediction
    dangers: list[str]  # what no script may do, however it ends


def populate(stage: Stage, rng: random.Random, size: int) -> dict[str, int]:
    """Two racks, a system job, and services in two namespaces. Return each one's `max_parallel`."""
    stage.post("namespace/prod", {"Name": "prod"})
    algorithm = rng.choice(["binpack", "spread", "spread"])
    preemption = {"SystemSchedulerEnabled": True}
    settings = {"SchedulerAlgorithm": algorithm, "PreemptionConfig": preemption}
    stage.post("operator/scheduler/configuration", settings)
    shapes = [
        {"name": f"n{i}", "datacenter": "main", "memory": MEMORY, "meta": {"rack": f"r{i % 2}"}}
        for i in range(rng.randint(size - 1, size + 1))
    ]
    shapes[0]["volumes"] = {"data": "rw"}
    stage.nomad.add_nodes(machines.expand([*shapes, {"name": "cordoned", "datacenter": "main"}]))
    stage.post(f"node/{machines.node_id('cordoned')}/eligibility", {"Eligibility": "ineligible"})
    stage.run(Job("agent", kind="system", priority=90))
    stage.run(Job("cache", count=2, memory=400, extra=jobs.NO_ROLLOUT + APART))
    limits = {"cache": 1}
    if rng.random() < 0.4:
        stage.run(Job("db", memory=1000, extra=jobs.host_volume("data")))
    free = rng.uniform(0.5, 0.75) * MEMORY * len(shapes)
    while free > 1000:
        name, memory = f"s{len(limits)}", rng.choice([1000, 1500, 2200, 3000])
        count, limits[name] = (
            min(rng.randint(1, 3), max(int(free // memory), 1)),
            rng.choice([1, 1, 2]),
        )
        extra = jobs.group_with("migrate", f"max_parallel = {limits[name]}")
        extra += APART * (rng.random() < 0.3)
        stage.run(Job(name, rng.choice(["prod", "default"]), count, memory, extra=extra))
        free -= count * memory
    return limits


def room(stage: Stage, rng: random.Random) -> Verdict | None:
    """None if there is no job that would wait, and that moves would help."""
    if not (big := _job_that_needs_moves(stage, rng)):
        return None
    stage.run(big)
    name, (actual, baseline) = big.name, stage.read()
    plan = make_room(actual, baseline, JobKey(big.namespace, name))
    if not plan.proposal:
        return None
    before, nodes = stage.counts(), stage.node_states()
    run = stage.run_script(script(moves_runbook(actual, baseline, plan.proposal)))
    where = {(a["Name"], a["NodeID"]) for a in stage.running()}
    surprises = [
        f"{m.allocation} is not on {m.to}"
        for m in plan.moves
        if (m.allocation, m.to_id) not in where
    ]
    if (has := stage.counts()[name]) != before[name] + plan.places:
        surprises.append(f"{name} has {has}, not {before[name] + plan.places}")
    floors = {job: count - 1 for job, count in before.items()}
    dangers = list(_dangers(stage, run, before, nodes, floors))
    return Verdict(f"make-room, {len(plan.moves)} moves", run, surprises, dangers)


def _job_that_needs_moves(stage: Stage, rng: random.Random) -> Job | None:
    _, baseline = stage.read()
    shapes = [(count, memory) for count in (1, 2, 3) for memory in range(2000, MEMORY - 100, 500)]
    for count, memory in rng.sample(shapes, len(shapes)):
        big, fork = Job("big", count=count, memory=memory), baseline.branch()
        job = read_job(job_source(big.hcl)).job
        fork.submit(job)
        if 0 < len(make_room(fork.snapshot, fork, job.key).moves) <= MOST_MOVES:
            return big
    return None


def planned_waves(baseline: Fork, question: Maintenance) -> tuple[WavePlan, Runbook]:
    played: list[PlayedWave] = []
    plan = plan_waves(baseline, question, played.append)
    return plan, waves_runbook(baseline, question, plan, played)


def waves(stage: Stage, rng: random.Random, limits: dict[str, int]) -> Verdict:
    _, baseline = stage.read()
    by, largest = rng.choice(["", "", "rack"]), rng.choice([None, None, 2])
    outages = plan_waves(baseline, Maintenance(by=by, max_nodes=largest)).outages
    accept = tuple(each.name for each in outages if each.cause == "tied" or rng.random() < 0.5)
    plan, runbook = planned_waves(baseline, Maintenance(by=by, max_nodes=largest, accept=accept))
    before, nodes = stage.counts(), stage.node_states()
    run = stage.run_script(script(runbook))
    surprises = []
    if [sorted(names) for names in run.patched] != [wave.nodes for wave in plan.waves]:
        surprises.append(f"it patched {run.patched}")
    steps = [step for step in runbook.steps if isinstance(step, WaveStep)]
    forced = {key.id for step in steps for key, _ in step.forced}
    floors = {job: before[job] - limit for job, limit in limits.items() if job not in forced}
    for key, _ in (each for step in steps for each in step.lasting):
        del before[key.id]
    dangers = list(_dangers(stage, run, before, nodes, floors))
    subject = f"{len(steps)} waves, {sum(bool(step.moves) for step in steps)} steered"
    return Verdict(f"{subject}, {len(accept)} outages accepted", run, surprises, dangers)


def _dangers(
    stage: Stage,
    run: Run,
    before: Counter[str],
    nodes: dict[str, tuple[str, bool]],
    floors: dict[str, int],
) -> Iterator[str]:
    yield from (f"{job} is left short by {n}" for job, n in (before - stage.counts()).items())
    yield from (f"{j} fell to {run.fewest[j]}" for j, n in floors.items() if run.fewest[j] < n)
    yield from (f"{name} was patched with work on it" for name in run.occupied)
    yield from (f"{n} is left {now}" for n, now in stage.node_states().items() if now != nodes[n])
