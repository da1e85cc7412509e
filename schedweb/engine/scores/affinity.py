"""What the job would like: the share of its affinities' weight that a node or device meets."""

from functools import cached_property

import numpy as np

from schedweb.domain.job import Affinity
from schedweb.engine.arrays import Floats
from schedweb.engine.devices import pick
from schedweb.engine.rules.constraints import unmet
from schedweb.engine.scores.base import Term, Where


class NodeAffinity(Term):
    name = "node-affinity"
    meaning = "The weight of the job's affinities that the node meets."
    always_enters = True

    @cached_property
    def _affinities(self) -> list[Affinity]:
        job, group = self.seeker.job, self.seeker.group
        of_tasks = (affinity for task in group.tasks for affinity in task.affinities)
        return [each for each in (*job.affinities, *group.affinities, *of_tasks) if each.weight]

    @cached_property
    def _shares(self) -> Floats:
        met = np.zeros(len(self.seeker.nodes))
        for affinity in self._affinities:
            met += affinity.weight * ~unmet(self.seeker.nodes, affinity)[0]
        return met / sum(abs(affinity.weight) for affinity in self._affinities)

    def applies(self) -> bool:
        return bool(self._affinities) and not self.seeker.job.is_system

    def score(self, where: Where) -> Floats:
        return self._shares[where]


class DeviceAffinity(Term):
    name = "devices"
    meaning = "The weight of the device affinities that the node's free devices meet."
    always_enters = True

    @cached_property
    def _weight(self) -> int:
        return sum(abs(a.weight) for wish in self.seeker.wishes for a in wish.request.affinities)

    def applies(self) -> bool:
        return self._weight > 0 and all(len(wish.liking) for wish in self.seeker.wishes)

    def score(self, where: Where) -> Floats:
        wishes, rows = self.seeker.wishes, np.arange(len(self.seeker.nodes))[where]
        picks = pick(wishes, self.seeker.ledger, np.atleast_1d(rows))
        met = [wish.liking[found.slot, rows] for wish, found in zip(wishes, picks, strict=True)]
        share: Floats = np.sum(met, axis=0).reshape(np.shape(rows)) / self._weight
        return share
