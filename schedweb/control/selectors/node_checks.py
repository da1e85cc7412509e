"""Every node's verdict on a job as things stand now, for the pages and the API alike."""

from schedweb.control import clock, limits
from schedweb.control.access import Actor
from schedweb.domain.job import Job
from schedweb.engine import Snapshot, check_all_nodes
from schedweb.engine.record.entries import Record
from schedweb.explain.report import find_group
from schedweb.explain.verdicts import first_failure_notes


def job_node_checks(user: Actor, snapshot: Snapshot, job: Job) -> Record:
    """It costs about as much as a plan, so it is charged to the user's planning budget."""
    with limits.planning(user):
        return check_all_nodes(snapshot, job, clock.now())


def first_failures(
    user: Actor, snapshot: Snapshot, job: Job, group_name: str
) -> list[tuple[str, str]]:
    """For each node, the stage and the words of the first rule that it fails.

    The stage is "running" where the group runs already, and "" where no rule fails.
    """
    group = find_group(job_node_checks(user, snapshot, job), group_name)
    found: dict[int, tuple[str, str]] = dict(first_failure_notes(group))
    own = snapshot.allocations_of(job.key).values()
    running = (snapshot.nodes.row.get(a.node_id) for a in own if a.live and a.group == group.name)
    found |= {row: ("running", "") for row in running if row is not None}
    return [found.get(row, ("", "")) for row in range(len(snapshot.nodes))]
