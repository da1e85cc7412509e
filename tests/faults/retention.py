"""The retention run: `python -m tests.faults.retention`. Do storage and memory level off?

Real processes take round after round of churn. They keep history for seconds rather than days, and
prune every second rather than every ten minutes.
"""

import argparse
import signal
import subprocess
import sys
import time
from typing import NamedTuple

from tests.faults import verdict
from tests.faults.clusters import add_cluster, job_text, node_route, path
from tests.faults.database import database_of
from tests.faults.forms import FORMS, installed, report
from tests.servers import Site
from tests.support import eventually

KEPT_SECONDS = 3
JOBS_PER_ROUND = 40
TABLES = (
    *("allocation", "auditentry", "blob", "decisionrecord", "deployment", "evaluation", "event"),
    *("job", "jobversion", "tombstone", "journalentry", "journaltext", "checkpoint"),
)
MOST_GROWTH = 1.1  # over the second half of the run
_PRUNE_OFTEN = "from schedweb.site.celery import PERIODS, PRUNE_TASK; PERIODS[PRUNE_TASK] = 1; "


class Size(NamedTuple):
    rows: int
    database_mb: float
    memory_mb: float  # resident, of all the processes together


def run(form, rounds, kept_seconds):
    days, command = kept_seconds / 86400, (*Site.command[:-1], _PRUNE_OFTEN + Site.command[-1])
    with installed(form, command, SCHEDWEB_AUDIT_DAYS=str(days)) as (site, token, processes):
        api, database = site.enter_context(processes[0].client(token)), database_of(site)
        add_cluster(api, "main", retention_days=days)
        oldest = _post(api, "jobs/", hcl=job_text("oldest", priority=90))["evaluation"]
        _settle(database)
        explanation, sizes = _explanation(api, oldest), []
        for round in range(1, rounds + 1):
            _churn(api, database, round)
            sizes.append(size := _size(database, processes))
            print(f"{form}, round {round}: {size.rows:,} rows, {size.database_mb:.2f} MB stored,"
                  f" {size.memory_mb:.0f} MB of memory", flush=True)  # fmt: skip
        problems = [
            f"{name} grew from {middle:g} to {last:g}"
            for name, middle, last in zip(Size._fields, sizes[rounds // 2], sizes[-1], strict=True)
            if last > middle * MOST_GROWTH
        ]
        if _explanation(api, oldest) != explanation:
            problems.append("the oldest allocation has lost its explanation")
        if (audit := site.run("check")).returncode:
            problems.append(audit.stdout)
        return [f"{form}: {problem}" for problem in (*problems, *verdict.crashes(site))]


def _churn(api, database, round):
    """New versions of lasting jobs, jobs that come and go, and a node that does so too."""
    names = [f"passing-{round}-{number}" for number in range(JOBS_PER_ROUND)]
    for number, name in enumerate(names):
        _post(api, "jobs/", hcl=job_text(name, count=10))
        _post(api, "jobs/", hcl=job_text(f"lasting-{number % 4}", name))
    _settle(database)
    for status in ("down", "ready"):
        _post(api, node_route("n7", "status/"), status=status)
    for name in names:
        api.delete(path("main", f"jobs/{name}/")).raise_for_status()
    _settle(database)


def _size(database, processes):
    """Once this round's history has had its time, and pruning has come by."""
    time.sleep(KEPT_SECONDS)
    rows = -1
    while rows != (rows := _rows(database)):
        time.sleep(2)
    pids = ",".join(str(process.popen.pid) for process in processes)
    kilobytes = subprocess.check_output(["ps", "-o", "rss=", "-p", pids]).split()
    return Size(rows, database.size() / 2**20, sum(map(int, kilobytes)) / 2**10)


def _rows(database):
    return sum(database.rows(f"SELECT COUNT(*) FROM control_{table}")[0][0] for table in TABLES)


def _explanation(api, evaluation):
    answer = api.get(path("main", f"evaluations/{evaluation}/nodes/?group=app"))
    return answer.is_success and answer.json()["results"]


def _post(api, route, **body):
    return api.post(path("main", route), json=body).raise_for_status().json()


def _settle(database):
    eventually(lambda: not verdict.pending(database), 120)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=12)
    parser.add_argument("--keep-all", action="store_true", help="for comparison; it then fails")
    parser.add_argument("--form", choices=FORMS, help="only this kind of installation")
    given = parser.parse_args()
    kept = 86400 if given.keep_all else KEPT_SECONDS
    forms = [given.form] if given.form else FORMS
    return report([problem for form in forms for problem in run(form, given.rounds, kept)])


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that its servers end with it
    sys.exit(main())
