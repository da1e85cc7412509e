"""Behind PgBouncer, session pooling works and transaction pooling is refused. Always PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import psycopg

from benchmarks import fleet
from benchmarks.limits.trial import Trial
from benchmarks.served import seconds

CLIENTS = 40  # twice the sessions that PgBouncer gives by default


def run(trial: Trial) -> None:
    site = trial.site
    postgres = site.use_postgres()
    if trial.postgres:
        site.use_redis()
    pooler = site.use_pgbouncer(postgres, "transaction")
    refused = site.run("check")
    pooler.kill()
    trial.expect("transaction pooling is refused", "pool_mode = session" in refused.stderr)

    site.use_pgbouncer(postgres, "session")
    served, jobs = trial.serve(), trial.size(400)
    served.import_nodes(trial.size(1000))

    def work(number: int) -> None:
        served.run(fleet.job_text(f"job-{number}", 3, cpu=100, memory=100))
        served.api.get(f"/v1/job/job-{number}/allocations?index=999999&wait=100ms")

    with ThreadPoolExecutor(CLIENTS) as pool:
        taken = seconds(lambda: list(pool.map(work, range(jobs))))
    # A job needs three reads, and readers that stall go on at only four a second: 750 ms.
    trial.at_most("the time for each job", 1000 * taken / jobs, 400, "ms")
    placed = len(served.api.get("/v1/allocations").json())
    trial.expect(f"{placed} allocations of {jobs} jobs are placed", placed == 3 * jobs)
    trial.expect("`schedweb check` passes", site.run("check").returncode == 0)
    with psycopg.connect(postgres.url) as direct:
        locks = direct.execute("SELECT 1 FROM pg_locks WHERE locktype = 'advisory'").fetchall()
    trial.at_most("migration locks left", len(locks), 0)

    backup = site.folder / "backup.gz"
    site.run("backup", backup)
    in_use = site.run("restore", "--replace", backup).stderr
    trial.expect("a restore sees the running server", "is in use" in in_use)
    for process in trial.processes:
        process.stop()
    restored = site.run("restore", "--replace", backup)
    trial.expect(f"and then succeeds {restored.stderr}", restored.returncode == 0)
