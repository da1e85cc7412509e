"""Settings from the environment."""

import json
import logging
import runpy
import stat
from importlib.util import find_spec

import pytest

from schedweb.site.environment import BadSetting
from schedweb.site.logs import JsonFormatter, TextFormatter


@pytest.fixture
def load(monkeypatch, tmp_path):
    def settings(**variables):
        for name, value in ({"SCHEDWEB_HOME": tmp_path, "DATABASE_URL": ""} | variables).items():
            monkeypatch.setenv(name, str(value))
        return runpy.run_path(find_spec("schedweb.site.settings").origin)

    return settings


def test_with_nothing_set_it_is_safe_and_durable(load, tmp_path):
    settings = load()
    database = settings["DATABASES"]["default"]
    assert (settings["DEBUG"], database["NAME"].parent) == (False, tmp_path)
    assert "synchronous=FULL" in database["OPTIONS"]["init_command"]
    assert "*" not in settings["ALLOWED_HOSTS"]


def test_the_secret_key_is_made_once_and_kept_private(load, tmp_path):
    key = load()["SECRET_KEY"]
    assert load()["SECRET_KEY"] == key != load(SCHEDWEB_HOME=tmp_path / "other")["SECRET_KEY"]
    assert stat.S_IMODE((tmp_path / "secret-key").stat().st_mode) == 0o600


def test_an_https_address_turns_on_what_tls_needs(load):
    settings = load(SCHEDWEB_URL="https://sched.example.com/", SCHEDWEB_TRUSTED_PROXY="127.0.0.1")
    assert settings["CSRF_TRUSTED_ORIGINS"] == ["https://sched.example.com"]
    assert "sched.example.com" in settings["ALLOWED_HOSTS"]
    assert settings["SESSION_COOKIE_SECURE"] is settings["SECURE_SSL_REDIRECT"] is True


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/x"),
        ("DATABASE_URL", "postgres://me:hunter2@127.0.0.1:port/x"),
        ("DATABASE_URL", "postgres://me:hunter2@127.0.0.1"),
        ("REDIS_URL", "127.0.0.1:6379"),
        ("SCHEDWEB_URL", "http://example.com/schedweb"),
        ("SCHEDWEB_URL", "https://example.com"),
        ("SCHEDWEB_SECRET_KEY", "hunter2"),
        ("SCHEDWEB_DEBUG", "maybe"),
        ("SCHEDWEB_LEASE_SECONDS", "0"),
        ("SCHEDWEB_LOG_FORMAT", "xml"),
        ("SCHEDWEB_HOME", f"{__file__}/home"),
    ],
)
def test_a_bad_setting_is_named_without_giving_away_a_password(load, name, value):
    with pytest.raises(BadSetting, match=name) as refusal:
        load(**{name: value})
    assert "hunter2" not in str(refusal.value)


def test_logs_carry_the_evaluations_id():
    record = logging.makeLogRecord({"msg": "placed %d", "args": (3,), "evaluation": "e1"})
    assert TextFormatter().format(record).endswith('placed 3 evaluation="e1"')
    line = json.loads(JsonFormatter().format(record))
    assert (line["message"], line["evaluation"]) == ("placed 3", "e1")


def test_healthz_is_open_and_readiness_is_asked_for(db, client):
    answer = client.get("/healthz")
    assert answer.json() == {"status": "ok"}
    assert "script-src 'self'" in answer["Content-Security-Policy"]
    unready = client.get("/healthz?ready")
    assert (unready.status_code, unready.json()["worker"]) == (503, False)
