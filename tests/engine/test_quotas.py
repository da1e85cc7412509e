"""A namespace's quota: what counts, who is woken, and that it is never exceeded."""

import random

import msgspec
import pytest
from msgspec.structs import replace

from schedweb.domain.job import DeviceRequest, Gang, JobKey, UpdatePolicy
from schedweb.domain.namespace import Namespace, Quota
from schedweb.domain.queue import WOKEN, Trigger, Waiting
from schedweb.domain.reservation import Owner, Reservation
from schedweb.engine import Snapshot, apply_with_effects
from schedweb.engine.lifecycle import deployments, jobs, nodes, reservations
from schedweb.engine.operations.commit import rebase
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.state.change import Change
from schedweb.engine.state.shares import used_by
from schedweb.explain.headline import headline
from schedweb.explain.summary import summary
from schedweb.explain.waiting import wakes_on
from tests.builders import NOW, cluster, constraint, gpus, group, job, key, live, node, placed_on


def quota(memory=None, **others):
    return Change.of(Namespace("default", quota=Quota(memory=memory, **others)))


def limited(memory, **policy):
    simulation = cluster(node("a", memory=2000), node("b", memory=2000), **policy)
    simulation.apply(quota(memory))
    return simulation


def on(name, id, memory=1000, count=1, **fields):
    pinned = (constraint("node.unique.name", "=", name),)
    return job(id, group(count=count, memory=memory, constraints=pinned), **fields)


def change_and_run(simulation, change):
    simulation.apply(change)
    return simulation.run()


def stop(simulation, id, namespace="default"):
    stopped = key(id)._replace(namespace=namespace)
    return change_and_run(simulation, jobs.stop(simulation.snapshot, stopped, NOW))


def undecided(simulation, asked):
    before = simulation.snapshot.apply(jobs.submit(simulation.snapshot, asked, NOW))
    return evaluate(before, asked.key, NOW, "e1"), before


def with_placed(snapshot, rival):
    snapshot = snapshot.apply(jobs.submit(snapshot, rival, NOW))
    return snapshot.apply(evaluate(snapshot, rival.key, NOW, "e2").change)


def test_it_is_explained_with_the_amounts_and_who_holds_them():
    simulation = limited(1500)
    simulation.submit(job("db", group(memory=800)))
    simulation.submit(job("theirs", group(memory=100), namespace="other"))
    (decision,) = simulation.submit(job("web", group(count=2, memory=400)))
    said = (
        "Namespace default uses 1,200 MB of its memory quota of 1,500 MB, and one more needs"
        " 400 MB; db holds 800 MB and web holds 400 MB."
    )
    assert headline(decision.record) == said
    assert said in summary(decision.record)
    assert "its quota is raised" in wakes_on(simulation.snapshot.waiting[key("web")])


def test_groups_and_allocations_of_one_decision_share_it():
    simulation = limited(2000)
    simulation.submit(job("web", group("x", memory=1000), group("y", 4, memory=500)))
    assert sorted(a.group for a in live(simulation, "web")) == ["x", "y", "y"]


def test_room_freed_on_another_node_wakes_it_at_once():
    simulation = limited(1000)
    simulation.submit(on("a", "first"))
    simulation.submit(on("b", "second"))
    assert not live(simulation, "second")
    stop(simulation, "first")
    assert placed_on(simulation, "second") == ["b"]


def test_a_change_to_neither_nodes_nor_allocations_wakes_it_but_only_if_that_helps():
    simulation = limited(500)
    simulation.submit(job("web", group(memory=1000)))
    assert change_and_run(simulation, quota(999)) == []
    change_and_run(simulation, quota(1000))
    assert len(live(simulation, "web")) == 1


def test_work_that_waited_for_room_and_then_meets_a_new_quota_is_still_woken():
    simulation = cluster(node("a", memory=1000))
    simulation.submit(job("other", group(memory=1000), namespace="elsewhere"))
    simulation.submit(job("web", group(memory=1000)))
    change_and_run(simulation, quota(0))
    stop(simulation, "other", "elsewhere")
    assert not live(simulation, "web")
    change_and_run(simulation, quota(1000))
    assert placed_on(simulation, "web") == ["a"]


def test_work_that_no_node_suited_is_woken_by_room_on_a_full_node_that_came_to_suit_it():
    simulation = cluster(node("a", memory=1000))
    simulation.submit(job("other", group(memory=1000)))
    simulation.submit(job("web", group(constraints=(constraint("meta.tier", "=", "web"),))))
    change_and_run(simulation, Change.of(node("a", memory=1000, meta={"tier": "web"})))
    stop(simulation, "other")
    assert placed_on(simulation, "web") == ["a"]


