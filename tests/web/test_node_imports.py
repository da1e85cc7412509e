"""Importing and editing nodes that are known, busy, or share a name."""

import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from msgspec.structs import replace
from typer.testing import CliRunner

from schedweb.cli import importing
from schedweb.cli.main import app
from schedweb.control.admin.columns import row_url
from schedweb.control.models import AuditEntry, Node
from schedweb.control.selectors.invariants import cluster_faults
from schedweb.control.services.nodes import node_drain
from schedweb.control.write.transaction import cluster_write
from schedweb.domain.job import DeviceRequest
from schedweb.engine.state.change import Change
from schedweb.formats.inventory import read_inventory
from tests.api.calling import Api
from tests.builders import gpus, group, job, node
from tests.control.admin.conftest import desk  # noqa: F401
from tests.formats.inventory.workbooks import xlsx
from tests.web.reading import links_of, text_of

INVENTORY = "/c/main/nodes/add/inventory/"
SMALLER = "name,cpu,memory\na,4000,1024"


@pytest.fixture
def busy(main):
    """Four allocations of 1 GiB on a, and room for two on b."""
    main.add(node("a", memory=4096))
    main.run(job("web", group(count=4, memory=1024)))
    main.add(node("b", memory=2048))
    return main


def hidden(response, name):
    return html.unescape(re.search(rf'name="{name}" value="([^"]*)"', response.text)[1])


def assert_shrunk(busy):
    busy.work()
    assert busy.placed_on("web") == ["a", "b", "b"]
    assert cluster_faults(busy.row) == []


def test_shrinking_is_previewed_like_a_drain_and_then_replaces(busy, client):
    shown = client.post(INVENTORY, {"text": SMALLER, "preview": "1"})
    assert "This stops 3 allocations" in text_of(shown)
    assert "2 moved, 1 stranded" in text_of(shown)
    assert "It no longer fits on a. Moves to b." in text_of(shown)
    assert busy.placed_on("web") == ["a"] * 4
    client.post(INVENTORY, {"text": SMALLER, "revision": hidden(shown, "revision")})
    assert_shrunk(busy)


def test_the_api_previews_shrinking(busy, api_of, operator):
    api = Api(api_of(operator))
    shown = api.post("nodes/import/preview/", SMALLER, content_type="text/csv")
    assert (len(shown["stopped"]), len(shown["rehearsal"]["stranded"])) == (3, 1)
    assert (
        api.post("nodes/import/", SMALLER, content_type="text/csv")["stopped"] == shown["stopped"]
    )
    assert_shrunk(busy)


def test_the_command_previews_shrinking_from_a_workbook(busy, tmp_path, monkeypatch):
    monkeypatch.setattr(importing, "start_django", lambda: None)
    file = tmp_path / "nodes.xlsx"
    file.write_bytes(xlsx({"Nodes": [["name", "cpu", "memory"], ["a", 4000, 1024]]}))
    command = ["import", str(file), "--cluster", "main"]
    assert "2 moved, 1 stranded" in CliRunner().invoke(app, [*command, "--dry-run"]).stdout
    assert "Stopped 3 allocations" in CliRunner().invoke(app, command).stdout
    assert_shrunk(busy)


def test_the_admin_asks_before_it_shrinks(busy, desk):  # noqa: F811
    row = Node.objects.get(name="a")
    asked = desk.edit(row, 400, memory="1 GiB")
    assert "2 moved, 1 stranded" in asked.text
    assert busy.placed_on("web") == ["a"] * 4
    desk.edit(row, 400, memory="2 GiB", accepted=hidden(asked, "accepted"))
    desk.edit(row, memory="1 GiB", accepted=hidden(asked, "accepted"))
    assert_shrunk(busy)


def test_the_least_important_work_and_work_on_a_withdrawn_device_leave(metal):
    metal.add(node("a", memory=4096, devices=(gpus(1),)))
    metal.run(job("low", group(memory=1024), priority=10))
    metal.run(job("high", group(memory=1024), priority=90))
    metal.run(job("gpu", group(memory=10, devices=[DeviceRequest("gpu")]), priority=95))
    metal.add(node("a", memory=1500))
    assert [metal.placed_on(id) for id in ("low", "high", "gpu")] == [[], ["a"], []]
    metal.work()
    assert cluster_faults(metal.row) == []


