"""docker-compose.yml, checked by Compose and then run as local processes, with no containers."""

import json
import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import httpx
import psycopg
import pytest

from tests.api.calling import job_file
from tests.servers import Postgres, Process
from tests.support import eventually, free_port, need_program

ROOT = Path(__file__).parents[2]
SECRETS = {"POSTGRES_PASSWORD": "p@ss/word#1", "SCHEDWEB_SECRET_KEY": "0123456789" * 5}


def compose_config(folder, **variables):
    """As in a clone whose .env holds these variables."""
    (folder / ".env").write_text("".join(f"{name}='{v}'\n" for name, v in variables.items()))
    command = [need_program("docker-compose"), "--file", ROOT / "docker-compose.yml"]
    command += ["--project-directory", folder, "config", "--format", "json"]
    return subprocess.run(command, env={"HOME": str(folder)}, capture_output=True, text=True)


@pytest.fixture
def services(tmp_path):
    done = compose_config(tmp_path, **SECRETS, SCHEDWEB_LOG_LEVEL="info")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


class Host:
    """Stands for the containers' network and volumes: loopback, free ports and a folder."""

    def __init__(self, folder, postgres):
        self.folder = folder
        self.ports = {
            "8000": free_port(),
            "6379": free_port(),
            "5432": httpx.URL(postgres.url).port,
        }
        programs = [Path(sys.executable).parent, Path(postgres.command[0]).parent]
        self.path = os.pathsep.join([*map(str, programs), os.environ["PATH"]])

    def local(self, text):
        text = re.sub(r"\b(0\.0\.0\.0|postgres|redis)(?=:\d)", "127.0.0.1", text)
        return re.sub(r"\b(8000|6379|5432)\b", lambda port: str(self.ports[port[0]]), text)

    def options(self, service):
        own = {name: self.local(value) for name, value in service.get("environment", {}).items()}
        python = {name: value for name, value in os.environ.items() if name.startswith("PYTHON")}
        image = {"PATH": self.path, "SCHEDWEB_HOME": str(self.folder / "data")}
        return {"env": python | image | own, "cwd": self.folder}

    def run(self, service, *command):
        words = list(map(self.local, command))
        return subprocess.run(words, capture_output=True, text=True, **self.options(service))

    def is_healthy(self, service):
        form, *command = service["healthcheck"]["test"]
        assert form == "CMD"
        return self.run(service, *command).returncode == 0


class Container(Process):
    def __init__(self, host, name, service, *more, says):
        self.says = says
        command = [*map(host.local, service["command"]), *more]
        super().__init__(command, host.folder / f"{name}.log", **host.options(service))

    def answers(self):
        return self.says in self.output


def as_its_image_would(postgres, settings):
    """Make the database, and ask for the password from now on."""
    user, name, password = (settings[f"POSTGRES_{word}"] for word in ("USER", "DB", "PASSWORD"))
    with psycopg.connect(postgres.url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name}")
        server.execute(f"ALTER ROLE {user} PASSWORD '{password}'")
        (rules,) = server.execute("SHOW hba_file").fetchone()
        Path(rules).write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        server.execute("SELECT pg_reload_conf()")


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(secret, tmp_path):
    done = compose_config(tmp_path, **SECRETS | {secret: ""})
    assert (done.returncode != 0, secret in done.stderr) == (True, True)


def test_only_the_web_server_is_published_and_only_on_loopback(services):
    published = [(name, p["host_ip"]) for name, s in services.items() for p in s.get("ports", ())]
    assert published == [("web", "127.0.0.1")]


def test_the_image_runs_the_web_servers_command_and_not_as_root(services):
    last_stage = (ROOT / "Dockerfile").read_text().rpartition("\nFROM ")[2]
    said = dict(re.findall(r"^(USER|CMD) (.*)", last_stage, re.MULTILINE))
    assert int(said["USER"].partition(":")[0]) > 0
    assert json.loads(said["CMD"]) == services["web"]["command"]


def test_its_commands_schedule_a_job_and_pass_their_health_checks(services, tmp_path):
    need_program("redis-server")
    with ExitStack() as running:
        postgres = running.enter_context(Postgres(tmp_path))
        as_its_image_would(postgres, services["postgres"]["environment"])
        host = Host(tmp_path, postgres)

        def up(name, *more, says):
            return running.enter_context(Container(host, name, services[name], *more, says=says))

        assert not any(host.is_healthy(services[name]) for name in ("redis", "web", "worker"))
        up("redis", "--bind", "127.0.0.1", says="Ready to accept")
        web, worker = up("web", says="is serving"), up("worker", says="has started")
        token = host.run(services["web"], "schedweb", "token", "ci", "--role", "admin").stdout
        url = host.local("http://127.0.0.1:8000/api/v1/clusters/")
        headers = {"Authorization": f"Bearer {token.strip()}"}
        api = running.enter_context(httpx.Client(base_url=url, headers=headers, trust_env=False))
        api.timeout = 60
        api.post("", json={"name": "main", "mode": "simulated"}).raise_for_status()
        api.post("main/nodes/import/", files={"file": ("a.csv", "name,cpu,memory\na,4000,4096")})
        evaluation = api.post("main/jobs/", json={"hcl": job_file(count=2)}).json()["evaluation"]

        eventually(lambda: api.get("main/allocations/").json()["count"] == 2, 60)
        eventually(lambda: evaluation in worker.output)  # the log level in .env has reached it
        for service in services.values():
            eventually(lambda service=service: host.is_healthy(service), 60)
        assert (web.stop(), worker.stop()) == (0, 0)
