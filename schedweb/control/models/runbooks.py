"""Runbooks that were made for a mirror, kept so that it can follow them."""

from functools import cached_property

import msgspec
from django.db import models

from schedweb.advice.runbooks import runbook
from schedweb.control.models.clusters import Cluster


class Runbook(models.Model):
    cluster = models.ForeignKey(Cluster, models.CASCADE, related_name="+")
    runbook_id = models.CharField(max_length=32, unique=True)
    username = models.TextField(blank=True)
    created_at = models.FloatField()
    finished_at = models.FloatField(null=True, blank=True, help_text="When that was first seen.")
    title = models.TextField()
    holds_source = models.BooleanField(help_text="It has a job's text, and so perhaps secrets.")
    packed = models.BinaryField()  # JSON

    def __str__(self) -> str:
        return self.title

    @cached_property
    def plan(self) -> runbook.Runbook:
        return msgspec.json.decode(self.packed, type=runbook.Runbook)
