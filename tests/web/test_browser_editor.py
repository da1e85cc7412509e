"""The editor, in Chromium."""

import re

import pytest
from django.contrib.sessions.models import Session
from playwright.sync_api import expect

from schedweb.control.services.jobs import job_scale
from tests.builders import key
from tests.support import PASSWORD
from tests.web.browsing import assert_accessible
from tests.web.editing import (
    EDIT,
    JOB,
    NEW,
    WITH_FILE,
    WITH_VARIABLES,
    Editor,
    add_nodes,
    stored,
    submit,
)


@pytest.fixture(autouse=True)
def _nodes(cluster):
    add_nodes(cluster)


def chosen(name, text, encoding="utf-8"):
    return {"name": name, "mimeType": "text/plain", "buffer": text.encode(encoding)}


def hold(page, text):
    """Keep back the posts that contain that text. Returns the list that they gather in."""
    held = []

    def sort(route):
        held.append(route) if text in (route.request.post_data or "") else route.continue_()

    page.route(f"**{NEW}", sort)
    return held


def release(page, route):
    with page.expect_event("requestfinished", lambda request: request == route.request):
        route.continue_()
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")


def test_upload_to_evaluation_to_explanation(worker, page):
    text = JOB.replace("count = 2", "count = 5\n    constraint { distinct_hosts = true }")
    editor = Editor(page, "/c/main/")
    page.get_by_role("main").get_by_role("link", name="New job").first.click()
    page.get_by_label("Open a file").set_input_files(chosen("web.nomad", text, "utf-16"))
    editor.says("2 of 5 placed")
    editor.run()
    expect(page.locator(".verdict")).to_contain_text(re.compile("2 of 5 placed.*distinct_hosts"))
    expect(page.locator(".funnel")).to_contain_text("in datacenter east")
    page.goto(NEW)
    expect(page.get_by_text("See where a job would go")).to_be_visible()
    expect(page.locator("#restored")).to_be_hidden()


def test_the_form_works_without_javascript(page, new_context, live_server, cluster):
    plain = new_context(base_url=live_server.url, java_script_enabled=False)
    plain.add_cookies(page.context.cookies())
    editor = Editor(plain.new_page())
    editor.page.get_by_label("Open a file").set_input_files(chosen("web", JOB + "oops"))
    editor.press("Run")
    expect(editor.findings).to_contain_text("line 21, column")
    expect(editor.text).to_have_value(JOB + "oops")
    editor.text.fill(JOB)
    editor.press("Plan")
    editor.says("2 of 2 placed")
    editor.run()
    assert stored(cluster).source.text == JOB


def test_type_a_mistake_see_it_fix_it_see_the_plan_and_run(page, cluster):
    editor, underlined = Editor(page), page.locator(".cm-lintRange")
    text = JOB.replace("attribute =", "/* 🙂 */ attribute =")  # two units to JavaScript
    editor.paste(text)
    editor.says("2 of 2 placed")
    expect(page.locator(".passing")).to_have_text("2 of 3 nodes pass")

    editor.retype("1024", "1024 x")
    editor.says("1 error")
    expect(page.get_by_text("the last plan that could be made")).to_be_visible()
    editor.press("Run")
    expect(editor.findings).to_contain_text("The job was not run")
    assert_accessible(page)

    editor.paste(text.replace("meta.rack", "meta.rak"))
    expect(underlined).to_have_text("meta.rak")
    expect(editor.findings).to_contain_text('No node has "meta.rak". Did you mean "meta.rack"?')
    expect(page.locator(".passing")).to_have_text("0 of 3 nodes pass")
    editor.press("Use meta.rack")
    editor.says("2 of 2 placed")
    expect(underlined).to_have_count(0)

    editor.plan.get_by_role("button", name="in datacenter east").hover()
    expect(page.locator(".spotlit")).to_have_text('  datacenters = ["east"]')
    page.emulate_media(color_scheme="dark")
    assert_accessible(page)
    page.keyboard.press("ControlOrMeta+Shift+Enter")
    page.wait_for_url("**/evaluations/*/")
    assert stored(cluster).source.text == text


