import random
import re

import pytest

from schedweb.domain.job import Disconnect, Gang, ReschedulePolicy, UpdatePolicy
from schedweb.engine.lifecycle import allocations, jobs
from schedweb.engine.lifecycle.nodes import set_status
from schedweb.engine.operations.decide import evaluate
from schedweb.explain.summary import group_summary, summary
from schedweb.explain.words import instant
from tests.builders import NOW, cluster, distinct_hosts, group, job, key, live, node
from tests.explain.scenes import api, decided, mixed_cluster, reserve


def said(simulation, submitted):
    return summary(decided(simulation, submitted)[0])


def test_each_node_is_counted_once_under_its_first_failure():
    assert said(mixed_cluster(), api()) == (
        'api.web: 1 of 2 placed. 0/7 nodes are available: 3 fail ${meta.tier} = "web", '
        "3 short of memory, 1 not in datacenter east."
    )


def test_the_counts_add_up_on_any_cluster():
    for seed in range(30):
        pick = random.Random(seed)
        nodes = [
            node(
                f"n{number}",
                datacenter=pick.choice(["east", "west"]),
                memory=pick.choice([1000, 5000]),
                cpu=pick.choice([50, 4000]),
                status=pick.choice(["ready", "ready", "down"]),
                meta=pick.choice([{}, {"tier": "web"}, {"tier": "web"}]),
            )
            for number in range(pick.randint(1, 20))
        ]
        reasons = said(cluster(*nodes), api(count=50)).partition("available")[2]
        assert sum(map(int, re.findall(r"[:,] (\d+) ", reasons))) == len(nodes)


def test_one_node_fails_in_the_singular():
    assert said(cluster(node("a", datacenter="east")), api()).endswith(
        '0/1 nodes are available: 1 fails ${meta.tier} = "web".'
    )


def test_an_empty_cluster_says_so():
    assert said(cluster(), job()) == (
        "web.app: 0 of 1 placed. 0/0 nodes are available: the cluster has no nodes."
    )
    assert said(cluster(), job(type="system")) == "web.app: not placed: the cluster has no nodes."


def test_distinct_hosts_is_named_and_its_false_twin_fits():
    def twin(value):
        nodes = cluster(node("a"), node("b"), node("c"))
        return said(nodes, job("web", group(count=5, constraints=(distinct_hosts(value),))))

    assert twin("true") == (
        "web.app: 3 of 5 placed. 0/3 nodes are available: "
        "3 already holding this group (distinct_hosts)."
    )
    assert twin("false") == "web.app: 5 of 5 placed."


def test_groups_that_fell_short_come_first():
    text = said(cluster(node("a")), job("web", group("small"), group("huge", memory=9000)))
    assert text.startswith("web.huge: 0 of 1 placed.")
    assert text.endswith("web.small: 1 of 1 placed.")


def test_a_system_job_names_the_nodes_that_lack_it_by_reason():
    nodes = node("a"), node("b", status="down"), node("c", drivers={}), node("d", memory=100)
    assert said(cluster(*nodes), job(type="system")) == (
        "web.app: on 1 of 4 nodes. Not on 3: "
        "1 not ready, 1 without driver docker, 1 short of memory."
    )


def test_a_system_job_is_not_short_of_the_room_that_it_already_has():
    simulation = cluster(node("a"), node("b"))
    simulation.submit(job("agent", group(memory=8000), type="system"))
    again = evaluate(simulation.snapshot, key("agent"), NOW).record
    assert summary(again) == "agent.app: on all 2 nodes, nothing to change."


def test_a_reservation_that_does_not_fit_gives_only_the_reasons():
    nodes = [node(f"g{n}", pool="gpu") for n in range(48)] + [node(f"n{n}") for n in range(12)]
    record = reserve(cluster(*nodes), pool="gpu", memory=9000)
    assert summary(record) == "0/60 nodes are available: 48 short of memory, 12 not in pool gpu."


def test_a_reservation_says_how_much_is_held_and_where():
    simulation = cluster(node("a"), node("b"))
    assert summary(reserve(simulation, count=2, memory=5000)) == "2 of 2 held, on a and b."
    assert summary(reserve(simulation, "more", count=3, memory=3000)).startswith(
        "2 of 3 held, on a and b. 0/2 nodes are available: 2 short of memory."
    )


def test_a_job_is_told_which_reservation_keeps_it_out_and_until_when():
    simulation = cluster(node("a"))
    reserve(simulation, "launch", memory=8000, expires_at=NOW + 3600)
    record, _ = decided(simulation, job())
    assert summary(record).endswith(
        "Kept out by reservation launch, which holds room on a until 2027-01-15 09:00 UTC."
    )


