"""How much more fits, how many nodes to add, and which could go. Asking stores nothing."""

from schedweb.advice.capacity.growth import Growth, growth
from schedweb.advice.capacity.headroom import Headroom, headroom
from schedweb.advice.capacity.removable import Removable, removable
from schedweb.advice.selection import Selection
from schedweb.advice.shapes import Shape
from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.questions import ADVICE, question
from schedweb.control.selectors.forks import resting_fork
from schedweb.domain.job import Job, JobKey


@question(ADVICE)
def capacity_headroom(
    *, cluster: Cluster, user: Actor, job: Job | JobKey, group: str = ""
) -> Headroom:
    """For a job of the cluster's, or one that the caller has handed in."""
    rest = resting_fork(cluster)
    return headroom(rest, job if isinstance(job, Job) else rest.snapshot.job(job), group)


@question(ADVICE)
def capacity_growth(*, cluster: Cluster, user: Actor, shape: Shape | None = None) -> Growth:
    return growth(resting_fork(cluster), shape)


@question(ADVICE)
def capacity_removable(
    *, cluster: Cluster, user: Actor, among: Selection | None = None
) -> Removable:
    return removable(resting_fork(cluster), among)
