"""Losing each node, rack or datacenter in turn, to find the losses that leave work short."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from schedweb.advice.fork import Fork
from schedweb.advice.losses import (
    Shortage,
    losing,
    losing_in_order,
    shortfalls_with_holds,
    worst_shortages,
)
from schedweb.advice.orders import SECONDS, OtherOrder, try_orders
from schedweb.advice.outages import GroupKey, Interruption, serving, wholly_within
from schedweb.advice.resilience.full_cluster import losing_quickly, losing_quickly_in_order
from schedweb.advice.resilience.spare_room import SpareRoomCheck
from schedweb.advice.selection import live_domains, noun_of, target_of
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.engine import Snapshot
from schedweb.explain.caveats import not_known
from schedweb.explain.words import OutputValue, group_name, job_name, listing, sentences

MOST_LOSSES = 200
MOST_SHORTAGES = 20  # of one loss
MOST_CONCENTRATED = 500
ORDER_SECONDS = 600.0  # for other orders, over a whole sweep


class Loss(OutputValue, frozen=True):
    domain: str  # the attribute's value
    nodes: int
    allocations: int  # that ran there, less those of system jobs
    stranded: int
    evicted: int
    groups_short: int
    short: list[Shortage]  # the worst first


class OrderedLoss(OutputValue, frozen=True):
    """A domain whose nodes strand other work if they fail one after another."""

    domain: str
    order: OtherOrder


class Concentration(OutputValue, frozen=True):
    """Work that stops altogether with one domain, even if there is room to start it again."""

    job: str
    namespace: str
    group: str  # empty if it is true of the whole job
    domain: str
    allocations: int

    @property
    def key(self) -> JobKey:
        return JobKey(self.namespace, self.job)

    @property
    def name(self) -> str:
        return group_name(self.key, self.group) if self.group else job_name(self.key)


class Resilience(OutputValue, frozen=True):
    """A sweep's findings so far. The lists keep the worst; the numbers count all."""

    attribute: str
    summary: str = ""
    total: int = 0
    tried: int = 0
    played: int = 0  # the others left so much room that no order of placing could fall short
    last: str = ""  # the last domain tried; they go in order
    harmful: int = 0
    losses: list[Loss] = []
    concentrated_count: int = 0
    concentrated: list[Concentration] = []
    nodes_without: int = 0  # that lack the attribute, and so are never lost
    at_once: bool = False  # some domain that was tried has several nodes, lost in one instant
    order_dependent_count: int = 0
    order_dependent: list[OrderedLoss] = []
    orders_cut_short: int = 0  # losses whose other orders ran out of time
    not_known: list[str] = []  # what some loss's answer rests on, but could not be checked
    outage_count: int = 0
    outages: list[Interruption] = []  # groups that a loss leaves with nothing running for a while

    @property
    def other_outages(self) -> list[Interruption]:
        """Those that `concentrated` does not show: of system jobs, or caused by evictions."""
        shown = {(each.key, each.group, each.domain) for each in self.concentrated}
        return [
            each
            for each in self.outages
            if not shown & {(each.key, group, each.domain) for group in ("", each.group)}
        ]

    @property
    def noun(self) -> str:
        return noun_of(self.attribute)


def begin(snapshot: Snapshot, attribute: str) -> Resilience:
    """Raises Refused if there is nothing to lose."""
    found = live_domains(snapshot, attribute)
    if not found:
        raise Refused(f"No node that is up has a value for {target_of(attribute)}.")
    concentrated = sorted(
        _concentrations(snapshot, target_of(attribute)),
        key=lambda each: (-each.allocations, each.namespace, each.job, each.group),
    )
    up = sum(node.status != "down" for node in snapshot.nodes)
    findings = Resilience(
        attribute,
        total=len(found),
        concentrated_count=len(concentrated),
        concentrated=concentrated[:MOST_CONCENTRATED],
        nodes_without=up - sum(map(len, found.values())),
    )
    return _summarised(findings)


def sweep(baseline: Fork, findings: Resilience, *, play_all: bool = False) -> Iterator[Resilience]:
    """Continue from those findings. Yield them first as they are, then after each loss."""
    found = live_domains(baseline.snapshot, findings.attribute)
    remaining = sorted(domain for domain in found if domain > findings.last)
    findings = _with_doubts(findings, baseline.branch())
    yield (findings := _summarised(replace(findings, total=findings.tried + len(remaining))))
    room = SpareRoomCheck(baseline)
    confined = wholly_within(baseline.snapshot, target_of(findings.attribute))
    for domain in remaining:
        plays = play_all or not room.absorbs(found[domain])
        tried, played = findings.tried + 1, findings.played + plays
        findings = replace(findings, tried=tried, played=played, last=domain)
        findings = replace(findings, at_once=findings.at_once or len(found[domain]) > 1)
        if plays:
            findings = _played(
                baseline, None if play_all else room, findings, domain, found[domain]
            )
        else:
            findings = _with_outages(findings, baseline.snapshot, domain, confined[domain])
        yield (findings := _summarised(findings))


