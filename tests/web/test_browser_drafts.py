"""The editor in Chromium, with a second user, a second tab, or a cluster that moves on."""

import pytest
from django.conf import settings
from playwright.sync_api import expect

from schedweb.control.services.jobs import job_purge
from tests.builders import key
from tests.web.browsing import Watcher, assert_accessible
from tests.web.editing import EDIT, JOB, WITH_VARIABLES, Editor, add_nodes, stored, submit
from tests.web.test_browser_editor import chosen
from tests.web.test_editor_conflicts import URGENT, VERSIONS, fill_the_rack, texts


@pytest.fixture(autouse=True)
def _nodes(cluster):
    add_nodes(cluster)


@pytest.fixture
def colleague(watcher, new_context, live_server, client_of, admin):
    """A page in another user's browser."""
    watching = Watcher(new_context(base_url=live_server.url))
    name = settings.SESSION_COOKIE_NAME
    session = client_of(admin).cookies[name].value
    watching.context.add_cookies([{"name": name, "value": session, "url": live_server.url}])
    yield watching.context.new_page()
    watching.context.close()
    assert watching.problems == []


def write_draft(page, text):
    editor = Editor(page)
    editor.paste(text)
    expect(page.locator("#saved")).to_have_text("Draft saved")
    return editor


def stores(page):
    return page.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")


def test_two_people_each_add_a_comment_and_both_are_kept(page, colleague, cluster):
    submit(cluster)
    mine, theirs = Editor(page, EDIT), Editor(colleague, EDIT)
    mine.paste(f"{JOB}# mine\n")
    theirs.paste(f"# theirs\n{JOB}")
    theirs.run()
    mine.press("Run")
    expect(mine.findings.locator("ins")).to_contain_text("# theirs")
    assert_accessible(page)
    mine.press("Merge into my text")
    expect(mine.findings).to_have_text("")
    mine.run()
    assert texts() == [JOB, f"# theirs\n{JOB}", f"# theirs\n{JOB}# mine\n"]

    page.goto(VERSIONS)
    page.get_by_label("From").select_option("0")
    expect(page.locator("#diff ins")).to_have_text(["+# theirs", "+# mine"])
    assert_accessible(page)


def test_a_fix_is_merged_with_a_colleagues_new_image(worker, page, colleague, cluster):
    text = JOB.replace("1024", "9000").replace('"docker"', '"docker"\nconfig { image = "app:1" }')
    mine = write_draft(page, text)
    mine.run()
    fix = page.get_by_role("button", name="Open in the editor").first
    expect(fix).to_be_visible()
    page.route("**/evaluations/*/", lambda route: route.fulfill(status=204))  # it stays as it is
    theirs = Editor(colleague, EDIT)
    theirs.paste(text.replace("app:1", "app:2"))
    theirs.run()
    fix.click()
    expect(mine.findings.locator("ins")).to_contain_text("app:2")
    page.unroute_all()
    mine.press("Merge into my text")
    expect(mine.findings).to_have_text("")
    mine.run()
    assert stored(cluster).source.text == text.replace("app:1", "app:2").replace("9000", "8192")


def test_an_open_editor_notices_that_its_job_was_made_again(page, colleague, cluster):
    submit(cluster)
    mine = Editor(page, EDIT)
    job_purge(cluster=cluster, user=None, key=key("web"))
    write_draft(colleague, JOB.replace("1024", "2048")).run()
    expect(mine.findings).to_contain_text("was purged, and this is another of its name")
    mine.run("Run over version 0")
    assert stored(cluster).source.text == JOB


