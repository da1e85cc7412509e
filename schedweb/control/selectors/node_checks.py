"""Every node's verdict on a job as things stand now, for the pages and the API alike."""

from schedweb.control import clock, limits
from schedweb.control.access import Actor
from schedweb.domain.job import Job
from schedweb.engine.operations.decide import check_all_nodes
from schedweb.engine.record.entries import Record
from schedweb.engine.state.snapshot import Snapshot


def job_node_checks(user: Actor, snapshot: Snapshot, job: Job) -> Record:
    """It costs about as much as a plan, so it is charged to the user's planning budget."""
    with limits.planning(user):
        return check_all_nodes(snapshot, job, clock.now())
