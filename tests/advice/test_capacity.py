"""Headroom, nodes to add and nodes to remove: each answer is then really done."""

import time

import pytest
from msgspec.structs import replace

from benchmarks import optimality
from schedweb.advice.backlog import backlog
from schedweb.advice.capacity.growth import decided_again, growth
from schedweb.advice.capacity.headroom import headroom
from schedweb.advice.capacity.removable import removable
from schedweb.advice.fork import Fork
from schedweb.advice.selection import Selection
from schedweb.advice.shapes import Shape, copies
from schedweb.domain.errors import Refused
from schedweb.engine.lifecycle import nodes
from schedweb.engine.state.change import Change
from tests.advice.lived_in import SEEDS, at_rest, lost, really, remove
from tests.builders import NOW, cluster, constraint, group, job, key, live, node
from tests.engine.chance import Chance


def rest_of(simulation):
    return Fork.at_rest(simulation.snapshot, NOW)


def with_count(subject, count):
    return replace(subject, groups=(replace(subject.groups[0], count=count),))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_so_many_more_fit_and_one_more_does_not(seed):
    asked, simulation = job("new", Chance(seed).group(count=1)), really(at_rest(seed))
    simulation.submit(asked)
    answer = headroom(rest := rest_of(simulation), asked)
    calm = replace(rest.snapshot.policy, preempt=())
    for extra in (0, 1):
        trial = really(rest)
        trial.apply(Change(policy=calm))
        trial.submit(with_count(asked, answer.running + answer.more + extra))
        assert len(live(trial, "new")) == answer.running + answer.more
        assert (key("new") in trial.snapshot.waiting) == bool(extra)


def test_headroom_says_what_stops_the_next_and_what_eviction_would_add():
    simulation = cluster(node("a"), node("b"), preempt=("service",))
    simulation.submit(job("lowly", group(memory=6000), priority=10))
    answer = headroom(rest_of(simulation), job("web", group(memory=2000, scaling=(1, 4))))
    assert (answer.more, answer.more_by_evicting) == (5, 3)
    assert [(share.node, share.more) for share in answer.nodes] == [("b", 4), ("a", 1)]
    assert "2 short of memory" in answer.summary
    assert "allows 4" in answer.summary


@pytest.mark.parametrize(
    ("asked", "name", "words"),
    [
        (job(type="system"), "", "one allocation on each node"),
        (job("web", group("a"), group("b")), "", "Say which group"),
        (job(), "nope", 'no group "nope"'),
    ],
)
def test_headroom_refuses_what_has_no_answer(asked, name, words):
    with pytest.raises(Refused, match=words):
        headroom(rest_of(cluster(node("a"))), asked, name)


def after_adding(rest, like, number):
    trial = really(rest)
    model = next(each for each in rest.snapshot.nodes if each.name == like)
    trial.apply(nodes.register(trial.snapshot, copies(trial.snapshot, model, number), trial.now))
    trial.run()
    return backlog(trial.snapshot)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_the_nodes_added_place_what_was_promised_and_one_fewer_do_not(seed):
    rest = decided_again(at_rest(seed))
    for option in growth(rest).options[:2]:
        left = after_adding(rest, option.like, option.nodes)
        assert left == {(s.key, s.group or "reservation"): s.short for s in option.left}
        assert option.clears == (not left)
        assert (backlog(rest.snapshot) - left).total() == option.places
        assert after_adding(rest, option.like, option.nodes - 1) - left
        assert option.at_least <= option.nodes
        assert option.fewest == ("fewest" in option.summary) == (option.at_least == option.nodes)


def test_added_nodes_leave_room_for_their_system_jobs():
    simulation = cluster(node("a"))
    simulation.submit(job("agent", group(memory=2000), type="system"))
    simulation.submit(job("web", group(count=4, memory=4000)))
    (option,) = growth(rest_of(simulation), Shape(like="a")).options
    assert (option.nodes, option.fewest, option.clears) == (3, True, True)


def test_what_no_such_node_would_help_is_named_with_its_reason():
    simulation = cluster(node("a"))
    simulation.submit(job("web", group(count=2, memory=8000)))
    simulation.submit(job("typo", group(constraints=(constraint("meta.rak", "=", "r1"),))))
    (option,) = growth(rest_of(simulation)).options
    (left,) = option.left
    assert (option.nodes, option.clears, left.job) == (1, False, "typo")
    assert "meta.rak" in left.explanation


def test_no_number_of_nodes_beats_brute_force_or_is_wrongly_called_fewest():
    counts = optimality.tally(optimality.nodes_case, 25)
    assert (counts["wrong"], counts["not found"]) == (0, 0)
    assert counts["called fewest"] > 10


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.slow
def test_the_removable_nodes_can_all_go_together(seed):
    rest = at_rest(seed)
    answer = removable(rest)
    assert len(answer.nodes) + len(answer.needed) == answer.considered
    assert not lost(rest.snapshot, remove(really(rest), [each.node_id for each in answer.nodes]))


def test_nodes_that_could_each_go_alone_are_not_all_offered():
    simulation = cluster(*map(node, "abcd"), node("e", datacenter="west"), strategy="spread")
    simulation.submit(job("web", group(count=5, memory=4000)))
    answer = removable(rest_of(simulation))
    assert (len(answer.nodes), answer.moved) == (2, 2)
    assert {each.reason for each in answer.needed} == {"Leaves short: web.app by 1."}
    in_west = removable(rest_of(simulation), Selection(datacenter="west"))
    assert [each.node for each in in_west.nodes] == ["e"]


def test_a_search_that_runs_out_of_time_says_so():
    late = Fork(cluster(node("a")).snapshot, NOW, deadline=time.monotonic() - 1)
    answer = removable(late)
    assert (answer.complete, answer.nodes) == (False, [])
    assert "Time ran out" in answer.summary
