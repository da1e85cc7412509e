"""Each "why" that the pages promise to answer, asked of the demo in a real browser."""

import re

import pytest
from playwright.sync_api import expect

from schedweb.control.services.jobs import job_scale
from tests.builders import key
from tests.web.browsing import assert_accessible, names_in

pytestmark = pytest.mark.usefixtures("demo")


def test_from_the_overview_a_jobs_reasons_are_one_click_away_and_a_nodes_are_two(page):
    page.goto("/")
    attention = page.locator("#attention li")
    expect(attention.filter(has_text="log-archiver")).to_contain_text(
        re.compile(r"stuck.*0 of 2 placed\s+· for \d+.*No node has \$\{meta.rak\}", re.DOTALL)
    )
    expect(attention.filter(has_text="spark-etl")).to_contain_text("2 allocations were evicted")
    expect(page.locator("#capacity")).to_contain_text(
        re.compile(r"allocated\s.*reserved\s.*free", re.DOTALL)
    )
    assert_accessible(page)

    page.get_by_role("link", name="Why? api").click()
    expect(page.locator(".verdict")).to_contain_text("api.web: 3 of 5 placed. 0/60 nodes are")
    miss = page.locator("#misses-web li").first
    expect(miss).to_contain_text(re.compile(r"512 MiB short of memory\s+Held by storefront"))
    candidates = page.get_by_role("region", name="Candidates for web")
    expect(candidates.locator("tbody .bar.score")).to_have_count(3)
    assert_accessible(page)

    page.get_by_role("link", name="in datacenter east line 4").first.click()
    expect(page.locator("#nodes")).to_contain_text("of 31")
    page.get_by_label("Filter nodes").fill("west-db")
    expect(names_in(page, "#nodes")).to_have_text(["west-db-01", "west-db-02"])
    page.locator("#nodes th a", has_text="Node").click()
    expect(page.locator("#nodes [aria-sort=ascending]")).to_have_text("Node")
    page.locator("#nodes th a", has_text="Node").click()
    expect(names_in(page, "#nodes")).to_have_text(["west-db-02", "west-db-01"])
    page.reload()  # the address has it all, so it can be shared
    expect(names_in(page, "#nodes")).to_have_text(["west-db-02", "west-db-01"])

    names_in(page, "#nodes").first.get_by_role("link").click()
    expect(page.locator("#answer")).to_contain_text("It is in datacenter west, not east.")
    expect(page.locator("#verdicts .badge.bad")).to_have_count(2)
    assert_accessible(page)


def test_a_node_that_fits_is_told_its_rank_and_the_score_that_it_lost_on(page):
    page.goto("/c/demo/jobs/default/queue-workers/nodes/")
    page.get_by_label("Why not").fill("east-batch-9")
    page.keyboard.press("Enter")
    page.get_by_role("status").get_by_role("link", name="east-batch-09").click()
    expect(page.locator("#answer")).to_contain_text(
        re.compile(r"ranks \d+ of \d+.*beats it by.* on ")
    )
    expect(page.get_by_role("region", name="Scores").locator("tbody tr")).to_have_count(2)


def test_the_map_is_grouped_by_a_meta_key_and_coloured_by_a_jobs_verdict(page):
    page.emulate_media(color_scheme="dark")
    page.goto("/c/demo/map/")
    expect(page.locator(".tiles a")).to_have_count(60)
    expect(page.locator("#holes tbody tr").first).to_contain_text("east-gpu-01")
    page.get_by_label("Group").select_option("meta.tier")
    expect(page.locator(".parts h2")).to_contain_text(["analytics", "batch", "db"])
    page.get_by_label("Colour").select_option("job:api.web")
    expect(page.locator(".tiles .has")).to_have_count(3)
    expect(page.locator(".tiles .full")).to_have_count(4)
    assert_accessible(page)
    page.get_by_role("link", name="east-web-01").click()
    expect(page.locator("#answer")).to_contain_text("512 MiB short of memory")


