"""Seeded clusters with a past, and doing things to them for real."""

from functools import cache

from schedweb.advice.fork import Fork
from schedweb.engine.lifecycle import nodes
from schedweb.engine.operations.simulation import Simulation
from schedweb.engine.state.change import Change
from tests.builders import cluster
from tests.engine.chance import Chance, act_as_machines
from tests.engine.test_properties import EVERY_TYPE, Watched

SEEDS = range(25)


@cache
def lived_in(seed, size=6):
    """After random jobs, rollouts, drains and reservations. A quarter have machines that report."""
    chance = Chance(seed)
    start = cluster(
        *(chance.node(f"n{i}") for i in range(size)),
        mode=chance.choice(["simulated"] * 3 + ["reported"]),
        strategy=chance.choice(["binpack", "spread", "spread", "tight"]),
        preempt=chance.choice([("system",), ("system",), EVERY_TYPE]),
    )
    for _ in range(25):
        chance.event(start)
        act_as_machines(start)
    return start.snapshot, start.now


def at_rest(seed, size=6):
    return Fork.at_rest(*lived_in(seed, size))


def really(rest):
    """A simulation that checks at every step that no node is overcommitted and no rule broken."""
    return Watched(rest.snapshot, rest.now + 0.5)


def remove(simulation: Simulation, node_ids):
    change = Change()
    for node_id in node_ids:
        change.absorb(nodes.set_status(simulation.snapshot, node_id, "down", simulation.now))
    simulation.apply(change)
    simulation.run()
    return simulation.snapshot


def running(snapshot):
    """The indexes that each group has running, system jobs aside, and each reservation's holds."""
    seats = {}
    for own in snapshot.allocations.values():
        for a in own.values():
            if a.live and a.victim_class != "system" and not a.canary:
                seats.setdefault((a.job.id, a.group), set()).add(a.index)
    held = {
        (r.name, ""): len(r.holds) + r.used for r in snapshot.reservations.values() if not r.gang
    }
    return {group: len(indexes) for group, indexes in seats.items()} | held


def lost(before, after):
    now = running(after) | {
        (name, ""): r.count
        for name, r in before.reservations.items()
        if name not in after.reservations
    }
    return {g: n - now.get(g, 0) for g, n in running(before).items() if n > now.get(g, 0)}
