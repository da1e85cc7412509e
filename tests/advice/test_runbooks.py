"""Runbooks as they are written and followed. `conformance.runbooks` runs them on a real Nomad."""

import subprocess

import msgspec
import pytest
from msgspec.structs import replace

from conformance.runbooks.trials import planned_waves
from schedweb.advice.fixes.search import find_fixes
from schedweb.advice.fork import Fork
from schedweb.advice.moves.room import make_room
from schedweb.advice.runbooks.fixes import fix_runbook
from schedweb.advice.runbooks.moves import moves_runbook
from schedweb.advice.runbooks.progress import follow
from schedweb.advice.runbooks.runbook import Runbook
from schedweb.advice.runbooks.script import opening, script
from schedweb.advice.waves.question import Maintenance
from schedweb.domain.errors import Conflict, Refused
from schedweb.domain.node import LastDrain
from schedweb.engine import Change, decide_move, nodes
from schedweb.jobspec import job_source, read_job
from tests.api.calling import job_file
from tests.builders import NOW, cluster, distinct_hosts, group, job, key, live, node

HOSTILE = 'x\'; echo broke\necho "broke" $(echo broke) `echo broke` \\'


def rest_of(simulation):
    return Fork.at_rest(simulation.snapshot, NOW).branch()


def followed(runbook, simulation):
    return follow(runbook, simulation.snapshot, NOW, rest_of(simulation))


def scattered(small="small"):
    """Moving one of `small` lets big start. Node c could take it too, and d could not."""
    sizes = {"a": 8192, "b": 8192, "c": 4000, "d": 1000}
    simulation = cluster(
        *(node(name, memory=size) for name, size in sizes.items()), strategy="spread"
    )
    simulation.submit(job(small, group(count=2, memory=3000)))
    simulation.submit(job("big", group(memory=8000)))
    rest = rest_of(simulation)
    proposal = make_room(simulation.snapshot, rest, key("big")).proposal
    return simulation, moves_runbook(simulation.snapshot, rest, proposal)


def calls(runbook, *functions):
    """The arguments that the shell hands to those functions when it runs the steps."""
    stubs = "".join(f'{name}() {{ printf "%s\\0" "$@"; }}\n' for name in functions)
    text = script(runbook).removesuffix("main\n") + f"{stubs}tmp=.\nsteps\n"
    done = subprocess.run(["sh"], input=text, text=True, capture_output=True, check=True)
    assert not done.stderr
    return [each for each in done.stdout.split("\0") if each]


def test_a_move_closes_only_the_nodes_that_could_take_it():
    _, runbook = scattered()
    (move,) = runbook.steps
    assert {move.source, move.destination, *move.rivals} == {"a", "b", "c"}
    assert "up to 1 other node that could take it" in runbook.notes[0]
    assert msgspec.json.decode(msgspec.json.encode(runbook), type=Runbook) == runbook


@pytest.mark.process
def test_a_name_stays_text_in_the_script():
    _, runbook = scattered(HOSTILE)
    group_name, *_, goal, placed = calls(runbook, "move", "release_all", "await_placed")
    assert group_name.startswith("default/x%27%3B+echo+broke%0A")
    assert (goal, placed) == ("default/big", "1")


@pytest.mark.process
def test_a_fix_is_submitted_as_edited_with_its_variables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = f'variable "v" {{}}\n# {HOSTILE.replace(chr(10), " ")}\n{job_file("big", memory=9000)}'
    simulation = cluster(node("a"))
    simulation.submit(read_job(job_source(text, variables={"v": HOSTILE})).job)
    stored = simulation.snapshot.job(key("big"))
    found = find_fixes(rest_of(simulation), stored, is_stored=True)
    smaller = found.fixes[0]
    runbook = fix_runbook(simulation.snapshot, stored, found, smaller.change)
    arguments = calls(runbook, "start_fix", "submit", "keep_fix", "await_placed")
    assert arguments == ["default", "big", "0", f"-var=v={HOSTILE}", "default/big", "1"]
    assert (tmp_path / "job").read_text() == smaller.hcl + "\n"

    assert [step.state for step in followed(runbook, simulation).steps] == ["waiting"]
    simulation.submit(read_job(runbook.steps[0].source).job)
    assert followed(runbook, simulation).finished
    with pytest.raises(Conflict, match="not among the fixes now"):
        fix_runbook(simulation.snapshot, stored, found, "memory = 1")
    adding = replace(smaller, kind="add_nodes", hcl=None, what_if=[{"kind": "add"}])
    with pytest.raises(Refused, match="No nomad command"):
        fix_runbook(simulation.snapshot, stored, replace(found, fixes=[adding]), adding.change)