def test_completions_come_from_the_schema_and_the_cluster(page):
    editor, options = Editor(page), page.get_by_role("listbox").get_by_role("option")

    def offers(text, *expected):
        """`text` has a bar where the cursor is."""
        editor.paste(text.replace("|", ""))
        for _ in text.partition("|")[2]:
            page.keyboard.press("ArrowLeft")
        page.keyboard.press("Control+Space")
        expect(options).to_have_text(list(expected))

    def choose(option, result):
        options.filter(has_text=option).first.click()
        expect(editor.text).to_contain_text(result)

    offers('job "j" {\n  datacenters = [\n"a", "|"', "east2 nodes", "west1 node")
    offers('job "j" {\n  type = "sys|"', "sysbatch", "system")
    offers('job "j" {\ntask "t" {\nenv = { a = "}" } # }\ndriver = "|"', "docker3 nodes")
    offers('job "j" {\ntask "t" {\nresources {\nmemory = 1\nmemo|', "memory_maxnumber")
    offers('variable "size" {}\njob "j" {\npriority = var.|', "var.size")
    offers(
        'job "j" {\nconstraint {\nvalue = "|"\nattribute = "${meta.rack}"', "r12 nodes", "r21 node"
    )
    offers(
        'job "j" {\ndynamic "constraint" {\ncontent {\nattribute = "${meta.r|}"', "meta.rack3 nodes"
    )
    choose("meta.rack", 'attribute = "${meta.rack}"')

    editor.paste('job "j" {\n')
    page.keyboard.type("constr")
    choose("constraint", "constraint {")
    page.keyboard.type("attrib")
    choose("attribute", 'attribute = ""')
    choose("meta.rack", 'attribute = "${meta.rack}"')


def test_a_slow_answer_never_overwrites_a_newer_one(page):
    editor, held = Editor(page), hold(page, "count = 7")
    with page.expect_request(f"**{NEW}"):
        editor.paste(JOB.replace("count = 2", "count = 7"))
    editor.paste(JOB.replace("count = 2", "count = 3"))
    editor.says("3 of 3 placed")
    release(page, held[0])
    assert editor.status.inner_text() == "3 of 3 placed"
    assert "3 of 3 placed" in editor.plan.inner_text()


def test_a_draft_survives_a_reload_and_an_expired_sign_in(page, cluster):
    editor = Editor(page)
    editor.drop(web_nomad=WITH_VARIABLES, notes_txt="kept")
    page.get_by_label("replicas").fill("3")
    page.reload()
    editor.says("3 of 3 placed")
    expect(page.locator("#restored")).to_contain_text("This is your draft")

    Session.objects.all().delete()
    editor.retype("1024", "512")
    editor.press("Run")
    page.locator("#signed-out").get_by_role("link", name="Sign in").click()
    page.get_by_label("Username").fill("operator")
    page.get_by_label("Password").fill(PASSWORD)
    editor.press("Sign in")
    editor.says("3 of 3 placed")
    editor.run()
    source = stored(cluster).source
    assert source.text == WITH_VARIABLES.replace("1024", "512")
    assert (source.variables, source.files) == ({"replicas": "3"}, {"notes.txt": b"kept"})


def test_a_newer_version_is_shown_before_it_is_run_over(page, cluster, admin):
    submit(cluster)
    editor = Editor(page, "/c/main/jobs/default/web/")
    page.get_by_role("link", name="Edit").click()
    editor.retype("1024", "512")
    expect(editor.plan.locator("ins")).to_contain_text("memory = 512")
    submit(cluster, JOB.replace("1024", "2048"), admin)
    page.reload()  # the draft remembers which version it began from
    expect(editor.findings).to_contain_text("web has changed since you began")
    editor.press("Run")
    expect(editor.findings).to_contain_text("The job was not run")
    expect(editor.findings.locator("ins")).to_contain_text("memory = 2048")
    assert_accessible(page)
    editor.run("Run over version 1")
    assert stored(cluster).groups[0].tasks[0].memory == 512


