"""Which messages a channel gets, and when."""

import pytest

from schedweb.advice.fixes.search import FITS
from schedweb.control.models import Alert, AlertWatch, Channel, Delivery, Incident
from schedweb.control.selectors.alerts import alerts_of
from schedweb.control.services.alerts import causes, looks, watch
from schedweb.control.services.alerts.silences import silence_create, silence_end
from schedweb.control.services.clusters import cluster_fork
from schedweb.control.services.jobs import job_scale, job_stop
from schedweb.control.services.nodes import node_set_status
from schedweb.control.services.retention import DAY, cluster_prune
from tests.alerting import stored_channel
from tests.builders import constraint, group, job, key, node

START, END = "main: job web is short", "Resolved in main: job web is short"


@pytest.fixture(autouse=True)
def fix_search(monkeypatch):
    """Off, since it is most of a message's cost. Call this to have it."""
    real = causes.evaluation_fixes
    monkeypatch.setattr(causes, "evaluation_fixes", lambda **_: FITS)
    return lambda: monkeypatch.setattr(causes, "evaluation_fixes", real)


def set_status(night, name, status):
    night.call(node_set_status, node_id=name, status=status)
    night.work()


def scale(night, count):
    night.call(job_scale, key=key("web"), group="app", count=count)
    night.work()


def test_one_message_starts_it_with_cause_fix_and_link_and_one_ends_it(night, clock, fix_search):
    fix_search()
    began = clock.now
    night.overload()
    assert night.passes(30) == []
    assert [each.state for each in alerts_of(night.row)] == ["pending"]
    (start,) = night.passes(30) + night.passes(1770, step=590)
    assert (start.title, start.tone) == (START, "failure")
    assert start.lines[0].startswith("web has 2 of 3 allocations.")
    assert "memory" in start.lines[0]
    assert start.lines[1].startswith("Best tried fix for web: ")
    assert start.link == "http://localhost/c/main/jobs/default/web/why/"

    night.add(node("b"))
    night.work()
    (end,) = night.passes(600, step=200)
    assert (end.title, end.tone, end.key) == (END, "success", start.key)
    assert end.lines == [
        "Resolved at 2027-01-15 08:30 UTC, after 30m 30s.",
        "web is running at version 0, and has 3 of 3 allocations.",
    ]
    (alert,) = alerts_of(night.row)
    assert (alert.since, alert.raised_at, alert.resolved_at) == (began, began + 60, began + 1830)


def test_trouble_that_passes_in_time_is_neither_told_nor_listed(night):
    night.overload()
    night.passes(30)
    scale(night, 2)
    assert night.passes(300) == []
    assert not alerts_of(night.row)


def test_an_alert_stays_open_while_the_next_decision_is_awaited(night):
    night.overload()
    night.passes(60)
    night.call(job_scale, key=key("web"), group="app", count=4)
    assert night.passes(120) == []
    night.work()
    assert night.passes(60) == []
    assert Alert.objects.get().summary == "web has 2 of 4 allocations."


def test_the_end_of_a_stopped_job_does_not_say_that_it_recovered(night):
    night.overload()
    night.passes(60)
    night.call(job_stop, key=key("web"))
    assert night.passes(60)[0].lines[1] == "web was stopped."


@pytest.mark.slow
def test_forty_jobs_hit_by_one_rack_are_one_message_though_its_nodes_fall_in_turn(night):
    names = [f"rack-{number}" for number in range(4)]
    night.add(*(node(name, meta={"rack": "r2"}) for name in names))
    in_rack = (constraint("meta.rack", "=", "r2"),)
    for number in range(40):
        night.submit(job(f"job-{number:02}", group(memory=800, constraints=in_rack)))
    night.work()
    assert night.passes(60) == []
    for name in names:
        set_status(night, name, "down")
        assert night.passes(10, step=10) == []
    (start,) = night.passes(120, step=20)
    assert start.title == "main: 40 jobs are short"
    assert all(f"job-{number:02}" in " ".join(start.lines) for number in range(40))
    for name in names:
        assert night.passes(70, step=70) == []
        set_status(night, name, "ready")
    assert night.titles(120) == ["Resolved in main: 40 jobs are short"]


def test_two_jobs_on_a_lost_node_share_a_message_too(night):
    for name in ("api", "web"):
        night.run(job(name))
    set_status(night, "a", "down")
    (start,) = night.passes(60)
    assert (start.title, start.link) == (
        "main: 2 jobs are short",
        "http://localhost/c/main/alerts/",
    )


def test_jobs_with_causes_of_their_own_start_and_end_apart(night):
    for name in ("api", "web"):
        night.run(job(name, group(memory=9000)))
    assert sorted(night.titles(60)) == ["main: job api is short", START]
    night.call(job_stop, key=key("web"))
    assert night.titles(60) == [END]


