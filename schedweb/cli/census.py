"""What a cluster holds, in a phrase."""

from schedweb.engine.state.change import Change
from schedweb.explain.words import count


def census(change: Change) -> str:
    present = sum(not allocation.ended for allocation in change.allocations.values())
    nodes, jobs = count(len(change.nodes), "node"), count(len({k for k, _ in change.jobs}), "job")
    return f"{nodes}, {jobs} and {count(present, 'active allocation')}"
