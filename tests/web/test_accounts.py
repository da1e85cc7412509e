import re

from django.test import Client

from schedweb.control.services.users import sign_in_link_create
from tests.support import PASSWORD
from tests.web.reading import text_of


def test_signing_in_returns_to_the_page_that_was_asked_for(cluster, viewer):
    client = Client()
    form = client.get("/c/main/nodes/").url
    wrong = client.post(form, {"username": "viewer", "password": "guess"})
    assert "The username or the password is wrong." in text_of(wrong)
    assert client.post(form, {"username": "viewer", "password": PASSWORD}).url == "/c/main/nodes/"
    client.post("/sign-out/")
    assert client.get("/c/main/nodes/").url == form


def test_a_machine_does_not_sign_in(machine):
    refused = Client().post("/sign-in/", {"username": "machine", "password": PASSWORD})
    assert "This account is for a machine" in text_of(refused)


def test_a_link_works_once_and_vouches_for_a_new_password(viewer):
    client, link = Client(), sign_in_link_create(user=None, account=viewer)
    assert "Sign in as viewer" in text_of(client.get(link))
    assert client.post(link).url == "/"
    assert "no longer works" in text_of(Client().post(link), 404)
    client.post("/password/", {"new": "staple gun 99", "again": "staple gun 99"})
    viewer.refresh_from_db()
    assert viewer.check_password("staple gun 99")


def test_a_new_password_takes_the_old_one_and_must_be_sound(client, operator):
    def change(current=PASSWORD, new="staple gun 99", again=None):
        return client.post("/password/", {"current": current, "new": new, "again": again or new})

    assert "That is not your password." in text_of(change(current="guess"), 400)
    assert "not the same" in text_of(change(again="other"), 400)
    assert "too short" in text_of(change(new="abc"), 400)
    assert change().status_code == 302
    assert client.get("/tokens/").status_code == 200


def test_a_token_is_shown_once_and_works_until_it_is_revoked(client, operator, client_of, viewer):
    made = client.post("/tokens/", {"name": "ci", "role": "viewer", "lifetime": "30d"})
    secret = re.search(r'id="secret"[^>]*>([^<]+)', made.text)[1]
    script = Client(headers={"Authorization": f"Bearer {secret}"})
    assert script.get("/api/v1/clusters/").status_code == 200
    assert secret not in client.get("/tokens/").text
    revoke = f"/tokens/{operator.tokens.get().pk}/revoke/"
    assert client_of(viewer).post(revoke).status_code == 404
    assert "revoked" in text_of(client.post(revoke, follow=True))
    assert script.get("/api/v1/clusters/").status_code == 401


def test_a_token_cannot_outrank_its_owner(client, operator):
    assert client.post("/tokens/", {"name": "ci", "role": "admin"}).status_code == 400
    assert not operator.tokens.exists()
