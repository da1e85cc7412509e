"""Losing each of 100 racks in turn, on a busy cluster of 5,000 nodes.

It is timed twice: as the product does it, and with every loss played, as on a cluster so full
that none can be shown harmless beforehand.
"""

import argparse
import time

from benchmarks import fleet
from schedweb.advice.fork import Fork
from schedweb.advice.resilience.sweep import begin, sweep

NOW = 1_800_000_000.0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="200 nodes")
    parser.add_argument("--by", default="rack", help="the attribute to sweep over")
    options = parser.parse_args()
    snapshot = fleet.busy_cluster(200 if options.small else 5000, NOW).snapshot
    allocations = sum(map(len, snapshot.allocations.values()))
    print(f"{len(snapshot.nodes):,} nodes, {allocations:,} allocations")

    for play_all in (False, True):
        started, cpu_started = time.perf_counter(), time.process_time()
        *_, found = sweep(
            Fork.at_rest(snapshot, NOW), begin(snapshot, options.by), play_all=play_all
        )
        seconds, cpu = time.perf_counter() - started, time.process_time() - cpu_started
        print(
            f"{found.tried:,} losses, {found.played:,} played, {found.harmful:,} harmful:"
            f" {seconds:.1f} s ({cpu:.1f} s of CPU)"
        )


if __name__ == "__main__":
    main()