def gang(id="train", count=8):
    return job(id, group("worker", count, memory=4096), gang=Gang("hard"))


def nearly_free_cluster():
    simulation = cluster(*(node(name) for name in "abcd"))
    simulation.submit(job("notebook", group(memory=1000)))
    return simulation


def test_a_gang_says_how_many_fit_who_holds_the_rest_and_what_it_holds():
    record, worker = decided(nearly_free_cluster(), gang())
    assert summary(record) == (
        "train: 7 of 8 fit, so none starts. 0/4 nodes are available: 4 short of memory. "
        "The rest is held by notebook.app. It holds 7 placeholders until 2027-01-15 08:15 UTC."
    )
    assert group_summary(record, worker).startswith("train.worker: 0 of 8 placed. Of the gang, 7")


def test_a_gang_that_has_timed_out_is_not_called_stopped_until_it_is():
    simulation = nearly_free_cluster()
    simulation.submit(gang())
    simulation.advance(3600)
    assert summary(evaluate(simulation.snapshot, key("train"), simulation.now).record) == (
        "train: its gang timed out, so nothing is placed until it is submitted again."
    )
    simulation.apply(jobs.stop(simulation.snapshot, key("train"), simulation.now))
    assert summary(simulation.run()[0].record) == "train: stopped, with nothing left running."


def test_others_are_told_of_the_gang_that_is_in_their_way():
    simulation = nearly_free_cluster()
    simulation.submit(gang())
    assert "Kept out by the waiting gang train," in said(simulation, job("x", group(memory=4000)))
    assert "It waits behind the gang train" in said(simulation, gang("z-late"))


def test_a_gang_that_could_never_fit_says_so():
    assert said(cluster(node("a")), gang()).endswith(
        "It would not fit even on an empty cluster, so it holds no room."
    )


def test_updates_stops_and_no_ops():
    simulation = cluster(node("a"))
    simulation.submit(job("web", group(count=3)))

    def after(*groups, **fields):
        return said(simulation, job("web", *groups, **fields))

    assert after(group(count=3)) == "web.app: 3 of 3 placed, nothing to change."
    assert after(group(count=3), priority=60) == "web.app: 3 of 3 placed, updating 3 in place."
    assert after(group(count=2, image="2")) == "web.app: 2 of 2 placed, replacing 2 and stopping 1."
    canary = group(count=2, image="3", update=UpdatePolicy(canary=1))
    assert after(canary) == "web.app: 2 of 2 placed, starting 1 canary."
    assert after(group("new")) == "web.new: 1 of 1 placed. web.app: none wanted, stopping 3."
    simulation.apply(jobs.stop(simulation.snapshot, key("web"), NOW))
    assert summary(simulation.run()[0].record) == "web: stopped, ending 1 allocation."


def test_an_update_with_no_room_is_stuck():
    simulation = cluster(node("a"))
    simulation.submit(job("web", group(memory=5000)))
    canary = group(memory=5000, image="2", update=UpdatePolicy(canary=1))
    assert said(simulation, job("web", canary)) == (
        "web.app: 1 of 1 placed, stuck starting 1 canary. "
        "0/1 nodes are available: 1 short of memory."
    )


@pytest.mark.parametrize(
    ("reschedule", "rest"),
    [
        (ReschedulePolicy(delay=60), f"; the next try is at {instant(NOW + 60)}."),
        (ReschedulePolicy(unlimited=False), ", and no replacement is due."),
    ],
)
def test_a_failed_allocation_that_is_not_replaced_now_is_accounted_for(reschedule, rest):
    simulation, web = cluster(node("a")), job("web", group(count=3, reschedule=reschedule))
    simulation.submit(web)
    failed = live(simulation, "web")[0]
    simulation.apply(allocations.report(simulation.snapshot, key("web"), failed.id, "failed", NOW))
    assert said(simulation, web) == f"web.app: 2 of 3 placed. 1 has failed{rest}"


def test_so_is_one_on_a_disconnected_node():
    simulation = cluster(node("a"))
    web = job("web", group(count=2, disconnect=Disconnect(3600, replace=False)))
    simulation.submit(web)
    simulation.apply(set_status(simulation.snapshot, "a", "disconnected", NOW))
    assert said(simulation, web) == (
        "web.app: 0 of 2 placed. 2 are on disconnected nodes, and no replacement is due."
    )
