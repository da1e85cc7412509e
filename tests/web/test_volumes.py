"""The volumes' pages, their routes in both APIs, and the links that lead to them."""

import pytest
from playwright.sync_api import expect

from schedweb.control.models import Allocation, AuditEntry, Volume
from schedweb.control.services.jobs import job_stop
from schedweb.control.services.nodes import node_set_status
from schedweb.control.services.tokens import token_create
from schedweb.formats.inventory import node_id
from schedweb.jobspec import job_source, read_job
from tests.builders import key, node
from tests.storage import INVENTORY, JOB, add_database, add_inventory
from tests.web.browsing import assert_accessible
from tests.web.editing import Editor

LIST = "/c/main/volumes/"
IN_B = LIST + "default/data~5B1~5D/"
API = "/api/v1/clusters/main/volumes/"


@pytest.fixture
def bearer(operator):
    return {"Authorization": f"Bearer {token_create(user=None, account=operator).secret}"}


def lose_zone_b(main):
    main.call(node_set_status, node_id=node_id("store-02"), status="down")
    main.work()


def test_the_sidebar_has_volumes_only_where_there_are_some(main, client):
    main.add(node("a"))
    assert LIST not in client.get("/c/main/").text
    add_database(main)
    assert LIST in client.get("/c/main/").text


def test_the_job_its_allocation_its_node_and_a_search_lead_to_a_volume(main, client):
    add_database(main)
    held = Allocation.objects.get(name="db.main[1]")
    pages = "jobs/default/db/", f"allocations/{held.allocation_id}/", f"nodes/{held.node_id}/"
    for page in (*pages, "search/?q=DATA", "volumes/"):
        assert f'href="{IN_B}"' in client.get(f"/c/main/{page}").text, page
    assert IN_B not in client.get(f"/c/main/nodes/{node_id('store-01')}/").text


def test_a_volume_says_who_holds_it_and_where_it_can_go(main, client, bearer):
    main.add(node("plain"))
    add_database(main)
    volume = client.get(API + "data[1]/", headers=bearer).json()
    assert (volume["state"], volume["jobs"], volume["waiting"]) == ("in use", ["db"], [])
    assert [(h["allocation"], h["node"]) for h in volume["holders"]] == [("db.main[1]", "store-02")]
    assert [(each["node"], each["obstacle"]) for each in volume["nodes"]] == [
        ("store-02", ""),
        ("store-01", "is in zone a"),
        ("store-03", "is in zone a"),
        ("plain", "lacks plugin ebs"),
    ]
    assert "1 of 4 nodes can mount it" in client.get(IN_B).text


def test_only_the_volume_of_a_lost_zone_is_waited_for(main, client, bearer):
    add_database(main)
    lose_zone_b(main)
    listed = client.get(API, headers=bearer).json()["results"]
    assert [(each["source"], each["state"], each["waiting"]) for each in listed] == [
        ("data[0]", "in use", []),
        ("data[1]", "free", ["db"]),
        ("scratch", "free", []),
    ]
    assert "No node that takes work can mount it" in client.get(IN_B).text


def test_no_node_is_said_to_mount_an_unschedulable_volume(main, client):
    add_database(main)
    add_inventory(main, 'volume "data[1]" { schedulable = false }')
    page = client.get(IN_B).text
    assert "0 of 3 nodes can mount it" in page
    assert "reaches it, but it is unschedulable" in page


def test_a_jobs_volume_is_missing_only_where_volumes_are_declared(main, client):
    main.add(node("a", pool="storage"))
    main.run(read_job(job_source(JOB % 3)).job)
    assert "Not checked: the cluster declares no" in client.get("/c/main/jobs/default/db/").text
    add_inventory(main, INVENTORY % 2)
    assert "The cluster has no data[2]." in client.get("/c/main/jobs/default/db/").text


def test_importing_a_volume_wakes_the_job_that_waits_for_it(main):
    add_database(main)
    lose_zone_b(main)
    add_inventory(main, 'volume "data[1]" { topology = { zone = "a" } }')
    main.work()
    assert not main.snapshot.waiting


