"""Jobs, nodes, allocations and clusters, through their services."""

import secrets

import pytest
from django.db import OperationalError, connection

from schedweb.control import models
from schedweb.control.models import Event
from schedweb.control.selectors.clusters import cluster_after, cluster_for_region
from schedweb.control.selectors.evaluations import evaluation_record, record_fates, record_get
from schedweb.control.selectors.invariants import cluster_faults, database_faults
from schedweb.control.selectors.jobs import job_summary, job_versions
from schedweb.control.services import (
    allocations,
    clusters,
    deployments,
    heartbeats,
    jobs,
    launches,
    nodes,
)
from schedweb.control.store import sql
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.errors import Conflict, NotFound, Refused
from schedweb.domain.job import JobKey, Parameterized, UpdatePolicy
from schedweb.engine.state.change import Change
from schedweb.formats.inventory import read_inventory
from tests.builders import group, job, key, node


def test_the_audit_trail_names_the_version_and_the_namespace(main):
    main.add(node("a"), node("b"))
    for count in (2, 1, 1):
        main.run(job("web", group(count=count), namespace="shop"))
    (allocation,) = (
        a for a in main.snapshot.allocations_of(JobKey("shop", "web")).values() if a.live
    )
    other = "b" if allocation.node_id == "a" else "a"
    main.call(allocations.allocations_move, moves=[(allocation.id, other)])
    entries = models.AuditEntry.objects.filter(target="shop/web").order_by("pk")
    assert [entry.detail for entry in entries] == [
        *("version 0", "version 1", "version 1, unchanged"),
        f"{allocation.name} to {other}",
    ]


def test_each_submission_is_a_version_with_its_author(main, operator):
    for count in (1, 2):
        main.call(jobs.job_submit, user=operator, job=job("web", group(count=count)))
    versions = job_versions(main.row, key("web"))
    assert [(v.version, v.value.groups[0].count, v.submitted_by) for v in versions] == [
        (1, 2, "operator"),
        (0, 1, "operator"),
    ]
    entry = models.AuditEntry.objects.latest("pk")
    assert (entry.username, entry.cluster_name, str(entry)) == (
        "operator",
        "main",
        "job.submit web",
    )


def test_submitting_over_someone_elses_version_is_a_conflict(main):
    main.submit(job("web"))
    main.call(jobs.job_submit, job=job("web", priority=60), expected_version=0)
    with pytest.raises(Conflict):
        main.call(jobs.job_submit, job=job("web", priority=70), expected_version=0)
    assert models.Job.objects.get().priority == 60


def test_scale_revert_stop_and_purge(main):
    main.add(node("a"))
    main.run(job("web"))
    for service, arguments, live in (
        (jobs.job_scale, {"group": "app", "count": 3}, 3),
        (jobs.job_revert, {"version": 0}, 1),
        (jobs.job_stop, {}, 0),
    ):
        main.call(service, key=key("web"), **arguments)
        main.work()
        assert len(main.live("web")) == live
    assert job_summary(main.row, key("web")).status == "dead"
    main.call(jobs.job_purge, key=key("web"))
    assert not models.JobVersion.objects.exists()
    with pytest.raises(NotFound):
        job_summary(main.row, key("web"))


def test_a_dry_run_has_a_time_limit(main, settings):
    settings.PLAN_SECONDS = 1e-9
    main.add(node("a"))
    with pytest.raises(Refused, match="could not be worked out within"):
        main.call(jobs.job_plan, job=job("web", group(count=20)))


def test_a_dispatch_answers_with_its_child(main):
    main.submit(job("encode", type="batch", parameterized=Parameterized(meta_required=("film",))))
    outcome = main.call(launches.job_dispatch, key=key("encode"), meta={"film": "a"})
    assert outcome.job.parent_id == "encode"
    assert main.evaluation(outcome.evaluation_id).job_id == outcome.job.id


def test_a_summary_is_honest_about_what_is_missing(main):
    main.add(node("a"))
    main.run(job("web", group(count=3, memory=4000)))
    summary = job_summary(main.row, key("web"))
    assert (summary.placed, summary.wanted, summary.queued) == (2, 3, 1)


