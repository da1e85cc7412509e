"""Working on sweeps, a few seconds at a time.

Short turns let several sweeps advance together. Findings are stored as they come, so when a
worker dies another goes on from there once the lease has run out.
"""

import logging
import time
from collections.abc import Iterator
from typing import NamedTuple

from django.db.models import F, QuerySet

from schedweb.advice.fork import Fork
from schedweb.advice.resilience.sweep import Resilience, sweep
from schedweb.control import clock, dispatch
from schedweb.control.limits import Interrupted, TooSlow
from schedweb.control.models import Cluster, Sweep
from schedweb.control.models.sweeps import UNFINISHED
from schedweb.control.outages import is_outage
from schedweb.control.questions import ADVICE, Busy, question
from schedweb.control.selectors.forks import resting_fork
from schedweb.control.store.history import storable
from schedweb.control.store.lease import Lease
from schedweb.control.store.save import as_json
from schedweb.domain.errors import Refused

TURN_SECONDS = 5.0
REPORT_SECONDS = 1.0  # how often progress is stored, and a cancellation noticed
LONGEST_SECONDS = 1800
MAX_STARTS = 3

log = logging.getLogger(__name__)


def sweeps_work() -> None:
    """Give a turn to the sweep that has waited longest for one."""
    if pk := _due().order_by("attended_at").values_list("pk", flat=True).first():
        limit = TURN_SECONDS + 3 * ADVICE.seconds  # the last question may wait, and be slow
        if lease := Lease.take(Sweep, pk, hung_after=limit):
            with lease.held():
                _Turn(lease).run()
        if _due().exists():
            dispatch.send(dispatch.SWEEP_TASK)


def _due() -> QuerySet[Sweep]:
    return Sweep.objects.filter(status__in=UNFINISHED, lease_until__lte=clock.now())


class _Paused(NamedTuple):
    rest: Fork
    findings: Resilience
    steps: Iterator[Resilience]


# In a question process: the sweep that it worked on last, with all that it has found out about
# the cluster. Starting again costs as much as several losses.
_paused: dict[int, _Paused] = {}


@question(ADVICE)
def _advanced(*, cluster: Cluster, user: None, findings: Resilience, seconds: float) -> Resilience:
    """Try one more loss, and then others until that time has passed."""
    rest, paused = resting_fork(cluster), _paused.pop(cluster.pk, None)
    _paused.clear()
    if paused and paused.rest.snapshot is rest.snapshot and paused.findings == findings:
        paused.rest.deadline = rest.deadline
        rest, steps = paused.rest, paused.steps
    else:
        steps = sweep(rest, findings)
    later, until = findings, time.monotonic() + seconds
    for later in steps:
        if findings.tried < later.tried < later.total and time.monotonic() > until:
            _paused[cluster.pk] = _Paused(rest, later, steps)
            break
    return later


class _Turn:
    """One turn at a sweep. Once the sweep is cancelled or taken over, it writes nothing more."""

    def __init__(self, lease: Lease[Sweep]) -> None:
        self._own = lease.row.filter(status__in=UNFINISHED)
        self._started = time.monotonic()

    def run(self) -> None:
        self._own.update(status="running", starts=F("starts") + 1)
        row = self._own.select_related("cluster").first()
        if row is None:
            return
        try:
            self._end(self._work(row))
        except Busy:
            self._own.update(starts=F("starts") - 1)
            self._end("running")
        except Interrupted:
            self._end("running")  # it counts toward MAX_STARTS
        except TooSlow:
            self._end("failed", f"One loss took more than {ADVICE.seconds:g} s to try.")
        except Refused as refusal:
            self._end("failed", str(refusal))
        except Exception as error:
            if is_outage(error):
                raise
            log.exception("A sweep crashed.", extra={"cluster": row.cluster.name})
            self._end("failed", f"schedweb failed with {type(error).__name__}. See its log.")

    def _work(self, row: Sweep) -> str:
        """Return the sweep's status."""
        if row.starts > MAX_STARTS:
            raise Refused(f"A worker died each of the {MAX_STARTS} times that it was tried.")
        if row.seconds > LONGEST_SECONDS:
            raise Refused(f"It was not finished within {LONGEST_SECONDS // 60} minutes.")
        findings = row.findings
        while True:
            findings = _advanced(
                cluster=row.cluster, user=None, findings=findings, seconds=REPORT_SECONDS
            )
            is_wanted = self._report(row, findings)
            if findings.tried == findings.total:
                return "complete"
            if not is_wanted or time.monotonic() - self._started > TURN_SECONDS:
                return "running"

    def _report(self, row: Sweep, findings: Resilience) -> bool:
        starts = 0 if findings.tried > row.findings.tried else row.starts
        index = row.cluster.index
        return bool(self._own.update(data=as_json(findings), last_index=index, starts=starts))

    def _end(self, status: str, cause: str = "") -> None:
        self._own.update(
            status=status,
            cause=storable(cause),
            seconds=F("seconds") + time.monotonic() - self._started,
            attended_at=clock.now(),
        )
