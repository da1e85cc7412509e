"""Race schedweb against the `nomad` on PATH: same clusters, same jobs, same /v1 calls.

Each workload gets a fresh server. Set-up, HCL parsing and checks are not timed, and a wrong
result voids the time. `wall` is the median round, `cpu` the server's mean CPU seconds a round,
`MB` the summed peak RSS of its process group, `ratio` Nomad's wall over schedweb's (above 1,
schedweb is faster). Indented rows are placement quality. Linux only.

Nomad signs an RSA identity for each allocation that it stores, so only the plan-* workloads
compare the schedulers alone. backlog, pack, evict and trace ignore --nodes. Nomad's
placement is partly random, so its quality figures move a little between runs with the same seed.
On two cores, Nomad's side takes about a minute for trace and more for preempt.
"""

import argparse
import signal
import statistics
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from conformance import servers
from conformance.race import quality, speed
from conformance.race.run import Result, Run, Wrong, usage

SIDES = ["nomad", "schedweb"]
WORKLOADS: dict[str, Callable[[Run], None]] = {
    "plan-small": speed.plan_small,
    "plan-spread": speed.plan_spread,
    "plan-fail": speed.plan_fail,
    "run-large": speed.run_large,
    "run-system": speed.run_system,
    "run-many": speed.run_many,
    "preempt": speed.preempt,
    "node-down": speed.node_down,
    "backlog": speed.backlog,
    "pack": quality.pack,
    "evict": quality.evict,
}
NAMES = [*WORKLOADS, "trace"]


def measure(side: str, workload: Callable[[Run], None], options: argparse.Namespace) -> Result:
    with servers.nomad() if side == "nomad" else servers.schedweb() as server:
        run = Run(server, options.nodes, options.seed)
        try:
            given = {name: getattr(options, name) for name in ("strategy", "fair_share")}
            settings = {name: value for name, value in given.items() if value}
            if settings and isinstance(server, servers.Schedweb):
                server.request("PATCH", f"/api/v1/clusters/{server.name}/", settings)
            workload(run)
        except (Wrong, servers.Refused, OSError, KeyError) as error:
            return Result(void=f"{type(error).__name__}: {error}")
        run.result.megabytes = usage(server.pid)[1]
        return run.result


def show(workload: str, results: dict[str, Result], ratio: float | None) -> None:
    row = f"{workload:<28}"
    for result in results.values():
        if result.void:
            row += f"{'VOID':>14}{'':16}"
        else:
            wall, cpu = statistics.median(result.walls), result.cpu / len(result.walls)
            row += f"{wall:14.4f}{cpu:9.3f}{result.megabytes:7.0f}"
    lines = [row if ratio is None else f"{row}{ratio:8.2f}"]
    for name, (_, bound) in (max((r.quality for r in results.values()), key=len)).items():
        figures = (f"{r.quality.get(name, '-')[0]:>14}{'':16}" for r in results.values())
        lines.append(f"  {name:<26}{''.join(figures)}bound {bound}")
    lines += [f"  {side}: {result.void}" for side, result in results.items() if result.void]
    print("\n".join(lines), flush=True)


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m conformance.race",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("workloads", nargs="*", metavar="WORKLOAD", help=", ".join(NAMES))
    parser.add_argument("--nodes", type=int, default=5000)
    parser.add_argument("--only", choices=SIDES)
    parser.add_argument("--trace", type=Path, metavar="FOLDER", help="has the trace's CSV files")
    parser.add_argument("--min-ratio", type=float, default=0, help="exit 1 if any is lower")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--strategy", help="schedweb's strategy, where not its default")
    parser.add_argument(
        "--fair-share", action="store_true", help="on in schedweb; backlog then has three teams"
    )
    options = parser.parse_args()
    if unknown := set(options.workloads) - set(NAMES):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    if options.nodes < 500:
        parser.error("the workloads need --nodes 500 or more")
    if options.only and options.min_ratio:
        parser.error("--min-ratio needs both sides")
    if options.trace and not all((options.trace / name).exists() for name in quality.TRACE_FILES):
        parser.error(f"{options.trace} must hold {' and '.join(quality.TRACE_FILES)}")
    return options


def main() -> int:
    options, workloads = read_options(), dict(WORKLOADS)
    if options.trace:
        workloads["trace"] = partial(quality.trace, folder=options.trace)
    if options.fair_share:
        workloads["backlog"] = partial(speed.backlog, teams=("ml", "web", "data"))
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped too
    sides = [options.only] if options.only else SIDES
    heads = "".join(f"{side + ' wall':>14}{'cpu':>9}{'MB':>7}" for side in sides)
    print(f"{'seconds':<28}{heads}{'' if options.only else '   ratio'}", flush=True)
    ratios, voids = {}, []
    for workload in options.workloads or NAMES:
        if workload not in workloads:
            print(f"{workload:<28}skipped: name its folder with --trace", flush=True)
            continue
        results = {side: measure(side, workloads[workload], options) for side in sides}
        if any(result.void for result in results.values()):
            voids.append(workload)
        elif not options.only:
            theirs, ours = (statistics.median(result.walls) for result in results.values())
            ratios[workload] = theirs / ours
        show(workload, results, ratios.get(workload))

    summary = [f"VOID: {', '.join(voids)}"] if voids else []
    if ratios:
        worst = min(ratios, key=ratios.__getitem__)
        mean = statistics.geometric_mean(ratios.values())
        summary.append(f"geometric mean {mean:.2f}, worst {ratios[worst]:.2f} ({worst})")
    print("; ".join(summary) or "no workload ran on both sides, so there are no ratios")
    return int(bool(voids) or any(ratio < options.min_ratio for ratio in ratios.values()))


if __name__ == "__main__":
    sys.exit(main())
