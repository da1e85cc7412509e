"""PostgreSQL behind a real PgBouncer. A row of benchmarks.limits also serves through one."""

import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psycopg
import pytest
from django.core.exceptions import ImproperlyConfigured
from django.db import ConnectionHandler

from schedweb.control import pooling, questions, readers
from schedweb.site import environment
from schedweb.site.postgres.base import DatabaseWrapper
from tests.servers import PgBouncer, Postgres


@pytest.fixture(scope="module")
def postgres(tmp_path_factory):
    with Postgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture
def connect(monkeypatch, tmp_path, django_db_blocker):
    @contextmanager
    def connected(url):
        monkeypatch.setattr(DatabaseWrapper, "is_pooled", None)
        monkeypatch.setenv("DATABASE_URL", url)
        handler = ConnectionHandler({"default": environment.database(tmp_path, longest_lock=25)})
        with django_db_blocker.unblock(), closing(handler["default"]) as made:
            yield made.cursor()

    return connected


def idle_limit(cursor):
    cursor.execute("SHOW idle_in_transaction_session_timeout")
    return cursor.fetchone()[0]


def test_a_session_is_set_up_alike_directly_and_in_a_session_pool(postgres, connect, tmp_path):
    with connect(postgres.url) as cursor:
        assert (idle_limit(cursor), DatabaseWrapper.is_pooled) == ("25s", False)
    with PgBouncer(tmp_path, postgres, "session") as pooler, connect(pooler.url) as cursor:
        assert (idle_limit(cursor), DatabaseWrapper.is_pooled) == ("25s", True)
    with connect(f"{postgres.url}?options=-c%20idle_in_transaction_session_timeout%3D7s") as cursor:
        assert idle_limit(cursor) == "7s"


@pytest.mark.parametrize(
    ("mode", "round_robin"), [("transaction", 0), ("transaction", 1), ("statement", 0)]
)
def test_a_pool_that_shares_sessions_is_refused(postgres, connect, tmp_path, mode, round_robin):
    with PgBouncer(tmp_path, postgres, mode, server_round_robin=round_robin) as pooler:
        if round_robin:  # among two sessions, each client could keep getting the same one
            with psycopg.connect(pooler.url) as one, psycopg.connect(pooler.url) as two:
                one.execute("SELECT 1")
                two.execute("SELECT 1")
        with pytest.raises(ImproperlyConfigured, match="pool_mode = session"), connect(pooler.url):
            pass


@pytest.fixture
def two_sessions(postgres, tmp_path):
    with PgBouncer(tmp_path, postgres, "session", default_pool_size=2, query_wait_timeout=5) as it:
        yield it.url


def test_a_reader_that_waits_for_a_session_leaves_its_place_to_one_that_has_one(
    two_sessions, connect, monkeypatch
):
    monkeypatch.setattr(readers, "_places", readers._Places(1))
    monkeypatch.setattr(readers, "PATIENCE_SECONDS", 60)
    has_place = threading.Event()

    def read(database):
        with readers.reading(), closing(database.copy()) as own:
            has_place.set()
            return idle_limit(own.cursor())

    with connect(two_sessions) as cursor, psycopg.connect(two_sessions) as other:
        other.execute("SELECT 1")
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(read, cursor.db)
            has_place.wait()
            with readers.reading():
                cursor.db.close()
            assert waiting.result() == "25s"


def test_a_request_lends_its_session_to_the_process_that_answers_its_question(
    two_sessions, connect, monkeypatch
):
    def answer_elsewhere(lane, request):
        with psycopg.connect(two_sessions) as process:
            return questions.Reply(pickle.dumps(process.execute("SELECT 42").fetchone()))

    with connect(two_sessions) as cursor, psycopg.connect(two_sessions) as other:
        other.execute("SELECT 1")
        monkeypatch.setattr(pooling, "connection", cursor.db)
        with questions.answered_by(answer_elsewhere):
            assert questions.call(None, int) == (42,)
        assert idle_limit(cursor.db.cursor()) == "25s"


def test_a_session_that_was_ended_a_moment_ago_is_not_used(postgres, connect):
    with connect(postgres.url) as cursor, psycopg.connect(postgres.url, autocommit=True) as other:
        assert cursor.db.is_usable()
        other.execute(
            "SELECT pg_terminate_backend(%s, 5000)", [cursor.db.connection.info.backend_pid]
        )
        assert not cursor.db.is_usable()
