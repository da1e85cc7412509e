"""Mirror random lived-in clusters of a real Nomad, and hold schedweb's answers against Nomad's."""

import argparse
import random
import signal
import sys
from collections import Counter
from functools import partial
from itertools import cycle

from conformance import servers
from conformance.shadow import questions
from conformance.shadow.cluster import Cluster
from conformance.shadow.estate import Estate

SETUPS = {
    "plain": partial(servers.nomad),
    "acl": partial(servers.nomad, acl=True),
    "tls": partial(servers.nomad, acl=True, tls=True),
    "1.9.7": partial(servers.nomad, "1.9.7", acl=True),
    "1.7.7": partial(servers.nomad, "1.7.7", acl=True),
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m conformance.shadow", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--estates", type=int, default=len(SETUPS), help="clusters to build")
    parser.add_argument(
        "--setups", nargs="+", choices=SETUPS, default=SETUPS, help="which the estates take in turn"
    )
    parser.add_argument("--large", action="store_true", help="also import 2,100 jobs")
    options = parser.parse_args()
    trials = [questions.lived_in] * options.estates + [questions.large] * options.large
    if not trials:
        parser.error("--estates must be at least 1")

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped too
    asked: Counter[str] = Counter()
    agreed: Counter[str] = Counter()
    with servers.schedweb() as server:
        for number, (trial, setup) in enumerate(zip(trials, cycle(options.setups))):
            with SETUPS[setup]() as nomad:
                estate = Estate(Cluster(nomad), random.Random(f"{options.seed}/{number}"))
                for question, subject, theirs, ours in trial(estate, server):
                    asked[question] += 1
                    agreed[question] += theirs == ours
                    if theirs != ours:
                        place = f"estate {number} ({setup}), {question}, {subject}"
                        print(f"{place}: Nomad {theirs}, schedweb {ours}", flush=True)
    parts = ", ".join(f"{question} {agreed[question]}/{n}" for question, n in asked.items())
    print(f"{agreed.total()} of {asked.total()} answers agree: {parts}")
    return int(agreed.total() < asked.total())


if __name__ == "__main__":
    sys.exit(main())
