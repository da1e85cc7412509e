"""The audit must notice each kind of damage."""

import pytest
from msgspec.structs import replace

from schedweb.control import models
from schedweb.control.selectors.invariants import cluster_faults, database_faults
from schedweb.control.services.nodes import node_drain, node_set_eligibility
from schedweb.control.store.save import as_json
from schedweb.domain.job import Port, UpdatePolicy
from tests.builders import group, job, node


@pytest.fixture
def busy(clock, main):
    main.add(node("a"), *(node(f"n{number}", status="down") for number in range(200)))
    main.run(job("web", group(count=2, memory=3000, ports=(Port("http"),))))
    main.run(job("stuck", group(memory=6000)))
    return main


def shrink_the_node():
    models.Node.objects.filter(name="a").update(data=as_json(node("a", memory=4000)))


def share_a_port():
    first, second = models.Allocation.objects.all()
    second.data = as_json(replace(second.value, resources=first.value.resources))
    second.save()


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (shrink_the_node, "overcommitted: 6,000 of 4,000 MB"),
        (share_a_port, "to 2 allocations"),
        (lambda: models.Allocation.objects.first().delete(), "web has work to do"),
        (lambda: models.Evaluation.objects.filter(status="blocked").delete(), "stuck waits"),
        (lambda: models.Waiting.objects.all().delete(), "nothing waits"),
        (lambda: models.DecisionRecord.objects.all().delete(), "lost its record"),
        (lambda: models.Blob.objects.all().delete(), "lost a part"),
        (lambda: models.JournalEntry.objects.latest("index").delete(), "journal and the rows"),
        (lambda: models.Job.objects.update(version=7), "disagree"),
        (lambda: models.Node.objects.update(modify_index=999), "newer than"),
    ],
)
def test_damage_is_reported(busy, damage, words):
    assert cluster_faults(busy.row) == []
    damage()
    assert words in "\n".join(cluster_faults(busy.row))


def test_pending_work_is_a_fault_only_once_it_is_overdue(clock, busy):
    busy.submit(job("new"))
    assert cluster_faults(busy.row) + database_faults() == []
    clock.advance(31)
    assert "still pending" in cluster_faults(busy.row)[0]


def test_batch_work_that_a_drain_stopped_is_not_taken_for_lost(main):
    main.add(node("a"))
    main.run(job("report", type="batch"))
    main.add(node("b"))
    main.call(node_drain, node_id="a", deadline=0)
    main.work()
    assert main.live("report") == []
    assert cluster_faults(main.row) == []


def test_a_node_that_turns_ineligible_beside_a_system_canary_is_no_fault(main):
    main.add(node("a"), node("b"))
    for image in "12":
        main.run(job("agent", group(image=image, update=UpdatePolicy(1, 50)), type="system"))
    main.call(node_set_eligibility, node_id="b", eligible=False)
    main.work()
    assert (main.placed_on("agent"), cluster_faults(main.row)) == (["a", "b"], [])
