"""Planning maintenance waves, which stores nothing."""

from schedweb.advice.waves.plan import WavePlan, plan_waves
from schedweb.advice.waves.question import Maintenance
from schedweb.control.access import Actor
from schedweb.control.models import Cluster
from schedweb.control.questions import ADVICE, question
from schedweb.control.selectors.forks import resting_fork


@question(ADVICE)
def waves_plan(*, cluster: Cluster, user: Actor, maintenance: Maintenance) -> WavePlan:
    return plan_waves(resting_fork(cluster), maintenance)
