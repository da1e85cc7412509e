"""Actions on a whole cluster, and on the questions that were asked of it."""

from django.forms import Form

from schedweb.control.actions.base import Action, Result
from schedweb.control.forms import originals
from schedweb.control.forms.clusters import NameForm
from schedweb.control.forms.conflicts import Original
from schedweb.control.forms.nodes import InventoryForm
from schedweb.control.models import Cluster, Mirror, Runbook, Sweep, User, WhatIf
from schedweb.control.services import clusters, mirrors, nodes, runbooks, sweeps, what_ifs
from schedweb.control.store.snapshots import snapshot_of
from schedweb.explain.words import count, instant


class ImportInventory(Action[Cluster]):
    """It shows no preview, so it refuses an inventory that would stop work."""

    name, title, form = "import", "Import an inventory", InventoryForm

    def is_offered(self) -> bool:
        return not self.row.is_mirror

    def effects(self) -> list[str]:
        return [
            "A known node changes only in what the file states."
            " To see a preview, import on the Nodes page."
        ]

    def run(self, user: User, form: InventoryForm) -> Result:
        nodes.nodes_import(cluster=self.row, user=user, inventory=form.inventory(), may_stop=False)
        return Result("Imported the inventory.")


class Fork(Action[Cluster]):
    name, title, form, is_dangerous = "fork", "Fork", NameForm, False

    def question(self) -> str:
        return f"Fork {self._source}"

    def effects(self) -> list[str]:
        effects = [
            f"This copies {_contents(self.row)} into a new simulated cluster, where you can try"
            f" anything. {self.row} stays as it is."
        ]
        if self.row.past:
            effects.append(
                "The copy runs on today's clock, so deadlines that have passed since then apply at"
                " once. A what-if is asked at the moment's own time."
            )
        return effects

    def run(self, user: User, form: NameForm) -> Result:
        fork = clusters.cluster_fork(cluster=self.row, user=user, name=form.cleaned_data["name"])
        return Result(f"This is {fork}, a simulated copy of {self._source}.", fork)

    @property
    def _source(self) -> str:
        return f"{self.row} as of {instant(self.row.now)}" if self.row.past else str(self.row)


class Delete(Action[Cluster | Mirror]):
    name, title, button = "delete", "Delete", "Delete cluster"

    def effects(self) -> list[str]:
        contents = _contents(self.cluster)
        effects = [f"This deletes {contents}, with all their history. It cannot be undone."]
        if self.cluster.is_mirror:
            effects.append("Only this copy goes. The Nomad cluster is not touched.")
        return effects

    def original(self, cluster: Cluster) -> Original:
        return originals.of_cluster(cluster)

    def run(self, user: User, form: Form) -> Result:
        clusters.cluster_delete(cluster=self.cluster, user=user)
        return Result(f"Deleted the cluster {self.cluster}.")


class DeleteMirror(Delete):
    title = "Delete with its cluster"


class RefreshMirror(Action[Cluster | Mirror]):
    name, title = "refresh", "Refresh now"

    def run(self, user: User, form: Form) -> Result:
        mirrors.mirror_request_refresh(cluster=self.cluster, user=user)
        return Result("Asked for a refresh.")


class DeleteWhatIf(Action[WhatIf]):
    name, title = "delete", "Delete"

    def question(self) -> str:
        return "Delete this what-if?"

    def effects(self) -> list[str]:
        links = "Links to its answer stop working. The cluster is not affected."
        return [f"{self.row.title}.", links]

    def run(self, user: User, form: Form) -> Result:
        what_ifs.what_if_delete(cluster=self.cluster, user=user, row=self.row)
        return Result("Deleted the what-if.")


class DeleteRunbook(Action[Runbook]):
    name, title = "delete", "Delete"

    def question(self) -> str:
        return "Delete this runbook?"

    def effects(self) -> list[str]:
        return [f"{self.row.title}.", "The mirror stops following it. A running script goes on."]

    def run(self, user: User, form: Form) -> Result:
        runbooks.runbook_delete(cluster=self.cluster, user=user, row=self.row)
        return Result("Deleted the runbook.")


class CancelSweep(Action[Sweep]):
    name, title = "cancel", "Cancel"

    def is_offered(self) -> bool:
        return not self.row.is_finished

    def run(self, user: User, form: Form) -> Result:
        sweep = sweeps.sweep_cancel(cluster=self.cluster, user=user, id=self.row.pk)
        cancelled = sweep.status == "cancelled"
        return Result("The sweep was cancelled." if cancelled else "It had ended already.")


def _contents(cluster: Cluster) -> str:
    snapshot = snapshot_of(cluster)
    return f"{count(len(snapshot.nodes), 'node')} and {count(len(snapshot.jobs), 'job')}"
