"""A plan of waves: the answer to a `Maintenance` question."""

from collections import Counter
from collections.abc import Callable, Iterator

from schedweb.advice.budget import gather
from schedweb.advice.fork import Fork
from schedweb.advice.outages import GroupKey, nothing_runs
from schedweb.advice.waves.bounds import Bound, fewest_waves
from schedweb.advice.waves.limits import Limits
from schedweb.advice.waves.play import Cause, PlayedWave
from schedweb.advice.waves.question import Maintenance
from schedweb.advice.waves.search import WaveSearch
from schedweb.domain.errors import Refused
from schedweb.domain.job import JobKey
from schedweb.domain.node import Node
from schedweb.engine import NodeTable
from schedweb.explain.caveats import not_known
from schedweb.explain.words import OutputValue, count, group_name, listing, sentences


class Wave(OutputValue, frozen=True):
    nodes: list[str]  # names, or ids where a name is shared
    node_ids: list[str]
    domain: str  # their value of `by`
    moved: int
    evicted: int
    interrupted: list[str]  # groups that have nothing running for a while, within their limit
    outages: list[str]  # accepted ones

    @property
    def named(self) -> list[tuple[str, str]]:
        return list(zip(self.nodes, self.node_ids, strict=True))


class Outage(OutputValue, frozen=True):
    """What draining each of `nodes` does to a group, even in a wave by itself."""

    name: str  # to accept it by
    job: str
    namespace: str
    group: str
    cause: Cause
    accepted: bool
    nodes: list[str]
    explanation: str  # for the first of them

    @property
    def key(self) -> JobKey:
        return JobKey(self.namespace, self.job)


class LeftOut(OutputValue, frozen=True):
    node: str
    node_id: str
    reason: str


class WavePlan(OutputValue, frozen=True):
    summary: str
    waves: list[Wave]
    outages: list[Outage]
    left_out: list[LeftOut]  # chosen nodes that are in no wave
    safe: bool  # every chosen node that is up is in a wave, and nothing is in `not_known`
    lower_bound: int  # on the waves of any plan for the same nodes
    complete: bool  # the search ended before its time did
    not_known: list[str] = []

    @property
    def node_count(self) -> int:
        return sum(len(wave.nodes) for wave in self.waves)


def plan_waves(
    baseline: Fork, question: Maintenance, keep: Callable[[PlayedWave], None] | None = None
) -> WavePlan:
    """`keep` is given each wave as played. Raises Refused for a name that the cluster lacks."""
    snapshot, table = baseline.snapshot, baseline.snapshot.nodes
    chosen, limits = question.chosen(snapshot), Limits(snapshot, question)
    if not chosen:
        raise Refused("The cluster has no nodes.")
    ready = [node for node in chosen if node.state in ("ready", "ineligible")]
    turns = question.in_turn(snapshot, ready)
    search = WaveSearch(baseline, limits, question.max_nodes)
    outages: dict[tuple[GroupKey, Cause], Outage] = {}
    doubts = dict.fromkeys(baseline.not_known)

    def found() -> Iterator[Wave]:
        for domain, nodes in turns.items():
            for played in search.waves(nodes):
                _add_outages(outages, played, limits)
                doubts.update(dict.fromkeys(played.not_known))
                if keep:
                    keep(played)
                yield _wave(played, domain)

    waves, complete = gather(found())
    reasons = {n.id: f"It is {n.state}." for n in chosen if n.state not in ("ready", "ineligible")}
    for alone in search.left_out:
        _add_outages(outages, alone, limits)
        refused = [group_name(*key) for key in alone.harms if key not in limits.accepted]
        reasons[alone.nodes[0].id] = f"An outage of {listing(refused, limit=3)} is not accepted."
    planned = {id for wave in waves for id in wave.node_ids}
    left = [node for node in chosen if node.id not in planned]
    in_waves = [own for nodes in turns.values() if (own := [n for n in nodes if n.id in planned])]
    bound = fewest_waves(snapshot, in_waves or [[]], limits, search.room, question.max_nodes)
    listed = sorted(outages.values(), key=lambda each: (each.accepted, each.name))
    return WavePlan(
        summary=sentences(
            _about_waves(waves, len(chosen), bound),
            _about_harm(waves, list(doubts)),
            _about_the_rest(table, left, listed, len(search.left_out)),
            "" if complete else "Time ran out: patch these, and then ask again for the rest.",
        ),
        waves=waves,
        outages=listed,
        left_out=[LeftOut(table.label(n), n.id, reasons.get(n.id, "Time ran out.")) for n in left],
        safe=not doubts and all(node.status == "down" for node in left),
        lower_bound=bound.waves,
        complete=complete,
        not_known=list(doubts),
    )


