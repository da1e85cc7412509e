"""Changes that were made while no worker looked at them."""

import random

import pytest

from schedweb.advice.fixes.search import FITS
from schedweb.control.models import Alert, Delivery, Silence
from schedweb.control.services.alerts import causes, messages, watch
from schedweb.control.services.alerts.silences import silence_create
from schedweb.control.services.clusters import cluster_create
from schedweb.control.services.deployments import deployment_fail
from schedweb.control.services.jobs import job_purge, job_scale, job_stop
from schedweb.control.services.journal import history_mark_restore
from schedweb.control.services.retention import cluster_prune
from tests.alerting import stored_channel
from tests.alerts.test_kinds import written
from tests.builders import group, job, key, node

START, END = "main: job web is short", "Resolved in main: job web is short"
HOUR = 3600


@pytest.fixture(autouse=True)
def _steady(monkeypatch):
    """So that no moment depends on how fast the machine is."""
    monkeypatch.setattr(watch, "REST_FACTOR", 0)
    monkeypatch.setattr(watch, "TURN_SECONDS", HOUR)
    watch._past_rests.clear()


def scale(night, count, name="web"):
    night.call(job_scale, key=key(name), group="app", count=count)
    night.work()


def short_for(night, clock, seconds):
    night.passes(0)
    clock.advance(10)
    began = clock.now
    night.overload()
    clock.advance(seconds)
    scale(night, 2)
    return began


def test_trouble_that_came_and_went_is_told_with_its_times_cause_and_fix(night, clock):
    began = short_for(night, clock, 1800)
    clock.advance(5 * HOUR)
    start, end = night.passes(0)
    assert (start.title, end.title, start.key) == (START, END, end.key)
    assert start.lines[0].startswith("web has 2 of 3 allocations. Short since 08:00 UTC")
    assert start.lines[1].startswith("Best tried fix for web: ")
    assert end.lines[0] == "Resolved at 2027-01-15 08:30 UTC, after 30m."
    alert = Alert.objects.get()
    assert (alert.since, alert.resolved_at) == (began, began + 1800)
    assert night.passes(120) == []


def test_a_job_that_is_scaled_down_is_not_said_to_wait_for_an_update(night, clock):
    night.overload()
    clock.advance(1800)
    night.call(job_scale, key=key("web"), group="app", count=2)
    clock.advance(1)
    night.work()
    clock.advance(HOUR)
    assert night.titles(0) == [START, END]
    assert Alert.objects.get().summary == "web has 2 of 3 allocations."


def test_a_late_message_says_so(night, clock):
    short_for(night, clock, 1800)
    clock.advance(HOUR)
    night.passes(0)
    start, end = Delivery.objects.order_by("pk")
    late = "This message is late. It tells how things were at 2027-01-15 08:30 UTC."
    assert messages.as_sent(start, clock.now).lines == [late, *start.message.lines]
    assert messages.as_sent(start, start.created_at + 60) == start.message
    assert messages.as_sent(end, clock.now + HOUR) == end.message


def test_trouble_that_a_returning_worker_mends_at_once_is_told(night, clock):
    short_for(night, clock, HOUR)
    assert night.titles(0) == [START]
    assert night.titles(60) == [END]


def test_trouble_that_did_not_last_is_not_told_however_late_it_is_seen(night, clock):
    short_for(night, clock, 50)
    clock.advance(HOUR)
    assert night.passes(120) == []


def test_trouble_that_goes_on_is_told_once(night, clock):
    night.overload()
    for name in ("a", "b"):
        clock.advance(HOUR)
        night.run(job(name, group(memory=10)))
    clock.advance(HOUR)
    assert night.titles(120) == [START]


def test_a_channel_is_not_told_of_what_ended_before_it_was_added(night, clock):
    short_for(night, clock, 1800)
    clock.advance(HOUR)
    stored_channel(night.row, "new", after=0, created_at=clock.now)
    night.passes(0)
    assert {each.channel.name for each in Delivery.objects.all()} == {"on-call"}


def test_a_silence_of_that_time_holds_though_it_has_expired(night, clock):
    night.call(silence_create, expires_at=clock.now + HOUR)
    short_for(night, clock, 1800)
    clock.advance(5 * HOUR)
    cluster_prune(night.row)
    assert night.passes(0) == []
    cluster_prune(night.row)
    assert not Silence.objects.all()


@pytest.mark.parametrize(("lasts", "told"), [(60, [START, END]), (2 * HOUR, [])])
def test_a_later_silence_holds_only_if_it_is_still_in_force(night, clock, lasts, told):
    short_for(night, clock, 1800)
    clock.advance(HOUR)
    night.call(silence_create, expires_at=clock.now + lasts)
    clock.advance(HOUR)
    assert night.titles(0) == told


def test_a_look_that_an_admin_overtakes_is_made_again(night, clock, monkeypatch):
    def overtaken(**_):
        if not Silence.objects.all():
            night.call(silence_create, expires_at=clock.now + 60, object="other")
        return FITS

    monkeypatch.setattr(causes, "evaluation_fixes", overtaken)
    short_for(night, clock, 1800)
    clock.advance(HOUR)
    assert night.titles(0) == [START, END]


