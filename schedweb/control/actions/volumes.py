"""Removing a volume."""

from django.forms import Form

from schedweb.control.actions.base import Action, Result
from schedweb.control.forms.conflicts import Original
from schedweb.control.models import Cluster, User, Volume
from schedweb.control.selectors.volumes import VolumeStatus, volume_get
from schedweb.control.services.volumes import require_unused, volume_remove
from schedweb.control.store.snapshots import snapshot_of
from schedweb.explain.words import job_name, listing


class Remove(Action[Volume]):
    name, title, button = "delete", "Remove", "Remove volume"

    def effects(self) -> list[str]:
        status = VolumeStatus.of(snapshot_of(self.cluster), self.row.value)
        require_unused(status)
        effects = [
            "The cluster forgets it. Importing an inventory that declares it brings it back."
        ]
        if status.is_last_checked:
            effects.append(
                "It is the last CSI volume, so from then on a job's CSI volumes are not checked:"
                " work that asks for one may go to any node."
            )
        elif status.jobs:
            names = listing([job_name(key) for key in status.jobs], limit=10)
            effects.append(f"No allocation of {names} can then mount it.")
        return effects

    def original(self, cluster: Cluster) -> Original:
        made = volume_get(cluster, self.row.value.key).create_index
        return Original(f'The volume "{self.row}"', str(made))

    def run(self, user: User, form: Form) -> Result:
        volume_remove(cluster=self.cluster, user=user, key=self.row.value.key)
        return Result(f"Removed {self.row}.")
