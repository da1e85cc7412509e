"""What became of evicted allocations. That happens after the decision, so no record has it."""

from collections.abc import Mapping
from typing import Literal

from schedweb.domain.allocation import Allocation
from schedweb.engine import Decision, Simulation, Snapshot
from schedweb.explain.words import OutputValue


class Fate(OutputValue, frozen=True):
    state: Literal["moved", "waiting", "gone"]
    text: str
    node: str = ""
    allocation_id: str = ""  # of the replacement


Fates = Mapping[str, Fate]  # by the victim's id


def fate_of(snapshot: Snapshot, victim: Allocation, replacement: Allocation | None) -> Fate:
    if replacement is not None:
        node = snapshot.nodes.get(replacement.node_id)
        name = node.name if node else replacement.node_id
        return Fate("moved", f"Replaced on {name}.", name, replacement.id)
    job = snapshot.jobs.get(victim.job)
    if job is None or job.stopped or victim.retired:
        return Fate("gone", "Not replaced: its job no longer wants it.")
    return Fate("waiting", "Now waits for room.")


def predicted_fates(snapshot: Snapshot, decision: Decision, now: float) -> dict[str, Fate]:
    """Play a dry run out on a copy of the cluster, to see where its victims would go."""
    if not decision.victims:
        return {}
    simulation = Simulation(snapshot, now)
    simulation.apply(decision.change)
    simulation.run()
    return fates_in(simulation, decision)


def fates_in(simulation: Simulation, decision: Decision) -> dict[str, Fate]:
    """Where a decision's victims are, once a simulation has run on from it."""
    history = simulation.history
    victims = [history[victim.id] for victim in decision.victims]
    return {v.id: fate_of(simulation.snapshot, v, history.get(v.next_id)) for v in victims}
