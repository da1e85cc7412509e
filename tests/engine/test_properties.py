"""What must hold whatever happens, on seeded random clusters and histories."""

from collections import Counter
from functools import partial

import msgspec
import pytest
from msgspec.structs import replace

from schedweb.engine.operations.decide import evaluate, plan
from schedweb.engine.operations.simulation import Simulation
from schedweb.engine.record import archive
from schedweb.engine.state.arrays import Labels
from schedweb.engine.state.change import Change
from schedweb.engine.state.snapshot import Snapshot
from tests.builders import cluster, job
from tests.engine import reference
from tests.engine.chance import Chance, act_as_machines

EVERY_TYPE = ("service", "batch", "system", "sysbatch")


class Watched(Simulation):
    """Checks every step as it is taken."""

    def apply(self, change):
        before = self.snapshot
        whole = super().apply(change)
        assert len(self.decisions) < 1500, "the queue never comes to rest"
        assert_nothing_is_shared(self.snapshot)
        for allocation in whole.allocations.values():
            if allocation.live and allocation.id not in before.allocations_of(allocation.job):
                assert_is_allowed(before, self.snapshot, allocation)
        return whole


class Busy(Watched):
    """Requests also come in between evaluations, so that triggers pile up and coalesce."""

    def __init__(self, snapshot, now, chance):
        super().__init__(snapshot, now)
        self.chance = chance

    def apply(self, change):
        whole = super().apply(change)
        if self.decisions and change is self.decisions[-1].change and self.chance.random() < 0.2:
            self.chance.request(self)
        return whole


def assert_nothing_is_shared(snapshot):
    for node in snapshot.nodes:
        occupancy = snapshot.occupancy(node.id)
        wanted = [a.resources for a in occupancy.allocations if a.live]
        running = occupancy._replace(allocations=tuple(a for a in occupancy.allocations if a.live))
        unused = [running.unused(held.hold) for held in occupancy.holds]
        assert sum(r.cpu for r in wanted) + sum(u[0] for u in unused) <= node.cpu
        memory = sum(r.memory for r in wanted) + sum(u[1] for u in unused)
        assert memory <= node.memory - node.reserved_memory
        assert sum(r.disk for r in wanted) <= node.disk
        assert len(wanted) <= (node.max_allocs or len(wanted))
        things = Counter(
            thing
            for r in wanted
            for thing in (*r.cores, *r.devices, *(f":{p.value}" for p in r.ports))
        )
        assert max(things.values(), default=1) == 1


def assert_is_allowed(before, after, allocation):
    owner = before.job_version(allocation.job, allocation.version)
    owner = owner or before.stable_jobs[allocation.job]
    group, node = owner.group(allocation.group), after.node(allocation.node_id)
    others = [
        after.node(a.node_id)
        for a in after.allocations_of(allocation.job).values()
        if a.live and a.group == group.name and a.id != allocation.id
    ]
    assert reference.suits(node, replace(owner, groups=(group,)), others)
    held = allocation.resources
    (task,) = group.tasks
    assert len(held.ports) == len(group.ports)
    assert len(held.cores) == task.cores
    assert len(held.devices) == sum(request.count for request in task.devices)


def history(seed, events=40, busy=False):
    chance = Chance(seed)
    policy = {
        "mode": chance.choice(["simulated", "reported"]),
        "strategy": chance.choice(["binpack", "spread", "random", "tight"]),
        "preempt": chance.choice([("system",), EVERY_TYPE]),
    }
    start = cluster(*(chance.node(f"n{i}") for i in range(5)), **policy)
    simulation = (partial(Busy, chance=chance) if busy else Watched)(start.snapshot, start.now)
    for _ in range(events):
        chance.event(simulation)
        if chance.random() < 0.7:
            act_as_machines(simulation)
    act_as_machines(simulation)
    return simulation


@pytest.fixture(scope="module", params=[*range(20), 53, 164, 270, 278])
def lived(request):
    return history(request.param)


