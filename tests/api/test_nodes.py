import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from schedweb.control.services import heartbeats
from schedweb.formats.nomad.node_documents import node_document
from tests import builders
from tests.api.calling import Api


def upload(text, name="machines.csv"):
    return {"file": SimpleUploadedFile(name, text.encode())}


def states(api):
    return [node["state"] for node in api.results("nodes/")]


def test_nomad_documents_are_imported_under_their_ids(api):
    node = builders.node("rack-1", meta={"tier": "web"}, devices=(builders.gpus(2),))
    assert api.post("nodes/import/", [node_document(node)])["summary"].startswith("1 added")
    shown = api.get("nodes/rack-1/")
    assert (shown["meta"], shown["capacity"]["memory"]) == ({"tier": "web"}, 8192)
    assert shown["devices"][0]["ids"] == ["T4-0", "T4-1"]


def test_a_preview_says_what_would_change_and_changes_nothing(api, as_viewer):
    api.post("nodes/import/", upload("name,cpu,memory\na,1000,512\n"), format="multipart")
    bigger = upload("name,cpu,memory\na,1000,1024\nb,1000,512\n")
    preview = as_viewer.post("nodes/import/preview/", bigger, format="multipart")
    assert [node["name"] for node in preview["added"]] == ["b"]
    change = {"field": "memory", "before": "512 MB", "after": "1,024 MB"}
    assert change in preview["changed"][0]["differences"]
    assert [node["capacity"]["memory"] for node in api.results("nodes/")] == [512]


def test_a_refused_inventory_names_the_cell_and_imports_nothing(api):
    bad = upload("name,cpu,memory\na,1000,512\nb,1000,lots\n")
    assert "row 3" in api.refusal("nodes/import/", bad, format="multipart")["message"]
    assert api.get("nodes/")["count"] == 0


def test_nodes_are_filtered_and_show_what_is_used(api, work):
    api.add_nodes(4, 'datacenter = ["east", "west"]')
    api.submit(memory=1000, job='datacenters = ["west"]')
    work()
    west = api.results("nodes/", datacenter="west")
    assert [(n["name"], n["used"]["memory"], n["allocations"]) for n in west] == [
        ("n1", 1000, 1),
        ("n3", 0, 0),
    ]
    assert [node["name"] for node in api.results("nodes/", search="N2")] == ["n2"]


def test_a_node_that_goes_down_loses_its_allocation_to_another(api, work):
    first, _ = api.add_nodes(2)
    api.submit()
    work()
    assert len(api.post(f"nodes/{first}/status/", {"status": "down"})["evaluations"]) == 1
    work()
    assert [(a["node"], a["status"]) for a in api.results("allocations/")] == [
        ("n0", "lost"),
        ("n1", "running"),
    ]


@pytest.mark.parametrize(
    ("order", "seconds"), [({}, 3600), ({"deadline": "5m"}, 300), ({"deadline": None}, None)]
)
def test_a_drain_has_the_deadline_that_was_asked_for(metal, work, clock, order, seconds):
    (node,) = metal.add_nodes(1)
    metal.submit()
    work()
    metal.post(f"nodes/{node}/drain/", order)
    assert metal.get(f"nodes/{node}/")["drain"]["deadline"] == (seconds and clock.now + seconds)
    metal.delete(f"nodes/{node}/drain/?mark_eligible=false")
    assert states(metal) == ["ineligible"]


def test_eligibility_and_removal(api):
    first, second = api.add_nodes(2)
    api.post(f"nodes/{first}/eligibility/", {"eligible": False})
    api.delete(f"nodes/{second}/")
    assert states(api) == ["ineligible"]
    api.get(f"nodes/{second}/", 404)


def test_a_node_is_down_from_its_lapsed_heartbeat_until_the_next(metal, clock, work, monkeypatch):
    monkeypatch.setattr(heartbeats, "listener", web := heartbeats.Listener())
    metal.call("patch", "", {"heartbeat_ttl": 10})
    (node,) = metal.add_nodes(1)
    assert metal.post(f"nodes/{node}/heartbeat/") == {"ttl": 10}
    assert metal.get(f"nodes/{node}/")["heartbeat_at"] == clock.now
    for _ in range(11):
        clock.advance(1)
        web.note_heard(clock.now)
        web.store()
    work()
    assert states(metal) == ["down"]
    metal.post(f"nodes/{node}/heartbeat/")
    assert states(metal) == ["ready"]


def test_a_machine_reads_its_work_and_reports_on_it(metal, api_of, machine, viewer, work):
    (node,) = metal.add_nodes(1)
    metal.submit(image="app:1")
    work()
    metal.submit(image="app:2", job="update { canary = 1 }")
    work()
    agent = Api(api_of(machine), "metal")

    def configs(client):
        listed = client.results(f"nodes/{node}/work/")
        return [one["definition"]["TaskGroups"][0]["Tasks"][0]["Config"] for one in listed]

    assert configs(agent) == [{"image": "app:1"}, {"image": "app:2"}]
    assert configs(Api(api_of(viewer), "metal")) == [None, None]
    old = agent.results(f"nodes/{node}/work/")[0]["id"]
    agent.post(f"allocations/{old}/status/", {"status": "complete"})
    assert configs(agent) == [{"image": "app:2"}]


def test_no_volume_is_declared_under_an_id_that_clients_resolve_to_another_route(api):
    volume = 'volume "../.." {\n plugin_id = "ebs"\n}'
    refusal = api.refusal("nodes/import/", volume, content_type="text/plain")
    assert '".." is a step in the path' in refusal["message"]
