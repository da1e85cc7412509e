"""A confirmation shows what its action would come to, and changes nothing."""

import pytest
from playwright.sync_api import expect

from schedweb.jobspec import job_source, read_job
from tests.api.calling import job_file
from tests.builders import node
from tests.web.browsing import assert_accessible
from tests.web.reading import text_of

WEB = "/c/main/jobs/default/web"


def web(**options):
    return read_job(job_source(job_file(**options))).job


@pytest.fixture(autouse=True)
def two_full_nodes(main):
    main.add(node("a", memory=4096), node("b", memory=4096))
    main.run(web(count=2, memory=3000))


def test_losing_a_node_names_what_would_be_stranded(main, client):
    text = text_of(client.get("/c/main/nodes/a/down/preview/"))
    assert "1 stranded" in text
    assert "web.app[0] stranded Lost with a." in text
    assert main.placed_on("web") == ["a", "b"]


def test_a_shortage_is_told_once_for_its_group(client):
    text = text_of(client.get(f"{WEB}/scale/app/preview/", {"count": 5}))
    assert (text.count("2 short of memory"), text.count("No room, as above.")) == (1, 2)
    assert "MB" not in text


@pytest.mark.parametrize(("count", "said"), [("x", "whole number"), ("99999999", "must be from 0")])
def test_a_count_that_cannot_be_tried_says_why(client, count, said):
    assert said in text_of(client.get(f"{WEB}/scale/app/preview/", {"count": count}))


def test_a_revert_is_tried_with_the_count_that_its_version_was_scaled_to(main, client):
    for count in (3, 1):
        client.post(f"{WEB}/scale/app/", {"count": count})
        main.work()
    text = text_of(client.get(f"{WEB}/versions/1/revert/preview/"))
    assert "Allocations: 1 stranded, 1 placed." in text


def test_the_preview_follows_what_is_typed(page):
    page.goto(f"{WEB}/scale/app/")
    expect(page.locator("form .notice.good")).to_be_visible()
    page.get_by_role("spinbutton", name="Count").fill("3")
    expect(page.locator("form .notice.bad")).to_contain_text("1 stranded")
    assert_accessible(page)
