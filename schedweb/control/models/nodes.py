"""Machines, and the room that is held on them."""

from django.db import models

from schedweb.control.models.clusters import StampedRow, choices_of, decoded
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
    value = decoded(node.Node)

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


class Reservation(StampedRow):
    name = models.TextField()
    phase = models.TextField(choices=choices_of(reservation.Phase))
    is_placeholder = models.BooleanField(help_text="Held by a waiting gang.")
    created_at = models.FloatField()
    message = models.TextField(db_default="", blank=True, help_text="From the last attempt.")
    evaluation_id = models.TextField("evaluation", db_default="", blank=True)
    data = models.TextField()
    value = decoded(reservation.Reservation)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "name"], name="reservation_key")]
        indexes = [models.Index(fields=["cluster", "modify_index"], name="reservation_changes")]

    def __str__(self) -> str:
        return self.name


class WebServer(models.Model):
    """A running web server, and the span of time of which it has stored every heartbeat."""

    name = models.TextField(unique=True)
    listening_since = models.FloatField(help_text="Its start, or when it last may have lost one.")
    heard_until = models.FloatField()

    def __str__(self) -> str:
        return self.name