@pytest.mark.slow
def test_a_history_breaks_no_rule_and_its_snapshot_equals_one_loaded_afresh(lived):
    s = lived.snapshot
    kinds = (
        *s.older_versions.values(),
        s.stable_jobs,
        s.jobs,
        s.deployments,
        s.reservations,
        s.waiting,
        lived.history,
    )
    stored = Change.of(*s.nodes, *(value for kind in kinds for value in kind.values()))
    stored.policy = s.policy
    assert Snapshot().apply(stored) == s


@pytest.mark.slow
def test_relatives_share_tenant_columns_yet_each_sees_its_own(lived):
    def entries(snapshot):
        return [sorted(columns.T.tolist()) for columns in snapshot.allocation_columns]

    def unrelated(s):
        held = (a for own in s.allocations.values() for a in own.values())
        return Snapshot().apply(Change.of(*s.nodes, *s.reservations.values(), *held))

    parent = lived.snapshot
    fewer = parent.apply(Change(removed_nodes={parent.nodes[0].id}))
    ended = (
        replace(a, status="complete") for a in parent.occupancy(parent.nodes[1].id).allocations
    )
    for snapshot in (fewer, parent, parent.apply(Change.of(*ended)), fewer, parent):
        assert entries(snapshot) == entries(unrelated(snapshot))


@pytest.mark.slow
def test_deciding_again_changes_nothing(lived):
    assert_is_at_rest(lived)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.slow
def test_nothing_is_forgotten_when_requests_overtake_the_queue(seed):
    assert_is_at_rest(history(seed, busy=True))


def assert_is_at_rest(lived):
    """So no wake-up was missed, either."""
    for key in [*lived.snapshot.jobs, *lived.snapshot.waiting]:
        again = evaluate(lived.snapshot, key, lived.now)
        subject = lived.snapshot.jobs.get(key)
        if subject and subject.type in ("system", "batch"):
            # A system job's failures and a batch job's drained work wait for the next evaluation.
            again = evaluate(lived.snapshot.apply(again.change), key, lived.now, "again")
        assert not again.placements
        assert not [a for a in again.change.allocations.values() if not a.ended and not a.live]


@pytest.mark.slow
def test_the_same_question_gets_the_same_answer(lived):
    asked = Chance(1).job("a")
    first, second = (plan(lived.snapshot, asked, lived.now) for _ in range(2))
    assert first.change == second.change
    assert archive.pack(first.record) == archive.pack(second.record)


@pytest.mark.slow
def test_a_record_survives_the_archive(lived):
    for decision in lived.decisions[::5]:
        packed = archive.pack(decision.record)
        assert plain(archive.unpack(packed.data, packed.blobs.__getitem__)) == plain(
            decision.record
        )


def plain(record):
    def as_list(column):
        if isinstance(column, Labels):
            return [column[row] for row in range(len(column))]
        return (column.round(6) if column.dtype.kind == "f" else column).tolist()

    return msgspec.to_builtins(record, enc_hook=as_list)


@pytest.mark.parametrize("seed", range(120))
def test_the_engine_equals_the_reference(seed):
    chance = Chance(seed)
    strategy = chance.choice(["binpack", "spread"])
    simulation = cluster(*(chance.node(f"n{i}") for i in range(10)), strategy=strategy)
    for id in "xy":
        simulation.submit(job(id, chance.group()))
    snapshot, asked = simulation.snapshot, job("new", chance.group(count=chance.randint(1, 14)))
    allocation_columns = list(simulation.history.values())

    decision = plan(snapshot, asked, simulation.now)

    nodes = list(snapshot.nodes)
    assert [a.node_id for a in decision.placements] == reference.place(
        nodes, allocation_columns, asked, strategy
    )
    ranking, expected = (
        decision.record.groups[0].ranking,
        reference.rank(nodes, allocation_columns, asked, strategy),
    )
    assert [nodes[row] for row in ranking.rows] == [node for node, _ in expected]
    assert list(ranking.scores) == pytest.approx([score for _, score in expected])
