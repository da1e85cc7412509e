"""Planning moves, which stores nothing, and applying a plan."""

from schedweb.advice.moves.proposals import Proposal, checked_steps
from schedweb.advice.moves.rebalance import SpreadPlan, rebalance
from schedweb.advice.moves.room import RoomPlan, make_room
from schedweb.control import limits
from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.questions import ADVICE, question
from schedweb.control.selectors.forks import resting_fork
from schedweb.control.services.allocations import write_move
from schedweb.control.store.snapshots import indexed_snapshot
from schedweb.control.write.transaction import Outcome, cluster_write
from schedweb.domain.job import JobKey


@question(ADVICE)
def moves_make_room(*, cluster: Cluster, user: Actor, key: JobKey) -> RoomPlan:
    return make_room(indexed_snapshot(cluster).snapshot, resting_fork(cluster), key)


@question(ADVICE)
def moves_rebalance(
    *, cluster: Cluster, user: Actor, key: JobKey, attribute: str = ""
) -> SpreadPlan:
    return rebalance(indexed_snapshot(cluster).snapshot, resting_fork(cluster), key, attribute)


def moves_apply(*, cluster: Cluster, user: Actor, proposal: Proposal) -> Outcome:
    """All or none, and only if the plan still holds under the cluster's lock: else Conflict."""
    with limits.planning(user) as deadline, cluster_write(cluster, user) as write:
        for allocation, node_id in checked_steps(write.snapshot, proposal, write.now, deadline):
            write_move(write, allocation.job, allocation.id, node_id)
    return write.outcome(proposal.key)