def test_moves_are_followed_through_the_scripts_own_changes():
    simulation, runbook = scattered()
    (move,) = runbook.steps
    for id in (move.source, *move.rivals):
        simulation.apply(nodes.set_eligibility(simulation.snapshot, id, False))
    assert followed(runbook, simulation).summary == (
        "Steps done: 0 of 1. The rest was played again, and is still safe."
    )
    (old,) = (a for a in live(simulation, "small") if a.node_id == move.source)
    simulation.apply(
        decide_move(simulation.snapshot, old.job, old.id, move.destination, NOW).change
    )
    progress = followed(runbook, simulation)
    assert (progress.done, progress.safe, progress.finished) == (1, True, False)
    simulation.apply(nodes.set_eligibility(simulation.snapshot, move.source, True))
    simulation.run()
    assert followed(runbook, simulation).finished


def test_a_destination_that_someone_else_closes_makes_the_rest_unsafe():
    simulation, runbook = scattered()
    to = runbook.steps[0].destination
    simulation.apply(nodes.set_eligibility(simulation.snapshot, to, False))
    progress = followed(runbook, simulation)
    assert (progress.safe, progress.changes) == (False, [f"{to} is ineligible"])
    assert follow(runbook, simulation.snapshot, NOW, "It is late.").safe is None


def test_waves_are_followed_by_their_marks_and_played_again():
    simulation = cluster(*(node(name) for name in "abc"))
    simulation.submit(job("web", group(count=2, memory=3000, constraints=(distinct_hosts(),))))
    _, runbook = planned_waves(rest_of(simulation), Maintenance())
    assert not any(step.moves for step in runbook.steps)
    (first,) = runbook.steps[0].nodes
    simulation.apply(nodes.drain(simulation.snapshot, first, NOW, None))
    simulation.run()

    def mark(message, **state):
        drain = LastDrain(NOW, NOW, message=message)
        simulation.apply(
            Change.of(replace(simulation.snapshot.node(first), last_drain=drain, **state))
        )
        return followed(runbook, simulation)

    rebooting = mark(runbook.mark, status="down")
    assert (rebooting.steps[0].state, rebooting.tone) == ("under way", "good")
    assert mark(f"{runbook.mark}-patched", status="ready", eligible=True).done == 1
    simulation.submit(job("late", group(memory=8000)))
    progress = followed(runbook, simulation)
    assert (progress.safe, progress.changes) == (False, ["late is new"])
    assert "The rest is no longer safe. In wave 2, web.app has an outage." in progress.summary


@pytest.mark.parametrize("priority", [50, 55])  # Nomad may decide about the lower first
def test_a_wave_is_steered_where_other_placements_would_strand_work(priority):
    simulation = cluster(node("old"))
    simulation.submit(job("a-small", group(memory=2000)))
    simulation.submit(job("b-large", group(memory=6000), priority=priority))
    simulation.apply(Change.of(node("narrow", memory=2000), node("wide", memory=6000)))
    _, runbook = planned_waves(rest_of(simulation), Maintenance(nodes=("old",)))
    (wave,) = runbook.steps
    assert {move.name: move.destination for move in wave.moves} == {
        "a-small.app[0]": "narrow",
        "b-large.app[0]": "wide",
    }
    assert "Room may be too short" in opening(runbook)