def test_a_volume_is_removed_only_when_nothing_holds_it(main, client, bearer):
    add_database(main)
    for refusal in (client.get(IN_B + "remove/"), client.delete(API + "data[1]/", headers=bearer)):
        assert refusal.status_code == 409
        assert "is in use by db.main[1]" in refusal.text
    main.call(job_stop, key=key("db"))
    main.work()
    assert client.delete(API + "data[1]/", headers=bearer).status_code == 200
    assert client.get(IN_B).status_code == 404
    assert sorted(volume.source for volume in main.snapshot.volumes.values()) == [
        "data[0]",
        "scratch",
    ]
    assert AuditEntry.objects.filter(action="volume.remove", target="data[1]").exists()


def test_removing_the_last_csi_volume_says_that_checks_end(main, client):
    add_inventory(main, INVENTORY % 1)
    assert "CSI volumes are not checked" in client.get(LIST + "default/data~5B0~5D/remove/").text


def test_the_admin_lists_a_volume_and_links_to_its_page(main, client_of, admin):
    add_database(main)
    row, client = Volume.objects.get(source="data[1]"), client_of(admin)
    assert "data[1]" in client.get("/admin/control/volume/").text
    assert IN_B in client.get(f"/admin/control/volume/{row.pk}/change/").text


def test_a_preview_of_volumes_goes_stale_when_they_change(main, client):
    add_inventory(main, INVENTORY % 1)
    url, text = "/c/main/nodes/add/inventory/", 'volume "data[0]" { topology = { zone = "b" } }'
    shown = client.post(url, {"text": text, "preview": "1"})
    assert "Import 1 volume" in shown.text
    add_inventory(main, 'volume "data[0]" { topology = { zone = "c" } }')
    sent = {"text": text, "revision": shown.context["preview"].revision.token}
    assert client.post(url, sent).status_code == 409


def test_nomads_clients_read_volumes_and_plugins(main, client, bearer):
    add_database(main)

    def get(path):
        return client.get(f"/v1/{path}", headers=bearer).json()

    assert [each["ID"] for each in get("volumes?type=csi")] == ["data[0]", "data[1]"]
    assert get("volumes?type=csi&namespace=other") == []
    (mounted,) = get(f"volumes?type=csi&node_id={node_id('store-02')}")
    assert (mounted["ID"], mounted["CurrentWriters"], mounted["NodesHealthy"]) == ("data[1]", 1, 3)
    assert [each["Name"] for each in get("volume/csi/data[1]")["Allocations"]] == ["db.main[1]"]
    (scratch,) = get("volumes?type=host&node_pool=storage")
    assert get(f"volume/host/{scratch['ID']}")["NodeID"] == node_id("store-02")
    assert len(get("plugin/csi/ebs")["Nodes"]) == get("plugins")[0]["NodesExpected"] == 3


def test_the_editor_is_offered_the_sources_of_a_type_and_namespace(main, client):
    add_database(main)

    def offered(query):
        return [name for name, _ in client.get(f"/c/main/editor/values/?{query}").json()["values"]]

    assert offered("volume=csi") == ["data", "data[0]", "data[1]"]
    assert offered("volume=host") == ["scratch"]
    assert offered("volume=csi&namespace=other") == []


def test_the_editor_completes_a_source_by_the_type_of_its_block(main, page):
    add_database(main)
    page.goto("/c/main/editor/")
    Editor(page).paste('job "j" {\ngroup "g" {\nvolume "v" {\ntype = "csi"\nsource = "da"')
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Control+Space")
    options = page.get_by_role("listbox").get_by_role("option")
    expect(options).to_have_text([f"{name}CSI volume" for name in ("data", "data[0]", "data[1]")])


def test_the_pages_are_accessible_and_a_free_volume_can_be_removed(main, page):
    add_database(main)
    lose_zone_b(main)
    for url in ("/c/main/jobs/default/db/", LIST, IN_B):
        page.goto(url)
        assert_accessible(page)
    page.get_by_role("link", name="Remove…").click()
    page.get_by_text("No allocation of db can then mount it.").wait_for()
    page.get_by_role("button", name="Remove volume").click()
    page.get_by_text("Removed data[1].").wait_for()
    assert len(main.snapshot.volumes) == 2
