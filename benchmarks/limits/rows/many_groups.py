"""A job of very many groups on 10,000 nodes takes under 1 GB, or is refused at once."""

import time

from benchmarks.limits.trial import Trial
from benchmarks.served import API
from schedweb.engine.lifecycle.admission import MAX_GROUPS_TIMES_NODES

JOB = """\
job "wide" {{
  dynamic "group" {{
    for_each = flatten([for a in range({tens}) : [for b in range(10) : "g${{a}}-${{b}}"]])
    labels   = [group.value]
    content {{
      task "main" {{
        driver = "docker"
      }}
    }}
  }}
}}
"""


def run(trial: Trial) -> None:
    served, nodes = trial.serve(), trial.size(10_000)
    served.import_nodes(nodes)
    served.api.event_hooks = {}  # a refusal is an answer here
    most = MAX_GROUPS_TIMES_NODES // nodes

    for groups in (
        trial.size(4000),
        *([most, trial.size(6000)] if trial.size(4000) > most else []),
    ):
        text = JOB.format(tens=groups // 10)
        for route in ("plan/", "jobs/"):
            before = trial.cpu_seconds()
            answer = served.api.post(f"{API}{route}", json={"hcl": text})
            what = f"{route} with {groups:,} groups"
            if groups > most:
                names_limit = f"the limit is {most:,}" in answer.text
                trial.expect(f"{what} is refused", answer.status_code == 400 and names_limit)
                trial.at_most("its cpu", trial.cpu_seconds() - before, 5, "s")
                continue
            found = answer.raise_for_status().json()
            if route == "jobs/":
                evaluation = f"/v1/evaluation/{found['evaluation']}"
                while served.api.get(evaluation).json()["Status"] == "pending":
                    time.sleep(0.2)
            placed = served.count("allocations/") if route == "jobs/" else len(found["placements"])
            trial.expect(f"{what} places them all", placed == groups)
            trial.note("its cpu", trial.cpu_seconds() - before, "s")
    trial.at_most("the peak memory of any process", trial.megabytes(), 1000, "MB")
