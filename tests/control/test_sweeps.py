"""Sweeps as stored, background work."""

import pytest

from schedweb.control.access import Forbidden
from schedweb.control.models import Sweep
from schedweb.control.services import sweep_work, sweeps
from schedweb.control.services.retention import DAY, cluster_prune
from schedweb.control.services.sweep_work import sweeps_work
from schedweb.control.store.lease import Lease
from schedweb.domain.errors import Conflict
from tests.builders import distinct_hosts, group, job, node


class Killed(BaseException):
    """Nothing that the worker could catch and note."""


@pytest.fixture
def tight(main, clock):
    """Each of four nodes is needed."""
    main.add(*(node(name, meta={"rack": "r1"}) for name in "abcd"))
    main.run(job("web", group(count=4, constraints=(distinct_hosts(),))))
    return main


@pytest.fixture
def started(tight):
    return tight.call(sweeps.sweep_start, attribute="node")


@pytest.fixture
def after_each_loss(monkeypatch):
    """Have something happen once the worker has stored so many losses."""

    def arrange(tried, happen):
        real = sweep_work.sweep

        def interrupted(rest, findings):
            for later in real(rest, findings):
                yield later
                if later.tried == tried:
                    happen()

        monkeypatch.setattr(sweep_work, "sweep", interrupted)
        monkeypatch.setattr(sweep_work, "REPORT_SECONDS", -1)
        return lambda: monkeypatch.setattr(sweep_work, "sweep", real)

    return arrange


def now(sweep):
    row = Sweep.objects.get(pk=sweep.pk)
    return row.status, row.findings.tried, row.findings.harmful


def die():
    raise Killed


def test_a_sweep_is_done_in_turns_and_leaves_the_cluster_alone(tight, started, monkeypatch):
    index = tight.row.index
    monkeypatch.setattr(sweep_work, "TURN_SECONDS", 0)
    monkeypatch.setattr(sweep_work, "REPORT_SECONDS", 0)
    assert now(started) == ("queued", 0, 0)
    sweeps_work()
    assert now(started) == ("running", 1, 1)
    for _ in range(4):
        sweeps_work()
    assert now(started) == ("complete", 4, 4)
    assert tight.row.index == index


def test_a_cancelled_sweep_stops_and_keeps_its_findings(tight, started, after_each_loss):
    after_each_loss(2, lambda: tight.call(sweeps.sweep_cancel, id=started.pk))
    sweeps_work()
    sweeps_work()
    assert now(started) == ("cancelled", 2, 2)


@pytest.fixture
def leases_are_abandoned(monkeypatch):
    monkeypatch.setattr(Lease, "release", lambda _: None)


@pytest.mark.usefixtures("leases_are_abandoned")
def test_another_worker_goes_on_where_a_killed_one_stopped(
    started, after_each_loss, clock, settings
):
    recover = after_each_loss(2, die)
    with pytest.raises(Killed):
        sweeps_work()
    recover()
    sweeps_work()
    assert now(started) == ("running", 2, 2), "the lease has not run out yet"
    clock.advance(settings.LEASE_SECONDS)
    sweeps_work()
    assert now(started) == ("complete", 4, 4)


@pytest.mark.usefixtures("leases_are_abandoned")
def test_a_sweep_that_kills_every_worker_is_given_up(started, after_each_loss, clock):
    after_each_loss(0, die)
    for _ in range(sweep_work.MAX_STARTS):
        with pytest.raises(Killed):
            sweeps_work()
        clock.advance(60)
    sweeps_work()
    assert "A worker died" in Sweep.objects.get(status="failed").cause


def test_a_loss_that_takes_too_long_fails_the_sweep(started, settings):
    settings.ADVICE_SECONDS = -1
    sweeps_work()
    assert "took more than" in Sweep.objects.get(status="failed").cause


def test_the_same_sweep_is_not_started_twice_and_each_user_has_a_limit(tight, started, viewer):
    assert tight.call(sweeps.sweep_start, attribute="${node.unique.name}") == started
    for attribute in ("rack", "datacenter", "pool"):
        tight.call(sweeps.sweep_start, user=viewer, attribute=attribute)
    with pytest.raises(Conflict, match="3 sweeps under way"):
        tight.call(sweeps.sweep_start, user=viewer, attribute="node.unique.id")


def test_a_viewer_cancels_only_their_own(tight, started, viewer):
    own = tight.call(sweeps.sweep_start, user=viewer, attribute="rack")
    assert tight.call(sweeps.sweep_cancel, user=viewer, id=own.pk).status == "cancelled"
    with pytest.raises(Forbidden):
        tight.call(sweeps.sweep_cancel, user=viewer, id=started.pk)


def test_old_sweeps_are_pruned_by_number_and_by_age(tight, clock, monkeypatch):
    monkeypatch.setattr(sweeps, "KEPT", 2)
    for _ in range(4):
        last = tight.call(sweeps.sweep_start, attribute="rack")
        sweeps_work()
    assert [row.pk for row in sweeps.sweeps_of(tight.row)] == [last.pk, last.pk - 1]
    clock.advance((tight.row.retention_days + 1) * DAY)
    cluster_prune(tight.row)
    assert not Sweep.objects.exists()