def test_a_system_job_waits_for_it():
    simulation = limited(300)
    simulation.submit(job("agent", type="system"))
    assert len(live(simulation, "agent")) == 1
    change_and_run(simulation, quota(600))
    assert placed_on(simulation, "agent") == ["a", "b"]


def test_gangs_that_it_holds_back_do_not_wake_each_other_for_ever():
    simulation = limited(1500)
    for id in ("one", "two"):
        assert len(simulation.submit(job(id, group(count=2, memory=1000), gang=Gang("soft")))) < 4
    change_and_run(simulation, quota(2000))
    assert len(live(simulation, "one")) + len(live(simulation, "two")) == 2


@pytest.mark.parametrize(("rival", "stands"), [(500, True), (501, False)])
def test_a_stale_decision_is_refused_only_if_all_its_placements_would_break_it(rival, stands):
    decision, before = undecided(limited(1500), on("a", "web", 500, count=2))
    current = with_placed(before, on("b", "rival", rival))
    assert (rebase(decision, before, current) is not None) is stands


def test_a_stale_decision_is_refused_once_the_quota_is_lowered():
    decision, before = undecided(limited(1000), on("a", "web"))
    assert rebase(decision, before, before.apply(quota(999))) is None


def test_a_stale_update_may_use_what_its_predecessor_gives_up():
    simulation = limited(1000)
    simulation.submit(on("a", "web"))
    decision, before = undecided(simulation, on("a", "web", 900))
    assert decision.placements
    assert rebase(decision, before, with_placed(before, on("b", "rival", namespace="other")))


def test_a_quota_raised_during_the_attempt_is_not_missed():
    decision, before = undecided(limited(0), on("a", "web"))
    change = rebase(decision, before, before.apply(quota(1000)))
    assert [(t.job.id, t.reason) for t in change.triggers] == [("web", WOKEN)]


def test_a_queue_entry_that_names_no_rules_still_opens():
    simulation = limited(0)
    simulation.submit(job("web"))
    stored = msgspec.to_builtins(simulation.snapshot.waiting[key("web")])
    del stored["blocked_by"]
    assert msgspec.convert(stored, Waiting).blocked_by == ()


def hold(simulation, memory, **fields):
    asked = Reservation("held", 100, memory, owners=(Owner("owner", "default"),), **fields)
    change_and_run(simulation, reservations.create(simulation.snapshot, asked, NOW))
    return simulation.snapshot.reservations["held"]


def test_a_reservation_counts_once_and_its_owner_uses_it_at_the_limit():
    simulation = limited(1000)
    assert len(hold(simulation, 500, count=3).holds) == 2
    simulation.submit(job("web", group(memory=10)))
    simulation.submit(job("owner", group(count=3, memory=500)))
    assert (len(live(simulation, "web")), len(live(simulation, "owner"))) == (0, 2)
    assert used_by(simulation.snapshot, "default").memory == 1000


def test_an_owner_larger_than_its_hold_is_told_only_what_it_needs_beyond_that():
    simulation = limited(1000)
    (held,) = hold(simulation, 1000).holds
    (decision,) = simulation.submit(job("owner", group(memory=1100)))
    assert "one more needs 100 MB beyond its reservation;" in headline(decision.record)
    elsewhere = "b" if held.node_id == "a" else "a"
    (decision,) = simulation.submit(on(elsewhere, "owner", 1100))
    assert "one more needs 1,100 MB;" in headline(decision.record)


def test_a_hold_that_the_decision_has_used_up_is_not_named_as_a_holder():
    simulation = limited(1000)
    hold(simulation, 1000)
    record = simulation.submit(job("owner", group(count=3, memory=400)))[0].record
    assert headline(record).endswith("one more needs 400 MB; owner holds 800 MB.")


def test_what_the_decision_has_evicted_is_not_named_as_held():
    simulation = limited(3000, preempt=("service",))
    simulation.submit(on("a", "low", 1500, priority=10))
    simulation.submit(on("b", "peer", 500))
    record = simulation.submit(on("a", "high", 900, count=3, priority=90))[0].record
    assert headline(record).startswith(
        "Namespace default uses 2,300 MB of its memory quota of 3,000 MB, and one more needs"
        " 900 MB; high holds 1,800 MB and peer holds 500 MB."
    )


