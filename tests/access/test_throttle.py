"""Wrong passwords and links are slowed, and no stranger can keep a user out by that."""

from datetime import timedelta

import pytest
from axes.models import AccessAttempt, AccessLog
from django.db.models import F
from django.test import Client

from schedweb.control.admin.columns import row_url
from schedweb.control.models import AuditEntry
from schedweb.control.services.retention import prune_everything
from schedweb.control.services.users import sign_in_link_create
from tests.support import PASSWORD

HOME, ELSEWHERE = "127.0.1.1", "127.0.1.2"


def let_the_lock_out_pass():
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))


def sign_in(password, username="viewer", **request):
    sent = {"username": username, "password": password}
    return Client().post("/sign-in/", sent, **request).status_code


@pytest.fixture
def locked_out(viewer):
    assert [sign_in("wrong") for _ in range(10)] == [200] * 9 + [429]


def test_ten_wrong_passwords_lock_one_address_out_for_a_while(locked_out):
    assert sign_in(PASSWORD) == 429
    assert sign_in(PASSWORD, headers={"X-Forwarded-For": "127.0.0.2"}) == 429
    let_the_lock_out_pass()
    assert sign_in(PASSWORD) == 302


def test_a_lock_out_spares_the_user_at_another_address(locked_out):
    assert sign_in(PASSWORD, REMOTE_ADDR="127.0.0.2") == 302


def test_an_admin_ends_a_lock_out(locked_out, client_of, admin):
    url = row_url(AccessAttempt.objects.get()).replace("/change/", "/delete/")
    client_of(admin).post(url, {"post": "yes"})
    assert sign_in(PASSWORD) == 302
    assert AuditEntry.objects.filter(username="admin", action="user.unlock", target="viewer")


def test_the_admin_has_no_way_in_of_its_own(admin):
    browser = Client()
    sent = browser.post("/admin/login/?next=/admin/", {"username": "admin", "password": PASSWORD})
    assert sent["Location"] == "/sign-in/?next=%2Fadmin%2F"
    assert browser.get("/admin/").status_code == 302


@pytest.mark.parametrize("method", ["get", "post"])
def test_wrong_links_lock_an_address_out_and_leave_the_right_one_good(viewer, method):
    link, visit = sign_in_link_create(user=None, account=viewer), getattr(Client(), method)
    assert [visit(f"/sign-in/{n}/").status_code for n in range(10)] == [404] * 9 + [429]
    assert Client().post(link).status_code == 429
    assert Client().post(link, REMOTE_ADDR="127.0.0.2").status_code == 302


def test_many_usernames_lock_an_address_out_but_for_those_who_have_used_it(viewer, operator):
    assert sign_in(PASSWORD, "operator") == 302
    assert [sign_in("wrong", f"user{n}") for n in range(49)] == [200] * 49
    assert sign_in(PASSWORD, "operator") == 302  # which clears nobody else's failures
    assert sign_in("wrong", "another") == 429
    assert (sign_in(PASSWORD), sign_in(PASSWORD, "operator")) == (429, 302)
    assert sign_in(PASSWORD, REMOTE_ADDR=ELSEWHERE) == 302
    let_the_lock_out_pass()
    assert sign_in(PASSWORD) == 302


def test_many_addresses_lock_a_username_out_of_new_ones_until_a_link_is_used(viewer, operator):
    assert sign_in(PASSWORD, REMOTE_ADDR=HOME) == 302
    assert [sign_in("wrong", REMOTE_ADDR=f"127.0.2.{n}") for n in range(50)] == [200] * 49 + [429]
    assert sign_in(PASSWORD, REMOTE_ADDR=HOME) == 302
    assert sign_in(PASSWORD, REMOTE_ADDR=ELSEWHERE) == 429
    assert sign_in(PASSWORD, "operator", REMOTE_ADDR=ELSEWHERE) == 302
    link = sign_in_link_create(user=None, account=viewer)
    assert Client().post(link, REMOTE_ADDR=ELSEWHERE).status_code == 302
    assert sign_in(PASSWORD, REMOTE_ADDR=ELSEWHERE) == 302


def test_wrong_links_from_many_addresses_leave_links_working(viewer):
    for n in range(50):
        Client().get("/sign-in/wrong/", REMOTE_ADDR=f"127.0.2.{n}")
    assert Client().post(sign_in_link_create(user=None, account=viewer)).status_code == 302


def test_a_wrong_current_password_counts_as_a_failed_sign_in(viewer, client_of):
    browser = client_of(viewer)

    def change(current):
        sent = {"current": current, "new": "staple gun 99", "again": "staple gun 99"}
        return browser.post("/password/", sent).status_code

    assert [change("mistyped") for _ in range(10)] == [400] * 9 + [429]
    assert (change(PASSWORD), sign_in(PASSWORD)) == (429, 429)
    stored = str(AccessAttempt.objects.values().get())
    assert "mistyped" not in stored
    assert "staple" not in stored
    let_the_lock_out_pass()
    assert change(PASSWORD) == 302


def test_sign_ins_are_kept_as_long_as_the_audit_trail(viewer, operator):
    for name, days in (("viewer", 366), ("operator", 364)):
        sign_in(PASSWORD, name)
        AccessLog.objects.filter(username=name).update(
            attempt_time=F("attempt_time") - timedelta(days)
        )
    prune_everything()
    assert AccessLog.objects.get().username == "operator"
