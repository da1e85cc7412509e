"""Move plans and added nodes on tiny random clusters, against the optimum by brute force.

The brute force knows only cpu, memory and who may move, and shares no code with the advice.
Exits 1 if an answer beats the optimum, or is called the fewest and is not.
"""

import argparse
import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from schedweb.advice.capacity.growth import growth
from schedweb.advice.fork import Fork
from schedweb.advice.moves.room import make_room
from schedweb.advice.shapes import Shape
from schedweb.domain.job import Group, Job, JobKey, Task
from schedweb.domain.node import Node
from schedweb.engine.operations.simulation import Simulation
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot

NOW = 1_800_000_000.0
UNIT = 1000  # MHz or MB
WAITING = JobKey("default", "waiting")

Size = tuple[int, int]
Layout = tuple[tuple[Size, tuple[Size, ...]], ...]  # each node's free room and movable sizes


class Case(NamedTuple):
    optimum: int | None  # None if it cannot be done
    answer: int | None
    called_fewest: bool


def fragmented(seed: int) -> Simulation:
    """Three or four nodes filled at random, and then one to three allocations of a larger size."""
    chance = random.Random(seed)
    nodes = [_node(f"n{n}", (chance.randint(8, 12), chance.randint(8, 12))) for n in range(4)]
    simulation = _cluster(nodes[: chance.randint(3, 4)], strategy="random", seed=seed)
    for n in range(chance.randint(6, 9)):
        size = chance.randint(1, 4), chance.randint(1, 4)
        job = _job(f"job{n}", size, 1, movable=chance.random() < 0.85)
        if not simulation.submit(job)[0].record.fits:
            simulation.submit(_job(job.id, size, 0))
    simulation.apply(Change(policy=replace(simulation.snapshot.policy, strategy="binpack")))
    size = chance.randint(4, 8), chance.randint(4, 8)
    simulation.submit(_job(WAITING.id, size, chance.randint(1, 3)))
    return simulation


def moves_case(seed: int) -> Case | None:
    snapshot = fragmented(seed).snapshot
    if WAITING not in snapshot.waiting:
        return None
    plan = make_room(snapshot, Fork.at_rest(snapshot, NOW), WAITING)
    (task,) = snapshot.job(WAITING).groups[0].tasks
    optimum = _fewest_moves(_layout(snapshot), (task.cpu, task.memory), plan.waiting)
    return Case(optimum, len(plan.moves) if plan.places == plan.waiting else None, plan.fewest)


def nodes_case(seed: int) -> Case:
    """Two to four jobs wait, since the only node is full."""
    chance = random.Random(seed)
    simulation, items = _cluster([_node("full", (10, 10))]), []
    simulation.submit(_job("filler", (10, 10), 1))
    for n in range(chance.randint(2, 4)):
        size, number = (chance.randint(1, 7), chance.randint(1, 7)), chance.randint(1, 3)
        simulation.submit(_job(f"job{n}", size, number))
        items += [size] * number
    (option,) = growth(Fork.at_rest(simulation.snapshot, NOW), Shape(like="full")).options
    items.sort(reverse=True)
    optimum = next(n for n in count(1) if _packs(items, ((10, 10),) * n))
    return Case(optimum, option.nodes if option.clears else None, option.fewest)


def tally(case_of: Callable[[int], Case | None], cases: int) -> Counter[str]:
    """Seeds are taken in order until that many cases can be solved."""
    counts: Counter[str] = Counter()
    for optimum, answer, called_fewest in filter(None, map(case_of, count())):
        beats = answer is not None and (optimum is None or answer < optimum)
        counts["wrong"] += beats or (called_fewest and answer != optimum)
        if optimum is None:
            continue
        counts["solvable"] += 1
        counts["called fewest"] += called_fewest
        if answer is None:
            counts["not found"] += 1
        else:
            counts[{0: "equal", 1: "one more"}.get(answer - optimum, "more still")] += 1
        if counts["solvable"] == cases:
            break
    return counts


def _fewest_moves(start: Layout, size: Size, wanted: int) -> int | None:
    """Breadth first over every move that fits, even of an allocation that has moved before."""
    seen, layer, depth = {start}, {start}, 0
    while layer:
        for layout in layer:
            if sum(min(cpu // size[0], memory // size[1]) for (cpu, memory), _ in layout) >= wanted:
                return depth
        layer = {after for layout in layer for after in _one_move_from(layout)} - seen
        seen, depth = seen | layer, depth + 1
    return None


def _one_move_from(layout: Layout) -> Iterator[Layout]:
    for source, (free, sizes) in enumerate(layout):
        for at, (cpu, memory) in enumerate(sizes):
            for target, (room, others) in enumerate(layout):
                if target != source and room[0] >= cpu and room[1] >= memory:
                    after = list(layout)
                    after[source] = (
                        (free[0] + cpu, free[1] + memory),
                        sizes[:at] + sizes[at + 1 :],
                    )
                    joined = tuple(sorted((*others, (cpu, memory))))
                    after[target] = (room[0] - cpu, room[1] - memory), joined
                    yield tuple(after)


def _packs(items: list[Size], rooms: tuple[Size, ...]) -> bool:
    if not items:
        return True
    cpu, memory = items[0]
    return any(
        _packs(items[1:], (*rooms[:at], (room[0] - cpu, room[1] - memory), *rooms[at + 1 :]))
        for at, room in enumerate(rooms)
        if room[0] >= cpu and room[1] >= memory and room not in rooms[:at]
    )


def _layout(snapshot: Snapshot) -> Layout:
    layout = []
    for node in snapshot.nodes:
        present = snapshot.occupancy(node.id).allocations
        cpu, memory = (
            sum(a.resources.cpu for a in present),
            sum(a.resources.memory for a in present),
        )
        movable = (a.resources for a in present if a.victim_class == "ordinary")
        sizes = tuple(sorted((held.cpu, held.memory) for held in movable))
        layout.append(((node.cpu - cpu, node.memory - memory), sizes))
    return tuple(layout)


def _cluster(nodes: list[Node], **settings: object) -> Simulation:
    change = Change.of(*nodes)
    change.policy = replace(Snapshot().policy, **settings)
    return Simulation(Snapshot().apply(change), NOW)


def _node(name: str, size: Size) -> Node:
    return Node(name, name, size[0] * UNIT, size[1] * UNIT, 100_000, drivers={"docker": True})


def _job(name: str, size: Size, number: int, movable: bool = True) -> Job:
    task = Task("main", "docker", cpu=size[0] * UNIT, memory=size[1] * UNIT)
    return Job(name, (Group("app", (task,), number, preemptible=movable),))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--small", action="store_true", help="30 cases of each kind, not 300")
    cases = 30 if parser.parse_args().small else 300
    columns = ("solvable", "equal", "one more", "more still", "not found", "called fewest", "wrong")
    print(f"{'':12}", *(f"{name:>13}" for name in columns))
    wrong = 0
    for name, case_of in (("moves", moves_case), ("added nodes", nodes_case)):
        counts = tally(case_of, cases)
        print(f"{name:12}", *(f"{counts[column]:>13}" for column in columns))
        wrong += counts["wrong"]
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
