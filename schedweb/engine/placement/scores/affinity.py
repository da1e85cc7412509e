"""What the job would like: the share of its affinities' weight that a node or device meets."""

from functools import cached_property

import numpy as np

from schedweb.domain.job import Affinity
from schedweb.engine.placement.devices import pick
from schedweb.engine.placement.rules.constraints import unmet
from schedweb.engine.placement.scores.base import Term, Where
from schedweb.engine.state.arrays import Floats


class NodeAffinity(Term):
    name = "node-affinity"
    meaning = "The weight of the job's affinities that the node meets."
    always_enters = True

    @cached_property
    def _affinities(self) -> list[Affinity]:
        job, group = self.context.job, self.context.group
        of_tasks = (affinity for task in group.tasks for affinity in task.affinities)
        return [each for each in (*job.affinities, *group.affinities, *of_tasks) if each.weight]

    @cached_property
    def _shares(self) -> Floats:
        met = np.zeros(len(self.context.nodes))
        for affinity in self._affinities:
            met += affinity.weight * ~unmet(self.context.nodes, affinity)[0]
        return met / sum(abs(affinity.weight) for affinity in self._affinities)

    def applies(self) -> bool:
        return bool(self._affinities) and not self.context.job.is_system

    def score(self, where: Where) -> Floats:
        return self._shares[where]


class DeviceAffinity(Term):
    name = "devices"
    meaning = "The weight of the device affinities that the node's free devices meet."
    always_enters = True

    @cached_property
    def _weight(self) -> int:
        return sum(
            abs(a.weight)
            for device_match in self.context.device_matches
            for a in device_match.request.affinities
        )

    def applies(self) -> bool:
        return self._weight > 0 and all(
            len(device_match.liking) for device_match in self.context.device_matches
        )

    def score(self, where: Where) -> Floats:
        device_matches, rows = (
            self.context.device_matches,
            np.arange(len(self.context.nodes))[where],
        )
        picks = pick(device_matches, self.context.proposed, np.atleast_1d(rows))
        met = [
            device_match.liking[found.slot, rows]
            for device_match, found in zip(device_matches, picks, strict=True)
        ]
        share: Floats = np.sum(met, axis=0).reshape(np.shape(rows)) / self._weight
        return share
