"""A rule that looks beyond one node needs nothing outside its own file but a place in `RULES`."""

import msgspec
import pytest

from schedweb.domain.job import Gang, Job
from schedweb.domain.queue import WOKEN, Waiting
from schedweb.engine.lifecycle import jobs
from schedweb.engine.operations.commit import rebase
from schedweb.engine.operations.decide import evaluate
from schedweb.engine.placement.rules import RULES
from schedweb.engine.state.change import Change
from schedweb.explain.headline import headline
from schedweb.explain.waiting import wakes_on
from tests.builders import NOW, cluster, constraint, group, job, key, live, node, placed_on
from tests.engine.quota import MemoryQuota


@pytest.fixture(autouse=True)
def quota_rule():
    RULES.append(MemoryQuota())
    yield
    RULES.pop()


def quota(memory, version=0):
    return Change.of(Job("quota", (), meta={"memory": str(memory)}, version=version))


def limited(memory):
    simulation = cluster(node("a", memory=2000), node("b", memory=2000))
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


def test_it_is_explained_in_its_own_words():
    simulation = limited(0)
    (decision,) = simulation.submit(job("more"))
    assert headline(decision.record) == "No node is within the quota of default."
    assert "its quota is raised" in wakes_on(simulation.snapshot.waiting[key("more")])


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
    assert change_and_run(simulation, quota(999, version=1)) == []
    change_and_run(simulation, quota(1000, version=2))
    assert len(live(simulation, "web")) == 1


def test_work_that_waited_for_room_and_then_meets_a_new_quota_is_still_woken():
    simulation = cluster(node("a", memory=1000))
    simulation.submit(job("other", group(memory=1000), namespace="elsewhere"))
    simulation.submit(job("web", group(memory=1000)))
    change_and_run(simulation, quota(0))
    stop(simulation, "other", "elsewhere")
    assert not live(simulation, "web")
    change_and_run(simulation, quota(1000, version=1))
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
    change_and_run(simulation, quota(600, version=1))
    assert placed_on(simulation, "agent") == ["a", "b"]


def test_gangs_that_it_holds_back_do_not_wake_each_other_for_ever():
    simulation = limited(1500)
    for id in ("one", "two"):
        assert len(simulation.submit(job(id, group(count=2, memory=1000), gang=Gang("soft")))) < 4
    change_and_run(simulation, quota(2000, version=1))
    assert len(live(simulation, "one")) + len(live(simulation, "two")) == 2


@pytest.mark.parametrize(("rival", "stands"), [(500, True), (501, False)])
def test_a_stale_decision_is_refused_only_if_all_its_placements_would_break_it(rival, stands):
    decision, before = undecided(limited(1500), on("a", "web", 500, count=2))
    current = with_placed(before, on("b", "rival", rival))
    assert (rebase(decision, before, current) is not None) is stands


def test_a_stale_decision_is_refused_once_the_quota_is_lowered():
    decision, before = undecided(limited(1000), on("a", "web"))
    assert rebase(decision, before, before.apply(quota(999, version=1))) is None


def test_a_stale_update_may_use_what_its_predecessor_gives_up():
    simulation = limited(1000)
    simulation.submit(on("a", "web"))
    decision, before = undecided(simulation, on("a", "web", 900))
    assert decision.placements
    assert rebase(decision, before, with_placed(before, on("b", "rival", namespace="other")))


def test_a_quota_raised_during_the_attempt_is_not_missed():
    decision, before = undecided(limited(0), on("a", "web"))
    change = rebase(decision, before, before.apply(quota(1000, version=1)))
    assert [(t.job.id, t.reason) for t in change.triggers] == [("web", WOKEN)]


def test_a_queue_entry_that_names_no_rules_still_opens():
    simulation = limited(0)
    simulation.submit(job("web"))
    stored = msgspec.to_builtins(simulation.snapshot.waiting[key("web")])
    del stored["blocked_by"]
    assert msgspec.convert(stored, Waiting).blocked_by == ()
