"""Deciding on a snapshot with aliases gives what deciding on the real one does."""

import random
from collections import Counter

import pytest

from schedweb.domain.job import Gang, Port
from schedweb.domain.reservation import Owner, Reservation
from schedweb.domain.scope import Scope
from schedweb.engine import Aliases, Simulation, kinds, nodes, plan, reservations, shares, views_of
from schedweb.engine.operations.anonymity.values import AnonymousValues
from tests.builders import cluster, group, job, node

ALIASES = Aliases.for_scope(Scope(("default",)), "secret")


def lived_in(seed):
    """Each state of a small cluster as two teams fill it."""
    chance, simulation = random.Random(seed), cluster(*(node(f"n{at}") for at in range(4)))
    held = Reservation(
        "zebra-room",
        100,
        2000,
        owners=(Owner("zebra-*", "zebra" if seed % 2 else "*"),),
        allocate_once=False,
    )
    simulation.apply(reservations.create(simulation.snapshot, held, simulation.now))
    for at in range(14):
        name = chance.choice(["zebra", "own"])
        ports = (Port(name, static=80),) * (chance.random() < 0.2)
        tasks = group(name, chance.randint(1, 3), memory=chance.randrange(500, 4000), ports=ports)
        simulation.now += 1
        simulation.submit(
            job(
                f"{name}-{at}",
                tasks,
                namespace="zebra" if name == "zebra" else "default",
                priority=chance.choice([10, 50, 90]),
                gang=Gang("soft") if chance.random() < 0.2 else None,
            )
        )
        yield simulation


def standings(snapshot):
    return sorted((each.share, each.due) for each in shares.Shares(snapshot).standings().values())


def places(allocations):
    return Counter((a.node_id, a.priority, a.resources.memory) for a in allocations)


@pytest.mark.parametrize("seed", range(6))
def test_plans_and_losses_come_out_the_same(seed):
    views, asked = None, job("new", group(count=3, memory=3000), priority=70)
    for simulation in lived_in(seed):
        real, now = simulation.snapshot, simulation.now + 1
        views = views_of(real, ALIASES, views)
        assert views.anonymous == views_of(real, ALIASES).anonymous
        assert {key.namespace for key in (*views.own.jobs, *views.own.waiting)} <= {"default"}
        assert standings(views.anonymous) == standings(real)
        ours, theirs = (plan(each, asked, now) for each in (real, views.anonymous))
        assert places(ours.placements) == places(theirs.placements)
        assert places(ours.victims) == places(theirs.victims)
        assert "zebra" not in repr((theirs.record, [*views.anonymous.values(kinds.ALLOCATIONS)]))

    def after_loss(snapshot):
        lost = Simulation(snapshot, now)
        lost.apply(nodes.set_status(snapshot, "n0", "down", now))
        lost.run()
        return places(a for a in lost.snapshot.values(kinds.ALLOCATIONS) if a.live)

    assert after_loss(real) == after_loss(views.anonymous)


def test_every_kind_of_state_says_what_others_are_given_of_it():
    assert set(AnonymousValues(cluster().snapshot, ALIASES).by_kind) == set(kinds.KINDS)
