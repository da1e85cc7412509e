from schedweb.control import models
from schedweb.control.selectors.allocation_history import allocation_history
from schedweb.control.selectors.evaluations import record_get
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.services import allocations, launches, nodes, retention
from schedweb.control.services.retention import DAY, prune_everything
from schedweb.domain.job import Parameterized
from tests.builders import group, job, key, node

GROWING = (
    *(models.Allocation, models.Evaluation, models.DecisionRecord, models.Blob, models.Event),
    *(models.JobVersion, models.Tombstone),
)


def test_storage_levels_off_while_a_live_allocation_keeps_its_explanation(clock, main):
    main.add(*(node(f"n{number}") for number in range(200)))
    main.run(job("old"))
    sizes = []
    for week in range(4):
        main.add(node(f"passing-{week}"))
        main.run(job("churn", group(count=3, image=str(week))))
        main.call(nodes.node_remove, node_id=f"passing-{week}")
        main.work()
        clock.advance(8 * DAY)
        prune_everything()
        sizes.append([model.objects.count() for model in GROWING])
    assert sizes[-1] == sizes[-2]
    assert record_get(main.row, main.live("old")[0].evaluation_id).groups[0].placed == 1
    assert cluster_faults(main.row) == []


def test_a_victim_that_still_waits_keeps_the_account_of_its_eviction(clock, main):
    main.add(node("a"))
    main.run(job("low", group(memory=8000), priority=10))
    for image in "12":
        main.run(job("agent", group(image=image), type="system"))
    clock.advance(8 * DAY)
    prune_everything()
    victim = models.Allocation.objects.get(job_id="low")
    assert allocation_history(main.row, victim).eviction


def test_nothing_recent_is_pruned(clock, main):
    main.add(node("a"))
    for image in "12":
        main.run(job("web", group(image=image)))
    before = [model.objects.count() for model in GROWING]
    clock.advance(6 * DAY)
    prune_everything()
    assert [model.objects.count() for model in GROWING] == before


def test_finished_launches_go_but_running_ones_and_written_jobs_stay(clock, metal):
    metal.add(node("a"))
    metal.submit(job("encode", type="batch", parameterized=Parameterized()))
    done, busy = (metal.call(launches.job_dispatch, key=key("encode"), meta={}).job for _ in "12")
    metal.work()
    report = {"allocation_id": metal.live(done.id)[0].id, "status": "complete"}
    metal.call(allocations.allocation_report, **report)
    metal.work()
    for _ in range(2):
        clock.advance(8 * DAY)
        prune_everything()
        metal.work()
    assert set(metal.snapshot.jobs) == {key("encode"), busy.key}
    assert models.Allocation.objects.get().job_id == busy.id


def test_the_audit_trail_has_its_own_limit(clock, main, settings):
    clock.advance(30 * DAY)
    prune_everything()
    assert models.AuditEntry.objects.exists()
    settings.AUDIT_DAYS = 29
    prune_everything()
    assert not models.AuditEntry.objects.exists()


def test_a_cluster_that_cannot_be_pruned_does_not_keep_the_others_from_it(
    main, metal, monkeypatch, caplog
):
    reached = []

    def crash(cluster):
        reached.append(cluster.name)
        raise ValueError("damaged")

    monkeypatch.setattr(retention, "cluster_prune", crash)
    prune_everything()
    assert reached == ["main", "metal"]
    assert "damaged" in caplog.text
