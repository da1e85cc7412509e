"""What-ifs that were asked, kept so that each has a URL. They are no part of a cluster's state."""

from django.db import models

from schedweb.control.models.clusters import Cluster
from schedweb.control.models.users import User


class WhatIf(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    what_if_id = models.CharField(max_length=36, unique=True)
    user = models.ForeignKey(User, models.SET_NULL, null=True, blank=True, related_name="+")
    borrowed = models.BooleanField(default=False, help_text="Another user wrote its changes.")
    asked_at = models.FloatField()
    at = models.FloatField(null=True, blank=True, help_text="The past moment that it is about.")
    index = models.BigIntegerField(help_text="The cluster's, when it was asked.")
    scope = models.TextField(blank=True, db_default="", help_text="Its asker's, if they had one.")
    title = models.TextField()
    summary = models.TextField()
    safe = models.BooleanField()
    # Both are compressed JSON.
    packed_steps = models.BinaryField()  # they may hold a job's text, and so its secrets
    packed_outcome = models.BinaryField()

    def __str__(self) -> str:
        return self.title
