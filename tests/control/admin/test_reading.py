"""What the admin shows, and what it never does."""

import re

import pytest
from axes.models import AccessAttempt
from django.apps import apps
from django.contrib import admin as django_admin
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from schedweb.control import models
from schedweb.control.admin.columns import list_url, row_url
from schedweb.control.admin.rows import RowAdmin
from schedweb.control.services.tokens import token_create
from schedweb.control.services.users import sign_in_link_create
from schedweb.control.worker.tick import tick
from tests.support import PASSWORD
from tests.world import NOMAD_TOKEN

django_admin.autodiscover()
ADMINS = django_admin.site._registry


def test_every_model_has_an_admin_that_django_cannot_save_through():
    assert set(apps.get_app_config("control").get_models()) - ADMINS.keys() == set()
    assert all(isinstance(each, RowAdmin) for each in ADMINS.values())
    assert django_admin.site.check(None) == []


@pytest.mark.slow
def test_every_table_lists_searches_and_shows_its_rows_but_no_secret(desk, world, viewer):
    token = token_create(user=None, account=viewer)
    link = sign_in_link_create(user=None, account=viewer)
    for password in (PASSWORD, "mistyped"):
        Client().post("/sign-in/", {"username": "viewer", "password": password})
    tick()
    stored = [viewer.password, token.token.digest, models.SignInLink.objects.get().digest]
    secrets = [*stored, world.mirror.sealed_token, token.secret, link, NOMAD_TOKEN, "mistyped"]
    for model in ADMINS:
        with CaptureQueriesContext(connection) as queries:
            pages = [desk.client.get(list_url(model), {"o": "-1"})]
        assert len(queries) <= 10, model  # however many rows there are
        pages.append(desk.client.get(list_url(model), {"q": "x"}))
        rows = model.objects.order_by("pk")
        pages += [desk.client.get(row_url(row)) for row in {rows.first(), rows.last()} if row]
        for page in pages:
            assert page.status_code == 200, model
            assert not [secret for secret in secrets if secret in page.text], model
            assert not re.search(r"<style|style=|<script(?![^>]* src=)", page.text), model


@pytest.mark.slow
def test_every_link_from_a_row_leads_somewhere(desk, world):
    for model, model_admin in ADMINS.items():
        row = model.objects.order_by("pk").first()
        for url in model_admin.links(row).values() if row else ():
            assert desk.client.get(url).status_code == 200, url


@pytest.mark.parametrize(
    ("model", "query"),
    [
        (models.User, "password__startswith=md5"),
        (models.Token, "digest=0"),
        (models.Token, "user__password__gt=a"),
        (AccessAttempt, "post_data__contains=a"),
        (models.Node, "datacenter=%00"),
        (models.Node, f"cluster__id__exact={10**30}"),
    ],
)
def test_a_filter_cannot_ask_about_a_secret_or_upset_the_database(desk, model, query):
    assert desk.client.get(f"{list_url(model)}?{query}").status_code == 400


def test_decisions_and_the_audit_trail_are_read_only(desk, world):
    for model in (models.Evaluation, models.DecisionRecord, models.Allocation, models.AuditEntry):
        change = row_url(model.objects.first())
        for url in (change, change.replace("/change/", "/delete/"), f"{list_url(model)}add/"):
            assert desk.client.post(url, {"post": "yes"}).status_code == 403, url


@pytest.mark.parametrize("id", ["7", "x", "9" * 40])
def test_a_row_that_is_not_there_is_not_found(desk, id):
    assert desk.client.get(f"{list_url(models.Node)}{id}/change/").status_code == 404
    sent = {"action": "down", "_selected_action": id}
    assert desk.client.post(list_url(models.Node), sent).status_code in (302, 400)


def test_a_mirrors_rows_offer_no_change(desk, world):
    job = models.Job.objects.get(job_id="plain")
    models.Job.objects.filter(pk=job.pk).update(cluster=world.mirror.cluster)
    page = desk.client.get(row_url(job))
    assert not page.context["buttons"]
    assert desk.client.post(row_url(job)).status_code == 403
    assert "read-only" in desk.act("stop", job)[-1]