@pytest.mark.parametrize("name", ["a\0b", "x" * 2000])
def test_a_name_that_a_database_could_not_keep_is_refused(main, name):
    with pytest.raises(Refused, match="The name"):
        main.submit(job(name))
    assert main.snapshot.jobs == {}


def test_promoting_names_the_deployment_that_was_seen(main):
    main.add(node("a"))
    update = UpdatePolicy(canary=1)
    first = main.run(job("web", group(update=update))).deployment_id
    second = main.run(job("web", group(update=update, image="2"))).deployment_id
    with pytest.raises(Conflict):
        main.call(deployments.deployment_promote, key=key("web"), deployment_id=first)
    main.call(deployments.deployment_promote, key=key("web"), deployment_id=second)
    main.work()
    assert [allocation.version for allocation in main.live("web")] == [1]


def test_an_import_can_be_previewed_and_updates_known_nodes(main):
    main.call(nodes.nodes_import, inventory=read_inventory(b"name,cpu,memory\na,4000,8192\n"))
    inventory = read_inventory(b"name,cpu,memory\na,4000,16384\nb,4000,8192\n")
    preview = main.call(nodes.nodes_preview, inventory=inventory)
    assert (len(preview.added), len(preview.changed), len(main.snapshot.nodes)) == (1, 1, 1)
    main.call(nodes.nodes_import, inventory=inventory)
    assert [(n.name, n.memory) for n in main.snapshot.nodes] == [("a", 16384), ("b", 8192)]


def test_an_allocation_keeps_the_name_of_a_node_that_is_removed(main):
    main.add(node("a"))
    main.run(job("web"))
    main.call(nodes.node_set_status, node_id="a", status="down")
    main.call(nodes.node_remove, node_id="a")
    main.work()
    assert [(a.node_name, a.value.live) for a in models.Allocation.objects.all()] == [("a", False)]


def test_a_repeated_report_changes_nothing(metal):
    metal.add(node("a"))
    metal.run(job("once", type="batch"))
    report = {"allocation_id": metal.live("once")[0].id, "status": "complete"}
    index = metal.call(allocations.allocation_report, **report).index
    assert metal.call(allocations.allocation_report, **report).index == index


def test_moves_are_all_or_none(main):
    main.add(node("a"))
    main.run(job("web", group(count=2)))
    main.add(node("b"), node("tiny", memory=10))
    first, second = (allocation.id for allocation in main.live("web"))
    with pytest.raises(Refused):
        main.call(allocations.allocations_move, moves=[(first, "b"), (second, "tiny")])
    assert main.placed_on("web") == ["a", "a"]
    main.call(allocations.allocations_move, moves=[(first, "b")])
    assert main.placed_on("web") == ["a", "b"]


def test_an_eviction_commits_with_its_placement_and_its_victim_is_followed(main):
    main.call(clusters.cluster_update, settings={"preempt": ["service"]})
    main.add(node("a"))
    main.run(job("lowly", group(memory=6000), priority=10))
    (victim,) = main.live("lowly")
    evaluation = main.run(job("urgent", group(memory=6000), priority=90))
    assert (evaluation.placements, evaluation.evictions) == (1, 1)
    record = evaluation_record(evaluation)
    assert record_fates(main.row, record)[victim.id].state == "waiting"
    assert Event.objects.filter(allocation_id=victim.id).exists()

    main.add(node("b"))
    main.work()
    assert record_fates(main.row, record)[victim.id].node == "b"


def test_repeated_events_are_folded_into_a_count(clock, main):
    main.add(node("a"))
    for status in ("down", "ready") * 3:
        clock.advance(1)
        main.call(nodes.node_set_status, node_id="a", status=status)
    down = Event.objects.get(node_id="a", type="Warning")
    assert (down.count, down.last_at - down.first_at) == (3, 4)


def test_records_share_their_blobs(main):
    main.add(*(node(f"n{number}") for number in range(300)))
    main.run(job("one"))
    blobs = models.Blob.objects.count()
    main.run(job("two"))
    assert models.Blob.objects.count() == blobs > 0


