"""What the pages do beyond showing: refreshing, previewing, signing in."""

from django.conf import settings
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from schedweb.control.services.users import sign_in_link_create
from tests.builders import job, node
from tests.web.browsing import assert_accessible, names_in


def test_a_pending_evaluation_updates_by_itself(main, page, request):
    main.add(node("a"))
    page.goto(f"/c/main/evaluations/{main.submit(job())}/")
    expect(page.locator(".title .badge")).to_have_text("pending")
    request.getfixturevalue("worker")
    expect(page.locator(".verdict")).to_contain_text("web.app: 1 of 1 placed.")


def test_a_live_table_keeps_its_search_and_notices_an_expired_sign_in(main, page):
    main.add(node("east-1"), node("west-1"))
    page.goto("/c/main/nodes/")
    page.get_by_label("Filter nodes").fill("east")
    expect(names_in(page, "#nodes")).to_have_text(["east-1"])
    main.add(node("east-2"), node("west-2"))
    expect(names_in(page, "#nodes")).to_have_text(["east-1", "east-2"])
    page.keyboard.type("-2")  # it still has the focus, and the caret is where it was
    expect(names_in(page, "#nodes")).to_have_text(["east-2"])
    Session.objects.all().delete()
    expect(page.locator("h1")).to_have_text("Sign in")
    assert_accessible(page)


def test_an_inventory_file_is_previewed_as_soon_as_it_is_chosen(main, page):
    page.goto("/c/main/")
    page.get_by_role("link", name="Add nodes").click()
    page.get_by_label("Choose or drop").set_input_files(settings.EXAMPLES_DIR / "small-cluster.csv")
    expect(page.locator("#preview")).to_contain_text("6 added")
    assert not len(main.snapshot.nodes)
    assert_accessible(page)
    page.get_by_role("button", name="Import 6 nodes").click()
    expect(names_in(page, "#nodes")).to_have_count(6)


def test_after_going_back_a_choice_says_what_is_drawn(main, page):
    main.add(node("a", meta={"rack": "r1"}))
    page.goto("/c/main/map/")
    grouping = page.locator("#filter-by")
    grouping.select_option("meta.rack")
    page.wait_for_url("**by=meta.rack**")
    page.go_back()
    assert grouping.input_value() == ""


def test_a_new_user_signs_in_by_link_makes_a_token_and_keeps_a_theme(watcher, viewer):
    page = watcher.context.new_page()
    page.goto(sign_in_link_create(user=None, account=viewer))
    page.get_by_role("button", name="Sign in as viewer").click()
    page.get_by_label("Account: viewer").click()
    page.get_by_label("Theme").select_option("dark")
    page.locator(".account").get_by_role("link", name="API tokens").click()
    page.get_by_label("Name", exact=True).fill("ci")
    page.get_by_role("button", name="Create token").click()
    expect(page.locator("#secret")).to_contain_text(viewer.tokens.get().prefix)
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    assert_accessible(page)
