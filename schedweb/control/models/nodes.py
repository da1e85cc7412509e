"""Machines, and the room that is held on them."""

from functools import cached_property

import msgspec
from django.db import models

from schedweb.control.models.clusters import StampedRow, choices_of
from schedweb.domain import node, reservation


class Node(StampedRow):
    node_id = models.TextField("node id")
    name = models.TextField()
    datacenter = models.TextField()
    pool = models.TextField()
    node_class = models.TextField("class", blank=True)
    status = models.TextField(choices=choices_of(node.NodeStatus))
    state = models.TextField(help_text='"ready", or the reason that it takes no work.')
    heartbeat_at = models.FloatField(null=True, blank=True)
    heartbeat_due = models.FloatField(null=True, blank=True)
    data = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "node_id"], name="node_key")]
        indexes = [
            models.Index(fields=["cluster", "modify_index"], name="node_changes"),
            models.Index(
                fields=["heartbeat_due"],
                condition=models.Q(heartbeat_due__isnull=False),
                name="node_heartbeats",
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def value(self) -> node.Node:
        return msgspec.json.decode(self.data, type=node.Node)


class Reservation(StampedRow):
    name = models.TextField()
    phase = models.TextField(choices=choices_of(reservation.Phase))
    is_placeholder = models.BooleanField(help_text="Held by a waiting gang.")
    created_at = models.FloatField()
    message = models.TextField(db_default="", blank=True, help_text="From the last attempt.")
    evaluation_id = models.TextField("evaluation", db_default="", blank=True)
    data = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="reservation_key")]
        indexes = [models.Index(fields=["cluster", "modify_index"], name="reservation_changes")]

    def __str__(self) -> str:
        return self.name

    @cached_property
    def value(self) -> reservation.Reservation:
        return msgspec.json.decode(self.data, type=reservation.Reservation)
