"""Real Redis, PostgreSQL and schedweb processes on loopback, which a test may kill and restart."""

import os
import pwd
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import httpx
import psycopg
import redis

from tests.support import eventually, free_port, missing, need_program

_POSTGRES_FOLDERS = [
    *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True),
    *sorted(Path("/opt/homebrew/opt").glob("postgresql*/bin"), reverse=True),
]


class Process:
    """A program in its own process group, with its output in a file."""

    stop_signal = signal.SIGTERM

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [str(word) for word in command], log, options
        self.popen, self._earlier = None, 0

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def output(self):
        """Since its last start. The file has that of earlier ones too."""
        return self.log.read_bytes()[self._earlier :].decode(errors="replace")

    def start(self):
        self.launch()
        self.wait_until_up()

    def launch(self):
        with self.log.open("a") as log:
            self._earlier = log.tell()
            self.popen = subprocess.Popen(
                self.command, stdout=log, stderr=log, start_new_session=True, **self.options
            )

    def wait_until_up(self):
        eventually(self._is_up, 120)

    def stop(self):
        """Ask it to end, and return its exit code."""
        self.popen.send_signal(self.stop_signal)
        return self.popen.wait(30)

    def kill(self):
        if self.popen:
            self.signal(signal.SIGKILL)
            self.popen.wait()

    def signal(self, number):
        """SIGSTOP and SIGCONT pause and resume it."""
        if self.popen.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(self.popen.pid, number)

    def answers(self):
        raise NotImplementedError

    def _is_up(self):
        assert self.popen.poll() is None, f"{self.command[0]} exited:\n{self.output}"
        with suppress(httpx.TransportError, psycopg.OperationalError, redis.RedisError):
            return self.answers()


class Redis(Process):
    """It keeps nothing, so a restart loses every message."""

    def __init__(self, folder):
        port = free_port()
        self.url = f"redis://127.0.0.1:{port}/0"
        options = ["--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", folder]
        super().__init__([need_program("redis-server"), *options], folder / "redis.log")

    def answers(self):
        with redis.Redis.from_url(self.url) as client:
            return client.ping()

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()


class Postgres(Process):
    stop_signal = signal.SIGINT  # a fast shutdown, which does not wait for clients

    def __init__(self, folder, durable=False, copy_of=None, within=None):
        """Unless `durable`, it would survive its own crash but not the machine's.

        `copy_of` is the `data` of one that has stopped. Its own goes in the folder `within`, by
        default a temporary one that its owner can reach.
        """
        programs = Path(need_program("initdb", *_POSTGRES_FOLDERS)).resolve().parent
        port, owner = free_port(), _unprivileged()
        self.url = f"postgres://schedweb@127.0.0.1:{port}/postgres"
        self.data = tempfile.mkdtemp(prefix="schedweb-postgres-", dir=within)
        if owner:
            os.chown(self.data, owner["user"], owner["group"])
        initdb = [programs / "initdb", "-U", "schedweb", "-A", "trust", "-E", "UTF8", "--no-sync"]
        # Sort and fold case as a usual server does, whichever locales this machine has.
        initdb += ["--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        fill = ["cp", "-R", f"{copy_of}/."] if copy_of else initdb
        owner |= {"cwd": self.data}
        subprocess.run([*fill, self.data], check=True, capture_output=True, **owner)
        command = [programs / "postgres", "-D", self.data, "-h", "127.0.0.1", "-p", port, "-k", ""]
        super().__init__([*command, "-c", f"fsync={durable}"], folder / "postgres.log", **owner)

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.data)

    def kill(self):
        """Its own way to crash, which takes its children and shared memory with it."""
        if self.popen:
            self.popen.send_signal(signal.SIGQUIT)
            self.popen.wait(30)

    def answers(self):
        with psycopg.connect(self.url):
            return True


class PgBouncer(Process):
    """In front of a PostgreSQL server, with every setting at its default unless given."""

    def __init__(self, folder, postgres, mode, **more):
        port, owner = free_port(), _unprivileged()
        self.url = f"postgres://schedweb@127.0.0.1:{port}/postgres"
        settings = {"listen_addr": "127.0.0.1", "listen_port": port, "unix_socket_dir": ""}
        settings |= {"auth_type": "any", "pool_mode": mode, **more}
        target = f"host=127.0.0.1 port={httpx.URL(postgres.url).port} user=schedweb"
        lines = ["[databases]", f"postgres = {target}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        file = Path(postgres.data, f"pgbouncer-{port}.ini")  # where its owner can read it
        file.write_text("\n".join(lines))
        command = [need_program("pgbouncer", "/usr/sbin"), file]
        super().__init__(command, folder / f"pgbouncer-{port}.log", **owner)

    answers = Postgres.answers


def _unprivileged():
    """PostgreSQL and PgBouncer refuse to run as root."""
    if os.geteuid() != 0:
        return {}
    for name in ("postgres", "nobody"):
        with suppress(KeyError):
            account = pwd.getpwnam(name)
            return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
    return missing("there is no ordinary user to run PostgreSQL as")


class Web(Process):
    def __init__(self, site, *arguments):
        bind = f"127.0.0.1:{free_port()}"
        self.url = f"http://{bind}"
        command = [*site.command, "serve", "--bind", bind, *arguments]
        super().__init__(command, site.new_log(), env=site.environment)

    def answers(self):
        return (
            "is serving" in self.output
            and httpx.get(f"{self.url}/healthz", trust_env=False).is_success
        )

    def client(self, token):
        headers = {"Authorization": f"Bearer {token}"}
        return httpx.Client(base_url=self.url, headers=headers, timeout=30, trust_env=False)


class Worker(Process):
    def __init__(self, site):
        super().__init__([*site.command, "worker"], site.new_log(), env=site.environment)

    def answers(self):
        return "has started" in self.output


class Site(ExitStack):
    """One installation of schedweb. Whatever it starts ends with its `with` block."""

    command = (sys.executable, "-c", "from schedweb.cli.main import app; app(prog_name='schedweb')")

    def __init__(self, folder, **settings):
        super().__init__()
        self.folder, self._logs = folder, 0
        self.environment = os.environ | {"SCHEDWEB_HOME": str(folder / "home")}
        self.environment |= {"DATABASE_URL": "", "REDIS_URL": "", **settings}

    def use_postgres(self, **options):
        postgres = self.enter_context(Postgres(self.folder, **options))
        self.environment["DATABASE_URL"] = postgres.url
        return postgres

    def use_pgbouncer(self, postgres, mode, **settings):
        pooler = self.enter_context(PgBouncer(self.folder, postgres, mode, **settings))
        self.environment["DATABASE_URL"] = pooler.url
        return pooler

    def use_redis(self):
        broker = self.enter_context(Redis(self.folder))
        self.environment["REDIS_URL"] = broker.url
        return broker

    def serve(self, *arguments):
        return self.enter_context(Web(self, *arguments))

    def worker(self):
        return self.enter_context(Worker(self))

    def start_together(self, *processes):
        for process in processes:
            self.push(process).launch()
        for process in processes:
            process.wait_until_up()

    def run(self, *arguments):
        command = [*self.command, *arguments]
        return subprocess.run(
            command, env=self.environment, capture_output=True, text=True, timeout=120
        )

    def token(self, username="tester", role="admin"):
        done = self.run("token", username, "--role", role)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def new_log(self):
        self._logs += 1
        return self.folder / f"schedweb-{self._logs}.log"
