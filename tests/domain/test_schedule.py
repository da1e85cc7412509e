from datetime import datetime

import pytest

from schedweb.domain.job import Periodic
from schedweb.domain.schedule import cron_problem, next_launch, time_zone_problem


def at(text):
    return datetime.fromisoformat(text).timestamp()


THURSDAY = at("2026-01-01T12:00:00Z")


@pytest.mark.parametrize(
    ("cron", "launch"),
    [
        ("@daily", "2026-01-02T00:00:00Z"),
        ("@weekly", "2026-01-04T00:00:00Z"),
        ("0 12 * * *", "2026-01-02T12:00:00Z"),
        ("*/15 * * * *", "2026-01-01T12:15:00Z"),
        ("0 0 1 1 * 2090", "2090-01-01T00:00:00Z"),
        ("*/5 * * * * * *", "2026-01-01T12:00:05Z"),
        ("0 0 ? february MON-FRI", "2026-02-02T00:00:00Z"),
        ("0 0 L 2 *", "2026-02-28T00:00:00Z"),
        ("0 0 LW * *", "2026-01-30T00:00:00Z"),
        ("0 0 4W * *", "2026-01-05T00:00:00Z"),
        ("0 0 * * fri#2", "2026-01-09T00:00:00Z"),
        ("0 0 * * 1L", "2026-01-26T00:00:00Z"),
        ("0 0 * * 7", "2026-01-04T00:00:00Z"),
        ("0 0 */10 * sat", "2026-01-03T00:00:00Z"),  # either day field will do
    ],
)
def test_the_next_launch_is_the_first_match_after_now(cron, launch):
    assert next_launch(Periodic((cron,)), THURSDAY) == at(launch)


def test_the_earliest_of_several_crons_wins_in_the_jobs_zone():
    periodic = Periodic(("0 9 * * *", "30 22 * * *"), time_zone="Asia/Tokyo")
    assert next_launch(periodic, THURSDAY) == at("2026-01-01T22:30:00+09:00")


def test_an_hour_that_the_clocks_skip_is_not_launched():
    periodic = Periodic(("30 2 * * *",), time_zone="Europe/Paris")
    assert next_launch(periodic, at("2026-03-28T12:00:00Z")) == at("2026-03-30T02:30:00+02:00")


def test_an_hour_that_comes_twice_is_launched_twice():
    periodic = Periodic(("30 2 * * *",), time_zone="Europe/Paris")
    assert next_launch(periodic, at("2026-10-25T02:30:00+02:00")) == at("2026-10-25T02:30:00+01:00")


@pytest.mark.parametrize(
    "periodic",
    [
        Periodic(("@daily",), enabled=False),
        Periodic(("0 0 30 2 *",)),
        Periodic(("0 0 * * * 2025",)),
        Periodic(("nonsense",)),
    ],
)
def test_there_may_be_no_next_launch(periodic):
    assert next_launch(periodic, THURSDAY) is None


@pytest.mark.parametrize(
    ("cron", "words"),
    [
        ("* * * *", "five to seven fields"),
        ("@reboot", "@daily"),
        ("60 * * * *", "no minute"),
        ("*/0 * * * *", "step"),
        ("0 22-2 * * *", "ends before it starts"),
        ("0 0 0 * * *", "no day of the month"),
        ("0 0 * * someday", "no day of the week"),
    ],
)
def test_a_bad_cron_is_explained(cron, words):
    assert words in cron_problem(cron)


@pytest.mark.parametrize("name", ["Mars/Base", "../etc/passwd", "Europe", "a\0"])
def test_a_bad_time_zone_is_explained(name):
    assert "time zone" in time_zone_problem(name)
