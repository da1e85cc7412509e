"""How much more fits, which nodes to add or remove, and what to buy. Asking stores nothing."""

from msgspec.structs import replace

from schedweb.advice.capacity.growth import Growth, growth
from schedweb.advice.capacity.headroom import Headroom, headroom
from schedweb.advice.capacity.removable import Removable, removable
from schedweb.advice.forecast.answer import Forecast, ForecastQuestion, forecast
from schedweb.advice.margin import Margin
from schedweb.advice.selection import Selection
from schedweb.advice.shapes import Shape
from schedweb.control import access
from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.questions import ADVICE, question
from schedweb.control.selectors.forks import resting_fork
from schedweb.control.selectors.pool_trends import trend_of
from schedweb.domain.job import Job, JobKey
from schedweb.formats.inventory import read_inventory
from schedweb.formats.problems import Unreadable


@question(ADVICE)
def capacity_headroom(
    *, cluster: Cluster, user: Actor, job: Job | JobKey, group: str = ""
) -> Headroom:
    """For a job of the cluster's, or one that the caller has handed in."""
    if isinstance(job, Job):
        access.require_namespace(cluster, job.namespace)
    rest = resting_fork(cluster)
    return headroom(rest, job if isinstance(job, Job) else rest.snapshot.job(job), group)


@question(ADVICE)
def capacity_growth(*, cluster: Cluster, user: Actor, shape: Shape | None = None) -> Growth:
    return growth(resting_fork(cluster), shape)


@question(ADVICE)
def capacity_removable(
    *, cluster: Cluster, user: Actor, among: Selection | None = None, margin: Margin | None = None
) -> Removable:
    return removable(resting_fork(cluster), among, margin)


@question(ADVICE)
def capacity_forecast(
    *, cluster: Cluster, user: Actor, asked: ForecastQuestion, shapes: str = ""
) -> Forecast:
    """`shapes` is the text of an inventory of what can be bought."""
    try:
        offered = read_inventory(shapes.encode(), encoding="utf-8") if shapes.strip() else None
    except Unreadable as refusal:
        raise refusal.within("Shapes") from None
    rest = resting_fork(cluster)
    fills = [trend_of(cluster, pool) for pool in sorted(rest.snapshot.nodes.pools)]
    return replace(forecast(rest, asked, offered), fills=fills)
