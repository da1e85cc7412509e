"""Quotas and fair share through the API, the worker and the pages."""

from collections import Counter

import pytest

from schedweb.control import models
from schedweb.control.services import clusters, transfer
from schedweb.control.services.alerts.messages import heading
from schedweb.control.services.alerts.watch import cluster_watch
from schedweb.control.services.samples import sample
from schedweb.control.store.snapshots import snapshot_of
from schedweb.formats.folder import write_folder
from schedweb.formats.sources import load_snapshot
from tests.access.teams import team_user
from tests.api.calling import Api
from tests.web.reading import text_of
from tests.web.tabs import Tab

ML = "/c/main/namespaces/ml/"


@pytest.fixture
def api(api_of, admin, cluster):
    api = Api(api_of(admin))
    api.add_nodes(2, "price = 100")
    return api


def submit(api, namespace, id, count):
    api.submit(id, count, 1024, job=f'namespace = "{namespace}"\ntype = "batch"')


def present():
    return snapshot_of(models.Cluster.objects.get(name="main"))


def running():
    own = (a for some in present().allocations.values() for a in some.values())
    return Counter(a.job.namespace for a in own if a.live)


def test_a_quota_holds_work_back_until_it_is_raised_or_lifted(api, work, tmp_path, cluster):
    api.post("namespaces/", {"name": "ml", "quota": {"memory": 2048}, "weight": 3}, 201)
    submit(api, "ml", "train", 5)
    work()
    (waiting,) = api.results("queue/")
    assert "uses 2,048 MB of its memory quota of 2,048 MB" in waiting["why"]
    raised = api.post("namespaces/", {"name": "ml", "quota": {"memory": 3072}}, 201)
    assert (raised["weight"], raised["used"]["memory"], raised["share"]) == (3, 2048, 0.25)
    work()
    assert running() == {"ml": 3}
    cluster.refresh_from_db()
    write_folder(tmp_path, transfer.cluster_export(cluster=cluster, user=None))
    assert load_snapshot(tmp_path).snapshot.namespaces == present().namespaces
    api.post("namespaces/", {"name": "ml", "quota": None}, 201)
    work()
    assert running() == {"ml": 5}


def test_a_namespace_over_a_lowered_quota_is_alerted_on_until_it_is_raised(api, work):
    submit(api, "ml", "train", 2)
    work()
    for memory, is_open in ((1024, True), (2048, False)):
        api.post("namespaces/", {"name": "ml", "quota": {"memory": memory}}, 201)
        cluster_watch(models.Cluster.objects.get())
        found = [alert.summary for alert in models.Alert.objects.filter(resolved_at=None)]
        assert (
            found == ["Namespace ml is over its quota, with 2,048 MB against 1,024 MB."] * is_open
        )


def test_a_quotas_alert_names_its_namespace_once(api, work, client):
    submit(api, "ml", "train", 2)
    work()
    api.post("namespaces/", {"name": "ml", "quota": {"memory": 1024}}, 201)
    cluster_watch(models.Cluster.objects.get())
    assert heading([models.Alert.objects.get()]) == "namespace ml is over its quota"
    assert ">ml</a>" in client.get("/c/main/alerts/").text


def test_a_lowered_quota_is_named_as_what_made_a_job_short(api, work, clock, client_of, admin):
    clock.advance(60)
    api.post("namespaces/", {"name": "ml", "quota": {"memory": 100}}, 201)
    clock.advance(60)
    submit(api, "ml", "train", 1)
    work()
    said = text_of(client_of(admin).get("/c/main/causes/?job=ml/train"))
    assert "a change to its namespace's quota shut it out" in said


@pytest.mark.parametrize(
    "fields", [{"weight": 0}, {"quota": {"memory": -1}}, {"quota": {"disk": 1}}, {"quota": 5}]
)
def test_a_bad_quota_or_weight_is_refused(api, fields):
    api.refusal("namespaces/", {"name": "ml"} | fields)
    assert not present().namespaces


