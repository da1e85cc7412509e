"""Ending an allocation, or a reservation's hold on room, by hand."""

from django.forms import Form

from schedweb.control.actions.base import Action, Result
from schedweb.control.forms.conflicts import Original
from schedweb.control.models import Allocation, Cluster, Reservation, User
from schedweb.control.selectors.allocations import reservation_get
from schedweb.control.selectors.engine_types import Report
from schedweb.control.services.allocations import allocation_report, allocation_stop
from schedweb.control.services.reservations import reservation_release
from schedweb.domain.errors import Refused
from schedweb.domain.units import Units
from schedweb.explain.words import amounts, count


class Stop(Action[Allocation]):
    name, title, button = "stop", "Stop", "Stop allocation"

    def is_offered(self) -> bool:
        return self.row.value.live

    def question(self) -> str:
        return f"Stop {self.row.name}?"

    def effects(self) -> list[str]:
        if not self.is_offered():
            raise Refused(f"Allocation {self.row.allocation_id[:8]} is not running any more.")
        is_system = self.row.value.job_type in ("system", "sysbatch")
        where = "on the same node" if is_system else "wherever it fits best"
        return [f"It stops on {self.row.node_name}, and its job places another {where}."]

    def run(self, user: User, form: Form) -> Result:
        allocation_stop(cluster=self.cluster, user=user, allocation_id=self.row.allocation_id)
        return Result(f"Stopped {self.row.name}.")


class _Mark(Action[Allocation]):
    """Reports in place of the allocation's machine."""

    status: Report

    def is_offered(self) -> bool:
        return self.row.value.live

    def question(self) -> str:
        return f"Mark {self.row.name} {self.status}?"

    def effects(self) -> list[str]:
        self._require_not_ended()
        return [f"It ends on {self.row.node_name}, which frees its room. {self._aftermath()}"]

    def run(self, user: User, form: Form) -> Result:
        self._require_not_ended()
        id = self.row.allocation_id
        allocation_report(cluster=self.cluster, user=user, allocation_id=id, status=self.status)
        return Result(f"Marked {self.row.name} {self.status}.")

    def _require_not_ended(self) -> None:
        """The service ignores such a report, since machines send theirs more than once."""
        if self.row.value.ended:
            raise Refused(f"{self.row.name} has already ended.")

    def _aftermath(self) -> str:
        job_type = self.row.value.job_type
        if job_type == "system":
            return "It is replaced only when its job is next evaluated."
        if job_type == "sysbatch":
            return "That counts as its job's one run on this node."
        if self.status == "failed":
            return "Its job's reschedule policy says whether it is replaced, and when."
        return "Its work is then done." if job_type == "batch" else "A service is placed again."


class MarkFailed(_Mark):
    name, title, status = "fail", "Mark failed", "failed"


class MarkComplete(_Mark):
    name, title, status = "complete", "Mark complete", "complete"


class Release(Action[Reservation]):
    name, title = "delete", "Release"

    def is_offered(self) -> bool:
        return not (self.row.value.finished or self.row.value.gang)

    def question(self) -> str:
        return f"Release {self.row.name}?"

    def effects(self) -> list[str]:
        held, freed = self.row.value, "It holds no room, and stops waiting for any."
        if held.holds:
            pieces = len(held.holds)
            room = amounts({"cpu": held.cpu * pieces, "memory": held.memory * pieces}, Units.PAGE)
            nodes = count(len({hold.node_id for hold in held.holds}), "node")
            freed = f"It gives up {room} on {nodes}, which waiting work may take at once."
        return [freed, "Allocations that have used it keep running."]

    def original(self, cluster: Cluster) -> Original:
        made = reservation_get(cluster, self.row.name).value.created_at
        return Original(f'The reservation "{self.row.name}"', str(made))

    def run(self, user: User, form: Form) -> Result:
        reservation_release(cluster=self.cluster, user=user, name=self.row.name)
        return Result(f"Released {self.row.name}.")


ACTIONS = (Stop, MarkFailed, MarkComplete)