def test_a_revert_shows_a_conflict_and_then_goes_ahead(page, colleague, cluster, watcher):
    watcher.allow("status of 409")
    for memory in ("100", "200"):
        submit(cluster, JOB.replace("1024", memory))
    mine, theirs = Editor(page, f"{VERSIONS}0/revert/"), Editor(colleague, EDIT)
    theirs.paste(JOB.replace("1024", "300"))
    theirs.run()
    mine.press("Revert")
    expect(page.get_by_role("alert")).to_contain_text("has changed")
    expect(page.locator("del")).to_contain_text("memory = 300")
    mine.run("Revert")
    assert stored(cluster).groups[0].tasks[0].memory == 100


def test_the_plan_follows_the_cluster_and_run_asks_before_it_evicts(page, cluster, work):
    editor = write_draft(page, URGENT)
    editor.says("2 of 2 placed")
    fill_the_rack(cluster, work)
    expect(editor.status).to_contain_text("evicts")
    editor.press("Run")
    expect(editor.findings).to_contain_text("The job was not run")
    assert_accessible(page)
    editor.run("Run anyway")


def test_discarding_in_a_second_tab_leaves_the_first_tabs_draft(page):
    write_draft(page, JOB)
    second = Editor(page.context.new_page())
    expect(second.text).to_contain_text('job "web"')
    second.press("Discard it")
    expect(second.page.locator("#saved")).to_have_text("")
    second.paste(JOB.replace('"web"', '"other"'))
    second.run()
    page.wait_for_function("() => Object.keys(localStorage).length === 1")
    page.close()

    third = Editor(page.context.new_page())
    expect(third.text).to_contain_text('job "web"')
    third.press("Discard it")
    third.page.wait_for_function("() => !Object.keys(localStorage).length")


def test_signing_out_drops_the_drafts_of_every_tab_after_a_warning(page):
    write_draft(page, f"# hunter2\n{JOB}")
    other = page.context.new_page()
    other.goto("/c/main/jobs/")
    other.locator(".menu", has_text="Sign out").locator("summary").click()
    for answer in ("dismiss", "accept"):
        assert "hunter2" in stores(other)
        other.once("dialog", lambda dialog, answer=answer: getattr(dialog, answer)())
        other.get_by_role("button", name="Sign out").click()
    other.wait_for_url("**/sign-in/**")
    page.wait_for_function("() => !Object.values(sessionStorage).join().includes('hunter2')")
    page.keyboard.type("# more")
    expect(page.locator("#saved")).to_have_text("Draft not saved")
    assert "hunter2" not in stores(page) + stores(other)


def test_another_job_starts_without_the_files_and_is_read_again_in_a_chosen_encoding(page, cluster):
    editor = Editor(page)
    editor.drop(web_nomad=WITH_VARIABLES, prod_vars="replicas = 1", secret_txt="hunter2")
    page.get_by_label("label").fill("red")
    editor.says("1 of 1 placed")
    text = "# Центр обработки данных в Москве\n" + JOB.replace('"web"', '"other"')
    page.get_by_label("Open a file").set_input_files(chosen("other.hcl", text, "cp1251"))
    expect(page.locator("#refusals")).to_contain_text("Read as Windows-1251")
    assert_accessible(page)
    editor.says("2 of 2 placed")
    page.get_by_label("Encoding").select_option("KOI8-R")
    expect(editor.text).not_to_contain_text("Москве")
    page.get_by_label("Encoding").select_option("Windows-1251")
    expect(editor.text).to_contain_text("Москве")
    editor.run()
    source = stored(cluster, "other").source
    assert (source.text, source.var_file, source.variables, source.files) == (text, "", {}, {})


def test_a_job_that_is_pasted_over_another_does_not_get_its_files(page, cluster):
    submit(cluster, files={"secret.txt": b"hunter2"})
    editor = Editor(page, EDIT)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("(text) => navigator.clipboard.writeText(text)", JOB.replace('"web"', '"other"'))
    editor.text.press("ControlOrMeta+a")
    editor.text.press("ControlOrMeta+v")
    expect(page.locator("#refusals")).to_contain_text("starts without secret.txt")
    editor.run()
    assert stored(cluster, "other").source.files == {}