def test_a_mirrors_overcommitted_node_is_flagged(busy, client):
    with cluster_write(busy.row, None) as write:
        policy = replace(write.snapshot.policy, mode="mirror")
        write.apply(Change(policy=policy, nodes={"a": node("a", memory=1024)}))
    for url in ("/c/main/", "/c/main/nodes/a/"):
        assert "4 GiB of its 1 GiB of memory" in text_of(client.get(url))
    assert "all is well" not in text_of(client.get("/c/main/"))
    assert busy.placed_on("web") == ["a"] * 4


def test_new_nodes_are_imported_as_they_were_previewed(main, client):
    sent = {"text": SMALLER}
    sent["revision"] = hidden(client.post(INVENTORY, sent | {"preview": "1"}), "revision")
    assert client.post(INVENTORY, sent).status_code == 302
    assert [each.name for each in main.snapshot.nodes] == ["a"]


def test_an_import_whose_preview_is_out_of_date_is_previewed_again(main, client):
    main.add(node("a"))
    sent = {"text": SMALLER}
    sent["revision"] = hidden(client.post(INVENTORY, sent | {"preview": "1"}), "revision")
    main.run(job("web", group(memory=2048)))
    again = client.post(INVENTORY, sent)
    assert "would do to a has changed since the preview" in text_of(again, 409)
    assert "This stops 1 allocation" in text_of(again, 409)
    assert main.placed_on("web") == ["a"]
    main.add(node("elsewhere"))
    client.post(INVENTORY, sent | {"revision": hidden(again, "revision")})
    assert main.snapshot.node("a").memory == 1024


def test_every_change_is_previewed_and_every_node_audited(main, client):
    names = [f"n{number}" for number in range(30)]
    main.add(*map(node, names))
    keys = [f"meta.k{number}" for number in range(17)]
    rows = [f"{name},4000,8192," + ",".join(f"{name}-{key}" for key in keys) for name in names]
    text = "\n".join([f"name,cpu,memory,{','.join(keys)}", *rows])
    assert text_of(client.post(INVENTORY, {"text": text, "preview": "1"})).count("becomes") == 510
    client.post(INVENTORY, {"text": text})
    detail = AuditEntry.objects.get(action="nodes.import").detail
    assert re.findall(r"\bn\d+", detail) == names


def test_the_pages_export_imports_again(main, client, metal):
    equipped = node(
        "a", reserved_cpu=500, reserved_memory=1024, reserved_disk=9, devices=(gpus(2),)
    )
    main.add(equipped, replace(node("old", status="down"), name="a"), replace(node("f"), name="=f"))
    before = list(main.snapshot.nodes)
    data = b"".join(client.get("/c/main/nodes/?export=nodes").streaming_content)
    shown = text_of(
        client.post(INVENTORY, {"file": SimpleUploadedFile("n.csv", data), "preview": 1})
    )
    assert "0 added, 0 changed, 3 unchanged" in shown
    assert "unknown" not in shown
    copies = read_inventory(data).nodes
    assert [(n.id, n.name, n.state, n.offered) for n in copies] == [
        (n.id, n.name, n.state, n.offered) for n in before
    ]
    client.post(
        INVENTORY, {"file": SimpleUploadedFile("n.csv", data.replace(b",7168,", b",9000,"))}
    )
    assert main.snapshot.node("a").offered["memory"] == 9000


def test_the_page_and_the_api_take_an_encoding(main, client, api_of, operator):
    def upload():
        return SimpleUploadedFile("n.csv", "name,dc,cpu,memory\na,Мир,500,512".encode("koi8-r"))

    shown = text_of(client.post(INVENTORY, {"file": upload(), "encoding": "KOI8-R", "preview": 1}))
    assert "Мир" in shown
    assert "Read as KOI8-R" in shown
    api = Api(api_of(operator))
    api.post("nodes/import/", {"file": upload(), "encoding": "koi8-r"}, format="multipart")
    again = api.post("nodes/import/?encoding=koi8-r", upload().read(), content_type="text/csv")
    assert (again["unchanged"], main.snapshot.nodes[0].datacenter) == (1, "Мир")


