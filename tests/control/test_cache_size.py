"""The snapshots that a process keeps are bounded by their memory, not by their number."""

import random
import tracemalloc

import pytest

from schedweb.control.services.clusters import cluster_create
from schedweb.control.store import snapshots
from schedweb.control.store.footprint import megabytes_of
from tests.builders import group, job, node


@pytest.fixture
def loads(monkeypatch):
    """The name of each cluster that is read from the database."""
    names, load = [], snapshots.load_all
    monkeypatch.setattr(snapshots, "load_all", lambda row: names.append(row.name) or load(row))
    monkeypatch.setattr(snapshots, "_megabytes", {})
    monkeypatch.setattr(snapshots, "megabytes_of", lambda _: 1)
    monkeypatch.setattr(snapshots, "random", random.Random(1))
    return names


@pytest.mark.parametrize(("megabytes", "least", "most"), [(70, 0, 0), (66, 4, 23), (0.5, 70, 70)])
@pytest.mark.slow
def test_clusters_used_in_turn_miss_about_as_often_as_memory_is_short(
    db, settings, loads, megabytes, least, most
):
    settings.CACHE_MB = megabytes
    clusters = [cluster_create(user=None, name=f"c{n}", settings={}) for n in range(70)]
    for _ in range(2):
        loads.clear()
        for cluster in clusters:
            snapshots.snapshot_of(cluster)
    assert least <= len(loads) <= most

    loads.clear()
    snapshots.snapshot_of(clusters[-1])
    assert not loads


def test_the_estimate_is_near_what_a_snapshot_takes(main):
    main.add(*(node(f"n{number}") for number in range(50)))
    main.run(job("web", group(count=200, cpu=10, memory=10)))
    row = main.row
    snapshots.load_afresh(row)
    tracemalloc.start()
    try:
        snapshot = snapshots.load_afresh(row)
        taken = tracemalloc.get_traced_memory()[0] / 2**20
    finally:
        tracemalloc.stop()
    assert taken / 1.5 < megabytes_of(snapshot) < taken * 1.5
