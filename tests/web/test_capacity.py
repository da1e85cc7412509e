"""Resilience, capacity and moves, as an operator uses them on the demo."""

from playwright.sync_api import expect

from schedweb.web import loading_page
from tests.web.browsing import assert_accessible

SLOW = 60_000


def test_a_sweep_runs_on_the_real_worker_and_leads_to_a_what_if(demo, worker, page):
    page.goto("/c/demo/")
    page.get_by_role("link", name="Resilience").click()
    page.get_by_role("button", name="Each datacenter").click()
    expect(page.get_by_text("the worst is east")).to_be_visible(timeout=SLOW)
    expect(page.get_by_role("button", name="Run again")).to_be_visible(timeout=SLOW)
    assert_accessible(page)
    page.get_by_role("link", name="What if east is lost").click()
    expect(page.locator("[name$=where]")).to_have_value("datacenter = east")


def test_on_a_large_cluster_a_question_is_announced_and_then_answered(
    demo, client, page, monkeypatch
):
    monkeypatch.setattr(loading_page, "LARGE", 10)
    question = "/c/demo/capacity/?group=default/storefront/web"
    assert "can take some seconds" in client.get(question).text
    assert "can take some seconds" not in client.get("/c/demo/capacity/").text
    page.goto(question)
    expect(page.locator(".tally")).to_contain_text("4more fit", timeout=SLOW)


def test_a_sweep_shows_its_progress_and_is_cancelled(demo, page):
    page.goto("/c/demo/resilience/")
    page.get_by_role("button", name="Each rack").click()
    expect(page.get_by_role("progressbar")).to_have_attribute("aria-valuemax", "17")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_text("The sweep was cancelled.")).to_be_visible()


def test_room_is_made_from_the_evaluation_that_fell_short(demo, page, work):
    page.goto("/c/demo/jobs/default/api/why/")
    page.get_by_role("main").get_by_role("link", name="Make room").click()
    expect(page.get_by_text("2 moves would place them all. That is the fewest.")).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Apply 2 moves").click()
    expect(page.get_by_text("Moved 2 allocations.")).to_be_visible()
    work()
    page.reload()
    expect(page.get_by_text("5 of 5 placed").first).to_be_visible()


def test_each_page_answers_a_viewer_or_says_what_is_wrong(demo, client_of, viewer):
    client = client_of(viewer)
    for path, status, words in [
        ("capacity/?group=default/storefront/web", 200, "4 more fit"),
        ("capacity/?group=default/gone/web", 400, "no such group"),
        ("capacity/growth/?like=east-web-01", 200, "Adding 2 nodes like east-web-01"),
        ("capacity/growth/?memory=lots", 400, "lots"),
        ("capacity/removable/?rack=n3", 200, "could go together"),
        ("capacity/removable/?rack=n33", 400, "Did you mean"),
        ("capacity/removable/?rack=n3&survive=rack", 200, "loss of any one rack"),
        ("capacity/removable/?grow=lots", 400, "whole number"),
        ("capacity/forecast/?grow=30", 200, "For 30% growth, add"),
        ("moves/", 200, "no node suits log-archiver"),
        ("moves/rebalance/default/queue-workers/", 200, "can apply this plan"),
        ("moves/rebalance/default/node-exporter/", 400, "one allocation on each node"),
        ("moves/room/~2Freservations/large-model/", 200, "even when empty"),
    ]:
        response = client.get(f"/c/demo/{path}")
        assert (response.status_code, words in response.text) == (status, True), path


def test_a_plan_that_cannot_be_read_is_refused(cluster, client_of, operator):
    response = client_of(operator).post("/c/main/moves/apply/", {"proposal": "{"}, follow=True)
    assert "The plan cannot be read" in response.text
