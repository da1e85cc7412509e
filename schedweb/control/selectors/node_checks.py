"""Every node's verdict on a job as things stand now, for the pages and the API alike."""

import numpy as np

from schedweb.control import clock, limits
from schedweb.control.access import Actor
from schedweb.domain.job import Job
from schedweb.engine.operations.decide import check_all_nodes
from schedweb.engine.placement.rules import rule_of
from schedweb.engine.record.entries import Record
from schedweb.engine.state.snapshot import Snapshot
from schedweb.explain.reading import telling_checks
from schedweb.explain.report import find_group


def job_node_checks(user: Actor, snapshot: Snapshot, job: Job) -> Record:
    """It costs about as much as a plan, so it is charged to the user's planning budget."""
    with limits.planning(user):
        return check_all_nodes(snapshot, job, clock.now())


def first_failures(
    user: Actor, snapshot: Snapshot, job: Job, group_name: str
) -> tuple[list[str], list[str]]:
    """For each node, the stage and the words of the first rule that it fails.

    The stage is "running" where the group runs already, and "" where no rule fails.
    """
    group = find_group(job_node_checks(user, snapshot, job), group_name)
    stages, notes = (np.full(len(snapshot.nodes), "", object) for _ in range(2))
    for check in reversed(telling_checks(group)):  # so that a node's first failure is written last
        rule = rule_of(check)
        stages[check.failed] = rule.stage
        notes[check.failed] = rule.failing(check).replace("fail ", "fails ", 1)
    own = snapshot.allocations_of(job.key).values()
    running = (snapshot.nodes.row.get(a.node_id) for a in own if a.live and a.group == group.name)
    rows = [row for row in running if row is not None]
    stages[rows], notes[rows] = "running", ""
    return stages.tolist(), notes.tolist()