def test_the_first_cluster_is_the_default_and_the_mark_moves(main, metal):
    assert cluster_for_region(None, "global").name == "main"
    metal.call(clusters.cluster_update, settings={"is_default": True})
    assert cluster_for_region(None, "").name == "metal"
    metal.call(clusters.cluster_delete)
    assert cluster_for_region(None, "").name == "main"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"strategy": "best"}, "strategy"),
        ({"priority_gap": 0}, "from 1 to 100"),
        ({"retention_days": float("nan")}, "retention_days"),
        ({"heartbeat_ttl": "soon"}, "heartbeat_ttl"),
        ({"colour": "red"}, "no setting"),
        ({"mode": "mirror"}, "cannot become"),
    ],
)
def test_a_bad_setting_is_named(main, settings, words):
    with pytest.raises(Refused, match=words):
        main.call(clusters.cluster_update, settings=settings)


@pytest.mark.parametrize(("name", "error"), [("main", Conflict), ("a/b", Refused), ("", Refused)])
def test_a_clusters_name_is_plain_and_unique(main, name, error):
    with pytest.raises(error):
        clusters.cluster_create(user=None, name=name)


def test_deleting_a_cluster_leaves_only_its_audit_trail(main):
    main.add(node("a"))
    main.run(job("web", group(count=40)))
    main.call(clusters.cluster_delete)
    for model in (models.Node, models.Allocation, models.Evaluation, models.Event, models.Blob):
        assert not model.objects.exists()
    assert models.AuditEntry.objects.latest("pk").action == "cluster.delete"


def test_a_fork_is_simulated_independent_and_explained(metal, drive):
    metal.add(node("a"))
    metal.run(job("web", group(count=2, memory=6000)))
    fork = drive(metal.call(clusters.cluster_fork, name="copy"))
    (allocation,) = fork.live("web")
    assert (fork.row.mode, allocation.status) == ("simulated", "running")
    assert record_get(fork.row, allocation.evaluation_id).groups[0].placed == 1

    fork.add(node("b"))
    fork.work()
    assert (fork.placed_on("web"), metal.placed_on("web")) == (["a", "b"], ["a"])
    assert cluster_faults(fork.row) == []


def test_a_mirror_refuses_writes_but_plans_and_forks(db, drive):
    mirror = drive(clusters.cluster_create(user=None, name="prod", settings={"mode": "mirror"}))
    with cluster_write(mirror.row, None, allow_mirror=True) as write:
        write.apply(Change.of(node("a")))
    for service, arguments in (
        (jobs.job_submit, {"job": job("web")}),
        (heartbeats.node_heartbeat, {"node_id": "a"}),
        (nodes.node_remove, {"node_id": "a"}),
        (clusters.cluster_update, {"settings": {"mode": "simulated"}}),
    ):
        with pytest.raises(Refused, match="read-only"):
            mirror.call(service, **arguments)
    assert mirror.call(jobs.job_plan, job=job("web")).decision.record.fits
    assert drive(mirror.call(clusters.cluster_fork, name="copy")).run(job("web")).fits


def test_waiting_for_a_newer_index_ends_with_a_write_or_with_its_time(main):
    stale = main.row
    assert cluster_after(stale, stale.index, 0.01).index == stale.index
    main.add(node("a"))
    assert cluster_after(stale, stale.index, 30).index == stale.index + 1


def test_a_full_disk_refuses_the_write_and_leaves_the_database_whole(main):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite can be given a size limit")
    main.add(node("a"))
    ((pages,),), ((most,),) = sql.fetch("PRAGMA page_count"), sql.fetch("PRAGMA max_page_count")
    ((free,),), ((size,),) = sql.fetch("PRAGMA freelist_count"), sql.fetch("PRAGMA page_size")
    incompressible = secrets.token_hex((free + 10) * size)
    sql.fetch(f"PRAGMA max_page_count = {pages}")
    try:
        with pytest.raises(OperationalError, match="disk is full"):
            main.submit(job("huge", document=incompressible))
    finally:
        sql.fetch(f"PRAGMA max_page_count = {most}")
    assert main.run(job("web")).fits
    assert list(main.snapshot.jobs) == [key("web")]
    assert cluster_faults(main.row) + database_faults() == []
