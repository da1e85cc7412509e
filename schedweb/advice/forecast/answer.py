"""The forecast: what to buy for a margin, proved by scheduling it, beside what is paid today."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Annotated

from schedweb.advice.capacity.growth import decided_again
from schedweb.advice.forecast.bound import Bound, lower_bound
from schedweb.advice.forecast.costs import Costs, costs
from schedweb.advice.forecast.offers import Offer, offers
from schedweb.advice.forecast.prices import Prices
from schedweb.advice.forecast.search import PurchaseSearch
from schedweb.advice.forecast.trend import PoolTrend
from schedweb.advice.fork import Fork
from schedweb.advice.losses import Shortage
from schedweb.advice.margin import Margin
from schedweb.advice.parameters import Input
from schedweb.advice.selection import target_of
from schedweb.domain.errors import Refused
from schedweb.domain.queue import QUOTA
from schedweb.engine import Snapshot
from schedweb.explain.caveats import not_known
from schedweb.explain.words import OutputValue, count, job_name, listing, money, sentences
from schedweb.formats.inventory import Inventory

MOST_SHAPES = 200
MOST_LEFT = 100
MOST_POOLS = 6
BOUND_SCENARIOS = 4


class ForecastQuestion(Margin, frozen=True, kw_only=True):
    """Prices come from the nodes' `meta.price`, another attribute, or a file of shapes."""

    price: Annotated[
        str,
        Input(
            description="The attribute that holds a node's price, if not meta.price.",
            label="Price attribute",
            hint="If it is not meta.price.",
        ),
    ] = ""


class Addition(OutputValue, frozen=True):
    shape: str  # its name in the file, or that of the node to copy
    count: int
    pool: str
    datacenter: str
    like: str  # the node whose set-up they take, apart from what the file states
    cpu: int
    memory: int
    gpus: int
    price: float | None
    cost: float | None
    places: dict[str, int]  # by rack, or by the attribute to survive

    @property
    def which(self) -> str:
        """Complete "3 nodes ...": `like web-01`, or `of shape large, set up like web-01`."""
        if self.shape == self.like:
            return f"like {self.like}"
        return f"of shape {self.shape}" + (f", set up like {self.like}" if self.like else "")


class Unhelped(OutputValue, frozen=True):
    """Work that is short with the purchase, and that more of the offered nodes did not place."""

    lost: str  # the domain whose loss leaves it short; empty if none is needed
    shortage: Shortage


class Forecast(OutputValue, frozen=True):
    summary: str
    add: list[Addition]
    nodes: int
    cost: float | None  # None if something to add has no price
    at_least_nodes: int  # no purchase could do with fewer, even if all work could move
    at_least_cost: float | None
    places_all: bool
    complete: bool  # there was time to look for a cheaper purchase
    allocations: int  # that the growing jobs want today
    allocations_grown: int
    losses_played: int
    left: list[Unhelped]
    left_count: int
    today: Costs | None
    not_known: list[str]
    notes: list[str]
    fills: list[PoolTrend] = []  # from the history, which only a server keeps


def forecast(
    baseline: Fork, question: ForecastQuestion, shapes: Inventory | None = None
) -> Forecast:
    """Raises Refused, and OutOfTime if no purchase was proved in time."""
    baseline = decided_again(baseline.branch())
    snapshot = baseline.snapshot
    question.check(snapshot)
    if shapes and not 0 < len(shapes.nodes) <= MOST_SHAPES:
        raise Refused(f"A file of shapes lists from 1 to {MOST_SHAPES} nodes, one for each shape.")
    prices = Prices(snapshot, question.price, shapes)
    offered = offers(snapshot, prices, shapes, question.survive)
    search = PurchaseSearch(baseline, question, offered)
    search.cover()
    complete = search.trim()

    chosen, trial = search.best
    decided_again(trial.fork)  # so that all that waits has its reasons on this fork
    short = (trial.scenario(domain) for domain in islice(search.left, MOST_LEFT))
    left = [Unhelped(each.domain, one) for each in short for one in each.shortages()]
    bound = Bound(0, 0)
    if chosen:
        domains = dict.fromkeys([*trial.domains[:2], *search.binding])
        hardest = map(trial.scenario, islice(domains, BOUND_SCENARIOS))
        bound = lower_bound(baseline, hardest, offered)
    add, doubts = _additions(chosen), list(trial.not_known)
    cost = _total([each.cost for each in add])
    grown = [trial.fork.snapshot.job(job.key) for job in trial.grown]
    return Forecast(
        summary=sentences(
            _verdict(question, add, cost, left),
            _about_bound(bound, len(chosen), cost) if chosen else "",
            _about_pools(chosen),
            _about_new_domains(chosen, question),
            _about_unpriced(add, offered),
            _about_left(left),
            _about_quotas(trial.fork.snapshot),
            not_known(doubts, "that is enough"),
            "" if complete else "Time ran out before a cheaper purchase was ruled out.",
            _about_outsiders(snapshot, question),
        ),
        add=add,
        nodes=len(chosen),
        cost=cost,
        at_least_nodes=bound.nodes,
        at_least_cost=bound.cost,
        places_all=not (left or doubts),
        complete=complete,
        allocations=sum(group.count for job in trial.grown for group in job.groups),
        allocations_grown=sum(group.count for job in grown for group in job.groups),
        losses_played=len(trial.domains) - 1,
        left=left[:MOST_LEFT],
        left_count=len(left),
        today=costs(snapshot, prices),
        not_known=doubts,
        notes=[*(shapes.remarks if shapes else ()), *prices.notes],
    )


