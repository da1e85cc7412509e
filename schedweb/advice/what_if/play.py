"""Making a what-if's changes on a fork."""

from collections.abc import Mapping, Sequence

from schedweb.advice.fork import Fork
from schedweb.advice.what_if.changes import Step, UpdateNodes, loss
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.jobspec import JobRefused

MAX_CHANGES = 50


def play(
    baseline: Fork,
    steps: Sequence[Step | UpdateNodes],
    orders: Mapping[int, Sequence[Node]] | None = None,
) -> Fork:
    """Make each change once the scheduler has dealt with the one before. Deadlines come last.

    `orders` maps the number of a loss to its nodes, which are then lost one after another. Raises
    Refused, saying which change it is about.
    """
    if len(steps) > MAX_CHANGES:
        raise Refused(f"A what-if has at most {MAX_CHANGES} changes.")
    fork = baseline.branch()
    jobs: list[JobKey] = []
    drains: set[str] = set()
    for number, step in enumerate(steps, 1):
        for node in (orders or {}).get(number, ())[:-1]:  # the step itself loses the last
            fork.apply(loss(fork, [node]))
            fork.finish(promote=jobs)
        try:
            change = step.change(fork)
        except (Refused, JobRefused) as refusal:
            raise Refused(f"Change {number}: {refusal}") from None
        jobs += [key for key, _ in change.jobs]
        drains.update(node.id for node in change.nodes.values() if node.drain)
        fork.apply(change)
        fork.finish(promote=jobs)
    fork.finish(promote=jobs, drains=drains)
    return fork
