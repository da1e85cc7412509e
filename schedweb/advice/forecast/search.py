"""Finding a purchase by scheduling it: add nodes until the margin holds, then give some back."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from schedweb.advice.budget import boundary
from schedweb.advice.forecast.offers import Offer, Spreader
from schedweb.advice.forecast.packing import nodes_for
from schedweb.advice.fork import Fork
from schedweb.advice.margin import Lacking, Margin, MarginTrial
from schedweb.advice.shapes import MAX_ADDED, copies_of
from schedweb.engine import OutOfTime, nodes

FUTILE_ROUNDS = 4  # of adding nodes with no gain, before what is short is given up
FEW_DOMAINS = 8  # so few that it matters from which of them a node is given back


class Purchase(NamedTuple):
    """Nodes to add, with the trial that proves them."""

    nodes: list[Offer]
    trial: MarginTrial


class PurchaseSearch:
    """Every purchase that it keeps was played whole: nodes first, then growth, then each loss."""

    def __init__(self, baseline: Fork, margin: Margin, offered: Sequence[Offer]) -> None:
        self._baseline, self._margin, self._offered = baseline, margin, offered
        self.best = self._tried([])
        self.left: dict[str, Lacking] = {}  # by domain, what no offer helps
        self.binding: list[str] = []  # the domains whose loss took more nodes, the latest first

    def cover(self) -> None:
        """Add nodes until a pass over every scenario adds none. Raises OutOfTime."""
        while True:
            before, self.left = self.best, {}
            for domain in before.trial.domains:
                if lacking := self._cover(domain):
                    self.left[domain] = lacking
            if self.best is before:
                return

    def trim(self) -> bool:
        """Give back what is not needed, the dearest first. Return whether there was time.

        It takes at most half of the time that is left, so that the answer itself is never lost.
        """
        deadline = self._baseline.deadline
        self._baseline = self._baseline.branch()
        self._baseline.deadline = deadline and (time.monotonic() + deadline) / 2
        weights = {offer.series: offer.weight for offer in self.best.nodes}
        try:
            for series in sorted(weights, key=lambda series: -weights[series]):
                self._trim(series)
            self._replace_by_cheaper()
        except OutOfTime:
            return False
        finally:
            self.best.trial.fork.deadline = deadline
        return True

    def _cover(self, domain: str) -> Lacking:
        purchase, futile = self.best, 0
        least = scenario = purchase.trial.scenario(domain)
        while scenario.lacking and futile < FUTILE_ROUNDS:
            if not (more := nodes_for(scenario, self._offered, Spreader(purchase.nodes))):
                break
            more *= 2**futile  # other work may prefer the new nodes, and take them first
            if futile and len(purchase.nodes) + len(more) > MAX_ADDED:
                break
            purchase = self._tried(purchase.nodes + more)
            scenario, futile = purchase.trial.scenario(domain), futile + 1
            if scenario.lacking.total() < least.lacking.total():
                self.best, least, futile = purchase, scenario, 0
                self._note(domain)
        return least.lacking

    def _trim(self, series: int) -> None:
        own = [offer for offer in self.best.nodes if offer.series == series]
        others = [offer for offer in self.best.nodes if offer.series != series]
        spreader, choices = Spreader(others), [o for o in self._offered if o.series == series]
        even = [spreader.add(spreader.emptiest(choices)) for _ in own]
        boundary(lambda n: self._take(others + even[:n]), len(own), -1, len(own) - 1)
        if self._margin.survive and 1 < len(choices) <= FEW_DOMAINS:
            for offer in choices:
                while offer in self.best.nodes and self._take(self._without(offer)):
                    pass

    def _replace_by_cheaper(self) -> None:
        """The last node of a series is often half empty, and a smaller one in its place will do."""
        for last in {offer.series: offer for offer in self.best.nodes}.values():
            place = last.like, last.domain
            cheaper = (o for o in self._offered if (o.like, o.domain) == place and o.like)
            for offer in sorted(cheaper, key=lambda offer: offer.weight):
                if offer.weight >= last.weight or self._take([*self._without(last), offer]):
                    break

    def _without(self, offer: Offer) -> list[Offer]:
        rest = self.best.nodes.copy()
        rest.remove(offer)
        return rest

    def _take(self, chosen: list[Offer]) -> bool:
        """Keep that purchase if it leaves no more short than the best one does."""
        purchase = self._tried(chosen)
        if worse := purchase.trial.worse_than(self.left, self.binding):
            self._note(worse.domain)
            return False
        self.best = purchase
        return True

    def _note(self, domain: str) -> None:
        self.binding = list(dict.fromkeys([domain, *self.binding]))

    def _tried(self, chosen: list[Offer]) -> Purchase:
        # Ties go by a node's name, so the nodes are added in the order in which they are listed.
        chosen = sorted(chosen, key=lambda o: (o.model.pool, o.series, o.domain))
        fork = self._baseline.branch()
        added = copies_of(fork.snapshot, [offer.model for offer in chosen])
        fork.apply(nodes.register(fork.snapshot, added, fork.now))
        fork.run()
        return Purchase(chosen, MarginTrial(fork, self._margin))
