"""Namespaces and node pools."""

from django.db import models

from schedweb.control.models.clusters import StampedRow, decoded
from schedweb.domain import namespace


class Namespace(StampedRow):
    name = models.TextField()
    data = models.TextField()
    value = decoded(namespace.Namespace)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="namespace_key")]
        indexes = [models.Index(fields=["cluster", "modify_index"], name="namespace_changes")]

    def __str__(self) -> str:
        return self.name


class NodePool(StampedRow):
    name = models.TextField()
    data = models.TextField()
    value = decoded(namespace.NodePool)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="pool_key")]
        indexes = [models.Index(fields=["cluster", "modify_index"], name="pool_changes")]

    def __str__(self) -> str:
        return self.name