def _wave(played: PlayedWave, domain: str) -> Wave:
    before, harms = played.before, played.harms
    nodes = sorted(played.nodes, key=lambda node: node.name)
    leaving = Counter((a.job, a.group) for a in played.leaving)
    stranded = Counter({key: harm.stranded for key, harm in harms.items()})
    return Wave(
        nodes=[before.nodes.label(node) for node in nodes],
        node_ids=[node.id for node in nodes],
        domain=domain,
        moved=(leaving - stranded).total(),
        evicted=len(played.evicted),
        interrupted=sorted(group_name(*key) for key in played.drained.interrupted - harms.keys()),
        outages=[group_name(*key) for key in harms],
    )


def _add_outages(
    outages: dict[tuple[GroupKey, Cause], Outage], played: PlayedWave, limits: Limits
) -> None:
    for key, harm in played.harms.items():
        (namespace, job), group = key
        if (key, harm.cause) not in outages:
            what = group_name(*key), job, namespace, group, harm.cause, key in limits.accepted
            outages[key, harm.cause] = Outage(*what, [], played.explanation(key, limits))
        hosts = {a.node_id for a in played.leaving if (a.job, a.group) == key}
        nodes = [node for node in played.nodes if node.id in hosts] or played.nodes
        outages[key, harm.cause].nodes.extend(map(played.before.nodes.label, nodes))


def _about_waves(waves: list[Wave], chosen: int, bound: Bound) -> str:
    planned = sum(len(wave.nodes) for wave in waves)
    if not planned:
        return f"No wave was found for the {count(chosen, 'node')}."
    nodes = count(chosen, "node") if planned == chosen else f"{planned:,} of {chosen:,} nodes"
    because = f", as {bound.because}" if bound.because else ""
    if len(waves) == bound.waves:
        return f"{nodes} in {count(len(waves), 'wave')}. That is the fewest{because}."
    return f"{nodes} in {len(waves):,} waves. No plan has fewer than {bound.waves:,}{because}."


def _about_harm(waves: list[Wave], doubts: list[str]) -> str:
    if not waves:
        return ""
    accepted = sorted({name for wave in waves for name in wave.outages})
    interrupted = sorted({name for wave in waves for name in wave.interrupted})
    safe = "Nothing is stranded, and no group loses more than its limit."
    if accepted:
        apart = f"Apart from {listing(accepted, limit=3)}, as accepted"
        safe = f"{apart}, nothing is stranded and no group loses more than its limit."
    return sentences(
        not_known(doubts, "they are safe") or safe,
        nothing_runs(interrupted),
    )


def _about_the_rest(table: NodeTable, left: list[Node], outages: list[Outage], held: int) -> str:
    refused = list(dict.fromkeys(each.name for each in outages if not each.accepted))
    unready = [table.title(node) for node in left if node.state not in ("ready", "ineligible")]
    until = f"until outages of {listing(refused, limit=3)} are accepted"
    return sentences(
        f"Left out {until}: {count(held, 'node')}." if held else "",
        f"Left out as not up, or draining already: {listing(unready, limit=3)}." if unready else "",
    )
