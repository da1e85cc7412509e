import pytest

from schedweb.control.models import Cluster
from schedweb.control.services.users import user_update
from tests.builders import job, node
from tests.web.reading import names_in, text_of

SETTINGS = "/c/main/settings/"


@pytest.fixture
def client(client_of, admin):
    return client_of(admin)


def settings_of(**changes):
    usual = {"mode": "simulated", "strategy": "binpack", "preempt": ["system"], "seed": 0}
    usual |= {"priority_gap": 10, "retention_days": 7, "is_default": "on"}
    return usual | changes


def test_a_first_visit_leads_from_nothing_to_nodes(client):
    assert "There is no cluster yet." in text_of(client.get("/", follow=True))
    form = {"name": "my lab", "mode": "simulated", "strategy": "spread"}
    assert 'role="alert"' in client.post("/clusters/new/", form).text
    made = client.post("/clusters/new/", form | {"name": "lab"}, follow=True)
    assert "Now add its nodes." in text_of(made)
    assert Cluster.objects.get().policy.strategy == "spread"
    assert "This cluster has no nodes yet" in text_of(client.get("/", follow=True))


def test_settings_are_saved(main, client):
    client.post(SETTINGS, settings_of(strategy="tight", preempt=["service", "batch"]))
    assert (main.row.policy.strategy, set(main.row.policy.preempt)) == (
        "tight",
        {"service", "batch"},
    )


def test_an_operator_reads_the_settings_only(main, client_of, operator):
    client = client_of(operator)
    assert "Only an admin can change these." in text_of(client.get(SETTINGS))
    assert "You may not" in text_of(client.post(SETTINGS, settings_of(seed=5)), 403)
    assert main.row.policy.seed == 0


def test_a_fork_has_the_same_work(main, client):
    main.add(node("a"))
    main.run(job())
    assert "copies 1 node and 1 job" in text_of(client.get(f"{SETTINGS}fork/"))
    client.post(f"{SETTINGS}fork/", {"name": "copy"})
    assert names_in(client.get("/c/copy/allocations/")) == ["web.app[0]"]


def test_deleting_takes_the_name_and_is_audited(main, client):
    assert "Nothing was deleted" in text_of(client.post(f"{SETTINGS}delete/", {"name": "mai"}), 400)
    client.post(f"{SETTINGS}delete/", {"name": "main"})
    assert not Cluster.objects.exists()
    assert "admin main cluster.delete" in text_of(client.get("/audit/?q=delete"))


def test_a_limited_user_sees_no_other_cluster(cluster, reported, client_of, viewer):
    client = client_of(user_update(user=None, account=viewer, is_limited=True, clusters=[cluster]))
    assert client.get("/").url == "/c/main/"
    assert "metal" not in client.get("/clusters/").text + client.get("/c/main/").text
    assert 'There is no cluster named "metal".' in text_of(client.get("/c/metal/"), 404)


def test_pages_say_when_no_worker_takes_the_work(main, client, clock):
    main.submit(job())
    assert "Scheduling is delayed" not in text_of(client.get("/c/main/"))
    clock.advance(65)
    assert "Scheduling is delayed. Work has been due for 1m 5s" in text_of(client.get("/c/main/"))
    main.work()
    assert "Scheduling is delayed" not in text_of(client.get("/c/main/"))
