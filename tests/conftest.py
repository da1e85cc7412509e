"""Fixtures for every test. Imports wait until they are needed, so pure tests load little."""

import gc
import inspect
import os
from functools import cache
from pathlib import Path

import pytest
from django.apps import apps
from django.db import connection, transaction

from schedweb.control import clock as control_clock
from tests.support import PASSWORD, need_chromium

MARKER_OF_FIXTURE = {"browser_type": "browser", "postgres": "process", "new_database": "process"}
INSTALLATION_FIXTURES = {"new_database", "release"}
MARKER_OF_MODULE = {
    "conformance.servers": "nomad",
    "tests.faults.forms": "installation",
    "tests.nomad_server": "nomad",
    "tests.servers": "installation",
}
PROCESS_MODULES = {"subprocess", *MARKER_OF_MODULE}


@pytest.hookimpl(tryfirst=True)  # before `-m` selects
def pytest_collection_modifyitems(items):
    """Mark tests by their fixtures and their file's imports, so that nobody has to remember to.

    A file in which only some tests start a process can mark those by hand, and is then left alone.
    """
    marked_by_hand = {item.module for item in items if item.get_closest_marker("process")}
    for item in items:
        for fixture in MARKER_OF_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARKER_OF_FIXTURE[fixture])
        if item.module not in marked_by_hand and PROCESS_MODULES & _imports_of(item.module):
            item.add_marker("process")
        if item.get_closest_marker("process"):
            for module in MARKER_OF_MODULE.keys() & _imports_of(item.module):
                item.add_marker(MARKER_OF_MODULE[module])
        if INSTALLATION_FIXTURES.intersection(item.fixturenames):
            item.add_marker("installation")


def pytest_collection_finish():
    """Collect garbage as a server does. The default would search every module again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@cache
def _imports_of(module):
    return {origin.__name__ for origin in map(inspect.getmodule, vars(module).values()) if origin}


@pytest.fixture(scope="session")
def _broker_loaded():
    """Loaded later by the dispatch thread, Celery would add loggers while pytest iterates them."""
    from schedweb.site.celery import app

    app.send_task("none", queue="unheard")


@pytest.fixture
def db(django_db_setup, django_db_blocker, _broker_loaded, monkeypatch):
    """A database whose transactions really commit, since the cache and dispatch rely on that.

    It takes the place of pytest-django's, which either never commits or is slow to clean up.
    """
    from schedweb.control import limits

    monkeypatch.setattr(limits, "budget", limits.Budget())  # it is kept by ids, in the process
    with django_db_blocker.unblock():
        yield
        kept = ("auth.Permission", "contenttypes.ContentType")
        with transaction.atomic(), connection.cursor() as cursor:
            for model in apps.get_models(include_auto_created=True):
                if model._meta.label not in kept:
                    cursor.execute(f"DELETE FROM {model._meta.db_table}")


@pytest.fixture
def transactional_db(db):
    """What `live_server` asks for."""


def _cluster(name, mode):
    from schedweb.control.services.clusters import cluster_create

    return cluster_create(user=None, name=name, settings={"mode": mode})


@pytest.fixture
def cluster(db):
    return _cluster("main", "simulated")


@pytest.fixture
def reported(db):
    """A cluster whose machines report for themselves."""
    return _cluster("metal", "reported")


def _user_fixture(role):
    @pytest.fixture(name=role)
    def user(db):
        from schedweb.control.models import User

        account = User(username=role, role=role)
        account.set_password(PASSWORD)
        account.save()
        return account

    return user


viewer, operator, admin, machine = map(_user_fixture, ("viewer", "operator", "admin", "machine"))


@pytest.fixture
def client_of(db):
    """Make a browser-like client that is signed in as a user."""
    from django.test import Client

    def make(user, **options):
        client = Client(**options)
        client.force_login(user, backend="django.contrib.auth.backends.ModelBackend")
        return client

    return make


@pytest.fixture
def api_of(db):
    """Make a client that sends a user's token, and JSON."""
    from rest_framework.test import APIClient

    from schedweb.control.services.tokens import token_create

    def make(user):
        client = APIClient()
        client.default_format = "json"
        secret = token_create(user=None, account=user, all_nodes=True).secret
        client.credentials(HTTP_AUTHORIZATION=f"Bearer {secret}")
        return client

    return make


@pytest.fixture
def work(db):
    """Call it to do, in this thread, everything that is due."""
    from schedweb.control.worker.turn import work_until_idle

    return work_until_idle


@pytest.fixture
def worker(db):
    """The real Celery workers and tick, as `schedweb serve` runs them."""
    from schedweb.site.celery import SCHEDULING_QUEUE, SLOW_QUEUE, app
    from schedweb.site.workers import running_workers

    with app.connection_for_write() as broker:
        for queue in (SCHEDULING_QUEUE, SLOW_QUEUE):  # earlier tests left messages unread
            broker.default_channel.queue_purge(queue)
    with running_workers():
        yield


class Clock:
    now = 1_800_000_000.0  # Friday 15 January 2027, 08:00 UTC

    def advance(self, seconds):
        self.now += seconds


@pytest.fixture
def clock(monkeypatch):
    """Stop the scheduler's time, so that only the test moves it."""
    stopped = Clock()
    monkeypatch.setattr(control_clock, "source", lambda: stopped.now)
    return stopped


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args, browser_type):
    program = need_chromium(browser_type)
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    return browser_type_launch_args | {"executable_path": Path(program), "args": as_root}
