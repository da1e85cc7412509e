"""How much more fits, how many nodes to add, and which could go. Asking stores nothing."""

from schedweb.advice.capacity.growth import Growth, growth
from schedweb.advice.capacity.headroom import Headroom, headroom
from schedweb.advice.capacity.removable import Removable, removable
from schedweb.advice.selection import Selection
from schedweb.advice.shapes import Shape
from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.selectors.forks import asking
from schedweb.domain.job import Job, JobKey


def capacity_headroom(
    *, cluster: Cluster, user: Actor, job: Job | JobKey, group: str = ""
) -> Headroom:
    """For a job of the cluster's, or one that the caller has handed in."""
    with asking(cluster, user) as rest:
        return headroom(rest, job if isinstance(job, Job) else rest.snapshot.job(job), group)


def capacity_growth(*, cluster: Cluster, user: Actor, shape: Shape | None = None) -> Growth:
    with asking(cluster, user) as rest:
        return growth(rest, shape)


def capacity_removable(
    *, cluster: Cluster, user: Actor, among: Selection | None = None
) -> Removable:
    with asking(cluster, user) as rest:
        return removable(rest, among)