def test_a_scaled_count_can_be_kept_and_the_draft_discarded(page, cluster):
    submit(cluster)
    job_scale(cluster=cluster, user=None, key=key("web"), group="app", count=5)
    editor = Editor(page, EDIT)
    expect(editor.findings).to_contain_text("Group app was scaled from 2 to 5")
    editor.press("Keep 5")
    editor.says("5 of 5 placed")
    expect(editor.findings).to_have_text("")
    page.reload()
    expect(editor.text).to_contain_text("count = 5")
    editor.press("Discard it")
    expect(editor.findings).to_contain_text("was scaled")


def test_variables_get_fields_that_steer_the_plan(page):
    editor, replicas = Editor(page), page.get_by_label("replicas number")
    editor.paste(WITH_VARIABLES)
    expect(replicas).to_have_attribute("aria-invalid", "true")
    replicas.press_sequentially("3")
    editor.says("3 of 3 placed")
    expect(replicas).to_be_focused()
    page.get_by_label("apart").select_option("true")
    editor.says("2 of 3 placed")
    editor.paste(WITH_VARIABLES + "{")
    editor.says("1 error")
    editor.paste('variable "more" { default = 1 }\n' + WITH_VARIABLES)
    editor.says("2 of 3 placed")
    expect(replicas).to_have_value("3")
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert_accessible(page)


def test_files_are_dropped_added_and_removed(page):
    editor = Editor(page)
    editor.drop(web_nomad=WITH_FILE)
    expect(editor.findings).to_contain_text('"conf/count.txt" was not uploaded')
    editor.drop(count_txt="4")
    editor.says("4 of 4 placed")
    page.get_by_label("Add files").set_input_files(chosen("count.txt", "6"))
    editor.says("6 of 6 placed")
    editor.press("Remove count.txt")
    editor.says("1 error")
    page.get_by_label("Open a file").set_input_files(chosen("photo.png", "\0\0\0\0"))
    expect(page.locator("#refusals")).to_contain_text("photo.png was not taken")
    expect(editor.text).to_contain_text('job "web"')


def test_a_fix_is_applied_with_one_click_and_can_be_undone(page):
    editor = Editor(page)
    editor.paste(JOB.replace("1024", "9000"))
    fix = page.locator("#fixes li").filter(has_text="memory = 8192").get_by_role("button")
    expect(fix).to_be_enabled()
    assert_accessible(page)
    fix.click()
    editor.says("2 of 2 placed")
    expect(editor.text).to_contain_text("memory = 8192 # measured")

    page.keyboard.press("ControlOrMeta+z")
    expect(fix).to_be_enabled()
    hold(page, "newer")
    page.keyboard.type("# newer")
    expect(fix).to_be_disabled()  # it would put back the text without the comment


def test_templates_folding_search_and_download(page):
    editor = Editor(page)
    page.get_by_text("Templates").click()
    page.locator(".toolbar").get_by_role("link", name="A batch job").click()
    editor.says("4 of 4 placed")
    expect(page.locator(".syntax-keyword").first).to_have_text("job")
    with page.expect_download() as started:
        page.keyboard.press("ControlOrMeta+s")
    assert started.value.suggested_filename == "report.nomad.hcl"
    assert started.value.path().read_text().startswith('job "report" {\n')

    editor.text.press("ControlOrMeta+f")
    page.keyboard.type("alpine")
    expect(page.locator(".cm-searchMatch")).to_have_count(1)
    page.keyboard.press("Escape")
    for pressed in ("ControlOrMeta+a", "Escape", "Tab"):
        page.keyboard.press(pressed)
    expect(editor.text).not_to_be_focused()
    page.get_by_title("Fold", exact=True).first.click()
    expect(editor.text).not_to_contain_text("alpine")
