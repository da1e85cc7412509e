"""Run the scripts for make-room and waves on random clusters of a real Nomad.

It passes if at least 19 clusters in 20 end as predicted, and no script does harm.
"""

import argparse
import random
import signal
import sys
import time
from collections import Counter

from conformance import servers
from conformance.runbooks import trials
from conformance.runbooks.mishaps import mishaps
from conformance.runbooks.stage import Stage

ENDINGS = ("as predicted", "stopped safely", "wrong")


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.runbooks", description=__doc__)
    parser.add_argument("--seed", type=int, default=1, help="of the first cluster")
    parser.add_argument("--clusters", type=int, default=20)
    parser.add_argument("--nodes", type=int, default=5, help="in each, give or take one")
    parser.add_argument("--mishaps", action="store_true", help="also interrupt and upset scripts")
    options = parser.parse_args()
    if options.nodes < 3 or options.clusters < (not options.mishaps):
        parser.error("it needs --mishaps, or at least 1 cluster of 3 nodes")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the server is stopped too
    failed = _failed_mishaps() if options.mishaps else 0
    endings: Counter[str] = Counter()
    scripts: Counter[str] = Counter()
    for seed in range(options.seed, options.seed + options.clusters):
        started, rng = time.monotonic(), random.Random(seed)
        with servers.nomad(acl=seed % 2 == 0) as nomad:
            stage = Stage(nomad)
            limits = trials.populate(stage, rng, options.nodes)
            found = {"make-room": trials.room(stage, rng)}
            if "big" in stage.jobs and seed % 4:
                stage.stop("big")  # or few clusters would have room to drain a node
            found["waves"] = trials.waves(stage, rng, limits)
        verdicts = [each for each in found.values() if each]
        scripts.update(name for name, each in found.items() if each)
        ending = max(map(_ending, verdicts), key=ENDINGS.index)
        endings[ending] += 1
        subjects = "; ".join(each.subject for each in verdicts)
        print(
            f"cluster {seed}: {ending} ({subjects}; {time.monotonic() - started:.0f} s)", flush=True
        )
        for each in (each for each in verdicts if _ending(each) != ENDINGS[0]):
            print(*each.dangers, *each.surprises, each.run.output, sep="\n", flush=True)
    ran = " and ".join(f"{number} for {name}" for name, number in scripts.items())
    if options.clusters:
        print(", ".join(f"{endings[each]} {each}" for each in ENDINGS) + f". Scripts: {ran}.")
    return int(
        bool(failed or endings["wrong"]) or endings["stopped safely"] > options.clusters // 20
    )


def _failed_mishaps() -> int:
    if signal.getsignal(signal.SIGHUP) is signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)  # or under nohup, scripts would ignore it too
    failed = 0
    with servers.nomad() as nomad:
        for name, held, output in mishaps(Stage(nomad)):
            print(f"{name}: as it should be" if held else f"{name}: WRONG\n{output}", flush=True)
            failed += not held
    return failed


def _ending(verdict: trials.Verdict) -> str:
    if verdict.dangers or (verdict.surprises and not verdict.run.status):
        return "wrong"
    return "stopped safely" if verdict.run.status else "as predicted"


if __name__ == "__main__":
    sys.exit(main())