def _with_doubts(findings: Resilience, fork: Fork) -> Resilience:
    doubts = list(dict.fromkeys(findings.not_known + fork.not_known))
    return replace(findings, not_known=doubts[:MOST_LOSSES])


def _with_outages(
    findings: Resilience, before: Snapshot, domain: str, groups: Iterable[GroupKey]
) -> Resilience:
    found = [Interruption.of(before, key, domain) for key in sorted(groups) if serving(before, key)]
    if not found:
        return findings
    largest = sorted(findings.outages + found, key=lambda each: -each.allocations)
    count = findings.outage_count + len(found)
    return replace(findings, outage_count=count, outages=largest[:MOST_CONCENTRATED])


def _played(
    baseline: Fork,
    room: SpareRoomCheck | None,
    findings: Resilience,
    domain: str,
    nodes: Sequence[Node],
) -> Resilience:
    """Without `room`, every evaluation is run."""
    fork = losing_quickly(room, baseline, nodes) if room else losing(baseline, nodes)
    in_order = (
        partial(losing_quickly_in_order, room) if room and fork.unevaluated else losing_in_order
    )
    f = _with_outages(_with_doubts(findings, fork), baseline.snapshot, domain, fork.interrupted)
    if loss := _loss(baseline.snapshot, fork, domain, nodes):
        losses = sorted([*f.losses, loss], key=_worst_first)[:MOST_LOSSES]
        f = replace(f, harmful=f.harmful + 1, losses=losses)
    if len(nodes) == 1:
        return f
    seconds = min(SECONDS, ORDER_SECONDS / f.total)
    orders = try_orders(baseline, fork, [nodes], lambda s, each: in_order(s, each[0]), seconds)
    if orders.other:
        found = [*f.order_dependent, OrderedLoss(domain, orders.other)]
        worst = sorted(found, key=lambda each: (-each.order.stranded, each.domain))[:MOST_LOSSES]
        f = replace(f, order_dependent_count=f.order_dependent_count + 1, order_dependent=worst)
    return replace(f, orders_cut_short=f.orders_cut_short + (not orders.complete))


def _loss(before: Snapshot, fork: Fork, domain: str, nodes: Sequence[Node]) -> Loss | None:
    lacking = shortfalls_with_holds(before, fork)
    if not lacking:
        return None
    present = (a for node in nodes for a in before.occupancy(node.id).allocations)
    return Loss(
        domain,
        nodes=len(nodes),
        allocations=sum(a.live and a.victim_class != "system" for a in present),
        stranded=sum(lacking.values()),
        evicted=sum(len(decision.victims) for decision in fork.decisions),
        groups_short=len(lacking),
        short=worst_shortages(fork, lacking, MOST_SHORTAGES),
    )


def _worst_first(loss: Loss) -> tuple[int, int, str]:
    return -loss.stranded, -max(each.priority for each in loss.short), loss.domain


def _concentrations(snapshot: Snapshot, target: str) -> Iterator[Concentration]:
    for key, job in snapshot.jobs.items():
        places: dict[str, list[str | None]] = defaultdict(list)
        for allocation in () if job.is_system else snapshot.allocations_of(key).values():
            if allocation.live and (node := snapshot.nodes.get(allocation.node_id)):
                places[allocation.group].append(node.lookup(target))
        whole = [domain for group in places.values() for domain in group]
        for name, where in ({"": whole} if len(set(whole)) == 1 else places).items():
            if len(set(where)) == 1 and where[0]:
                yield Concentration(key.id, key.namespace, name, where[0], len(where))


def _summarised(findings: Resilience) -> Resilience:
    f, noun, confined = findings, findings.noun, findings.concentrated_count
    tried = f"{f.tried:,} of {f.total:,} tried"
    verdict = "" if f.not_known else "None leaves work short."
    if f.losses:
        worst = f.losses[0]
        verdict = (
            f"{f.harmful:,} {'leaves' if f.harmful == 1 else 'leave'} work short;"
            f" the worst is {worst.domain}, with {worst.stranded:,} stranded."
        )
    return replace(
        f,
        summary=sentences(
            f"Losing each {noun} in turn: {tried}.",
            verdict if f.tried else "",
            not_known(f.not_known, f"{'any other' if f.losses else 'any'} leaves work short"),
            _about_outages(f),
            _about_orders(f) if f.at_once else "",
            f"Jobs or groups wholly in one {noun}: {confined:,}." if confined else "",
        ),
    )


def _about_outages(f: Resilience) -> str:
    names = listing(list(dict.fromkeys(each.name for each in f.outages)), limit=3)
    return f"Some loss leaves nothing of {names} running for a while." if names else ""


def _about_orders(f: Resilience) -> str:
    named = listing([each.domain for each in f.order_dependent], limit=3)
    return sentences(
        f"The nodes of each {f.noun} are lost in one instant.",
        f"Lost one after another, those of {named} can strand other work."
        if f.order_dependent
        else "No other order that was played strands other work.",
        f"Time ran out for other orders of {f.orders_cut_short:,}." if f.orders_cut_short else "",
    )
