"""The real commands as real processes, on both kinds of installation."""

import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
import pytest
import redis

from tests.process_tree import children_of, is_running
from tests.servers import Site
from tests.shipping import keep
from tests.support import eventually

INVENTORY = "name,cpu,memory\na,4000,8192\nb,4000,8192\n"
JOB = """
job "%s" {
  group "app" {
    count = 2
    task "main" { driver = "docker" }
  }
}
"""


@pytest.fixture
def site(tmp_path):
    with Site(tmp_path) as site:
        yield site


def manage(site, *arguments):
    command = [sys.executable, Path(__file__).parents[2] / "manage.py", *arguments]
    variables = site.environment | {"DJANGO_SETTINGS_MODULE": "schedweb.site.settings"}
    del variables["DJANGO_ALLOW_ASYNC_UNSAFE"]  # set for the tests alone
    return subprocess.run(command, env=variables, capture_output=True, text=True)


def add_cluster(api):
    api.post("/api/v1/clusters/", json={"name": "main", "mode": "simulated"}).raise_for_status()
    upload = {"file": ("nodes.csv", INVENTORY)}
    api.post("/api/v1/clusters/main/nodes/import/", files=upload).raise_for_status()


def submit(api, name):
    """Return a function that gives the evaluation once it is complete."""
    answer = api.post("/api/v1/clusters/main/jobs/", json={"hcl": JOB % name}).raise_for_status()
    path = f"/api/v1/clusters/main/evaluations/{answer.json()['evaluation']}/"
    return lambda: (found := api.get(path).json())["status"] == "complete" and found


def let_a_heartbeat_lapse(api):
    main = "/api/v1/clusters/main/"
    api.patch(main, json={"mode": "reported", "heartbeat_ttl": 0.1}).raise_for_status()
    node = f"{main}nodes/{api.get(f'{main}nodes/').json()['results'][0]['id']}/"
    api.post(f"{node}heartbeat/").raise_for_status()
    eventually(lambda: api.get(node).json()["status"] == "down")


@contextmanager
def frozen_with_the_lock(postgres):
    """As a process would be that stopped in a batch of statements, where no timeout applies."""
    session = psycopg.connect(postgres.url, application_name="schedweb process 0")
    with suppress(psycopg.OperationalError), session, session.pipeline():
        session.execute("SELECT id FROM control_cluster FOR UPDATE").fetchall()
        yield


def refuses_connections(address):
    with socket.socket() as attempt:
        return attempt.connect_ex(address) != 0


def test_one_command_serves_and_schedules_and_stops_cleanly(site):
    token = site.token()
    assert re.fullmatch(r"\S+", token)
    web = site.serve()
    (link,) = eventually(lambda: re.findall(r"http://\S+/sign-in/\S+", web.output))
    with web.client(token) as api:
        add_cluster(api)
        assert len(eventually(submit(api, "web"))["placements"]) == 2
        eventually(lambda: api.get("/healthz?ready").is_success)
        let_a_heartbeat_lapse(api)
    assert httpx.get(link, follow_redirects=True, trust_env=False).is_success

    address = (httpx.URL(web.url).host, httpx.URL(web.url).port)
    with socket.create_connection(address, 30) as caller, web.client(token) as idle:
        head = f"Host: localhost\r\nX-Nomad-Token: {token}\r\n"
        head += "Content-Length: 2\r\n\r\n"
        caller.sendall(f"GET /v1/jobs?index=999999&wait=30s HTTP/1.1\r\n{head}".encode())
        idle.get("/healthz")  # by now it has read the first half of the other request
        web.signal(signal.SIGTERM)
        eventually(lambda: refuses_connections(address))
        caller.sendall(b"{}")
        assert caller.makefile().read().startswith("HTTP/1.1 200")
        assert web.popen.wait(30) == 0
    assert "WARNING" not in web.output


def test_a_question_process_is_replaced_and_does_not_outlive_its_server(site):
    web = site.serve()
    with web.client(site.token()) as api:
        add_cluster(api)

        def plan():
            answer = api.post("/api/v1/clusters/main/plan/", json={"hcl": JOB % "web"})
            assert len(answer.raise_for_status().json()["placements"]) == 2
            (pid,) = children_of(web)
            return pid

        first = plan()
        os.kill(first, signal.SIGKILL)
        eventually(lambda: not is_running(first))
        second = plan()
    web.popen.kill()  # the server alone, and not its process group
    eventually(lambda: not is_running(second))


def test_a_separate_worker_schedules_through_redis_and_postgres(site):
    site.environment["SCHEDWEB_LEASE_SECONDS"] = "3"
    postgres = site.use_postgres()
    broker = site.use_redis()
    web = site.serve()
    with web.client(site.token()) as api:
        add_cluster(api)
        placed = submit(api, "web")
        assert not placed()
        worker = site.worker()
        assert len(eventually(placed)["placements"]) == 2

        broker.kill()
        placed = submit(api, "accepted-while-redis-is-down")
        assert api.get("/healthz?ready").json()["broker"] is False
        api.post("/api/v1/clusters/main/capacity/growth/", json={}).raise_for_status()  # advice
        broker.start()
        assert len(eventually(placed, 60)["placements"]) == 2

        with frozen_with_the_lock(postgres):
            assert len(eventually(submit(api, "after-the-freeze"))["placements"]) == 2
    with redis.Redis.from_url(broker.url) as client:
        # Acknowledgements stay in the worker: one that failed in Redis would leave it deaf.
        assert "cmdstat_zrem" not in client.info("commandstats")
    refused = site.run("restore", "--replace", max(keep.KEPT.glob(f"*/{keep.BACKUP}")))
    assert "The database is in use" in refused.stderr
    assert worker.stop() == 0
    audit = site.run("check")
    assert (audit.returncode, audit.stdout) == (0, "database: ok\ncluster main: ok\n")


def test_a_bad_setting_stops_start_up_with_a_hint(tmp_path):
    site = Site(tmp_path, REDIS_URL="localhost")
    done = site.run("serve")
    assert manage(site, "migrate").stderr == done.stderr
    assert done.returncode == 2
    assert done.stderr == "schedweb: REDIS_URL is not usable: write it like redis://HOST:6379/0.\n"


def test_behind_a_proxy_that_ends_tls(tmp_path):
    settings = {"SCHEDWEB_URL": "https://sched.example.com", "SCHEDWEB_TRUSTED_PROXY": "127.0.0.1"}
    with Site(tmp_path, **settings) as site:
        web = site.serve()
        with web.client("none") as proxy:
            proxy.headers["Host"] = "sched.example.com"
            plain = proxy.get("/api/v1/clusters/")
            secure = proxy.get("/api/v1/clusters/", headers={"X-Forwarded-Proto": "https"})
            other = {"Host": "other.example.com", "X-Forwarded-Proto": "https"}
            assert proxy.get("/", headers=other).status_code == 400
        assert plain.headers["Location"] == "https://sched.example.com/api/v1/clusters/"
        direct = httpx.get(f"{web.url}/clusters/", trust_env=False)
        assert direct.headers["Location"] == "https://sched.example.com/clusters/"
        assert secure.status_code == 401
        assert "max-age" in secure.headers["Strict-Transport-Security"]
        assert "https://sched.example.com/sign-in/" in web.output
        assert "add 'other.example.com' to SCHEDWEB_ALLOWED_HOSTS" in web.output
    audit = manage(site, "check", "--deploy", "--fail-level=WARNING")
    assert audit.returncode == 0, audit.stderr
