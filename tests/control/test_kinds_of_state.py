"""Every kind of state takes every way in and out of the database. A new kind needs a sample."""

import io

import pytest
from msgspec.structs import replace

from schedweb.control import models
from schedweb.control.services import clusters, transfer
from schedweb.control.services.retention import DAY, cluster_prune
from schedweb.control.store.load import load_since, load_with_history
from schedweb.control.store.snapshots import load_afresh, snapshot_of
from schedweb.control.store.tables import TABLES
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.allocation import Allocation, Resources
from schedweb.domain.deployment import Deployment, Progress
from schedweb.domain.namespace import Namespace, NodePool, Permitted
from schedweb.domain.queue import Waiting, WaitingGroup
from schedweb.domain.reservation import Hold, Reservation
from schedweb.domain.volume import Claim, Volume
from schedweb.engine.lifecycle import timers
from schedweb.engine.operations.effects import Applied
from schedweb.engine.state import kinds
from schedweb.engine.state.change import Change
from schedweb.engine.state.kinds import KINDS
from schedweb.engine.state.snapshot import Snapshot
from schedweb.formats.folder import read_folder, write_folder
from schedweb.site.backup.restore import backup_restore
from schedweb.site.backup.save import backup_save
from tests.builders import NOW, node
from tests.jobspec.helpers import job_of
from tests.shipping.databases import database_at

ROOM = Resources(100, 300, 300)
WEB = job_of(group="count = 2")

# Live values that fit together, by the name of their kind.
SAMPLES = {
    "nodes": node("a", meta={"rack": "r1"}),
    "jobs": WEB,
    "allocations": Allocation("one", WEB.key, "app", 0, "a", ROOM, status="running", healthy=True),
    "deployments": Deployment("first", WEB.key, 0, NOW, {"app": Progress(2)}, "successful"),
    "reservations": Reservation("spare", 100, 300).holding((Hold("hold", "a", ROOM),)),
    "waiting": Waiting(WEB.key, 50, NOW, NOW, "attempt", (WaitingGroup("app", 1),), ("node",)),
    "volumes": Volume("db", plugin="ebs", claims=(Claim("one", WEB.key, "a"),)),
    "namespaces": Namespace("prod", drivers=Permitted(denied=("exec",))),
    "pools": NodePool("gpu", strategy="spread"),
}
# For each kind that has `is_live`, its sample once that has ended.
ENDED = {
    "allocations": replace(SAMPLES["allocations"], status="complete", retired=True),
    "reservations": replace(SAMPLES["reservations"], phase="failed", holds=()),
}


def each(some):
    return pytest.mark.parametrize("kind", some, ids=lambda kind: kind.name)


def store(cluster, change):
    """Save exactly that change, without its effects, and give the cluster's new row."""
    with cluster_write(cluster, None) as write:
        write.accept(Applied(write.snapshot.apply(change), change, None))
    return write.cluster


def assert_holds_the_samples(cluster):
    snapshot = load_afresh(cluster)
    assert {kind.name: list(snapshot.values(kind)) for kind in KINDS} == {
        name: [sample] for name, sample in SAMPLES.items()
    }


@pytest.fixture
def filled(reported, clock):
    clock.now = NOW
    return store(reported, Change.of(*SAMPLES.values()))


def test_every_kind_has_a_table_and_samples():
    assert [table.kind for table in TABLES] == list(KINDS)
    assert {k.name: k.type for k in KINDS} == {name: type(v) for name, v in SAMPLES.items()}
    assert {kind.name for kind in KINDS if kind.is_live} == ENDED.keys()


def test_every_kind_is_saved_and_loaded_whole_or_since_an_index(filled):
    assert_holds_the_samples(filled)
    assert load_afresh(filled) == snapshot_of(filled)
    assert Snapshot().apply(load_since(filled, -1)) == snapshot_of(filled)


def test_every_kind_is_forked(filled):
    assert_holds_the_samples(clusters.cluster_fork(cluster=filled, user=None))


def test_every_kind_is_exported_and_imported(filled, tmp_path):
    write_folder(tmp_path, transfer.cluster_export(cluster=filled, user=None))
    contents = read_folder(tmp_path)
    assert contents.change == load_with_history(filled)
    copy = load_afresh(transfer.cluster_import(user=None, name="copy", contents=contents))
    for kind in KINDS:  # an import explains its waiting work anew, so only the keys are the same
        assert list(map(kind.key, copy.values(kind))) == [kind.key(SAMPLES[kind.name])]


@pytest.mark.slow
def test_every_kind_is_backed_up_and_restored(filled, tmp_path):
    backup_save(backup := io.BytesIO())
    with database_at(tmp_path / "restored.sqlite3"):
        backup_restore(io.BytesIO(backup.getvalue()), replace=False)
        assert_holds_the_samples(models.Cluster.objects.get())


@each([kind for kind in KINDS if kind.removable])
def test_a_removal_reaches_the_rows_and_other_processes(filled, kind):
    before, change = snapshot_of(filled), Change()
    change.remove(kind, (kind.job or kind.key)(SAMPLES[kind.name]))
    after = store(filled, change)
    assert load_with_history(after).written(kind) == []
    assert list(snapshot_of(after).values(kind)) == []
    assert before.apply(load_since(after, filled.index)) == load_afresh(after) == snapshot_of(after)
    assert not before.agrees_with(snapshot_of(after), Change.of(SAMPLES[kind.name]))


@each([kind for kind in KINDS if kind.is_live])
def test_what_has_ended_is_exported_until_it_is_pruned_but_not_loaded_or_forked(
    filled, clock, kind
):
    after = store(filled, Change.of(ENDED[kind.name]))
    assert list(snapshot_of(after).values(kind)) == list(load_afresh(after).values(kind)) == []
    assert load_with_history(after).written(kind) == [ENDED[kind.name]]
    assert load_with_history(clusters.cluster_fork(cluster=after, user=None)).written(kind) == []
    clock.advance(8 * DAY)
    cluster_prune(after)
    assert load_with_history(after).written(kind) == []


def test_nothing_live_is_pruned(filled, clock):
    clock.advance(8 * DAY)
    cluster_prune(filled)
    assert_holds_the_samples(filled)


@each(KINDS)
def test_a_timer_is_cleared_or_wakes_its_work(kind):
    snapshot = Snapshot().apply(Change.of(*SAMPLES.values()))
    for time in kind.times(SAMPLES[kind.name]):
        assert timers.next_due(snapshot) <= time
        change = timers.tick(snapshot, time)
        still_due = any(kind.is_due(each, time) for each in snapshot.apply(change).values(kind))
        assert not still_due or (kind is kinds.WAITING and change.triggers)
