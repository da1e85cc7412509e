"""A namespace's memory quota as one rule. It overrides nothing about waking or committing."""

import numpy as np

from schedweb.domain.job import JobKey
from schedweb.engine.placement.rules.base import Rule
from schedweb.engine.placement.rules.phrases import IS, Phrase
from schedweb.engine.record.entries import Check


class MemoryQuota(Rule):
    """The limit is in `meta.memory` of the job "quota" in the same namespace."""

    name = "memory_quota"
    unit = "MB"
    wakes_when = "its namespace uses less, or its quota is raised"

    def judge(self, context, rows):
        proposed, namespace = context.proposed, context.job.namespace
        quota = proposed.snapshot.jobs.get(JobKey(namespace, "quota"))
        if quota is None:
            return
        everywhere = range(len(context.nodes))
        allocations = (a for row in everywhere for a in proposed.occupancy(row).allocations)
        used = sum(a.resources.memory for a in allocations if a.job.namespace == namespace)
        left = np.full(len(context.nodes), int(quota.meta["memory"]) - used)[rows]
        yield Check(
            self.name, left < context.memory, namespace, amounts=left, needed=context.memory
        )

    def passing(self, check):
        return Phrase(IS, f"within the quota of {check.subject}")

    def failing(self, check):
        return Phrase(IS, f"barred by the quota of {check.subject}")

    def message(self, check, row):
        left, needed = self.quantity(self.actual(check, row)), self.quantity(check.needed)
        return f"is barred by the quota of {check.subject}: {left} left, {needed} wanted"
