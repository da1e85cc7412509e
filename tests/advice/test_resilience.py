"""The sweep over nodes, racks and datacenters."""

import random

import pytest
from msgspec.structs import replace

from schedweb.advice.fork import Fork
from schedweb.advice.resilience.full_cluster import losing_quickly
from schedweb.advice.resilience.spare_room import SpareRoomCheck
from schedweb.advice.resilience.sweep import begin, sweep
from schedweb.advice.selection import domains
from schedweb.domain.errors import Refused
from schedweb.domain.reservation import Reservation
from schedweb.engine.lifecycle import reservations
from tests.advice.lived_in import SEEDS, at_rest, lost, really, remove
from tests.builders import NOW, cluster, constraint, distinct_hosts, group, job, node


def swept(rest, attribute, **options):
    *_, findings = sweep(rest, begin(rest.snapshot, attribute), **options)
    return findings


def racks(*sizes):
    named = [(f"r{rack}", n) for rack, size in enumerate(sizes, 1) for n in range(size)]
    return cluster(*(node(f"{rack}-{n}", meta={"rack": rack}) for rack, n in named))


def rest_of(simulation):
    return Fork.at_rest(simulation.snapshot, NOW)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("attribute", ["node", "rack"])
@pytest.mark.slow
def test_each_loss_listed_is_real_and_no_real_one_is_missed(seed, attribute):
    rest = at_rest(seed)
    listed = {loss.domain: loss for loss in swept(rest, attribute).losses}
    for domain, nodes in domains(rest.snapshot, attribute).items():
        missing = lost(rest.snapshot, remove(really(rest), [each.id for each in nodes]))
        short = listed[domain].short if domain in listed else []
        assert {(s.job, s.group): s.short for s in short if s.job != "f"} == missing


@pytest.mark.slow
def test_a_loss_shown_harmless_is_harmless_when_played():
    spared = 0
    for seed in range(12):
        rest = at_rest(seed, size=24)
        quick, full = swept(rest, "node"), swept(rest, "node", play_all=True)
        assert quick == replace(full, played=quick.played)
        spared += sum(bool(rest.snapshot.occupancy(n.id).allocations) for n in rest.snapshot.nodes)
        spared -= quick.played
    assert spared > 10, "the short cut was hardly taken for a node with something on it"


def crowded(seed):
    """Jobs of many sizes and priorities fill three racks, so that most have nowhere else to go."""
    chance = random.Random(seed)
    simulation = cluster(
        *(node(f"n{n}", meta={"rack": f"r{n % 3}"}) for n in range(6)),
        strategy=chance.choice(["binpack", "spread", "random"]),
        preempt=chance.choice([("system",), ("system",), ("system", "service")]),
    )
    simulation.submit(job("agent", group(cpu=100, memory=64), type="system"))
    if seed % 3 == 0:
        held = Reservation("held", cpu=1000, memory=100, count=1)
        simulation.apply(reservations.create(simulation.snapshot, held, NOW))
    for number in range(30):
        sizes = [chance.choice([200, 500, 900, 1500]) for _ in range(chance.randint(1, 2))]
        groups = (group(f"g{n}", chance.randint(1, 4), cpu=cpu) for n, cpu in enumerate(sizes))
        simulation.submit(job(f"job{number}", *groups, priority=chance.choice([30, 50, 50, 70])))
        if len(simulation.snapshot.waiting) > seed % 2:
            break
    return rest_of(simulation)


@pytest.mark.slow
def test_skipping_the_jobs_that_have_no_room_changes_no_finding(monkeypatch):
    monkeypatch.setattr("schedweb.advice.resilience.sweep.SECONDS", 600)  # for other orders
    skipped = depend_on_order = 0
    for seed in range(6):
        rest = crowded(seed)
        quick, full = swept(rest, "rack"), swept(rest, "rack", play_all=True)
        assert quick == replace(full, played=quick.played)
        rack = domains(rest.snapshot, "rack")["r0"]
        skipped += len(losing_quickly(SpareRoomCheck(rest), rest, rack).unevaluated)
        depend_on_order += quick.order_dependent_count
    assert skipped > 5
    assert depend_on_order > 1


def test_the_worst_loss_comes_first_and_says_why():
    simulation = racks(1, 3, 2)
    simulation.submit(job("web", group(count=5, constraints=(distinct_hosts(),))))
    findings = swept(rest_of(simulation), "rack")
    assert [(loss.domain, loss.stranded) for loss in findings.losses] == [("r2", 2), ("r3", 1)]
    (short,) = findings.losses[0].short
    assert (short.name, short.running) == ("web.app", 3)
    assert "distinct_hosts" in short.explanation


def test_work_that_sits_in_one_domain_is_named_though_it_could_restart_elsewhere():
    simulation = racks(2, 2)
    in_r2 = (constraint("meta.rack", "=", "r2"),)
    simulation.submit(job("cache", group(count=2)))
    simulation.submit(job("shop", group("web", 4), group("db", constraints=in_r2)))
    simulation.submit(job("agent", type="system"))
    found = swept(rest_of(simulation), "rack").concentrated
    assert [(c.job, c.group, c.domain) for c in found] == [
        ("cache", "", "r1"),
        ("shop", "db", "r2"),
    ]


def test_a_reservation_that_loses_its_room_counts():
    simulation = racks(1, 1)
    held = Reservation("big", cpu=3000, memory=100, count=2)
    simulation.apply(reservations.create(simulation.snapshot, held, NOW))
    simulation.run()
    losses = swept(rest_of(simulation), "rack").losses
    assert [loss.short[0].name for loss in losses] == ["big", "big"]


def test_a_sweep_taken_up_again_ends_the_same():
    rest = at_rest(3)
    steps = list(sweep(rest, begin(rest.snapshot, "node")))
    assert [*sweep(rest, steps[2])][-1] == steps[-1]


def test_an_attribute_that_no_node_has_is_refused():
    with pytest.raises(Refused, match="zone"):
        begin(racks(1).snapshot, "zone")
