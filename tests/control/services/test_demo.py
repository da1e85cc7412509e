import pytest
from django.conf import settings

from schedweb.advice.fork import Fork
from schedweb.advice.what_if.changes import LoseNodes
from schedweb.advice.what_if.outcome import what_if
from schedweb.control import clock, demo, models
from schedweb.control.demo import demo_install
from schedweb.control.selectors.evaluations import evaluation_record, record_fates
from schedweb.control.selectors.jobs import job_summaries
from schedweb.control.services.jobs import job_stop
from schedweb.control.services.origins import origins_of
from schedweb.control.store.snapshots import snapshot_of
from schedweb.explain.preemption import preemptions
from tests.builders import key

PLACED = {
    "node-exporter": (57, 57),
    "storefront": (12, 12),
    "queue-workers": (40, 40),
    "nightly-backup": (0, 0),
    "cache-shared": (5, 5),
    "cache-distinct": (3, 5),
    "inference": (6, 6),
    "notebook": (1, 1),
    "training": (0, 8),
    "spark-etl": (5, 7),
    "thumbnails": (2, 2),
    "fraud-scoring": (2, 2),
    "search": (0, 1),
    "log-archiver": (0, 2),
    "api": (3, 5),
    "orders-db": (2, 2),
}


def the_demo():
    return models.Cluster.objects.get(name="demo")


def placed():
    return {s.job.id: (s.placed, s.wanted) for s in job_summaries(the_demo())}


def first_evaluation(job_id):
    return models.Evaluation.objects.filter(job_id=job_id, status="complete").earliest("pk")


def test_every_example_job_is_in_the_demo():
    files = {path.name for path in settings.EXAMPLES_DIR.glob("*.nomad.hcl")}
    assert files == {f"{name}.nomad.hcl" for name in demo.JOBS}


def test_the_jobs_show_what_their_files_promise(db):
    assert demo_install()
    nodes = snapshot_of(the_demo()).nodes
    assert (len(nodes), len({node.datacenter for node in nodes})) == (60, 3)
    assert placed() == PLACED
    for job_id, words in {
        "node-exporter": "on 57 of 60 nodes",
        "api": "7 short of memory",
        "cache-distinct": "3 already holding this group (distinct_hosts)",
        "log-archiver": "49 fail ${meta.rak}",
        "search": "Kept out by reservation postgres-upgrade",
        "training": "The rest is held by notebook.jupyter. It holds 7 placeholders",
    }.items():
        assert words in first_evaluation(job_id).summary

    record = evaluation_record(first_evaluation("fraud-scoring"))
    accounts = preemptions(record, record.groups[0], record_fates(the_demo(), record))
    assert sorted((v.group, v.fate.state) for each in accounts for v in each.victims) == [
        ("executor", "waiting"),
        ("executor", "waiting"),
        ("resize", "moved"),
    ]
    assert "originator" in accounts[1].spared[0].text

    (origin,) = origins_of(cluster=the_demo(), user=None, keys=[key("spark-etl")]).values()
    (eviction,), (loss,) = origin.changes, origin.obstacles
    assert (eviction.job, eviction.count, loss.kind) == (key("fraud-scoring"), 2, "node-down")
    assert clock.now() - origin.since > 4 * 3600
    night = set(models.TimelineEntry.objects.values_list("kind", flat=True))
    assert night >= {"JobScaled", "DeploymentSuccessful", "NodeDown", "Preempted"}


def test_one_reservation_is_held_and_one_cannot_be(db):
    demo_install()
    held, stuck = (
        models.Reservation.objects.get(name=n) for n in ("postgres-upgrade", "large-model")
    )
    assert (held.phase, stuck.phase, stuck.value.attempts) == ("available", "pending", 1)
    assert stuck.message.startswith("0/60 nodes are available: 50 not in pool gpu, ")
    event = models.Event.objects.get(reservation="large-model")
    assert (event.reason, event.count) == ("FailedScheduling", 1)


def test_all_still_waits_a_week_later_and_the_gang_starts_once_the_notebook_stops(db, clock, work):
    demo_install()
    clock.advance(7 * 24 * 3600)
    work()
    assert placed().items() >= PLACED.items()
    short = {key(id) for id, (have, want) in PLACED.items() if have < want}
    assert snapshot_of(the_demo()).waiting.keys() >= short
    assert not models.Event.objects.filter(reason="DeploymentFailed").exists()
    job_stop(cluster=the_demo(), user=None, key=key("notebook"))
    work()
    assert placed()["training"] == (8, 8)


def test_it_is_added_once_and_alike_beside_a_running_worker(worker):
    assert demo_install()
    index = the_demo().index
    assert not demo_install()
    assert (the_demo().index, placed()) == (index, PLACED)


def test_an_interrupted_install_leaves_nothing_in_the_way_of_the_next(db, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(demo, "EVENING_JOBS", ("storefront", "no-such-file"))
        with pytest.raises(FileNotFoundError):
            demo_install()
    assert not models.Cluster.objects.exists()
    assert demo_install()
    assert placed() == PLACED


@pytest.mark.slow
def test_the_database_moves_within_its_zone_and_is_stranded_without_it(db):
    demo_install()
    snapshot = snapshot_of(the_demo())
    (in_west,) = (a for a in snapshot.allocations_of(key("orders-db")).values() if a.index == 1)

    def stranded(step):
        outcome = what_if(Fork.at_rest(snapshot, clock.now()), [step])
        return [e.allocation for e in outcome.stranded if e.allocation.startswith("orders-db")]

    assert stranded(LoseNodes(nodes=(in_west.node_id,))) == []
    assert stranded(LoseNodes(datacenter="west")) == ["orders-db.db[1]"]