def test_a_jobs_page_is_honest_about_it(page, demo, work):
    rule = page.locator("#rules li", has_text="distinct_hosts").locator(".badge")
    page.goto("/c/demo/jobs/default/cache-shared/")
    expect(rule).to_have_text("off")
    page.goto("/c/demo/jobs/default/cache-distinct/")
    expect(rule).to_have_text("on")
    expect(page.locator(".title")).to_contain_text(re.compile(r"degraded\s*3 of 5 placed"))
    expect(page.locator("#deployment")).to_contain_text("3 of 5 healthy")
    assert_accessible(page)

    job_scale(cluster=demo, user=None, key=key("cache-distinct"), group="redis", count=3)
    work()
    page.get_by_role("navigation", name="Job").get_by_role("link", name="Versions").click()
    expect(page.locator("#diff tbody tr")).to_have_text([re.compile(r'"redis" / count\s*5\s*3')])

    page.goto("/c/demo/jobs/default/node-exporter/")
    expect(page.locator(".coverage header")).to_contain_text("57 of 60")
    page.get_by_role("link", name="1 without driver docker").click()
    expect(names_in(page, "#nodes")).to_have_text(["north-legacy"])


def test_an_eviction_is_accounted_for_on_the_evaluation_and_on_both_allocations(page):
    page.goto("/c/demo/jobs/default/fraud-scoring/why/")
    account = page.locator("#evictions td").last
    expect(account).to_contain_text("it is its application's originator", ignore_case=True)
    account.get_by_role("link", name="thumbnails.resize[0]").click()

    expect(page.locator("#why-here")).to_contain_text("north-analytics-01")
    expect(page.locator("#eviction [aria-current]")).to_contain_text("It frees 6 GiB of memory.")
    expect(page.locator("#ending")).to_contain_text(
        re.compile(r"Replaced by\s*(media/)?thumbnails.*east-batch")
    )
    assert_accessible(page)
    page.locator("#ending").get_by_role("link", name="fraud-scoring.model[1]").click()
    expect(page.locator("#made-room")).to_contain_text("lacked 18.5 GiB of memory")

    page.goto("/c/demo/jobs/default/api/why/")
    page.get_by_role("link", name="api.web[0]").click()
    expect(page.locator("#why-here tbody tr").last).to_contain_text(
        re.compile(r"Second\s*east-web-06")
    )


def test_a_node_shows_its_room_and_is_drained_after_a_warning(page, worker):
    page.goto("/c/demo/nodes/?q=east-web-01")
    page.get_by_role("link", name="east-web-01").click()
    expect(page.locator("#capacity")).to_contain_text("3.5 GiB free")
    expect(page.locator("#attributes")).to_contain_text(re.compile(r"meta.tier\s*web"))
    expect(names_in(page, "#allocations").first).to_contain_text("storefront")
    assert_accessible(page)
    page.get_by_role("link", name="Drain").click()
    expect(page.locator(".effects")).to_contain_text("runs 2 allocations")
    page.get_by_role("button", name="Drain", exact=True).click()
    expect(page.locator("#allocations")).to_contain_text("Nothing runs here.")
    page.get_by_role("button", name="Make eligible").click()
    expect(page.locator(".title .badge")).to_have_text("ready")


def test_the_other_pages_are_reached_by_keyboard_and_fit_a_phone(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.emulate_media(color_scheme="dark")
    page.goto("/c/demo/jobs/")
    for letter, words in {
        "q": "Wakes when memory is freed",
        "r": "5 short of free nvidia/gpu, 3 short of memory",
        "e": "Preempted",
        "s": "Priority gap",
    }.items():
        with page.expect_navigation():
            page.keyboard.type(f"g{letter}")
        expect(page.locator("main")).to_contain_text(words)
        expect(page.locator(".sidebar [aria-current]")).to_be_in_viewport()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert_accessible(page)

    page.keyboard.type("/fraud")
    found = page.locator("#suggestions .results > a b")
    expect(found).to_have_text(["fraud-scoring", *[re.compile(r"fraud-scoring.model")] * 2])
    page.get_by_role("searchbox", name="Search jobs").fill("north-leg")
    expect(found).to_have_text(["north-legacy"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("north-legacy")