@pytest.mark.parametrize(("purged_after", "tones"), [(HOUR, ["failure", "success"]), (0, [])])
def test_a_reverted_deployment_is_told_unless_its_job_was_purged_before_any_look_was_due(
    night, clock, purged_after, tones
):
    for image in "12":
        night.run(written(image=image, job="update {\ncanary = 1\nauto_revert = true\n}"))
    night.passes(0)
    clock.advance(10)
    night.call(deployment_fail, key=key("web"), deployment_id="")
    night.work()
    clock.advance(purged_after)
    night.call(job_purge, key=key("web"))
    night.run(written())  # another job, whose deployment has not failed
    clock.advance(HOUR)
    assert [each.tone for each in night.passes(0)] == tones


def test_catching_up_goes_on_beyond_a_restores_gap(night, clock):
    night.passes(0)
    for name in ("a", "b"):
        clock.advance(1)
        night.run(job(name, group(memory=10)))
    backed_up_at = clock.now
    clock.advance(HOUR)
    history_mark_restore(backed_up_at)
    clock.advance(10)
    night.overload()
    clock.advance(1800)
    scale(night, 2)
    clock.advance(HOUR)
    assert night.titles(0) == [START, END]


def test_one_costly_look_does_not_hide_the_trouble_that_followed(night, clock, monkeypatch):
    rests = iter([HOUR])
    monkeypatch.setattr(watch, "_rest_after", lambda _: next(rests, 0))
    night.passes(0)
    clock.advance(10)
    night.run(job("small", group(memory=10)))
    clock.advance(10)
    night.overload()
    clock.advance(1800)
    scale(night, 2)
    clock.advance(2 * HOUR)
    assert night.titles(0) == [START, END]


def test_turns_of_one_look_keep_the_pace_and_do_not_stop_at_every_write(night, clock, monkeypatch):
    monkeypatch.setattr(watch, "TURN_SECONDS", 0)
    monkeypatch.setattr(watch, "LEAST_STEP", 30)
    night.passes(0)
    for count in range(12):
        clock.advance(5)
        night.run(job("web", group(count=count % 2)))
    clock.advance(HOUR)
    assert [watch.cluster_watch(night.row) for _ in range(4)] == [True, True, True, False]


def test_catching_up_goes_on_in_the_next_turn(night, clock, monkeypatch):
    monkeypatch.setattr(watch, "TURN_SECONDS", 0)
    short_for(night, clock, 1800)
    clock.advance(HOUR)
    assert [watch.cluster_watch(night.row) for _ in range(3)] == [True, True, False]
    assert night.titles(0) == [START, END]


def test_a_past_that_cannot_be_read_does_not_keep_back_the_present(
    night, clock, monkeypatch, caplog
):
    monkeypatch.setattr(watch, "cluster_at", lambda *_: 1 / 0)
    night.overload()
    clock.advance(HOUR)
    assert night.titles(30) == [START]
    assert "ZeroDivisionError" in caplog.text


def test_a_worker_that_keeps_up_opens_no_past_moment(night, clock, monkeypatch, caplog):
    monkeypatch.setattr(watch, "cluster_at", lambda *_: 1 / 0)
    for count in (1, 2, 1):
        night.run(job("web", group(count=count)))
        clock.advance(5)
        night.passes(600, step=300)
    assert "ZeroDivisionError" not in caplog.text


@pytest.mark.parametrize("seed", range(3))
def test_a_night_gives_the_same_alerts_whether_or_not_a_worker_watched_it(
    seed, night, night_of, clock, monkeypatch
):
    monkeypatch.setattr(causes, "evaluation_fixes", lambda **_: FITS)
    unwatched = night_of(cluster_create(user=None, name="unwatched"))
    unwatched.add(node("a", meta={"rack": "r1"}))
    both, chance = (night, unwatched), random.Random(seed)
    for each in both:
        each.passes(0)
    for _ in range(8):
        name, count = chance.choice(["web", "api"]), chance.choice([0, 1, 3])
        for each in both:
            if count:
                each.run(job(name, group(count=count, memory=4000)))
            elif key(name) in each.snapshot.jobs:
                each.call(job_stop, key=key(name))
                each.work()
        seconds = chance.choice([20, 200])
        night.passes(seconds, step=seconds // 2)
        clock.advance(1)
    night.passes(1000, step=1000)
    unwatched.passes(0)

    def told(each):
        raised = Alert.objects.filter(cluster=each.row).exclude(raised_at=None).order_by("pk")
        messages = Delivery.objects.filter(channel=each.channel)
        tones = [row.message.tone for row in messages]
        still_open = tones.count("failure") > tones.count("success")
        return list(raised.values_list("object", "since", "resolved_at")), still_open

    assert told(night)[0]
    assert told(unwatched) == told(night)