def test_a_gang_that_has_nothing_is_not_said_to_use_it():
    simulation = limited(1000)
    (decision,) = simulation.submit(job("g", group(count=3, memory=400), gang=Gang("hard")))
    assert used_by(simulation.snapshot, "default").memory == 0
    assert summary(decision.record).endswith(
        "With part of the gang, namespace default would use 800 MB of its memory quota of 1,000 MB,"
        " and one more needs 400 MB; g would hold 800 MB."
        " It would not fit within its quota even on an empty cluster, so it holds no room."
    )


def test_cores_count_as_cpu_and_only_gpus_as_gpus():
    fpga = replace(gpus(2), type="fpga")
    simulation = cluster(node("a", devices=(gpus(4), fpga)))
    simulation.apply(quota(cpu=2500, gpus=1))
    simulation.submit(job("train", group(count=2, devices=(DeviceRequest("nvidia/gpu"),))))
    simulation.submit(job("other", group(count=2, devices=(DeviceRequest("fpga"),))))
    simulation.submit(job("pinned", group(count=3, cores=1)))
    assert [len(live(simulation, id)) for id in ("train", "other", "pinned")] == [1, 2, 2]


def test_nobody_is_evicted_for_work_that_it_refuses():
    simulation = limited(2000, preempt=("service",))
    simulation.submit(job("low", group(count=2, memory=2000), namespace="other", priority=10))
    decision, *_ = simulation.submit(job("high", group(count=2, memory=2000), priority=90))
    assert (len(decision.placements), len(decision.victims)) == (1, 1)


def test_freed_quota_wakes_only_as_much_of_a_backlog_as_it_admits():
    simulation = limited(100)
    for number in range(20):
        simulation.submit(job(f"job-{number}", group(memory=100)))
    assert [decision.job.id for decision in stop(simulation, "job-0")] == ["job-0", "job-1"]


def rolling(count=4, memory=250, image="1", **update):
    return job("web", group(count=count, memory=memory, image=image, update=UpdatePolicy(**update)))


@pytest.mark.parametrize(
    ("limit", "update"),
    [
        (1000, {}),
        (1000, {"canary": 1, "auto_promote": True}),
        (1000, {"count": 8, "memory": 125}),
        (600, {"memory": 150}),
        (600, {}),
    ],
)
def test_a_rollout_at_or_over_the_limit_ends_and_never_uses_more(limit, update):
    simulation = limited(1000)
    simulation.submit(rolling())
    change_and_run(simulation, quota(limit))
    new, most, apply = rolling(image="2", **update), [], simulation.apply
    simulation.apply = lambda change: (apply(change), most.append(recount(simulation.snapshot)[1]))
    simulation.submit(new)
    assert [a.version for a in live(simulation, "web")] == [1] * new.groups[0].count
    assert simulation.snapshot.deployments[key("web")].status == "successful"
    assert max(most) == 1000


def test_what_a_failed_canary_displaced_comes_back():
    simulation = limited(1000)
    simulation.submit(rolling())
    simulation.submit(rolling(image="2", canary=1))
    assert [a.version for a in live(simulation, "web")] == [1, 0, 0, 0]
    change_and_run(simulation, deployments.fail(simulation.snapshot, key("web"), NOW))
    assert [a.version for a in live(simulation, "web")] == [0, 0, 0, 0]


def test_a_canary_never_displaces_the_last_of_the_older_version():
    simulation = limited(250)
    simulation.submit(rolling(count=1))
    (decision,) = simulation.submit(rolling(count=1, image="2", canary=1))
    assert [a.version for a in live(simulation, "web")] == [0]
    assert "memory quota of 250 MB" in headline(decision.record)


def test_where_nomad_decides_it_holds_nothing_back():
    simulation = limited(0, as_nomad=True)
    simulation.submit(job("web"))
    assert live(simulation, "web")


def test_a_cluster_with_neither_feature_never_adds_up_usage(monkeypatch):
    monkeypatch.delattr(Snapshot, "allocated_usage")
    simulation = cluster(node("a", memory=300))
    simulation.apply(Change.of(Namespace("ml", weight=9)))
    for id, namespace in (("first", "default"), ("second", "default"), ("third", "ml")):
        simulation.submit(job(id, namespace=namespace))
    stop(simulation, "first")
    assert list(simulation.snapshot.waiting) == [JobKey("ml", "third")]


