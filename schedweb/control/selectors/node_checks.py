"""Every node's verdict on a job as things stand now, for the pages and the API alike."""

from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.questions import PLAN, question
from schedweb.control.store.snapshots import indexed_snapshot
from schedweb.domain.job import Job
from schedweb.engine import check_all_nodes
from schedweb.engine.record.entries import Record
from schedweb.explain.report import find_group
from schedweb.explain.verdicts import first_failure_notes


@question(PLAN)
def job_node_checks(*, cluster: Cluster, user: Actor, job: Job) -> Record:
    return check_all_nodes(indexed_snapshot(cluster).snapshot, job, cluster.now)


@question(PLAN)
def first_failures(
    *, cluster: Cluster, user: Actor, job: Job, group_name: str
) -> dict[str, tuple[str, str]]:
    """By node id, the stage and the words of the first rule that the node fails, if any.

    The stage is "running" where the group runs already.
    """
    snapshot = indexed_snapshot(cluster).snapshot
    group = find_group(check_all_nodes(snapshot, job, cluster.now), group_name)
    ids = [node.id for node in snapshot.nodes]
    found: dict[str, tuple[str, str]] = {
        ids[row]: note for row, note in dict(first_failure_notes(group)).items()
    }
    own = snapshot.allocations_of(job.key).values()
    return found | {a.node_id: ("running", "") for a in own if a.live and a.group == group.name}
