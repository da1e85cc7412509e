"""Draining a node, changing its state, and removing it."""

from django.forms import Form

from schedweb.control.actions.base import Action, Result
from schedweb.control.forms import originals
from schedweb.control.forms.conflicts import Original
from schedweb.control.forms.nodes import DrainForm
from schedweb.control.models import Cluster, Node, User
from schedweb.control.services import nodes
from schedweb.control.store.snapshots import snapshot_of
from schedweb.explain.words import count, job_name, listing


class _Disruption(Action[Node]):
    """It takes work off the node, so it first says what runs there."""

    asks: str  # the question, with a place for the node's name
    consequence = "Whatever runs there is lost at once, and is replaced elsewhere if there is room."

    def question(self) -> str:
        return self.asks.format(snapshot_of(self.cluster).nodes.title(self.row.value))

    def effects(self) -> list[str]:
        occupancy = snapshot_of(self.cluster).occupancy(self.row.node_id)
        jobs = sorted({job_name(each.job) for each in occupancy.allocations})
        reservations = sorted({f"reservation {held.reservation}" for held in occupancy.holds})
        runs = f"{count(len(occupancy.allocations), 'allocation')}, of {listing(jobs, limit=8)}"
        holds = f" It holds room for {listing(reservations, limit=3)}." if reservations else ""
        return [f"{self.row.name} runs {runs if jobs else 'nothing'}.{holds}", self.consequence]

    def original(self, cluster: Cluster) -> Original:
        return originals.of_node(cluster, self.row.node_id)


class Drain(_Disruption):
    name, title, asks, form = "drain", "Drain", "Drain {}?", DrainForm
    consequence = (
        "It takes no new work. Services move a few at a time, as their migrate blocks allow;"
        " batch work may finish until the deadline; system jobs stop last."
    )

    def is_offered(self) -> bool:
        return not self.row.value.drain

    def run(self, user: User, form: DrainForm) -> Result:
        id = self.row.node_id
        nodes.node_drain(cluster=self.cluster, user=user, node_id=id, **form.cleaned_data)
        return Result(f"Started to drain {self.row.name}.")


class CancelDrain(Action[Node]):
    name, title = "cancel_drain", "Cancel the drain"

    def is_offered(self) -> bool:
        return bool(self.row.value.drain)

    def run(self, user: User, form: Form) -> Result:
        nodes.node_cancel_drain(cluster=self.cluster, user=user, node_id=self.row.node_id)
        return Result(f"Cancelled the drain. {self.row.name} takes work again.")


class MakeEligible(Action[Node]):
    name, title = "eligible", "Make eligible"
    eligible, state = True, "eligible again"

    def is_offered(self) -> bool:
        return not self.row.value.drain and self.row.value.eligible != self.eligible

    def run(self, user: User, form: Form) -> Result:
        nodes.node_set_eligibility(
            cluster=self.cluster, user=user, node_id=self.row.node_id, eligible=self.eligible
        )
        return Result(f"{self.row.name} is {self.state}.")


class MakeIneligible(MakeEligible):
    name, title = "ineligible", "Make ineligible"
    eligible, state = False, "ineligible: what runs there stays, and no more comes"


class MarkReady(Action[Node]):
    name, title = "ready", "Mark ready"

    def is_offered(self) -> bool:
        return self.row.status != "ready"

    def run(self, user: User, form: Form) -> Result:
        id = self.row.node_id
        nodes.node_set_status(cluster=self.cluster, user=user, node_id=id, status="ready")
        return Result(f"{self.row.name} is up again.")


class MarkDown(_Disruption):
    name, title, asks = "down", "Mark down", "Mark {} down?"

    def is_offered(self) -> bool:
        return self.row.status != "down"

    def run(self, user: User, form: Form) -> Result:
        id = self.row.node_id
        nodes.node_set_status(cluster=self.cluster, user=user, node_id=id, status="down")
        return Result(f"{self.row.name} is down.")


class Remove(_Disruption):
    name, title, asks = "delete", "Remove", "Remove {} from the cluster?"

    def run(self, user: User, form: Form) -> Result:
        nodes.node_remove(cluster=self.cluster, user=user, node_id=self.row.node_id)
        return Result(f"Removed {self.row.name}.")


ACTIONS = (Drain, CancelDrain, MakeEligible, MakeIneligible, MarkReady, MarkDown, Remove)
