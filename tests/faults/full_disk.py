"""A small disk that really fills, under each database.

Mounting one takes root. `unshare --mount python -m tests.faults.full_disk` keeps it to this run.
"""

import signal
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.faults import verdict
from tests.faults.clients import Client, Promises, Version
from tests.faults.clusters import add_cluster, job_text, path
from tests.faults.database import database_of
from tests.faults.forms import FORMS, report
from tests.servers import Site

DISK_MB = 128
MOST_JOBS = 500


@contextmanager
def small_disk():
    with tempfile.TemporaryDirectory() as folder:
        mount = ["mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "tmpfs", folder]
        subprocess.run(mount, check=True)
        try:
            yield Path(folder)
        finally:
            subprocess.run(["umount", folder], check=True)


@contextmanager
def filled(disk):
    with (disk / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
        for _ in range(DISK_MB + 1):
            ballast.write(bytes(2**20))
    yield
    (disk / "ballast").unlink()


def run(form):
    with (
        small_disk() as disk,
        tempfile.TemporaryDirectory() as logs,
        Site(Path(logs), SCHEDWEB_HOME=str(disk / "home")) as site,
    ):
        if form == "PostgreSQL":
            site.use_postgres(within=disk)
            site.use_redis()
        token, promises = site.token(), Promises()
        if form == "PostgreSQL":
            site.worker()
        api = site.enter_context(site.serve().client(token))
        add_cluster(api, "main")
        client = Client(api, promises, "main", "a", seed=0)
        client.submit("before", count=200)
        with filled(disk):
            accepted, refusal = _submit_until_refused(api, promises)
            reading = api.get(path("main", "jobs/"))
        print(f"{form}: after {accepted} more jobs, {refusal.status_code} {refusal.text}")
        client.submit("after")
        problems = verdict.at_rest(site, database_of(site), promises)
    if refusal.status_code != 503 or "its disk is full" not in refusal.text:
        problems.append("the refusal does not name the cause")
    if not reading.is_success:
        problems.append(f"reading got {reading.status_code} {reading.text}")
    return [f"{form}: {problem}" for problem in problems]


def _submit_until_refused(api, promises):
    """A database goes on for a while in the room that its files already have."""
    for number in range(MOST_JOBS):
        name = f"during-{number}"
        answer = api.post(path("main", "jobs/"), json={"hcl": job_text(name, name)})
        if not answer.is_success:
            return number, answer
        promises.versions["main", name].append(Version(name, 1))
        promises.acknowledged["main", "job.submit", name] += 1
    raise AssertionError("The full disk refused nothing.")


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its servers end with it
    sys.exit(report([problem for form in FORMS for problem in run(form)]))