def _additions(chosen: Sequence[Offer]) -> list[Addition]:
    by_series: dict[int, list[Offer]] = defaultdict(list)
    for offer in chosen:
        by_series[offer.series].append(offer)
    found = []
    for alike in by_series.values():
        first, number = min(alike, key=lambda offer: offer.like), len(alike)
        places = Counter(offer.domain for offer in alike if offer.domain)
        found.append(
            Addition(
                shape=first.shape,
                count=number,
                pool=first.model.pool,
                datacenter=first.model.datacenter,
                like=first.like,
                cpu=first.model.cpu,
                memory=first.model.memory,
                gpus=first.model.gpu_count,
                price=first.price,
                cost=_total([first.price] * number),
                places=dict(places),
            )
        )
    return found


def _total(amounts: list[float | None]) -> float | None:
    known = [amount for amount in amounts if amount is not None]
    return round(sum(known), 6) if len(known) == len(amounts) else None


def _verdict(margin: Margin, add: list[Addition], cost: float | None, left: list[Unhelped]) -> str:
    if not add:
        if left:
            return f"For {margin.which()}, nothing was found to buy."
        return f"Nothing needs buying: there is room for {margin.which()}."
    nodes = count(sum(each.count for each in add), "node")
    paying = "" if cost is None else f", at a cost of {money(cost)}"
    return f"For {margin.which()}, add {nodes}{paying}."


def _about_bound(bound: Bound, nodes: int, cost: float | None) -> str:
    if cost is not None and bound.cost is not None:
        if bound.cost >= cost:
            return "No purchase is cheaper."
        if bound.cost:
            return f"No purchase could cost less than {money(bound.cost)}."
    elif bound.nodes:
        if bound.nodes >= nodes:
            return "That is the fewest."
        return f"Even of the largest shapes, it takes at least {bound.nodes:,}."
    return "The totals alone call for none, so moving work might save some of them."


def _about_pools(chosen: Sequence[Offer]) -> str:
    parts = []
    for pool in sorted({offer.model.pool for offer in chosen}):
        prices = [offer.price for offer in chosen if offer.model.pool == pool]
        paying = "" if (cost := _total(prices)) is None else f" for {money(cost)}"
        parts.append(f"{len(prices):,} in {pool}{paying}")
    return f"By pool: {listing(parts, limit=MOST_POOLS)}." if parts[1:] else ""


def _about_new_domains(chosen: Sequence[Offer], margin: Margin) -> str:
    places = sorted({offer.model.datacenter for offer in chosen if offer.opens_domain})
    return f"It takes a new {margin.noun} in {listing(places, limit=3)}." if places else ""


def _about_unpriced(add: list[Addition], offered: Sequence[Offer]) -> str:
    names = list(dict.fromkeys(each.shape for each in add if each.price is None))
    if names and any(offer.price is not None for offer in offered):
        return f"The cost is not known, for want of a price for {listing(names, limit=3)}."
    return ""


def _about_left(left: list[Unhelped]) -> str:
    names = list(dict.fromkeys(each.shortage.name for each in left))
    return f"No purchase was found that places {listing(names, limit=3)}." if left else ""


def _about_quotas(snapshot: Snapshot) -> str:
    refused = (key for key, entry in snapshot.waiting.items() if QUOTA in entry.blocked_by)
    if not (names := list(dict.fromkeys(map(job_name, refused)))):
        return ""
    return f"A quota holds back {listing(names, limit=3)}, so nothing is bought for that."


def _about_outsiders(snapshot: Snapshot, margin: Margin) -> str:
    if not margin.survive:
        return ""
    target = target_of(margin.survive)
    without = sum(node.status != "down" and not node.lookup(target) for node in snapshot.nodes)
    if not without:
        return ""
    return f"The loss of {count(without, 'node')} with no {margin.noun} was not played."
