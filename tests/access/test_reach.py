"""What a token or a session can reach, and when that ends."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client
from rest_framework.test import APIClient

from schedweb.api.nomad import calls
from schedweb.control import models
from schedweb.control.access import Forbidden
from schedweb.control.services import users
from schedweb.control.services.clusters import cluster_fork
from schedweb.control.services.jobs import job_submit
from schedweb.control.services.nodes import nodes_register
from schedweb.control.services.tokens import token_authenticate, token_create, token_revoke
from tests.api.calling import Api
from tests.builders import node
from tests.support import eventually
from tests.web.reading import text_of
from tests.world import IN_SOURCES, secretive_job

TOKENS, ME = "/api/v1/tokens/", "/api/v1/me/"


def holding(secret, cluster="metal"):
    client = APIClient(headers={"Authorization": f"Bearer {secret}"})
    client.default_format = "json"
    return Api(client, cluster)


def made_by(secret, **body):
    return holding(secret).post(TOKENS, body, 201)


@pytest.mark.parametrize(
    ("actor", "target", "status"),
    [
        ("viewer", "admin", 403),
        ("viewer", "operator", 403),
        ("viewer", "machine", 403),
        ("operator", "admin", 403),
        ("machine", "machine", 403),
        ("viewer", "viewer", 200),
        ("operator", "machine", 200),
    ],
)
def test_a_token_revokes_none_that_allows_more(admin, actor, target, status):
    acting, other = (
        token_create(user=None, account=admin, role=role, all_nodes=True)
        for role in (actor, target)
    )
    holding(acting.secret).delete(f"{TOKENS}{other.token.pk}/", status)
    assert (token_authenticate(other.secret) is None) == (status == 200)


def test_revoking_a_token_revokes_all_that_come_from_it(admin, viewer, client_of):
    root, apart = (token_create(user=None, account=admin, name=name) for name in ("root", "apart"))
    child = made_by(root.secret, name="child")
    for_another = made_by(child["secret"], user="viewer", name="lent")
    last = made_by(for_another["secret"], name="last")
    assert last["made_by"] == for_another["id"]

    browser, page = client_of(admin), f"/tokens/{root.token.pk}/revoke/"
    assert "last (viewer, of viewer) comes from it" in text_of(browser.get(page))
    browser.post(page)

    for token in (child, for_another, last):
        holding(token["secret"]).get(ME, 401)
    holding(apart.secret).get(ME)
    assert models.AuditEntry.objects.filter(action="token.revoke").count() == 4


def test_revoking_a_token_leaves_its_maker(admin):
    root = token_create(user=None, account=admin)
    holding(root.secret).delete(f"{TOKENS}{made_by(root.secret)['id']}/")
    holding(root.secret).get(ME)


def test_a_token_revoked_during_its_request_makes_no_other(admin):
    token, secret = token_create(user=None, account=admin)
    caller = token_authenticate(secret)
    token_revoke(user=None, token=token)
    with pytest.raises(Forbidden):
        token_create(user=caller, account=admin)


def test_deleting_a_user_revokes_what_their_tokens_made_for_others(admin, viewer):
    leaver = users.user_create(user=None, username="leaver", role="admin")
    lent = made_by(token_create(user=None, account=leaver).secret, user="viewer")
    users.user_delete(user=admin, account=leaver)
    holding(lent["secret"]).get(ME, 401)


@pytest.fixture
def on_node(reported, work):
    """The id of the allocation on each of the nodes a and b."""
    nodes_register(cluster=reported, user=None, machines=[node("a"), node("b")])
    job_submit(cluster=reported, user=None, job=secretive_job("all", job='type = "system"'))
    work()
    return dict(models.Allocation.objects.values_list("node_id", "allocation_id"))


def answers(secret, node_id, allocation_id, cluster="metal"):
    """The statuses of all that a machine may send about one node."""
    api = holding(secret, cluster)
    sent = [
        api.client.get(f"{api.root}nodes/{node_id}/work/"),
        api.client.get(f"/v1/node/{node_id}/allocations?region={cluster}"),
        api.client.post(f"{api.root}nodes/{node_id}/heartbeat/"),
        api.client.post(f"{api.root}allocations/{allocation_id}/status/", {"status": "running"}),
        api.client.post(f"{api.root}nodes/{node_id}/status/", {"status": "ready"}),
    ]
    assert (IN_SOURCES in sent[0].text) == (sent[0].status_code == 200)
    return {each.status_code for each in sent}


def test_a_machine_token_acts_only_for_its_nodes(machine, on_node):
    secret = token_create(user=None, account=machine, nodes=["a"]).secret
    assert answers(secret, "a", on_node["a"]) == {200}
    assert answers(secret, "b", on_node["b"]) == {403}


def test_a_token_for_all_nodes_acts_for_each(machine, on_node):
    secret = token_create(user=None, account=machine, all_nodes=True).secret
    assert answers(secret, "a", on_node["a"]) == answers(secret, "b", on_node["b"]) == {200}


def test_a_node_of_that_name_in_another_cluster_is_another_node(api_of, admin, reported, on_node):
    cluster_fork(cluster=reported, user=None, name="copy")
    api = Api(api_of(admin))
    assert "metal/a, copy/a" in api.refusal(TOKENS, {"role": "machine", "nodes": ["a"]})["message"]
    token = api.post(TOKENS, {"role": "machine", "nodes": ["metal/a"]}, 201)
    assert token["nodes"] == [{"cluster": "metal", "id": "a", "name": "a"}]
    assert answers(token["secret"], "a", on_node["a"], "copy") == {403}


@pytest.mark.parametrize(
    ("body", "said"),
    [
        ({"role": "machine"}, "Name its nodes"),
        ({"role": "machine", "nodes": []}, "Name its nodes"),
        ({"user": "machine"}, "Name its nodes"),
        ({"role": "machine", "nodes": ["a"], "all_nodes": True}, "not both"),
        ({"role": "machine", "nodes": ["a", "c"]}, 'no node "c"'),
        ({"role": "operator", "nodes": ["a"]}, "Only a machine token"),
    ],
)
def test_a_machine_token_must_say_its_nodes(api_of, admin, machine, on_node, body, said):
    assert said in Api(api_of(admin)).refusal(TOKENS, body)["message"]


def test_binding_tells_nothing_of_nodes_in_hidden_clusters(api_of, cluster, on_node):
    limited = users.user_create(user=None, username="kim", role="operator", clusters=[cluster])
    refusal = Api(api_of(limited)).refusal(TOKENS, {"role": "machine", "nodes": ["metal/a"]})
    assert "There is no node" in refusal["message"]


@pytest.mark.parametrize("url", ["/tokens/", "/admin/control/token/add/"])
def test_the_forms_bind_a_machine_token(client_of, admin, on_node, url):
    browser, form = client_of(admin), {"account": admin.pk, "name": "agent", "role": "machine"}
    assert "Name its nodes" in text_of(browser.post(url, form), 400)
    browser.post(url, form | {"nodes": "a, metal/b"})
    browser.post(url, form | {"all_nodes": "on"})
    made = models.Token.objects.order_by("pk")
    assert [token.reach for token in made] == ["metal/a, metal/b", "all nodes"]


@pytest.mark.parametrize(
    ("away", "back"),
    [({"is_active": False}, {"is_active": True}), ({"role": "machine"}, {"role": "viewer"})],
)
def test_a_user_who_comes_back_must_sign_in_again(client_of, viewer, away, back):
    old, link = client_of(viewer), users.sign_in_link_create(user=None, account=viewer)
    users.user_update(user=None, account=viewer, **away)
    viewer = users.user_update(user=None, account=viewer, **back)
    assert old.get(ME).status_code == 401
    assert Client().post(link).status_code == 404
    assert client_of(viewer).get(ME).status_code == 200


def test_another_change_to_a_user_keeps_their_sessions(client_of, viewer):
    browser = client_of(viewer)
    users.user_update(user=None, account=viewer, role="operator", is_active=True)
    assert browser.get(ME).json()["role"] == "operator"


@pytest.fixture
def held(operator, cluster, monkeypatch):
    """The future answer to an operator's query for the job "web", which is waiting by now."""
    job_submit(cluster=cluster, user=None, job=secretive_job("web"))
    cluster.refresh_from_db()
    api, waiting = holding(token_create(user=None, account=operator).secret), []
    wait = calls.cluster_after
    monkeypatch.setattr(calls, "cluster_after", lambda *given: waiting.append(1) or wait(*given))

    def ask():
        try:
            return api.client.get(f"/v1/job/web?index={cluster.index}")
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        answer = threads.submit(ask)
        eventually(lambda: waiting)
        yield answer


@pytest.mark.parametrize(
    ("change", "status"),
    [
        ({"is_active": False}, 403),
        ({"role": "machine"}, 403),
        ({"is_limited": True}, 404),
        ({"role": "viewer"}, 200),
    ],
)
def test_a_blocking_query_is_answered_by_the_rights_at_its_end(
    held, operator, cluster, change, status
):
    users.user_update(user=None, account=operator, **change)
    job_submit(cluster=cluster, user=None, job=secretive_job("web", "2"))
    assert held.result().status_code == status
    assert IN_SOURCES not in held.result().text


def test_a_blocking_query_ends_with_its_token_though_nothing_changes(held):
    token_revoke(user=None, token=models.Token.objects.get())
    assert held.result(timeout=20).status_code == 403
