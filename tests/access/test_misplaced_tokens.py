"""A token that is sent in the wrong way is not passed over for a session's rights."""

import pytest

from schedweb.control.services import tokens


@pytest.mark.parametrize(
    ("header", "scheme"),
    [("Authorization", ""), ("Authorization", "Token "), ("X-Nomad-Token", "")],
)
def test_it_is_refused_with_a_hint(client_of, admin, header, scheme):
    secret = tokens.token_create(user=None, account=admin, role="viewer").secret
    answer = client_of(admin).get("/api/v1/me/", headers={header: scheme + secret})
    assert answer.status_code == 401
    assert "Authorization: Bearer" in answer.text


def test_a_proxys_credentials_leave_the_session_alone(client_of, admin):
    answer = client_of(admin).get("/api/v1/me/", headers={"Authorization": "Basic YTpi"})
    assert answer.json()["role"] == "admin"
