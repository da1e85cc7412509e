"""Making a fix as a user would, from nothing but what the fix says."""

import msgspec
from msgspec.structs import replace

from schedweb.advice.fixes.search import find_fixes
from schedweb.advice.fork import Fork
from schedweb.advice.what_if.changes import Step
from schedweb.engine.lifecycle import deployments
from schedweb.engine.operations.simulation import Simulation
from schedweb.jobspec import job_source, read_job


def read(text, **inputs):
    return read_job(job_source(text, **inputs)).job


def job_file(count=1, resources="memory = 4096", *, job="", group="", task="", id="api"):
    return f"""job "{id}" {{
  {job}
  group "web" {{
    count = {count}
    {group}
    task "main" {{
      driver = "docker"
      config {{ image = "app" }}
      {task}
      resources {{
        {resources}
      }}
    }}
  }}
}}
"""


def where(attribute, value, operator="="):
    lines = [f'attribute = "{attribute}"', f'operator = "{operator}"', f'value = "{value}"']
    return "constraint {\n" + "\n".join(lines) + "\n}\n"


def search(simulation, stuck, **options):
    subject = read(stuck) if isinstance(stuck, str) else stuck
    return find_fixes(Fork(simulation.snapshot, simulation.now), subject, **options)


def only(found, kind):
    (fix,) = [fix for fix in found.fixes if fix.kind == kind]
    return fix


def with_changes(simulation, changes):
    after = Simulation(simulation.snapshot, simulation.now + 1)
    for step in msgspec.convert(changes, list[Step]):
        after.apply(step.change(after))
        after.run()
    return after


def fixed(job, fix):
    source = job.source
    given = replace(source, text=fix.hcl or source.text, variables=source.variables | fix.variables)
    return read_job(given).job


def rolled_out(simulation, job, changes=()):
    """How many of the job's allocations run once its rollout ends, or None if some still wait."""
    after = with_changes(simulation, list(changes))
    after.submit(job)
    deployment = after.snapshot.deployments.get(job.key)
    if deployment and deployment.active and job.key not in after.snapshot.waiting:
        after.apply(deployments.promote(after.snapshot, job.key))
        after.run()
    live = [a for a in after.snapshot.allocations_of(job.key).values() if a.live]
    is_current = all(a.version == after.snapshot.job(job.key).version for a in live)
    return len(live) if live and is_current and job.key not in after.snapshot.waiting else None
