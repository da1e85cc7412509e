import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from msgspec.structs import replace

from schedweb.formats.inventory import node_id
from tests.builders import job, node
from tests.web.reading import text_of

A = "/c/main/nodes/a"
INVENTORY, SHAPE = "/c/main/nodes/add/inventory/", "/c/main/nodes/add/shape/"
USUAL = {"name": "web", "count": 2, "datacenter": "east, west", "pool": "default"}
USUAL |= {"cpu": "4 GHz", "memory": "8 GiB", "disk": "100 GiB"}


@pytest.fixture
def busy(main):
    main.add(node("a"), node("b"))
    main.run(job())
    assert main.placed_on("web") == ["a"]
    return main


@pytest.mark.parametrize("action", ["drain", "down", "remove"])
def test_taking_a_node_away_first_says_what_runs_there(busy, client, action):
    assert "a runs 1 allocation, of web." in text_of(client.get(f"{A}/{action}/"))
    assert busy.placed_on("web") == ["a"]
    client.post(f"{A}/{action}/", {"deadline": "0"})
    busy.work()
    assert busy.placed_on("web") == ["b"]


def test_a_drain_shows_its_deadline_and_is_cancelled(metal, client, clock):
    metal.add(node("a"))
    metal.run(job())
    page = "/c/metal/nodes/a"
    assert "is not a duration" in text_of(client.post(f"{page}/drain/", {"deadline": "soon"}), 400)
    draining = client.post(f"{page}/drain/", {"deadline": "2h"}, follow=True)
    assert "What is left is stopped in 2h." in text_of(draining)
    client.post(f"{page}/cancel-drain/")
    assert metal.snapshot.node("a").state == "ready"


def test_a_node_is_taken_out_and_put_back(busy, client):
    for action, data, state in [
        ("eligibility", {"eligible": "false"}, "ineligible"),
        ("eligibility", {"eligible": "true"}, "ready"),
        ("down", {}, "down"),
        ("ready", {}, "ready"),
    ]:
        client.post(f"{A}/{action}/", data)
        assert busy.snapshot.node("a").state == state


def test_a_node_asks_why_not_of_a_typed_job(busy, client):
    asked = client.get("/c/main/nodes/b/why-not/?job=web", follow=True)
    assert "b is first in line" in text_of(asked)
    assert 'There is no job "wep".' in text_of(client.get(f"{A}/why-not/?job=wep", follow=True))


def test_nodes_of_one_shape_are_numbered_after_those_that_exist(main, client):
    added = client.post(SHAPE, USUAL | {"meta": "rack = r1"}, follow=True)
    assert "Added 2 nodes: web-01 to web-02." in text_of(added)
    made = [(n.name, n.datacenter, n.cpu, n.memory, n.meta) for n in main.snapshot.nodes]
    assert made == [
        ("web-01", "east", 4000, 8192, {"rack": "r1"}),
        ("web-02", "west", 4000, 8192, {"rack": "r1"}),
    ]
    assert "web-03 to web-04" in text_of(client.post(SHAPE, USUAL, follow=True))
    main.add(node("web-99"), node("web-big-200"), node("cobweb-300"))
    assert "1 node: web-100." in text_of(client.post(SHAPE, USUAL | {"count": 1}, follow=True))


def test_a_shape_starts_in_the_commonest_datacenter(main, client):
    assert 'value="dc1"' in client.get(SHAPE).text
    main.add(node("a", datacenter="east"), *(node(name, datacenter="west") for name in "bc"))
    assert 'value="west"' in client.get(SHAPE).text


@pytest.mark.parametrize("name", ["web", 'a+(%d "b"', "%{a}$"])
def test_numbering_spares_a_node_that_was_renamed(main, client, name):
    client.post(SHAPE, USUAL | {"name": name})
    main.add(replace(main.snapshot.node(node_id(f"{name}-02")), name="db"))
    client.post(SHAPE, USUAL | {"name": name})
    assert {n.name for n in main.snapshot.nodes} == {"db", *(f"{name}-0{n}" for n in (1, 3, 4))}


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"memory": "lots"}, '"lots"'),
        ({"meta": "a=b\nrack"}, "Line 2:"),
        ({"name": "a${b}"}, 'cannot hold "${"'),
        ({"meta": "rack = ${count.index}"}, 'cannot hold "${"'),
    ],
)
def test_a_wrong_shape_adds_nothing(main, client, wrong, said):
    assert said in text_of(client.post(SHAPE, USUAL | wrong), 400)
    assert not len(main.snapshot.nodes)


def test_an_inventory_is_previewed_and_then_imported(main, client):
    main.add(node("web-1"))
    text = (settings.EXAMPLES_DIR / "small-cluster.csv").read_text()
    preview = text_of(client.post(INVENTORY, {"text": text, "preview": "1"}))
    assert "5 added, 1 changed, 0 unchanged" in preview
    assert "cpu: 4,000 MHz becomes 8,000 MHz" in preview
    assert len(main.snapshot.nodes) == 1
    client.post(INVENTORY, {"file": SimpleUploadedFile("nodes.csv", text.encode("utf-16"))})
    assert len(main.snapshot.nodes) == 6


@pytest.mark.parametrize(("button", "status"), [({"preview": "1"}, 200), ({}, 400)])
def test_a_refused_inventory_names_the_cell_and_keeps_the_text(main, client, button, status):
    refused = client.post(INVENTORY, {"text": "name,cpu,memory\na,1000,1000\nb,fast,1\n", **button})
    assert "row 3" in text_of(refused, status).lower()
    assert "b,fast,1" in refused.text
    assert not len(main.snapshot.nodes)
