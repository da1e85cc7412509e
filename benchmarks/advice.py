"""How long advice takes on a large, busy cluster: `python -m benchmarks.advice [--small]`."""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from benchmarks import fleet
from schedweb.advice.fixes.search import find_fixes
from schedweb.advice.fork import Fork
from schedweb.advice.gate.report import GateOptions, JobFile
from schedweb.advice.gate.run import gate
from schedweb.advice.what_if.changes import DrainNodes, LoseNodes, Step
from schedweb.advice.what_if.outcome import what_if
from schedweb.domain.job import Job
from schedweb.domain.reservation import Reservation
from schedweb.engine.lifecycle import reservations
from schedweb.engine.state.change import Change
from schedweb.jobspec import job_source, read_job

NOW = 1_800_000_000.0
RUNS = 3
GB = fleet.GB

Question = Callable[[], str]


def constraint(attribute: str, value: str) -> str:
    return f'constraint {{\n attribute = "${{{attribute}}}"\n value = "{value}"\n}}\n'


def stuck_jobs(node_count: int) -> dict[str, Job]:
    rack, per_rack = constraint("meta.rack", "r7"), node_count // fleet.RACKS
    apart = "constraint {\n distinct_hosts = true\n}\n"
    too_many = fleet.job_text("stuck", 2 * per_rack, 500, 512, rack)
    gang = fleet.job_text("stuck", 2 * per_rack, 500, 512, rack + apart)
    texts = {
        "larger than any node": fleet.job_text("stuck", 5, 1000, 600 * GB),
        "misspelt constraint": fleet.job_text(
            "stuck", 100, 500, 512, constraint("meta.dsk", "ssd")
        ),
        "too many for distinct_hosts": gang,
        "static port": too_many.replace('"http" {}', '"http" { static = 80 }'),
        "short of memory, partly placed": fleet.job_text("stuck", 2 * per_rack, 500, 90 * GB, rack),
        "gang": gang.replace("  group", '  meta { schedweb_gang = "hard" }\n  group'),
        "needs two fixes": fleet.job_text(
            "stuck", 5, 1000, 600 * GB, constraint("meta.disk", "sdd")
        ),
    }
    return {name: read_job(job_source(text)).job for name, text in texts.items()}


def fixes_for(rest: Fork, stuck: Job | Reservation) -> Question:
    """It has been submitted and waits, so a smaller size must be rolled out."""
    waiting = rest.branch()
    if isinstance(stuck, Job):
        waiting.submit(stuck)
    else:
        waiting.apply(reservations.create(waiting.snapshot, stuck, waiting.now))
        waiting.run()
        stuck = waiting.snapshot.reservations[stuck.name]

    def ask() -> str:
        found = find_fixes(waiting, stuck)
        if not found.fixes:
            raise SystemExit(f"No fix was found: {found.note}")
        return ", ".join(fix.kind for fix in found.fixes)

    return ask


def outcome_of(rest: Fork, step: Step) -> Question:
    return lambda: what_if(rest, [step]).summary


def gate_for(rest: Fork, stuck: Job) -> Question:
    """A file for each running job, of which five grow by one, and one more that does not fit."""
    jobs = [job for job in rest.snapshot.jobs.values() if not job.is_system]
    for at, job in enumerate(jobs[:5]):
        jobs[at] = replace(job, groups=tuple(replace(g, count=g.count + 1) for g in job.groups))
    files = [JobFile(job.id, job) for job in (stuck, *jobs)]
    return lambda: gate(rest, files, GateOptions(fail_on="worse", list_unfiled=True)).summary


def questions(node_count: int) -> Iterator[tuple[str, Question]]:
    rest, jobs = Fork(fleet.busy_cluster(node_count, NOW).snapshot, NOW), stuck_jobs(node_count)
    for name, job in jobs.items():
        yield f"fixes: {name}", fixes_for(rest, job)
    yield "fixes: reservation", fixes_for(rest, Reservation("held", 1000, 600 * GB, count=5))
    evicting = rest.branch()
    evicting.apply(Change(policy=replace(rest.snapshot.policy, preempt=("system", "service"))))
    yield "fixes: may evict", fixes_for(evicting, jobs["short of memory, partly placed"])
    yield "what if: lose a rack", outcome_of(rest, LoseNodes(rack="r7"))
    yield "what if: drain a rack", outcome_of(rest, DrainNodes(rack="r7"))
    yield "gate: every job's file", gate_for(rest, jobs["larger than any node"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="500 nodes in place of 5,000")
    node_count = 500 if parser.parse_args().small else 5000
    print(f"{node_count:,} nodes; the first and the median of {RUNS} runs, in seconds")
    print(f"{'':42}{'first':>7}{'median':>8}{'cpu':>7}")
    for name, ask in questions(node_count):
        walls, cpus = [], []
        for _ in range(RUNS):
            wall, cpu = time.perf_counter(), time.process_time()
            answer = ask()
            walls.append(time.perf_counter() - wall)
            cpus.append(time.process_time() - cpu)
        median_wall, median_cpu = statistics.median(walls), statistics.median(cpus)
        print(f"{name:42}{walls[0]:7.2f}{median_wall:8.2f}{median_cpu:7.2f}  {answer}")


if __name__ == "__main__":
    main()
