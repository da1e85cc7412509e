import json
import lzma
from contextlib import ExitStack
from itertools import count

import psycopg
import pytest
from typer.testing import CliRunner

from schedweb.cli.main import app
from schedweb.control import models
from schedweb.control.encryption import decrypt
from tests.servers import Postgres
from tests.shipping import keep, sample
from tests.shipping.databases import database_at

_numbers = count()


class Release:
    """The files that `keep` wrote."""

    def __init__(self, folder):
        self.folder, self.backup = folder, folder / keep.BACKUP
        facts = json.loads(lzma.decompress((folder / keep.FACTS).read_bytes()))
        self.written_at, self.facts = facts["at"], facts["clusters"]
        self.newer_facts = facts.get("newer")

    def assert_whole(self):
        """The database in use says all that the release's own did."""
        assert sample.facts() == self.facts
        if self.newer_facts:
            assert sample.newer_facts() == self.newer_facts
            assert decrypt(models.Channel.objects.get().sealed_url) == sample.CHANNEL_URL
            (grant,) = models.User.objects.get(username="bob").grants
            assert str(grant) == "metal/default=operator"

    def unpack(self, path):
        path.write_bytes(lzma.decompress((self.folder / keep.DATABASE).read_bytes()))
        return path


@pytest.fixture(scope="session")
def _written_today(tmp_path_factory, django_db_blocker):
    folder = tmp_path_factory.mktemp("today")
    with django_db_blocker.unblock():
        keep.write_release(folder)
    return folder


@pytest.fixture
def release(request, clock, settings):
    """This code's own, or the folder of a kept one. The time and the key are as they were then."""
    found = Release(getattr(request, "param", None) or request.getfixturevalue("_written_today"))
    clock.now, settings.SECRET_KEY = found.written_at, sample.SECRET_KEY
    return found


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture
def new_database(request, tmp_path):
    """Call it with "sqlite" or "postgres", for the place of an empty database."""

    def make(kind):
        name = f"site_{next(_numbers)}"
        if kind == "sqlite":
            return tmp_path / f"{name}.sqlite3"
        url = request.getfixturevalue("postgres").url
        with psycopg.connect(url, autocommit=True) as server:
            server.execute(f"CREATE DATABASE {name}")
        return f"{url.rpartition('/')[0]}/{name}"

    return make


@pytest.fixture
def use(django_db_blocker, monkeypatch):
    """Call it to work on a database, in this thread, from now on."""
    monkeypatch.setattr("schedweb.control.dispatch.send", lambda *_: None)
    with django_db_blocker.unblock(), ExitStack() as current:

        def switch(place):
            current.close()
            current.enter_context(database_at(place))

        yield switch


@pytest.fixture
def run(use, monkeypatch):
    """Run a command in this process, and expect its exit code."""
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")  # the commands overwrite it
    monkeypatch.setattr("django.setup", lambda **_: None)  # done already

    def invoke(*arguments, code=0, **options):
        words = list(map(str, arguments))
        done = CliRunner().invoke(app, words, catch_exceptions=False, **options)
        assert done.exit_code == code, done.output
        return done

    return invoke
