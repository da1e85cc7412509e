"""What keeps one caller from guessing secrets, or from taking the server for themselves."""

from datetime import timedelta

import pytest
from axes.models import AccessAttempt
from django.db.models import F
from django.test import Client

from schedweb.control import limits
from schedweb.control.admin.columns import row_url
from schedweb.control.models import AuditEntry, User
from schedweb.control.services.users import sign_in_link_create, user_create
from tests.api.calling import Api, job_file
from tests.support import PASSWORD

FORM = "application/x-www-form-urlencoded"


def sign_in(password, **request):
    sent = {"username": "viewer", "password": password}
    return Client().post("/sign-in/", sent, **request).status_code


@pytest.fixture
def locked_out(viewer):
    assert [sign_in("wrong") for _ in range(10)] == [200] * 9 + [429]


def test_ten_wrong_passwords_lock_one_address_out_for_a_while(locked_out):
    assert sign_in(PASSWORD) == 429
    assert sign_in(PASSWORD, headers={"X-Forwarded-For": "127.0.0.2"}) == 429
    AccessAttempt.objects.update(attempt_time=F("attempt_time") - timedelta(minutes=16))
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


def test_planning_time_runs_out_for_one_user_and_comes_back(
    api_of, viewer, operator, cluster, clock, monkeypatch, settings
):
    monkeypatch.setattr(limits, "budget", limits.Budget())
    limits.budget.charge(viewer.pk, settings.PLANNING_BUDGET_SECONDS * 1.1)
    spent, body = Api(api_of(viewer)), {"hcl": job_file()}
    refusal = spent.client.post(f"{spent.root}plan/", body)
    assert refusal.status_code == 429
    spent.get("jobs/")
    Api(api_of(operator)).post("plan/", body)
    clock.advance(int(refusal["Retry-After"]))
    spent.post("plan/", body)


def test_a_plan_that_takes_too_long_is_given_up(api_of, operator, cluster, settings):
    api = Api(api_of(operator))
    api.add_nodes()
    settings.PLAN_SECONDS = -1
    assert "within" in api.refusal("plan/", {"hcl": job_file(count=3)}, 422)["message"]


@pytest.mark.parametrize(
    ("role", "url", "mebibytes"),
    [
        (None, "/sign-in/", 1),
        ("viewer", "/tokens/", 16),
        ("operator", "/c/main/nodes/add/inventory/", 128),
        ("operator", "/api/v1/clusters/main/reservations/", 1),
        ("operator", "/api/v1/clusters/main/jobs/", 16),
        ("operator", "/api/v1/clusters/main/nodes/import/", 128),
    ],
)
def test_a_body_over_its_limit_is_refused_by_its_length_alone(
    client_of, cluster, request, role, url, mebibytes
):
    browser = client_of(request.getfixturevalue(role)) if role else Client()
    length = str(mebibytes * 2**20 + 1)
    refusal = browser.generic("POST", url, "x", FORM, CONTENT_LENGTH=length)
    assert refusal.status_code == 413
    assert f"{mebibytes} MiB at most" in refusal.text


def test_forking_tells_a_limited_user_of_no_other_cluster(api_of, cluster, reported):
    user_create(user=None, username="kim", role="operator", clusters=[cluster])
    fork = Api(api_of(User.objects.get())).post("fork/", {"name": reported.name}, 201)
    assert fork["name"].startswith(f"{reported.name}-")


@pytest.mark.parametrize("url", ["/sign-in/a%00/", "/c/main/jobs/~00/a/why/"])
def test_a_nul_in_an_address_never_reaches_the_database(client_of, admin, cluster, url):
    assert client_of(admin).get(url).status_code == 400
