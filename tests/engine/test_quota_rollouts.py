"""Every shape of rollout, in a namespace that is exactly at its quota."""

import pytest

from schedweb.domain.job import UpdatePolicy
from schedweb.domain.queue import Trigger
from schedweb.engine.lifecycle import deployments
from schedweb.engine.state.change import Change
from schedweb.explain.headline import headline
from schedweb.explain.summary import summary
from tests.builders import cluster, group, job, key, live, node
from tests.engine.test_quotas import change_and_run, quota, recount


def part(count, memory=250, name="app", **update):
    return name, count, memory, UpdatePolicy(auto_promote="canary" in update, **update)


def version(image, parts, **fields):
    groups = (
        group(n, count, memory=memory, image=image, update=u) for n, count, memory, u in parts
    )
    return job("web", *groups, **fields)


def roll(old, new=None, **fields):
    """Return the simulation, which checks the quota at every change, and the plan's record."""
    simulation = cluster(node("a", memory=4000), node("b", memory=4000))
    simulation.submit(version("1", old, **fields))
    change_and_run(simulation, quota(recount(simulation.snapshot)[1]))
    apply = simulation.apply

    def checked(change):
        whole, snapshot = apply(change), simulation.snapshot
        assert recount(snapshot)[1] <= snapshot.namespaces["default"].quota.memory
        return whole

    simulation.apply = checked
    return simulation, simulation.submit(version("2", new or old, **fields))[0].record


def status(simulation):
    return simulation.snapshot.deployments[key("web")].status


def versions(simulation):
    return sorted(allocation.version for allocation in live(simulation, "web"))


@pytest.mark.parametrize(
    ("old", "new", "type"),
    [
        ([part(1)], None, "service"),
        ([part(2, canary=1)], None, "service"),
        ([part(4, canary=2, max_parallel=2)], None, "service"),
        ([part(4)], [part(2, 500, canary=1)], "service"),
        ([part(2, 500)], [part(4, canary=1)], "service"),
        ([part(1), part(1, 500, "db")], [part(1, 500), part(1, 250, "db")], "service"),
        (
            [part(2), part(2, 500, "db")],
            [part(2, 500, canary=1), part(2, 250, "db", canary=1)],
            "service",
        ),
        ([part(1)], None, "system"),
        ([part(1, canary=50)], None, "system"),
        ([part(1), part(1, 500, "db")], [part(1, 500), part(1, 250, "db")], "system"),
    ],
)
def test_it_ends_without_more_quota(old, new, type):
    simulation, _ = roll(old, new, type=type)
    assert (status(simulation), set(versions(simulation))) == ("successful", {1})
    assert not simulation.snapshot.waiting


@pytest.mark.parametrize(
    ("old", "new", "who", "more"),
    [
        (part(1), part(1, canary=1), "canary needs", 250),
        (part(3), part(3, canary=3, max_parallel=3), "3 canaries need", 750),
        (part(4), part(4, canary=3), "3 canaries need", 500),
        (part(4), part(4, 300, canary=1), "canary needs", 50),
        (part(2), part(5, 200, canary=4), "4 canaries need", 550),
    ],
)
def test_canaries_that_wait_name_the_least_quota_and_start_with_it(old, new, who, more):
    simulation, record = roll([old], [new])
    assert f"its {who} the memory quota raised by {more} MB." in headline(record)
    assert versions(simulation) == [0] * old[1]

    limit = old[1] * old[2] + more
    change_and_run(simulation, quota(limit - 1))
    assert versions(simulation).count(0) == old[1]
    change_and_run(simulation, quota(limit))
    assert simulation.snapshot.deployments[key("web")].groups["app"].promoted


def test_blue_green_stops_none_of_the_older_version_for_a_canary():
    simulation, _ = roll([part(3)], [part(3, canary=3, max_parallel=3)])
    change_and_run(simulation, quota(1000))
    assert versions(simulation) == [0, 0, 0, 1]


def test_the_wait_ends_at_the_deadline_and_names_the_quota():
    simulation, record = roll([part(1)], [part(1, canary=1)])
    assert headline(record).endswith("The deployment fails after 10m without progress.")
    simulation.now += 600
    change_and_run(simulation, deployments.advance(simulation.snapshot, key("web"), simulation.now))
    assert (status(simulation), versions(simulation)) == ("failed", [0])
    assert "quota had no room" in simulation.snapshot.deployments[key("web")].reason
    assert not simulation.snapshot.waiting


def test_with_no_deadline_it_says_that_it_will_wait():
    _, record = roll([part(1)], [part(1, canary=1, progress_deadline=0)])
    assert "progress_deadline is 0, so the deployment waits" in headline(record)


@pytest.mark.parametrize(("type", "count"), [("service", 2), ("system", 1)])
def test_a_larger_replacement_is_explained_by_what_is_really_used(type, count):
    _, record = roll([part(count)], [part(count, 300)], type=type)
    said = "uses 500 MB of its memory quota of 500 MB, and a replacement needs 50 MB more than it"
    assert said in headline(record)


def test_an_older_allocation_that_stops_for_a_canary_is_told_and_returns_with_more_quota():
    simulation, record = roll([part(4)], [("app", 4, 250, UpdatePolicy(canary=1))])
    assert "3 of 4 placed" in summary(record)
    assert "1 older allocation stops while the new version is on trial" in summary(record)
    change_and_run(simulation, quota(1250))
    assert versions(simulation) == [0, 0, 0, 0, 1]


def test_the_older_version_is_said_to_wait_for_a_canary_only_while_that_is_on_trial():
    simulation, _ = roll([part(4)], [("app", 4, 100, UpdatePolicy(canary=1))])
    *_, waits = change_and_run(simulation, Change.of(Trigger(key("web"), "job-evaluate")))
    assert headline(waits.record).startswith(
        "For version 0, the quota has no room beside the canary that awaits promotion."
    )
    failed = deployments.fail(simulation.snapshot, key("web"), simulation.now)
    *_, waits = change_and_run(simulation, Change.combined([quota(850), failed]))
    assert "quota" in headline(waits.record)
    assert "canary" not in headline(waits.record)


def test_it_says_when_more_quota_would_find_no_room():
    simulation = cluster(node("a", memory=1000))
    simulation.apply(quota(1000))
    (decision,) = simulation.submit(job("web", group(count=2, memory=1000)))
    assert headline(decision.record).endswith("Quota aside, no node is free for it either.")
