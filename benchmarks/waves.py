"""Planning maintenance waves for every node of a busy cluster of 1,000."""

import argparse
import time

from benchmarks import fleet
from schedweb.advice.fork import Fork
from schedweb.advice.waves.plan import plan_waves
from schedweb.advice.waves.question import Maintenance
from schedweb.engine.state.snapshot import Snapshot

NOW = 1_800_000_000.0
QUESTIONS = {
    "default": Maintenance(),
    "minimum": Maintenance(min_running={"*": "80%"}),
    "racks": Maintenance(by="rack"),
}


def report(title: str, snapshot: Snapshot) -> None:
    started, cpu_started = time.perf_counter(), time.process_time()
    plan = plan_waves(Fork.at_rest(snapshot, NOW), QUESTIONS[title])
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu_started
    allocations = sum(map(len, snapshot.allocations.values()))
    print(
        f"{title} ({len(snapshot.nodes):,} nodes, {allocations:,} allocations):"
        f" {plan.node_count:,} nodes in {len(plan.waves):,} waves, at least {plan.lower_bound:,};"
        f" {sum(wave.moved for wave in plan.waves):,} moves: {seconds:.1f} s ({cpu:.1f} s of CPU)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="40 nodes, and the default question")
    parser.add_argument("--questions", nargs="+", choices=QUESTIONS, default=list(QUESTIONS))
    options = parser.parse_args()
    snapshot = fleet.busy_cluster(40 if options.small else 1000, NOW).snapshot
    for title in ["default"] if options.small else options.questions:
        report(title, snapshot)


if __name__ == "__main__":
    main()
