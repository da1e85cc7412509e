"""A real browser on a live server, for the tests of every page."""

import pytest
from django.conf import settings

from tests.control.conftest import drive, main, metal  # noqa: F401
from tests.web.browsing import Watcher


@pytest.fixture
def client(client_of, operator):
    return client_of(operator)


@pytest.fixture
def demo(db):
    from schedweb.control.demo import NAME, demo_install
    from schedweb.control.models import Cluster

    demo_install()
    return Cluster.objects.get(name=NAME)


@pytest.fixture
def watcher(db, live_server, new_context):
    """Fails the test if any of its pages logs an error, throws, or breaks the CSP."""
    watching = Watcher(
        new_context(base_url=live_server.url, viewport={"width": 1360, "height": 900})
    )
    yield watching
    watching.context.close()  # or a live page would still ask while the database is emptied
    assert watching.problems == []


@pytest.fixture
def page_of(watcher, live_server, client_of):
    """Open a page that is signed in as a user. Ask for `worker` too, to have work scheduled."""

    def open_page(user):
        name = settings.SESSION_COOKIE_NAME
        session = client_of(user).cookies[name].value
        watcher.context.add_cookies([{"name": name, "value": session, "url": live_server.url}])
        return watcher.context.new_page()

    return open_page


@pytest.fixture
def page(page_of, operator):
    return page_of(operator)
