import json

import pytest
from rest_framework.test import APIClient

from tests.api.calling import Api

TOKENS, ME, AUDIT = "/api/v1/tokens/", "/api/v1/me/", "/api/v1/audit/"


def holding(token):
    return Api(APIClient(headers={"Authorization": f"Bearer {token['secret']}"}))


def test_a_token_is_shown_once_and_works_until_it_is_revoked(api):
    token = api.post(TOKENS, {"name": "ci", "role": "viewer"}, 201)
    assert holding(token).get(ME) == {
        "user": "admin",
        "role": "viewer",
        "clusters": None,
        "own_role": "admin",
        "grants": [],
        "namespaces": None,
    }
    holding(token).delete("", 403)
    assert token["secret"] not in json.dumps([api.get(TOKENS), api.get(AUDIT)])
    assert api.delete(f"{TOKENS}{token['id']}/")["state"] == "revoked"
    holding(token).get(ME, 401)


def test_a_token_expires(api, clock):
    token = api.post(TOKENS, {"ttl": "1h"}, 201)
    clock.advance(3599)
    holding(token).get(ME)
    clock.advance(1)
    holding(token).get(ME, 401)


def test_a_token_makes_none_that_expires_later(api):
    token = api.post(TOKENS, {"ttl": "1h"}, 201)
    maker = holding(token)
    assert maker.post(TOKENS, {}, 201, format="json")["expires_at"] == token["expires_at"]
    assert maker.post(TOKENS, {"ttl": "1m"}, 201, format="json")["expires_at"] < token["expires_at"]
    assert "would outlive" in str(maker.post(TOKENS, {"ttl": "2h"}, 400, format="json"))


def test_nobody_makes_a_token_above_their_own(api, as_viewer):
    as_viewer.post(TOKENS, {"role": "admin"}, 400)
    lesser = holding(api.post(TOKENS, {"role": "viewer"}, 201))
    lesser.post(TOKENS, {"role": "admin"}, 400, format="json")


@pytest.mark.parametrize("name", ["admin", "nobody"])
def test_only_admins_make_tokens_for_others(api, as_viewer, name):
    as_viewer.post(TOKENS, {"user": name}, 403)
    assert api.post(TOKENS, {"user": "viewer"}, 201)["role"] == "viewer"


def test_others_tokens_are_hidden(api, as_viewer):
    assert {token["user"] for token in as_viewer.results(TOKENS)} == {"viewer"}
    (token,) = api.results(TOKENS, user="admin")
    as_viewer.delete(f"{TOKENS}{token['id']}/", 404)


def test_the_audit_trail_says_who_changed_what(api):
    api.submit()
    api.post("jobs/web/scale/", {"group": "app", "count": 4}, 202)
    trail = api.results(AUDIT, user="admin", cluster="main")
    assert [(entry["action"], entry["target"]) for entry in trail] == [
        ("job.scale", "web"),
        ("job.submit", "web"),
    ]
