"""Jobs planned one after another on a copy of a cluster."""

from dataclasses import dataclass

from schedweb.domain.job import Job
from schedweb.engine import decide
from schedweb.engine.record import Record
from schedweb.engine.simulation import Simulation
from schedweb.engine.snapshot import Snapshot
from schedweb.explain.fates import Fates, fates_in
from schedweb.formats.evaluation import Document, evaluation_document


@dataclass(frozen=True)
class Outcome:
    record: Record
    fates: Fates
    stalled: Record | None  # a later step of the rollout that fell short, though the first fits

    @property
    def fits(self) -> bool:
        return self.record.fits and self.stalled is None

    def document(self) -> Document:
        document = evaluation_document(self.record, fates=self.fates)
        if self.stalled:
            document |= {"fits": False, "stalled": evaluation_document(self.stalled)}
        return document


class Rehearsal:
    def __init__(self, snapshot: Snapshot, now: float) -> None:
        self._simulation = Simulation(snapshot, now)

    def plan(self, job: Job) -> Outcome:
        """Decide, then let the rollout and the victims' moves run to their end."""
        simulation = self._simulation
        first = decide.plan(simulation.snapshot, job, simulation.now)
        simulation.apply(first.change)
        records = [later.record for later in simulation.run() if later.job == job.key]
        stalls = first.record.fits and records and job.key in simulation.snapshot.waiting
        return Outcome(first.record, fates_in(simulation, first), records[-1] if stalls else None)
