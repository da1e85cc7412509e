"""Two people at one form, and one person who clicks twice, in a real browser."""

import re

import pytest
from django.conf import settings
from playwright.sync_api import expect

from schedweb.control import models
from schedweb.control.admin.columns import row_url
from schedweb.control.services import users
from schedweb.domain.job import Parameterized, Periodic
from tests.builders import job
from tests.web.browsing import assert_accessible

# The second click cuts the first request short, once the server has it.
CLICK_TWICE = """button => { button.click(); setTimeout(() => button.click(), 15) }"""


@pytest.fixture
def colleague(new_context, live_server, client_of):
    """Another admin's page, in a browser of its own."""
    account = users.user_create(user=None, username="colleague", role="admin")
    context, name = new_context(base_url=live_server.url), settings.SESSION_COOKIE_NAME
    session = client_of(account).cookies[name].value
    context.add_cookies([{"name": name, "value": session, "url": live_server.url}])
    yield context.new_page()
    context.close()


@pytest.mark.parametrize("in_admin", [False, True])
def test_two_admins_change_the_settings(main, page_of, admin, colleague, watcher, in_admin):
    watcher.allow("status of 409")
    page, url = page_of(admin), row_url(main.row) if in_admin else "/c/main/settings/"
    for each in (page, colleague):
        each.goto(url)
    colleague.get_by_label("Keep history for").fill("30")
    colleague.get_by_role("button", name="Save").click()
    expect(colleague.get_by_text("Saved the")).to_be_visible()

    page.get_by_label("Priority gap").fill("20")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("region", name="What has changed")).to_contain_text("30")
    expect(page.get_by_label("Keep history for")).to_have_value("30")
    if not in_admin:  # axe-core would break the CSP to follow the @import in its styles
        assert_accessible(page)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_text("Saved the")).to_be_visible()
    assert (main.row.retention_days, main.row.policy.priority_gap) == (30, 20)


def test_a_double_click_makes_one_child_and_a_reload_one_token(main, page):
    main.submit(job("encode", type="batch", parameterized=Parameterized()))
    main.submit(job("nightly", type="batch", periodic=Periodic(("@yearly",))))
    for path, button in (("encode/dispatch/", "Dispatch"), ("nightly/", "Launch now")):
        page.goto(f"/c/main/jobs/default/{path}")
        page.get_by_role("button", name=button).evaluate(CLICK_TWICE)
        expect(page.get_by_text(re.compile("Dispatched|Launched")).first).to_be_visible()
    assert models.Job.objects.exclude(parent_id="").count() == 2

    page.goto("/tokens/")
    page.get_by_label("Name", exact=True).fill("ci")
    page.get_by_role("button", name="Create token").click()
    expect(page.locator("#secret")).to_be_visible()
    page.reload()
    expect(page.get_by_text("acted on once")).to_be_visible()
    assert models.Token.objects.count() == 1