def test_the_node_forms_refuse_cores_and_gigabytes_without_a_unit(main, client, desk):  # noqa: F811
    main.add(node("a"))
    small = {"cpu": "16", "memory": "64"}
    for refused in (
        client.post("/c/main/nodes/add/shape/", small),
        desk.add(Node, 400, **small),
        desk.edit(Node.objects.get(), 400, **small),
    ):
        assert "16 x 2.4 GHz" in refused.text
        assert "64 GiB" in refused.text


def test_the_node_forms_count_the_cores_that_the_cpu_names(main, client, desk):  # noqa: F811
    shape = {"name": "n", "count": 1, "datacenter": "dc1", "pool": "default", "disk": "9 GiB"}
    client.post("/c/main/nodes/add/shape/", shape | {"cpu": "8 x 3 GHz", "memory": "8 GiB"})
    assert len(main.snapshot.nodes[0].cores) == 8
    desk.edit(Node.objects.get(), cpu="16 x 2 GHz")
    assert (len(main.snapshot.nodes[0].cores), main.snapshot.nodes[0].core_mhz) == (16, 2000)


def test_an_edit_keeps_cores_and_attributes_in_step(main, desk):  # noqa: F811
    main.add(*read_inventory(b"name,cpu,memory\na,4000,4096").nodes)
    desk.edit(Node.objects.get(), name="b", cpu="16 GHz", memory="64 GiB")
    (fresh,) = read_inventory(b"name,cpu,memory\nb,16000,65536").nodes
    assert replace(main.snapshot.nodes[0], id=fresh.id) == fresh
    assert "memory 4,096 MB -> 65,536 MB" in AuditEntry.objects.latest("pk").detail


def test_an_edit_from_an_old_page_shows_what_changed(main, desk):  # noqa: F811
    main.add(node("a"))
    row = Node.objects.get()
    seen = hidden(desk.client.get(row_url(row)), "revision")
    desk.edit(row, pool="gpu")
    assert "gpu" in desk.edit(row, 409, pool="default", node_class="big", revision=seen).text
    assert (main.snapshot.node("a").pool, main.snapshot.node("a").node_class) == ("gpu", "")


def test_a_drain_does_not_replace_one_that_began_since_its_page_was_opened(main, client):
    main.add(node("a"))
    seen = hidden(client.get("/c/main/nodes/a/drain/"), "revision")
    main.call(node_drain, node_id="a", deadline=None)
    refused = client.post("/c/main/nodes/a/drain/", {"deadline": "0", "revision": seen})
    assert refused.status_code == 409


def test_a_node_cannot_be_given_anothers_name(main, desk):  # noqa: F811
    main.add(node("a"), node("b"))
    assert "already a node named" in desk.edit(Node.objects.get(name="a"), 400, name="b").text


def test_nodes_of_one_name_are_told_apart(main, client):
    main.add(replace(node("first"), name="twin"), replace(node("second"), name="twin"))
    main.run(job("agent", group(memory=9000), type="system"))
    for url in ("/c/main/nodes/", "/c/main/map/", "/c/main/map/?colour=job:agent.app"):
        shown = text_of(client.get(url))
        assert "twin (first)" in shown
        assert "twin (second)" in shown
    links = " ".join(links_of(client.get("/c/main/jobs/default/agent/")))
    assert set(re.findall(r"node=(\w+)", links)) == {"first", "second"}


def test_null_in_a_request_is_unset(main, api_of, operator):
    main.add(node("a"))
    Api(api_of(operator)).post("nodes/a/drain/", {"ignore_system_jobs": None})
    assert not main.snapshot.node("a").eligible


def test_shrinking_the_whole_demo_leaves_it_sound(demo, drive, client):
    cluster = drive(demo)
    cluster.work()
    rows = [f"{n.name},{n.cpu // 2},{n.memory // 3}" for n in cluster.snapshot.nodes]
    sent = {"text": "\n".join(["name,cpu,memory", *rows])}
    assert client.post(f"/c/{demo.name}/nodes/add/inventory/", sent).status_code == 302
    cluster.work()
    assert cluster_faults(cluster.row) == []
