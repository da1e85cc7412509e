"""A lost node is silent first, so what-ifs and sweeps wait for it as `disconnect` blocks say."""

import pytest

from schedweb.advice.capacity.removable import removable
from schedweb.advice.fork import Fork
from schedweb.advice.resilience.sweep import begin, sweep
from schedweb.advice.what_if.changes import LoseNodes
from schedweb.advice.what_if.outcome import what_if
from schedweb.domain.job import Disconnect, ReschedulePolicy, VolumeRequest
from tests.builders import group, job, placed_on
from tests.volumes import disk, with_volumes, zoned


def baseline(nodes=4, replace=True, mode=None, reschedule=ReschedulePolicy()):  # noqa: B008
    simulation = with_volumes([zoned(f"a{n}") for n in range(1, nodes + 1)], disk())
    volumes = (VolumeRequest("data", "orders-db", access_mode=mode),) if mode else ()
    disconnect = Disconnect(6 * 3600, replace)
    simulation.submit(
        job("db", group(disconnect=disconnect, reschedule=reschedule, csi_volumes=volumes))
    )
    assert placed_on(simulation, "db") == ["a1"]
    return Fork.at_rest(simulation.snapshot, simulation.now)


def swept(fork):
    *_, findings = sweep(fork, begin(fork.snapshot, "node"))
    return findings


@pytest.mark.parametrize(
    ("asked", "words"),
    [
        ({"replace": False}, "replace = false"),
        ({"reschedule": None}, "Until then its reschedule policy allows no replacement."),
        ({"mode": "single-node-writer"}, "no replacement can claim its volume orders-db."),
    ],
)
def test_what_cannot_be_replaced_meanwhile_is_stranded(asked, words):
    outcome = what_if(baseline(**asked), [LoseNodes(nodes=("a1",))])
    (stranded,) = outcome.stranded
    assert (outcome.before.allocations, outcome.after.allocations) == (1, 0)
    assert stranded.explanation.startswith("Lost with a1. Its disconnect block ")
    assert words in stranded.explanation
    (loss,) = swept(baseline(**asked)).losses
    assert words in loss.short[0].explanation


@pytest.mark.parametrize("mode", [None, "multi-node-multi-writer"])
def test_other_work_moves_without_its_delay(mode):
    outcome = what_if(baseline(mode=mode), [LoseNodes(nodes=("a1",))])
    assert outcome.safe
    assert [each.explanation for each in outcome.moved] == ["Lost with a1. Moves to a2."]
    assert not swept(baseline(mode=mode)).losses


def test_a_lack_of_room_is_not_blamed_on_the_block():
    (stranded,) = what_if(baseline(nodes=1), [LoseNodes(nodes=("a1",))]).stranded
    assert "0 of 1 placed" in stranded.explanation


def test_nothing_waits_for_a_node_that_is_removed_on_purpose():
    answer = removable(baseline(nodes=2, replace=False), LoseNodes(nodes=("a1",)))
    assert [each.node for each in answer.nodes] == ["a1"]
