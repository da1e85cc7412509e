"""Settings from the environment."""

import io
import json
import logging
import re
import runpy
import ssl
import stat
from importlib.util import find_spec
from pathlib import Path

import kombu
import pytest
from django.test import Client

from schedweb.control.services.users import sign_in_link_create
from schedweb.site import environment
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
        ("REDIS_URL", "redis://:hunter2@127.0.0.1/jobs"),
        ("REDIS_URL", "redis:///0"),
        ("SCHEDWEB_REDIS_URL", "redis://127.0.0.1/0"),
        ("SCHEDWEB_ALLOWED_HOST", "example.com"),
        ("SCHEDWEB_ALLOWED_HOSTS", "a.example.com,b.example.com:8000"),
        ("SCHEDWEB_TRUSTED_PROXY", "127.0.0.0/8"),
        ("SCHEDWEB_TRUSTED_PROXY", "nginx"),
        ("SCHEDWEB_SECRET_KEY", "x" * 60),
        ("SCHEDWEB_URL", "http://me:hunter2@example.com"),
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


def test_variables_that_are_not_meant_as_settings_pass(load):
    names = ("SCHEDWEB_PORT", "SCHEDWEB_SERVICE_HOST", "SCHEDWEB_TOKEN")
    assert load(**dict.fromkeys(names, "1"))["DEBUG"] is False


def test_an_emptied_key_file_is_refused(load, tmp_path):
    (tmp_path / "secret-key").touch()
    with pytest.raises(BadSetting, match="holds no key"):
        load()


def test_redis_over_tls_checks_the_certificate(load):
    broker = kombu.Connection(load(REDIS_URL="rediss://127.0.0.1:6380/0")["REDIS_URL"])
    assert broker.ssl["ssl_cert_reqs"] == ssl.CERT_REQUIRED


def test_every_setting_is_documented(load):
    load()
    manual = (Path(__file__).parents[2] / "docs/configuration.md").read_text()
    assert set(re.findall(r"^\| `([A-Z_]+)` \|", manual, re.MULTILINE)) == environment._asked_for


def test_logs_carry_the_evaluations_id():
    record = logging.makeLogRecord({"msg": "placed %d", "args": (3,), "evaluation": "e1"})
    assert TextFormatter().format(record).endswith('placed 3 evaluation="e1"')
    line = json.loads(JsonFormatter().format(record))
    assert (line["message"], line["evaluation"]) == ("placed 3", "e1")


def test_a_sign_in_link_whose_request_fails_stays_out_of_the_log(db, admin, monkeypatch):
    link, log = sign_in_link_create(user=None, account=admin), io.StringIO()
    handler = next(each for each in logging.getLogger().handlers if each.name == "stderr")
    monkeypatch.setattr(handler, "stream", log)
    assert Client(enforce_csrf_checks=True).post(link).status_code == 403
    assert "/sign-in/.../" in log.getvalue()
    assert link.split("/")[2] not in log.getvalue()


def test_pages_run_only_our_own_scripts(db, client):
    assert "script-src 'self';" in client.get("/sign-in/")["Content-Security-Policy"] + ";"


def test_healthz_is_open_and_readiness_is_asked_for(db, client):
    answer = client.get("/healthz")
    assert answer.json() == {"status": "ok"}
    unready = client.get("/healthz?ready")
    assert (unready.status_code, unready.json()["worker"]) == (503, False)
