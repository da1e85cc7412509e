"""1,000 children of a job with a 50 KB template share its text, on disk and after a restart."""

import random
import tracemalloc

from benchmarks.limits.trial import Trial
from schedweb.jobspec import job_source, read_job

TEMPLATE_BYTES = 50_000
PARENT = """
job "report" {{
  type = "batch"
  parameterized {{}}
  task "main" {{
    driver = "docker"
    template {{
      destination = "local/out"
      data        = "{template}"
    }}
  }}
}}
"""


def run(trial: Trial) -> None:
    trial.start_django()
    from schedweb.control.models.jobs import shared_text
    from schedweb.control.services.clusters import cluster_create
    from schedweb.control.services.jobs import job_submit
    from schedweb.control.services.launches import job_dispatch
    from schedweb.control.store import sql
    from schedweb.control.store.snapshots import load_afresh

    def stored_bytes() -> int:
        of_sqlite = "page_count * page_size FROM pragma_page_count, pragma_page_size"
        size = "pg_database_size(current_database())" if trial.postgres else of_sqlite
        return int(sql.fetch(f"SELECT {size}")[0][0])

    template = random.Random(1).randbytes(TEMPLATE_BYTES // 2).hex()
    parent, count = read_job(job_source(PARENT.format(template=template))).job, trial.size(1000)
    cluster = cluster_create(user=None, name="main", settings={})
    job_submit(cluster=cluster, user=None, job=parent)
    before = stored_bytes()
    for _ in range(count):
        job_dispatch(cluster=cluster, user=None, key=parent.key, meta={})
    trial.at_most("stored for each child", (stored_bytes() - before) / count / 1000, 10, "KB")

    shared_text.cache_clear()
    tracemalloc.start()
    jobs = load_afresh(cluster).jobs.values()
    held, _ = tracemalloc.get_traced_memory()
    trial.at_most("in memory for each, when read afresh", held / count / 1000, 10, "KB")
    whole = [(job.document, job.source) == (parent.document, parent.source) for job in jobs]
    trial.expect("each has its parent's document and source", whole == [True] * (count + 1))
