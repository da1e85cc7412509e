"""CSI volumes and dynamic host volumes."""

from django.db import models

from schedweb.control.models.clusters import InNamespace, StampedRow, choices_of, decoded
from schedweb.domain import volume


class Volume(InNamespace, StampedRow):
    namespace = models.TextField()
    volume_id = models.TextField("volume id")
    type = models.TextField(choices=choices_of(volume.VolumeType))
    source = models.TextField(help_text="What jobs call it.")
    plugin = models.TextField(blank=True)
    data = models.TextField()
    value = decoded(volume.Volume)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["cluster", "namespace", "volume_id"], name="volume_key")
        ]
        indexes = [models.Index(fields=["cluster", "modify_index"], name="volume_changes")]

    def __str__(self) -> str:
        return self.source
