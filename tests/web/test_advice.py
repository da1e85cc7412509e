"""Fixes and what-ifs on the demo's pages."""

from playwright.sync_api import expect

from schedweb.advice.what_if.changes import LoseNodes, SubmitJob
from schedweb.control.models import WhatIf
from schedweb.control.selectors.evaluations import evaluation_latest
from schedweb.control.selectors.what_ifs import what_if_steps
from schedweb.control.services.what_ifs import what_if_ask
from schedweb.control.store.snapshots import snapshot_of
from schedweb.jobspec import job_source
from tests.api.calling import job_file
from tests.builders import key
from tests.web.browsing import assert_accessible
from tests.web.reading import rows_of, text_of

WHAT_IF = "/c/demo/what-if/"


def test_a_fix_leads_from_an_evaluation_to_a_what_if_or_to_the_editor(demo, page):
    page.goto(f"/c/demo/evaluations/{evaluation_latest(demo, key('api')).evaluation_id}/")
    expect(page.locator(".fixes > li").first).to_contain_text("memory = 3584", timeout=60_000)
    assert_accessible(page)
    page.get_by_role("link", name="What if: add 2 nodes").click()
    page.get_by_role("button", name="See what happens").click()
    expect(page.locator("#allocations")).to_contain_text("api.web[4]")
    page.goto(f"/c/demo/evaluations/{evaluation_latest(demo, key('api')).evaluation_id}/")
    page.get_by_role("button", name="Open in the editor: memory").click()
    expect(page.locator("#status")).to_have_text("5 of 5 placed · replaces 3")
    expect(page.get_by_role("textbox", name="Job file")).to_contain_text("memory = 3584")


def test_an_operator_composes_a_what_if_and_previews_a_drain(demo, page, watcher):
    watcher.allow("status of 400")
    page.goto(WHAT_IF)
    page.get_by_role("button", name="Lose nodes").click()
    page.get_by_label("Datacenter").fill("wets")
    page.get_by_role("button", name="Add nodes").click()
    page.get_by_label("Like the node").fill("west-gpu-01")
    page.get_by_role("button", name="Move change 2 up").click()
    page.get_by_label("Like the node").press("Enter")
    expect(page.get_by_role("alert")).to_contain_text('Change 2: No node has datacenter "wets"')
    assert_accessible(page)
    page.locator("#change2").get_by_label("Datacenter").fill("west")
    page.get_by_role("button", name="See what happens").click()
    expect(page.locator("#allocations")).to_contain_text("Lost with west-gpu-01")
    assert_accessible(page)
    page.get_by_role("button", name="Run again").click()
    expect(page.get_by_text("Asked again")).to_be_visible()
    assert WhatIf.objects.count() == 2

    node = next(node for node in snapshot_of(demo).nodes if node.name == "east-db-01")
    page.goto(f"/c/demo/nodes/{node.id}/drain/")
    expect(page.locator("form.card")).to_contain_text("until the drain's deadline", timeout=60_000)
    page.get_by_label("Deadline").fill("")
    expect(page.locator("form.card")).to_contain_text("because the drain stalls", timeout=60_000)


def test_every_kind_of_change_survives_being_edited(demo, operator, client_of):
    typed = {
        "drain": {"nodes": "east-db-01, east-db-02", "deadline": "90s", "ignore_system_jobs": "on"},
        "lose": {"where": "rack = e4"},
        "add": {"count": 2, "cpu": "8 GHz", "memory": "16 GiB", "gpus": 0, "meta": "tier = web"},
        "eligible": {"datacenter": "west"},
        "submit": {
            "text": 'variables { n = "1" }\n' + job_file("new", "var.n"),
            "variables": "n = 2",
        },
        "scale": {"job": "new", "count": 0},
        "stop": {"job": "api"},
        "release": {"reservation": "large-model"},
        "quota": {"namespace": "ml", "memory": "1 TiB", "gpus": 0, "lift": "on"},
        "settings": {"strategy": "spread", "priority_gap": 3},
    }
    sent = {f"change{n}-{k}": v for n, f in enumerate(typed.values(), 1) for k, v in f.items()}
    client, asking = client_of(operator), {"kind": list(typed), "ask": "1"}
    assert client.post(WHAT_IF, sent | asking).status_code == 302
    first = WhatIf.objects.get()
    forms = client.get(WHAT_IF, {"from": first.what_if_id}).context["forms"]
    shown = {f.html_name: f.value() for form in forms for f in form if f.value() is not None}
    assert client.post(WHAT_IF, shown | asking).status_code == 302
    assert what_if_steps(WhatIf.objects.latest("pk")) == what_if_steps(first)


def test_a_what_if_is_exported_and_deleted_only_after_asking(demo, operator, client):
    asked = what_if_ask(cluster=demo, user=operator, steps=[LoseNodes(rack="w6")])
    url = f"{WHAT_IF}{asked.what_if_id}/"
    worst = rows_of(client.get(url, {"groups-export": "groups"}))[0]
    assert (worst["job"], worst["before"], worst["after"]) == ("inference", "6", "0")
    nodes = rows_of(client.get(url, {"nodes-export": "nodes"}))
    assert [row["state"] for row in nodes] == ["down"] * 4
    assert "Links to its answer stop working." in text_of(client.get(f"{url}delete/"))
    assert WhatIf.objects.exists()
    client.post(f"{url}delete/")
    assert not WhatIf.objects.exists()


def test_mistakes_show_beside_what_was_typed(cluster, viewer, client_of):
    client, url = client_of(viewer), "/c/main/what-if/"
    sent = {"kind": ["submit", "add"], "ask": "1", "change1-text": "job {", "change2-cpu": "fast"}
    answer = client.post(url, sent)
    assert answer.status_code == 400
    assert all(text in answer.text for text in ("line 1", "job {", "is not an amount"))
    assert client.get(url, {"changes": "[{"}).status_code == 400
    assert client.post(url, {"ask": "1"}).status_code == 400


def test_a_viewer_cannot_get_at_a_submitted_text_by_running_it_again(
    cluster, operator, viewer, client_of
):
    steps = [SubmitJob(source=job_source(job_file(image="hunter2")))]
    theirs = what_if_ask(cluster=cluster, user=operator, steps=steps)
    own = what_if_ask(cluster=cluster, user=viewer, steps=steps)
    client, url = client_of(viewer), "/c/main/what-if/"
    client.post(f"{url}{theirs.what_if_id}/repeat/")
    client.post(f"{url}{WhatIf.objects.latest('pk').what_if_id}/repeat/")
    statuses = {
        row: client.get(url, {"from": row.what_if_id}).status_code for row in WhatIf.objects.all()
    }
    assert statuses.pop(own) == 200
    assert list(statuses.values()) == [403] * 3
