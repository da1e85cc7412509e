"""Large work is decided in parts, and a long simulated rollout in few evaluations."""

import itertools
from types import SimpleNamespace

import pytest

from schedweb.domain.job import Gang, UpdatePolicy
from schedweb.engine import PartSize, evaluate, plan
from schedweb.engine.evaluation import rollout
from schedweb.engine.lifecycle import jobs
from schedweb.engine.placement import decision_context
from schedweb.explain.report import explain
from schedweb.explain.summary import summary
from tests.builders import cluster, group, job, key, live, node
from tests.engine.chance import act_as_machines

THREE = PartSize(placements=3, seconds=60)


def five_nodes(**policy):
    return cluster(*(node(f"n{number}") for number in range(5)), **policy)


def in_parts(simulation, submitted, size=THREE):
    """Each part's record."""
    simulation.apply(jobs.submit(simulation.snapshot, submitted, simulation.now))
    records = []
    while not records or records[-1].is_part:
        simulation.now += 1
        decision = evaluate(simulation.snapshot, submitted.key, simulation.now, part_size=size)
        simulation.apply(decision.change)
        records.append(decision.record)
    return records


def test_each_part_says_what_it_did_and_what_is_left():
    simulation = five_nodes()
    records = in_parts(simulation, job("web", group("a", 4), group("b", 3)))
    assert list(map(summary, records)) == [
        "web.a: 3 of 4 placed. Its next part takes up 1 more."
        " web.b: 0 of 3 placed. Its next part takes up 3 more.",
        "web.a: 4 of 4 placed. web.b: 2 of 3 placed. Its next part takes up 1 more.",
        "web.a: 4 of 4 placed, nothing to change. web.b: 3 of 3 placed.",
    ]
    assert [[g.updates.place for g in r.groups] for r in records] == [[3, 0], [1, 2], [0, 1]]
    assert len(live(simulation, "web")) == 7


def test_a_part_that_has_no_time_still_places_one():
    records = in_parts(five_nodes(), job("web", group(count=3)), PartSize(100, seconds=-1))
    assert [record.groups[0].placed for record in records] == [1, 2, 3]


def test_only_the_part_that_finds_no_node_says_so():
    simulation = five_nodes()
    first, last = in_parts(simulation, job("web", group(count=8, cpu=4000)))
    assert (first.fits, first.groups[0].unplaced) == (True, 0)
    assert (last.fits, last.groups[0].placed, last.groups[0].unplaced) == (False, 5, 3)
    assert simulation.snapshot.waiting[key("web")].groups[0].count == 3


@pytest.mark.parametrize("type", ["service", "system"])
def test_an_update_with_no_pace_replaces_all_in_parts(type):
    simulation, count = five_nodes(), 5 if type == "service" else 1
    simulation.submit(job("web", group(count=count), type=type))
    records = in_parts(simulation, job("web", group(count=count, image="2"), type=type))
    assert [(r.groups[0].updates.destructive, r.groups[0].placed) for r in records] == [
        (3, 5),
        (2, 5),
    ]
    assert [a.version for a in live(simulation, "web")] == [1] * 5


def test_a_system_jobs_deployment_does_not_succeed_at_its_first_part():
    simulation, agent = five_nodes(), job("web", group(update=UpdatePolicy()), type="system")
    simulation.apply(jobs.submit(simulation.snapshot, agent, simulation.now))
    first = evaluate(simulation.snapshot, agent.key, simulation.now, part_size=THREE)
    simulation.apply(first.change)
    assert summary(first.record) == (
        "web.app: on 3 of the 5 nodes that it should be on. Its next part takes up 2 more."
    )
    assert explain(first.record).groups[0].coverage is None
    assert simulation.snapshot.deployments[agent.key].status == "running"
    simulation.run()
    assert simulation.snapshot.deployments[agent.key].status == "successful"


@pytest.mark.parametrize(("count", "placed"), [(5, 5), (6, 0)])
def test_a_gang_is_never_divided(count, placed):
    simulation = five_nodes()
    gang = job("web", group(count=count, cpu=4000), type="batch", gang=Gang("hard"))
    assert len(in_parts(simulation, gang)) == 1
    assert len(live(simulation, "web")) == placed


def rolled(monkeypatch, evaluations, type, cpu):
    """Where twelve allocations are after an update, and how many decisions it took."""
    monkeypatch.setattr(rollout, "MOST_EVALUATIONS", evaluations)
    simulation = cluster(*(node(f"n{n:02}", cpu=1600 if n < 10 else 1000) for n in range(17)))

    def version(**asked):
        count = 12 if type == "service" else 1
        return job("web", group(count=count, update=UpdatePolicy(), **asked), type=type)

    simulation.submit(version(cpu=850))
    update = version(cpu=cpu, image="2")
    planned = plan(simulation.snapshot, update, simulation.now)
    assert planned.record.groups[0].updates.destructive == 1
    decisions = simulation.submit(update)
    waiting = simulation.snapshot.waiting.get(key("web"))
    places = [(a.index, a.node_id, a.version) for a in live(simulation, "web")]
    status = simulation.snapshot.deployments[key("web")].status
    return (places, status, waiting and waiting.groups), decisions


@pytest.mark.parametrize("type", ["service", "system"])
@pytest.mark.parametrize("cpu", [900, 1500], ids=["fits", "gets stuck"])
def test_steps_taken_together_end_as_steps_taken_alone_do(monkeypatch, type, cpu):
    alone, many = rolled(monkeypatch, 100, type, cpu)
    together, few = rolled(monkeypatch, 3, type, cpu)
    assert together == alone
    assert len(few) < len(many)
    steps = 4 if type == "service" else 6
    assert f"replacing {steps} in {steps} steps" in summary(few[1].record)


def test_where_machines_report_each_step_waits_for_them(monkeypatch):
    monkeypatch.setattr(rollout, "MOST_EVALUATIONS", 1)
    simulation = five_nodes(mode="reported")
    for image in "12":
        simulation.submit(job("web", group(count=5, image=image, update=UpdatePolicy())))
        for _ in range(2):
            act_as_machines(simulation)
            simulation.run()
    assert max(d.record.groups[0].updates.destructive for d in simulation.decisions) == 1


@pytest.mark.parametrize("readings", range(1, 6))
def test_a_deadline_that_passes_at_any_point_loses_no_placement(monkeypatch, readings):
    simulation, web = five_nodes(), job("web", group(count=20))
    simulation.apply(jobs.submit(simulation.snapshot, web, simulation.now))
    monkeypatch.setattr(
        decision_context, "time", SimpleNamespace(monotonic=itertools.count().__next__)
    )
    decision = evaluate(simulation.snapshot, web.key, 0, "", readings, PartSize(100, seconds=60))
    assert 0 < len(decision.placements) == 20 - decision.record.groups[0].postponed < 20