def test_a_member_that_recovered_is_told_anew_while_the_others_still_wait(night):
    night.run(job("web", group(memory=9000)))
    for name in "abc":
        night.run(job(name, group(memory=9000)))
    assert night.titles(60) == ["main: 4 jobs are short"]
    scale(night, 0)
    assert night.titles(300) == []
    scale(night, 1)
    assert night.titles(60) == [START]


def flap(night, down, up, times):
    titles = []
    for _ in range(times):
        set_status(night, "a", "down")
        titles += night.titles(down, step=min(down, 60))
        set_status(night, "a", "ready")
        titles += night.titles(up, step=min(up, 60))
    return titles


def test_a_job_that_keeps_falling_for_a_moment_is_told_once(night):
    night.run(job("web"))
    assert flap(night, down=30, up=10, times=8) == [START]
    assert night.titles(60) == [END]


def test_after_three_starts_in_an_hour_the_end_waits_for_lasting_quiet(night):
    night.run(job("web"))
    assert flap(night, down=60, up=120, times=7) == [START, END, START, END, START]
    assert night.titles(900, step=300) == [END]


def test_a_silence_keeps_a_start_back_until_it_ends(night, clock):
    night.call(silence_create, expires_at=clock.now + 600, object="web")
    night.overload()
    night.run(job("api", group(memory=9000)))
    assert night.titles(570) == ["main: job api is short"]
    assert night.titles(30) == [START]


def test_what_starts_and_ends_in_silence_is_never_told_but_a_told_start_gets_its_end(night, clock):
    night.overload()
    assert night.titles(60) == [START]
    silence = night.call(silence_create, expires_at=clock.now + DAY)
    for count, told in ((2, [END]), (3, []), (2, [])):
        scale(night, count)
        assert night.titles(120) == told
    night.call(silence_end, id=silence.pk)
    assert night.titles(120) == []


def test_each_channel_has_its_own_namespaces_and_patience(night):
    stored_channel(night.row, "shop", after=0, namespaces=["shop"])
    stored_channel(night.row, "slow", after=600)
    night.run(job("web", group(memory=9000)))
    night.run(job("cart", group(memory=9000), namespace="shop"))
    night.passes(120)
    assert sorted(Delivery.objects.values_list("channel__name", "title")) == [
        ("on-call", "main: job shop/cart is short"),
        ("on-call", START),
        ("shop", "main: job shop/cart is short"),
    ]


def test_a_fork_has_no_channel_and_tells_nobody(night, clock):
    night.overload()
    fork = night.call(cluster_fork)
    for _ in range(2):
        watch.cluster_watch(fork)
        clock.advance(600)
    assert [each.state for each in alerts_of(fork)] == ["firing"]
    assert not Channel.objects.filter(cluster=fork)
    assert not Delivery.objects.all()


def test_a_crash_while_storing_loses_nothing_and_doubles_nothing(night, monkeypatch):
    night.overload()
    with monkeypatch.context() as patched, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patched.setattr(Delivery, "save", lambda _: 1 / 0)
        night.passes(60)
    assert (Alert.objects.get().state, Incident.objects.count()) == ("pending", 0)
    assert night.titles(60) == [START]


def test_of_two_workers_that_look_at_once_only_one_writes(night, clock, monkeypatch):
    night.overload()
    night.passes(30)
    clock.advance(30)
    store = looks._store

    def overtaken(*arguments, **options):
        monkeypatch.setattr(looks, "_store", store)
        watch.cluster_watch(night.row)
        store(*arguments, **options)

    monkeypatch.setattr(looks, "_store", overtaken)
    assert night.titles(0) == [START]


def test_a_search_that_crashes_costs_the_message_only_its_fix(night, monkeypatch, caplog):
    monkeypatch.setattr(causes, "evaluation_fixes", lambda **_: 1 / 0)
    night.overload()
    (start,) = night.passes(60)
    assert "fix" not in " ".join(start.lines)
    assert "ZeroDivisionError" in caplog.text


def test_a_quiet_cluster_costs_one_query_and_an_unchanged_alert_no_write(
    night, django_assert_num_queries, monkeypatch
):
    monkeypatch.setattr(watch, "REST_FACTOR", 0)
    night.run(job("api"))
    watch.alerts_watch()
    with django_assert_num_queries(1):
        watch.alerts_watch()
    night.overload()
    night.passes(90)
    revision = AlertWatch.objects.get().revision
    night.passes(300)
    assert AlertWatch.objects.get().revision == revision


def test_pruning_keeps_what_is_open_or_unsent(night, clock):
    night.overload()
    night.run(job("api", group(memory=9000)))
    night.passes(60)
    scale(night, 2)
    night.passes(60)
    Delivery.objects.exclude(title=END).update(status="sent", tried_at=clock.now)
    clock.advance(8 * DAY)
    cluster_prune(night.row)
    assert [each.object for each in Alert.objects.all()] == ["api"]
    assert [each.heading for each in Incident.objects.all()] == ["job api is short"]
    assert [each.title for each in Delivery.objects.all()] == [END]
