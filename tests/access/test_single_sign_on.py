"""Signing in through a real OpenID Connect provider on loopback."""

import socket
import subprocess
from contextlib import contextmanager

import httpx
import pytest
from django.test import Client

from schedweb.control import access
from schedweb.control.access import Ability
from schedweb.control.models import User
from schedweb.control.selectors.clusters import cluster_get
from schedweb.control.services import clusters, users
from schedweb.domain.errors import Refused
from schedweb.site import environment
from tests.support import eventually, free_port, need_program

ROLES = {
    "platform": ["admin"],
    "on call": ["operator@main"],
    "ml": ["main/ml-*=operator"],
    "staff": ["viewer"],
    "lab": ["admin@lab", "viewer@annex"],
}


@contextmanager
def running_provider(token_seconds=3600):
    port = free_port()
    options = [f"--port={port}", "--require-nonce=true", f"--token-max-age={token_seconds}"]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen([need_program("oidc-provider-mock"), *options]) as process:
        try:
            eventually(listens)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def issuer():
    with running_provider() as address:
        yield address


@pytest.fixture
def provider(issuer, settings, cluster):
    settings.OIDC_ISSUER, settings.OIDC_ROLES = issuer, ROLES
    settings.OIDC_CLIENT_ID, settings.OIDC_CLIENT_SECRET = "schedweb", "secret"
    return issuer


def way_back(client, issuer, subject="ada", onward="", **claims):
    """Sign in at the provider, and return the address to which it sends the browser."""
    httpx.put(f"{issuer}/users/{subject}", json=claims).raise_for_status()
    there = client.get("/sso/", {"next": onward})["Location"]
    return httpx.post(there, data={"sub": subject}).headers["Location"]


def signed_on(issuer, **claims):
    client = Client()
    return client, client.get(way_back(client, issuer, **claims))


def is_signed_in(client):
    return client.get("/tokens/").status_code == 200


def roles_of(username):
    return User.objects.get(username=username).roles


def test_it_is_off_until_it_is_configured(db, client):
    assert "single sign-on" not in client.get("/sign-in/").text
    assert client.get("/sso/").status_code == client.get("/sso/return/").status_code == 404


def test_groups_give_the_roles_anew_at_each_sign_in(provider, client):
    assert "single sign-on" in client.get("/sign-in/").text
    browser, answer = signed_on(provider, groups=["platform", "other"], onward="/c/main/jobs/")
    assert answer["Location"] == "/c/main/jobs/"
    assert roles_of("ada") == ["admin"]
    assert browser.session.get_expiry_age() <= 12 * 3600

    signed_on(provider, groups=["on call", "ml"], preferred_username="renamed")
    assert roles_of("ada") == ["main/ml-*=operator", "operator@main"]
    assert browser.get("/audit/").status_code == 403

    signed_on(provider, groups="ml")
    assert roles_of("ada") == ["main/ml-*=operator"]


@pytest.mark.parametrize(
    ("groups", "roles"),
    [
        (["staff", "on call"], {"main": "operator", "lab": "viewer", "annex": "viewer"}),
        (["lab", "on call"], {"main": "operator", "lab": "admin", "annex": "viewer"}),
        (["on call"], {"main": "operator"}),
    ],
)
def test_groups_give_exactly_their_union_also_in_clusters_made_later(provider, groups, roles):
    browser, _ = signed_on(provider, groups=groups)
    for name in ("lab", "annex"):
        clusters.cluster_create(user=None, name=name)
    ada = User.objects.get(username="ada")
    allowed = {
        cluster.name: {each for each in Ability if access.can(ada, each, cluster)}
        for cluster in access.visible_clusters(ada)
    }
    assert allowed == {n: access.ABILITIES[r] - {Ability.ADMINISTER} for n, r in roles.items()}
    assert browser.get("/c/main/nodes/add/shape/").status_code == 200


def test_their_forks_follow_their_roles_in_the_source(provider):
    browser, _ = signed_on(provider, groups=["on call"])
    ada = User.objects.get(username="ada")
    fork = clusters.cluster_fork(cluster=cluster_get(ada, "main"), user=ada).name
    for groups, statuses in ((["on call"], [200, 200]), (["ml"], [200, 403]), ([], [404, 404])):
        signed_on(provider, groups=groups)
        pages = (f"/c/{fork}/jobs/", f"/c/{fork}/nodes/")
        assert [browser.get(page).status_code for page in pages] == statuses


def test_who_has_left_every_group_loses_roles_and_tokens(provider):
    browser, _ = signed_on(provider, groups=["staff"])
    browser.post("/tokens/", {"name": "ci", "role": "viewer"})
    again, answer = signed_on(provider, groups=[])
    assert (answer.status_code, is_signed_in(again)) == (403, False)
    assert browser.get("/c/main/").status_code == 404
    assert [token.state for token in User.objects.get(username="ada").tokens.all()] == ["revoked"]


def test_a_stranger_gets_no_account(provider):
    _, answer = signed_on(provider, subject="eve", groups=["other"])
    assert "None of your groups" in answer.text
    assert not User.objects.filter(username="eve").exists()


def test_a_name_from_the_provider_never_takes_over_an_account(provider, operator):
    signed_on(provider, groups=["staff"], preferred_username=operator.username)
    assert roles_of(operator.username)[0] == "operator"
    assert roles_of(f"{operator.username}-2")[0] == "viewer"


def test_a_deactivated_user_stays_out_and_no_password_gets_round_the_provider(provider):
    browser, _ = signed_on(provider, groups=["staff"])
    assert "/password/" not in browser.get("/tokens/").text
    account = User.objects.get(username="ada")
    with pytest.raises(Refused, match="single sign-on"):
        users.user_set_password(user=account, account=account, password="a b c d e")
    users.user_update(user=None, account=account, is_active=False)
    browser, answer = signed_on(provider, groups=["staff"])
    assert (answer.status_code, is_signed_in(browser)) == (403, False)


def test_a_wrong_foreign_or_used_state_signs_nobody_in(provider):
    browser, other = Client(), Client()
    back = way_back(browser, provider, groups=["staff"], onward="https://elsewhere.example/")
    assert browser.get(back.replace("state=", "state=x")).status_code == 400
    assert other.get(back).status_code == 400
    assert not is_signed_in(browser)
    assert not is_signed_in(other)
    assert browser.get(back)["Location"] == "/"
    assert browser.get(back).status_code == 400


def test_an_expired_token_signs_nobody_in(provider, settings, caplog):
    with running_provider(token_seconds=-600) as settings.OIDC_ISSUER:
        browser, answer = signed_on(settings.OIDC_ISSUER, groups=["platform"])
    assert (answer.status_code, is_signed_in(browser)) == (400, False)
    assert "expired" in caplog.text


def test_a_provider_that_is_down_is_named_as_the_cause(provider, settings, client):
    settings.OIDC_ISSUER = f"http://127.0.0.1:{free_port()}"
    answer = client.get("/sso/")
    assert (answer.status_code, "did not answer" in answer.text) == (502, True)


@pytest.mark.parametrize("text", ["platform=admin", '{"a": "root"}', '{"a": ["ml=admin"]}', "{}"])
def test_a_bad_map_of_roles_stops_the_start(monkeypatch, text):
    monkeypatch.setenv("ROLES", text)
    with pytest.raises(environment.BadSetting, match="ROLES"):
        environment.roles_by_group("ROLES")
