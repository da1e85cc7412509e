"""Every node's verdict on a job as things stand now, for the pages and the API alike."""

from schedweb.control import clock, limits
from schedweb.control.access import Actor
from schedweb.domain.job import Job
from schedweb.engine.decide import survey
from schedweb.engine.record import Record
from schedweb.engine.snapshot import Snapshot


def job_survey(user: Actor, snapshot: Snapshot, job: Job) -> Record:
    """It costs about as much as a plan, so it is charged to the user's planning budget."""
    with limits.planning(user):
        return survey(snapshot, job, clock.now())
