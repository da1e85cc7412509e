"""A form that is sent twice acts once."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.conf import settings
from django.core import serializers
from django.db import connection

from schedweb.control import models
from schedweb.control.admin.columns import list_url, row_url
from schedweb.control.services import idempotency
from schedweb.control.services.tokens import token_authenticate
from schedweb.domain.job import Parameterized, Periodic
from tests.api.calling import job_file
from tests.builders import job, node
from tests.web.reading import text_of
from tests.web.tabs import Tab

JOBS = "/c/main/jobs/default"
LOSE_A = '/c/main/what-if/?changes=[{"kind":"lose","nodes":["a"]}]'


@pytest.fixture
def client(client_of, admin):
    return client_of(admin)


@pytest.fixture(autouse=True)
def parents(main):
    main.add(node("a"))
    declared = Parameterized(meta_optional=("film",))
    main.submit(job("encode", type="batch", parameterized=declared))
    main.submit(job("nightly", type="batch", periodic=Periodic(("@yearly",))))


def children():
    return models.Job.objects.exclude(parent_id="").count()


@pytest.mark.parametrize(
    ("url", "button", "typed", "model"),
    [
        (f"{JOBS}/encode/dispatch/", "Dispatch", {}, models.Job),
        (f"{JOBS}/nightly/", "Launch now", {}, models.Job),
        ("/tokens/", "Create token", {"name": "ci"}, models.Token),
        ("/c/main/reservations/-/new/", "Reserve", {"name": "room"}, models.Reservation),
        ("/c/main/nodes/add/shape/", "Add nodes", {"count": 1}, models.Node),
        ("/clusters/new/", "Create cluster", {"name": "lab"}, models.Cluster),
        ("/c/main/settings/", "Fork", {}, models.Cluster),
        (LOSE_A, "See what happens", {}, models.WhatIf),
        ("/c/main/resilience/", "Each node", {}, models.Sweep),
        ("/admin/control/node/add/", "Save", {"count": 1}, models.Node),
        ("/admin/control/job/add/", "Save", {"text": job_file()}, models.Job),
        ("/admin/control/user/add/", "Save", {"username": "ops"}, models.User),
    ],
)
def test_a_second_post_makes_nothing_and_leads_to_the_same_place(
    client, work, url, button, typed, model
):
    tab, before = Tab(client, url, button), model.objects.count()
    first = tab.send(**typed)
    models.Sweep.objects.update(status="complete")
    second = tab.send(**typed)
    assert model.objects.count() == before + 1
    assert first.status_code == second.status_code < 400
    assert first.get("Location") == second.get("Location")


def test_a_double_click_says_what_was_done_once(client):
    tab = Tab(client, "/c/main/jobs/default/nightly/", "Launch now")
    *_, last = (tab.send() for _ in "123")
    shown = text_of(client.get(last["Location"]))
    assert shown.count("Launched nightly") == shown.count("sent more than once") == 1


def test_an_admin_action_acts_once_from_a_rows_page_and_from_the_list(client):
    row = models.Job.objects.get(job_id="nightly")
    from_row = Tab(client, row_url(row), "Launch now")
    from_list = Tab(client, list_url(models.Job), "Go")
    for _ in "12":
        from_row.send()
        from_list.send(action="launch", _selected_action=row.pk)
    assert children() == 2


def test_a_page_opened_again_or_filled_in_differently_acts_again(client):
    url = f"{JOBS}/encode/dispatch/"
    tab = Tab(client, url, "Dispatch")
    tab.send(meta_0="a")
    tab.send(meta_0="b")
    Tab(client, url, "Dispatch").send(meta_0="a")
    assert children() == 3


def test_a_refused_post_may_be_sent_again(client, main):
    tab = Tab(client, "/clusters/new/", "Create cluster")
    sent = tab.values | {"name": "lab"}
    models.Cluster.objects.filter(name="main").update(name="lab")
    assert client.post(tab.url, sent).status_code == 409
    models.Cluster.objects.filter(name="lab").update(name="main")
    assert client.post(tab.url, sent).status_code == 302


def test_posts_at_the_same_time_get_one_answer(client, client_of, admin):
    tab, together = Tab(client, f"{JOBS}/encode/dispatch/", "Dispatch"), threading.Barrier(4)

    def post(twin):
        together.wait(60)
        try:
            return twin.post(tab.url, tab.values).url
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        urls = set(pool.map(post, [client_of(admin) for _ in range(4)]))
    assert (children(), len(urls)) == (1, 1)


def test_a_post_whose_twin_never_ended_is_not_acted_on(client, monkeypatch):
    tab = Tab(client, f"{JOBS}/encode/dispatch/", "Dispatch")
    tab.send()
    models.Submission.objects.update(sealed_answer="")  # as if the server had died just then
    monkeypatch.setattr(idempotency, "WAIT_SECONDS", 0)
    assert "See whether it was done" in text_of(tab.send(), 409)
    assert children() == 1


@pytest.mark.parametrize(
    ("url", "button"), [("/tokens/", "Create token"), ("/admin/control/token/add/", "Save")]
)
def test_a_double_click_shows_the_secret_and_a_later_reload_does_not(
    client, admin, clock, url, button
):
    def send():
        return tab.send(name="ci", account=admin.pk)

    tab = Tab(client, url, button)
    secret = re.search(r'class="secret">(.+?)<', send().text)[1]
    assert secret in send().text
    assert token_authenticate(secret)
    assert secret not in serializers.serialize("json", models.Submission.objects.all())
    clock.advance(idempotency.SECRET_SECONDS + 1)
    late = send()
    said = client.get(late.url).text if late.status_code == 302 else late.text
    assert "cannot be shown again" in said
    assert secret not in said
    assert models.Token.objects.count() == 1


def test_old_submissions_are_forgotten(client, clock):
    for _ in "12":
        Tab(client, f"{JOBS}/nightly/", "Launch now").send()
        clock.advance(idempotency.KEPT_SECONDS + 1)
    assert models.Submission.objects.count() == 1


def test_every_form_that_acts_has_a_key():
    harmless = {  # they sign in or out, or only open the editor
        *("accounts/link.html", "accounts/sign_in.html", "layout/sidebar.html"),
        *("admin/base_site.html", "advice/fix_list.html"),
        "editor/page.html",  # running the same text again makes no new version
    }
    root = settings.ASSETS_DIR / "templates"
    lacking = {
        str(path.relative_to(root))
        for path in root.rglob("*.html")
        if (text := path.read_text()).count("{% csrf_token %}") > text.count("{% submission_key %}")
    }
    assert lacking <= harmless
