import pytest

from schedweb.domain.job import JobKey
from schedweb.explain import words


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (words.count(1, "node"), "1 node"),
        (words.count(0, "node"), "0 nodes"),
        (words.count(5000, "node"), "5,000 nodes"),
        (words.amount("memory", 4096), "4,096 MB"),
        (words.amount("cores", 1), "1 core"),
        (words.amounts({"cpu": 500, "disk": 0, "devices": 2}), "500 MHz of cpu and 2 devices"),
        (words.size(512), "512 MiB"),
        (words.size(1536), "1.5 GiB"),
        (words.size(2 * 1024**2), "2 TiB"),
        (words.speed(999), "999 MHz"),
        (words.rounded("cpu", 2500), "2.5 GHz"),
        (words.rounded("ports", 3), "3 ports"),
        (words.duration(0), "0s"),
        (words.duration(5400), "1h 30m"),
        (words.duration(86_460), "1d"),
        (words.moment(1_800_000_000), "2027-01-15 08:00 UTC"),
        (words.listing([]), ""),
        (words.listing(list("abc")), "a, b and c"),
        (words.listing(list("abc"), limit=2), "a, b and c"),
        (words.listing(list("abcd"), limit=2), "a, b and 2 more"),
        (words.some_of(1200, "api.web"), "1,200 of api.web"),
        (words.some_of(1, words.OTHERS_WORK), "1 allocation of other namespaces"),
        (words.job_name(JobKey("team", "api")), "team/api"),
        (words.allocation_name(JobKey("default", "api"), "web", 2), "api.web[2]"),
    ],
)
def test_it_is_written_as(written, expected):
    assert written == expected
