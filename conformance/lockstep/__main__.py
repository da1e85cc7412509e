"""Play random histories on Nomad and on schedweb, and compare the two after every step.

The job's version, its deployment's status and the live allocations of each group and version must
agree. A history ends at its first difference. One that docs/scheduling.md does not list is
shortened, and printed as a scenario file. `--first K --histories 1` repeats history K of a seed.
"""

import argparse
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from conformance import servers
from conformance.lockstep.compare import compare
from conformance.lockstep.divergence import Divergence
from conformance.lockstep.histories import History, random_history
from conformance.lockstep.known_differences import explanation
from conformance.lockstep.reduction import reduced
from conformance.lockstep.scenario_file import scenario_file

HISTORIES_PER_SERVER = 150

Result = tuple[int, Divergence | None]  # the steps that agreed, and what ended them


def read_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m conformance.lockstep", description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--histories", type=int, default=100)
    parser.add_argument("--first", type=int, default=0, help="number of the first history")
    parser.add_argument("--events", type=int, default=10, help="in each history")
    parser.add_argument("--parallel", type=int, default=40, help="histories played at once")
    parser.add_argument("--reduce", type=int, default=3, help="how many divergences to shorten")
    options = parser.parse_args()
    if min(options.histories, options.events, options.parallel) < 1:
        parser.error("--histories, --events and --parallel must be at least 1")
    return options


def is_unlisted(divergence: Divergence | None) -> bool:
    return divergence is not None and not explanation(divergence)


def summary(results: list[Result]) -> Iterator[str]:
    ends = Counter(explanation(found) for _, found in results if found)
    yield f"{len(results)} histories, in which {sum(steps for steps, _ in results)} steps agreed"
    yield f"{len(results) - ends.total():5} agreed to the end"
    for name, count in ends.most_common():
        if name:
            yield f"{count:5} ended at a listed difference: {name}"
    yield f"{ends[None]:5} ended at a difference that is not listed"


def main() -> int:
    options = read_options()
    numbers = range(options.first, options.first + options.histories)
    histories = {n: random_history(f"{options.seed}/{n}", options.events) for n in numbers}

    def side_by_side(batch: list[History], patience: float = 1) -> list[Result]:
        """On a new Nomad: after some hundred histories, one may stop acting on forced drains."""
        results: list[Result] = []
        for start in range(0, len(batch), HISTORIES_PER_SERVER):
            with servers.nomad() as nomad, ThreadPoolExecutor(options.parallel) as pool:
                play = partial(compare, nomad, patience=patience)
                results += pool.map(play, batch[start : start + HISTORIES_PER_SERVER])
        return results

    def trial(candidates: list[History]) -> list[Divergence | None]:
        return [found if is_unlisted(found) else None for _, found in side_by_side(candidates)]

    results = dict(zip(numbers, side_by_side(list(histories.values())), strict=True))
    # A busy Nomad can seem to have finished a step when it has not.
    doubtful = [n for n, (_, found) in results.items() if is_unlisted(found)]
    slowly = side_by_side([histories[n] for n in doubtful], patience=3)
    results.update(zip(doubtful, slowly, strict=True))

    unlisted = {n: found for n, (_, found) in results.items() if found and is_unlisted(found)}
    for place, (number, found) in enumerate(unlisted.items()):
        shown = reduced(found, trial) if place < options.reduce else found
        about = f"History {number} of seed {options.seed}, as Nomad played it."
        print(scenario_file(shown, about), flush=True)

    print(*summary(list(results.values())), sep="\n", file=sys.stderr)
    if passed := len(doubtful) - len(unlisted):
        print(f"{passed} had an unlisted difference only at a first, quicker play", file=sys.stderr)
    return int(bool(unlisted))


if __name__ == "__main__":
    sys.exit(main())
