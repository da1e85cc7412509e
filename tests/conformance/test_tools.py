"""The tools that compare schedweb with Nomad must notice a difference when there is one."""

import tomllib
from contextlib import nullcontext
from pathlib import Path

import pytest

from conformance import servers
from conformance.job_files import mismatch
from conformance.lockstep.divergence import Divergence
from conformance.lockstep.histories import WEIGHTS, Event, History, Played, play, random_history
from conformance.lockstep.jobs import Group, Job
from conformance.lockstep.known_differences import (
    OF_A_GROUP,
    OF_THE_JOB,
    OF_THE_STATUS,
    explanation,
)
from conformance.lockstep.outcome import Live, Outcome
from conformance.lockstep.reduction import reduced
from conformance.lockstep.scenario_file import scenario_file
from conformance.replay.__main__ import failure
from conformance.replay.state import State

SERVICE = Job("service", (Group("app", count=2),))


@pytest.mark.parametrize(
    ("nomad", "ours", "problem"),
    [
        ({"Job": {"Priority": 0}}, {"job": {"Priority": 50}}, "Job.Priority"),
        ({"Job": {}}, {"job": {"Constraints": [{}]}}, "Nomad has none"),
        ({"error": "bad", "line": 3}, {"job": {}}, "we accept it"),
        ({"error": "bad", "line": 3}, {"errors": [{"line": 4}]}, "refuses line 3"),
    ],
)
def test_a_job_file_that_is_read_otherwise_is_a_mismatch(nomad, ours, problem):
    assert problem in mismatch(nomad, ours)


def divergence(history, theirs, allocations=()):
    job = {"Stop": False, "TaskGroups": [{"Name": "app", "Count": 2}]}
    return Divergence(history, play(history), theirs, [job], State([], list(allocations)), set())


@pytest.mark.process
def test_a_printed_divergence_replays_and_fails_at_its_last_step(tmp_path):
    events = (Event("resubmit"), Event("lose_node", 1), Event("new_image", starts=False))
    found = divergence(History(SERVICE, (3, 0), events), Outcome(1, "paused"))
    file = tmp_path / "case.toml"
    file.write_text(scenario_file(found, "A made-up divergence."))
    with servers.schedweb() as server:
        problem = failure(file, lambda: nullcontext(server))
    assert "step 3 (run)" in problem
    assert "deployment: expected 'paused', actual 'running'" in problem


@pytest.mark.slow
def test_histories_follow_their_seed_and_have_every_kind_of_event():
    histories = [random_history(f"1/{number}", 10) for number in range(40)]
    assert histories[0] == random_history("1/0", 10)
    assert {event.kind for history in histories for event in history.events} == WEIGHTS.keys()
    for history in histories[:5]:
        steps = tomllib.loads(scenario_file(divergence(history, Outcome()), "Any."))["steps"]
        assert len(steps) == len(play(history))


def test_a_divergence_is_reduced_to_the_events_that_cause_it():
    def trial(histories):
        """Stands for a Nomad that differs when a node is lost after an update."""
        kinds = ([event.kind for event in history.events] for history in histories)
        return [
            divergence(history, Outcome()) if "new_image" in own and "lose_node" in own else None
            for history, own in zip(histories, kinds, strict=True)
        ]

    kinds = ("resubmit", "add_nodes", "new_image", "new_priority", "drain", "lose_node")
    (found,) = trial([History(SERVICE, (4, 0), tuple(map(Event, kinds, range(6))))])
    left = [event.kind for event in reduced(found, trial).history.events]
    assert left == ["resubmit", "new_image", "lose_node"]


@pytest.mark.parametrize(
    ("drained", "ours", "theirs", "is_listed"),
    [(1, 1, 2, True), (0, 1, 2, False), (1, 0, 2, False), (1, 2, 1, False)],
)
def test_a_listed_difference_excuses_only_what_its_cause_explains(drained, ours, theirs, is_listed):
    def outcome(live):
        return Outcome(0, live=(Live("app", 0, "running"),) * live)

    stopped = {"TaskGroup": "app", "JobVersion": 0, "NodeID": "a", "DesiredStatus": "stop"}
    stopped |= {"ClientStatus": "complete", "DesiredTransition": {"Migrate": True}}
    found = Divergence(
        History(Job("batch", SERVICE.groups), (2, 0)),
        [Played(0, {}, outcome(2)), Played(1, {}, outcome(ours))],
        outcome(theirs),
        [
            {
                "Version": 0,
                "Stable": False,
                "Stop": False,
                "TaskGroups": [{"Name": "app", "Count": 2}],
            }
        ],
        State(allocations=[stopped] * drained),
        set(),
    )
    assert explanation(found) == ("Batch work that a drain stopped" if is_listed else None)


def test_the_manual_lists_every_difference_that_is_excused():
    manual = (Path(__file__).parents[2] / "docs/scheduling.md").read_text()
    names = [*OF_THE_JOB, *OF_A_GROUP, *OF_THE_STATUS]
    assert [name for name in names if f"\n| {name} |" not in manual] == []
