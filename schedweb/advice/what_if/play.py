"""Making a what-if's changes on a fork."""

from collections.abc import Sequence

from schedweb.advice.fork import Fork
from schedweb.advice.what_if.changes import Step
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.jobspec import JobRefused

MAX_CHANGES = 50


def play(rest: Fork, steps: Sequence[Step]) -> Fork:
    """Make each change once the scheduler has dealt with the one before. Deadlines come last.

    Raises Refused, saying which change it is about.
    """
    if len(steps) > MAX_CHANGES:
        raise Refused(f"A what-if has at most {MAX_CHANGES} changes.")
    fork = rest.branch()
    jobs: list[JobKey] = []
    drains: set[str] = set()
    for number, step in enumerate(steps, 1):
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
