"""Losing each of 100 racks in turn, on a busy cluster of 5,000 nodes.

It is timed on a half-empty cluster, where each loss can be shown harmless beforehand; and on a full
one, where each loss strands work, has to be explained, and is played in other orders too.
"""

import argparse
import time

from benchmarks import fleet
from schedweb.advice.fork import Fork
from schedweb.advice.resilience.sweep import begin, sweep
from schedweb.engine.state.snapshot import Snapshot

NOW = 1_800_000_000.0


def report(title: str, snapshot: Snapshot, attribute: str) -> None:
    started, cpu_started = time.perf_counter(), time.process_time()
    *_, found = sweep(Fork.at_rest(snapshot, NOW), begin(snapshot, attribute))
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu_started
    allocations = sum(map(len, snapshot.allocations.values()))
    print(
        f"{title} ({len(snapshot.nodes):,} nodes, {allocations:,} allocations):"
        f" {found.tried:,} losses, {found.played:,} played, {found.harmful:,} harmful:"
        f" {seconds:.1f} s ({cpu:.1f} s of CPU)"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="120 nodes")
    parser.add_argument("--by", default="rack", help="the attribute to sweep over")
    options = parser.parse_args()
    half_empty = fleet.busy_cluster(120 if options.small else 5000, NOW).snapshot
    report("half empty", half_empty, options.by)
    report("full", fleet.filled(half_empty, NOW), options.by)


if __name__ == "__main__":
    main()
