"""Clusters, mirrors and sweeps are leased by the same rules."""

import pytest

from schedweb.control.models import Cluster, Mirror, Sweep
from schedweb.control.store.lease import Lease


@pytest.fixture(params=[Cluster, Mirror, Sweep])
def take(request, main, clock):
    sweep = {"created_at": 0, "attended_at": 0, "first_index": 0, "last_index": 0}
    rows = {
        Cluster: main.row,
        Mirror: Mirror.objects.create(cluster=main.row),
        Sweep: Sweep.objects.create(cluster=main.row, **sweep),
    }
    return lambda: Lease.take(request.param, rows[request.param].pk, hung_after=60)


def test_a_row_has_one_holder_until_it_is_released(take):
    with take().held():
        assert take() is None
    assert not take().was_abandoned


def test_a_holder_that_was_replaced_can_neither_write_nor_renew_nor_release(take, clock, settings):
    old = take()
    clock.advance(settings.LEASE_SECONDS)
    new = take()
    assert new.was_abandoned
    assert not old.row.exists()
    assert not old.renew()
    old.release()
    assert new.row.exists()


def test_a_lease_is_renewed_only_while_the_work_makes_progress(take, clock):
    lease = take()
    clock.advance(50)
    lease.note_progress()
    clock.advance(50)
    assert lease.renew()
    assert take() is None
    clock.advance(50)
    assert not lease.renew()
    assert take()
