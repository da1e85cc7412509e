"""The charts, and causes that load after their page, in a real browser."""

from urllib.parse import parse_qs, urlsplit

from playwright.sync_api import expect

from schedweb.control.services import origins
from tests.control.test_timeline import night  # noqa: F401
from tests.web.browsing import assert_accessible


def moment_of(page):
    page.wait_for_url("**/*at=*")
    return float(parse_qs(urlsplit(page.url).query)["at"][0])


def test_a_click_or_a_key_opens_a_moment_of_a_chart(night, clock, page, monkeypatch):  # noqa: F811
    monkeypatch.setattr(origins, "PAGE_NODES", 0)
    start = clock.now - 900
    page.goto("/c/main/")
    expect(page.locator("#attention")).to_contain_text("when checkout v0 (priority 80) evicted 2")
    assert_accessible(page)

    missing = page.locator("figure", has_text="Missing allocations")
    missing.locator(".u-over").click()  # in its middle, before the eviction
    assert abs(moment_of(page) - (start + 450)) < 10
    expect(page.locator("#attention")).not_to_contain_text("evicted")

    page.goto("/c/main/jobs/default/web/")
    missing.locator("time-chart").focus()
    for key in ("Home", "ArrowRight"):
        page.keyboard.press(key)
    expect(missing.locator("output")).to_have_text("01-15 08:10:00 UTC · 2 missing")
    page.keyboard.press("Enter")
    assert moment_of(page) == start + 600
    expect(page.locator("#trouble")).to_contain_text("Short since 08:10 UTC")


def test_the_timeline_is_filtered_as_one_types(night, page):  # noqa: F811
    page.goto("/c/main/events/")
    page.locator("summary", has_text="The others").first.click()
    assert_accessible(page)
    page.get_by_label("Node", exact=True).fill("d")
    expect(page.locator("tbody tr")).to_have_count(2)
    page.get_by_label("Since (UTC)").fill("2027-01-15T08:01")
    expect(page.locator("tbody tr")).to_have_count(1)
    expect(page.locator("tbody")).to_contain_text("d went down")
