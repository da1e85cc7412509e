import pytest

from tests.builders import group, job, node
from tests.web.reading import names_in, rows_of, text_of

NODES = "/c/main/nodes/"


@pytest.fixture
def sixty(main):
    main.add(*(node(f"n{at:02}", meta={"rack": f"r{at % 20}"}) for at in range(60)))
    return main


def test_a_table_is_paged_searched_and_sorted_by_its_url(sixty, client):
    sixty.run(job())
    assert "1\N{EN DASH}50 of 60" in text_of(client.get(NODES))
    assert names_in(client.get(f"{NODES}?page=2"))[0] == "n50"
    assert names_in(client.get(f"{NODES}?q=meta.rack%3Dr1&sort=-name")) == ["n41", "n21", "n01"]
    assert names_in(client.get(f"{NODES}?sort=memory&page=2"))[-1] == "n00"
    assert "No nodes match." in text_of(client.get(f"{NODES}?state=down"))


def test_a_later_page_of_stored_rows_keeps_their_order(main, client):
    main.add(node("a"))
    main.run(job("web", group(count=53, cpu=10, memory=10)))
    last = names_in(client.get("/c/main/allocations/?sort=-name&page=2"))
    first = names_in(client.get("/c/main/allocations/?sort=name"))[:3]
    assert last == first[::-1]  # where [1] goes among [10] and [11] is up to the collation
    assert last[-1] == "web.app[0]"


def test_one_search_finds_names_values_and_the_starts_of_ids(sixty, client):
    evaluation = sixty.run(job("Web", group(count=2))).evaluation_id
    allocation = sixty.live("Web")[0]
    for text, found in {
        "web": "Jobs Web",
        "app[1": "Allocations Web.app[1]",
        "meta.rack=r19": "Nodes n19",
        allocation.id[:13]: f"Allocations {allocation.name}",
        evaluation: "Evaluations Web",
        "nothing": "Nothing in main matches.",
    }.items():
        assert found in text_of(client.get("/c/main/search/", {"q": text}))


def test_an_export_has_every_row_that_matches(sixty, client):
    assert len(rows_of(client.get(f"{NODES}?export=nodes"))) == 60
    (row,) = rows_of(client.get(f"{NODES}?export=nodes&q=n07"))
    assert (row["name"], row["memory free (MB)"]) == ("n07", "8192")


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1"])
def test_a_name_is_never_a_formula_in_an_export(main, client, name):
    main.add(node(name))
    assert rows_of(client.get(f"{NODES}?export=nodes"))[0]["name"] == f"'{name}"


@pytest.mark.parametrize(
    "query",
    [
        "page=0",
        "page=x",
        "page=" + "9" * 5000,
        "sort=data",
        "sort=-pk&q=none",
        "sort=--name",
        "q=%00",
        "status=%ff",
        "step=99",
        "step=%C2%B2",
        "show=x",
        "by=x",
        "colour=job:",
        "node=%00",
        "version=x",
    ],
)
def test_a_mangled_url_still_gives_the_page(main, client, query):
    main.add(node("a"))
    evaluation = main.run(job("web", group(count=2, memory=5000))).evaluation_id
    web, decided = "jobs/default/web", f"evaluations/{evaluation}"
    for page in (
        "allocations",
        "nodes",
        "map",
        "search",
        f"{web}/nodes",
        f"{web}/versions",
        decided,
    ):
        assert client.get(f"/c/main/{page}/?{query}").status_code == 200


def test_a_live_page_is_sent_again_only_once_the_cluster_has_changed(main, client, clock):
    stamp = client.get(NODES).context["layout"].stamp
    polling = {"HX-Request": "true", "Schedweb-Seen": stamp}
    assert client.get(NODES, headers=polling).status_code == 204
    main.add(node("a"))
    again = client.get(NODES, headers=polling)
    assert names_in(again) == ["a"]
    assert "<html" not in again.text


def test_a_search_of_stored_rows_ignores_case_in_any_alphabet(main, client):
    main.add(node("Ünï (1)"))
    main.run(job())
    assert names_in(client.get("/c/main/allocations/", {"q": "ünÏ (1"})) == ["web.app[0]"]
    assert names_in(client.get("/c/main/allocations/", {"q": "ü.ï"})) == []
    main.run(job("Äpp"))
    assert "Äpp.app[0]" in text_of(client.get("/c/main/search/", {"q": "äpp.app"}))
    assert client.get("/api/v1/clusters/main/jobs/", {"search": "äPP"}).json()["count"] == 1


def test_a_choice_of_any_length_can_be_made(main, client):
    main.add(node("a"))
    main.run(job("j" * 120, group("g" * 120)))
    drawn = client.get("/c/main/map/", {"colour": f"job:{'j' * 120}.{'g' * 120}"})
    assert "a: running it" in drawn.text


def test_exported_evaluations_name_the_namespace_and_count_only_what_was_decided(main, client):
    main.add(node("a"))
    main.run(job("web", group(memory=9000), namespace="team"))
    rows = rows_of(client.get("/c/main/evaluations/?export=evaluations"))
    assert {(row["of"], row["status"], row["placed"], row["wanted"]) for row in rows} == {
        ("team/web", "complete", "0", "1"),
        ("team/web", "blocked", "", ""),
    }