def test_the_worker_divides_freed_room_and_each_team_sees_only_its_standing(api, work, client_of):
    api.call("patch", "", {"fair_share": True})
    api.post("namespaces/", {"name": "zebra", "weight": 3}, 201)
    for namespace, id in (("default", "filler"), ("ml", "train"), ("zebra", "etl")):
        submit(api, namespace, id, 8)
        work()
    api.delete("jobs/filler/", 202)
    work()
    assert running() == {"ml": 2, "zebra": 6}
    api.post("namespaces/", {"name": "zebra", "weight": 4}, 201)
    assert [each["standing"] for each in api.results("queue/")] == [
        "zebra uses 75% of the memory, and is due 80%. For freed room, it comes first.",
        "ml uses 25% of the memory, and is due 20%."
        " For freed room, it comes after 1 other namespace.",
    ]
    sample(models.Cluster.objects.get())
    team = client_of(team_user("ann", "main/ml=operator"))
    for path in (ML, "/c/main/queue/", "/c/main/"):
        page = team.get(path)
        assert "ml uses 25% of the memory, and is due 20%" in page.text
        assert "zebra" not in page.text
    said = text_of(team.get(ML))
    assert "2 GiB of the cluster's 8 GiB" in said
    assert "take 27.50 of the 200.00" in said  # half of 25% of the memory and 2.5% of the cpu
    assert "25 of 20 %" in said
    assert team.get("/c/main/namespaces/zebra/").status_code == 404
    assert team.post(f"{ML}edit/", {"weight": 9}).status_code == 403


def test_two_admins_edit_a_quota_and_lose_nothing(api, admin, client_of):
    client = client_of(admin)
    for status in (302, 409):
        new = Tab(client, "/c/main/namespaces/-/new/", "Add namespace")
        assert new.send(name="ml", gpus=0).status_code == status
    first, second = (Tab(client, f"{ML}edit/", "Save") for _ in range(2))
    assert first.send(memory="4 GiB").status_code == 302
    assert second.send(weight=2.5).status_code == 409
    assert second.send().status_code == 302
    ml = present().namespaces["ml"]
    assert (ml.quota.limits, ml.weight) == ({"memory": 4096, "gpus": 0}, 2.5)
    assert api.results("/api/v1/audit/")[0]["detail"] == "quota memory=4096 gpus=0, weight 2.5"


def test_namespaces_with_equal_shares_take_turns_and_neither_comes_first(api, work):
    api.call("patch", "", {"fair_share": True})
    for namespace, id in (("default", "filler"), ("ml", "train"), ("web", "a"), ("web", "b")):
        submit(api, namespace, id, 8)
        work()
    places = [each["standing"].partition("room, ")[2] for each in api.results("queue/")]
    turns = "takes turns with 1 namespace of equal standing."
    assert places == [f"it {turns}", f"it {turns}", f"it comes after 1 job of web, and {turns}"]


def test_a_team_reads_each_change_of_its_own_quota_and_weight_in_the_timeline(api, client_of):
    for name in ("ml", "zebra"):
        for fields in ({"quota": {"memory": 2048}}, {"quota": {"gpus": 2}}, {"weight": 2.5}):
            api.post("namespaces/", {"name": name} | fields, 201)
    assert [(e["namespace"], e["summary"]) for e in api.results("history/?namespace=ml")] == [
        ("ml", "ml was changed. Changes: weight 1 -> 2.5."),
        ("ml", "ml was changed. Changes: memory quota 2048 -> (none) and gpus quota (none) -> 2."),
        ("ml", "ml was added."),
    ]
    page = client_of(team_user("ann", "main/ml=viewer")).get("/c/main/events/")
    for words in ("ml was added.", "memory quota 2048", "weight 1"):
        assert words in text_of(page)
    assert "zebra" not in page.text


@pytest.mark.parametrize(("role", "is_offered"), [("operator", True), ("viewer", False)])
def test_a_team_has_no_settings_page_so_its_overview_offers_the_fork(api, client, role, is_offered):
    member = team_user("ann", f"main/ml={role}")
    client.force_login(member, backend="django.contrib.auth.backends.ModelBackend")
    assert ("/settings/fork/" in client.get("/c/main/").text) is is_offered


def test_a_budget_before_a_mirrors_first_refresh_is_not_blamed_on_nomad(api_of, admin):
    live = clusters.cluster_create(user=None, name="live", settings={"mode": "mirror"})
    models.Mirror.objects.create(cluster=live)
    budget = {"name": "ml", "quota": {"gpus": 1}}
    answer = api_of(admin).post("/api/v1/clusters/live/namespaces/", budget)
    assert "has not been read yet" in answer.text
