"""Namespaces and node pools."""

from functools import cached_property

import msgspec
from django.db import models

from schedweb.control.models.clusters import StampedRow
from schedweb.domain import namespace


class Namespace(StampedRow):
    name = models.TextField()
    data = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="namespace_key")]
        indexes = [models.Index(fields=["cluster", "modify_index"], name="namespace_changes")]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def value(self) -> namespace.Namespace:
        return msgspec.json.decode(self.data, type=namespace.Namespace)


class NodePool(StampedRow):
    name = models.TextField()
    data = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="pool_key")]
        indexes = [models.Index(fields=["cluster", "modify_index"], name="pool_changes")]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def value(self) -> namespace.NodePool:
        return msgspec.json.decode(self.data, type=namespace.NodePool)
