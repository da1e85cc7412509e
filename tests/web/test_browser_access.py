"""The API reference and the tokens page, in a browser."""

from playwright.sync_api import expect

from schedweb.control.services.tokens import token_create
from tests.builders import node


def opened(page, operation):
    block = page.locator(f".opblock[id$='-{operation}']")
    block.locator(".opblock-summary-control").click()
    block.get_by_role("button", name="Try it out").click()
    return block


def execute(block):
    with block.page.expect_response("**/api/v1/**") as answer:
        block.get_by_role("button", name="Execute").click()
    return answer.value


def test_the_reference_sends_its_example_and_uses_a_token_in_its_first_box(page_of, admin):
    page = page_of(admin)
    page.goto("/api/docs/")
    assert execute(opened(page, "cluster_create")).status == 201

    page.get_by_role("button", name="Authorize", exact=True).click()
    boxes = page.locator(".modal-ux input")
    expect(boxes).to_have_count(1)
    boxes.fill(token_create(user=None, account=admin, role="viewer").secret)
    page.get_by_role("button", name="Apply credentials").click()
    page.get_by_role("button", name="Close").last.click()
    assert execute(opened(page, "identity_get")).json()["role"] == "viewer"


def test_a_reload_after_making_a_token_makes_no_second(main, page, operator):
    main.add(node("a"))
    page.goto("/tokens/")
    page.get_by_label("Name", exact=True).fill("agent")
    page.get_by_label("Role", exact=True).select_option("machine")
    page.get_by_label("A machine's nodes").fill("a")
    page.get_by_role("button", name="Create token").click()
    expect(page.locator("#tokens")).to_contain_text("machine for main/a")
    page.reload()
    expect(page.locator("body")).to_contain_text("acted on once")
    assert operator.tokens.count() == 1


def test_the_reference_uploads_a_job_file_with_nothing_made_up(main, page, settings):
    page.goto("/api/docs/")
    block = opened(page, "job_submit")
    block.get_by_placeholder("cluster").fill("main")
    block.get_by_label("Request content type").select_option("multipart/form-data")
    block.locator("input[type=file]").first.set_input_files(settings.EXAMPLES_DIR / "api.nomad.hcl")
    answer = execute(block)
    assert answer.status == 202, answer.text()