def recount(snapshot):
    """The default namespace's cpu, memory and GPUs, added up apart from the engine."""

    def sizes(resources):
        return resources.cpu, resources.memory, len(resources.devices)

    own = [a for k, some in snapshot.allocations.items() for a in some.values() if a.live]
    parts = [sizes(a.resources) for a in own if a.job.namespace == "default"]
    for reservation in snapshot.reservations.values():
        if not reservation.gang or reservation.gang.namespace == "default":
            for each in reservation.holds:
                drawn = [sizes(a.resources) for a in own if a.hold_id == each.id]
                pairs = zip(sizes(each.resources), *drawn, strict=True)
                parts.append([max(whole - sum(taken), 0) for whole, *taken in pairs])
    return [sum(part[position] for part in parts) for position in range(3)]


def some_change(chance, snapshot, now):
    roll, id = chance.random(), f"job-{chance.randrange(6)}"
    own = [a for some in snapshot.allocations.values() for a in some.values() if not a.ended]
    if roll < 0.2 and own:
        ended = replace(chance.choice(own), status="complete", ended_at=now)
        return Change.of(ended, Trigger(ended.job, "alloc-stop", ended.priority))
    if roll < 0.27:
        return nodes.set_status(
            snapshot, chance.choice("abc"), chance.choice(["down", "ready"]), now
        )
    if roll < 0.4 and id not in snapshot.reservations:
        owners = (Owner(namespace="default"),)
        once = chance.random() < 0.5
        held = Reservation(id, 300, 400, chance.randint(1, 2), owners=owners, allocate_once=once)
        return reservations.create(snapshot, held, now)
    update = UpdatePolicy(canary=chance.randrange(2), auto_promote=True)
    asked = group(
        count=chance.randint(1, 4),
        cpu=chance.choice([100, 400]),
        memory=chance.choice([200, 500]),
        devices=(DeviceRequest("gpu"),) * (chance.random() < 0.3),
        update=update if id in ("job-2", "job-3") else None,
    )
    kind = {"job-0": {"gang": Gang("soft")}, "job-1": {"type": "system"}}.get(id, {})
    asked = replace(asked, count=1) if id == "job-1" else asked
    namespace, priority = chance.choice(["default", "default", "other"]), chance.choice([20, 80])
    return jobs.submit(
        snapshot, job(id, asked, namespace=namespace, priority=priority, **kind), now
    )


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.slow
def test_it_is_never_exceeded_with_two_workers_and_stale_decisions(seed):
    chance, limits = random.Random(seed), [2000, 2500, 2]
    machines = (node(name, memory=1500, devices=(gpus(2),)) for name in "abc")
    mode = chance.choice(["simulated", "reported"])
    start = cluster(*machines, mode=mode, preempt=("service",), fair_share=seed % 2 == 0)
    snapshot = start.snapshot.apply(quota(cpu=2000, memory=2500, gpus=2))
    due, workers, most = {}, [None, None], 0
    for step in range(90):
        worker, now = chance.randrange(3), NOW + step
        if worker == 2:
            change = some_change(chance, snapshot, now)
        elif workers[worker]:
            (decision, decided_on), workers[worker] = workers[worker], None
            if (change := rebase(decision, decided_on, snapshot)) is None:
                due[decision.job] = None
                continue
        else:
            if due:
                del due[subject := next(iter(due))]
                workers[worker] = evaluate(snapshot, subject, now, f"e{step}"), snapshot
            continue
        snapshot, whole, _ = apply_with_effects(snapshot, change, now)
        due |= dict.fromkeys(trigger.job for trigger in whole.triggers)
        used = recount(snapshot)
        assert used == list(used_by(snapshot, "default"))
        assert all(amount <= limit for amount, limit in zip(used, limits, strict=True))
        most = max(most, used[1])
    assert most


@pytest.mark.parametrize("seed", [0, 1, 3, 42, 54, 102])
@pytest.mark.slow
def test_nothing_sleeps_that_could_be_placed(seed):
    chance = random.Random(seed)
    machines = (node(name, memory=1500, devices=(gpus(2),)) for name in "abc")
    preempt = ("service",) * (seed % 3 == 0)
    simulation = cluster(*machines, fair_share=seed % 2 == 0, preempt=preempt)
    for step in range(30):
        simulation.now += 1
        if step % 10 == 0:
            change_and_run(simulation, quota(chance.choice([1000, 2500]), gpus=2))
        change_and_run(simulation, some_change(chance, simulation.snapshot, simulation.now))
        for waiting in simulation.snapshot.waiting:
            assert not evaluate(simulation.snapshot, waiting, simulation.now).placements
