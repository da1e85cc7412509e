"""The clusters and jobs of these runs. The nodes are too few, so every placement is contested."""

from uuid import NAMESPACE_DNS, uuid5

STRATEGIES = {"north": "binpack", "south": "spread", "west": "tight"}
NODES = [f"n{number}" for number in range(8)]
CAPACITY = {"cpu": 4000, "memory": 8192}

_JOB = """
job "{name}" {{
  priority = {priority}
  meta {{ request = "{request}" }}
  {of_job}
  group "app" {{
    count = {count}
    {of_group}
    task "main" {{
      driver = "docker"
      resources {{
        cpu    = {cpu}
        memory = {memory}
      }}
    }}
  }}
}}
"""
PARAMETERIZED = 'type = "batch"\nparameterized { meta_required = ["ticket"] }'
STATIC_PORT = 'network {\nport "http" { static = 8080 }\n}'
SLOW_TO_DECIDE = """
    spread { attribute = "${node.unique.name}" }
    update { max_parallel = 0 } # all in one evaluation
    network {
      port "http" {}
    }
"""


def job_text(name, request="", count=1, cpu=1, memory=10, priority=50, of_job="", of_group=""):
    """`request` marks the version with the request that made it."""
    return _JOB.format_map(locals())


def path(cluster, rest):
    return f"/api/v1/clusters/{cluster}/{rest}"


def node_route(name, rest):
    """An inventory's node gets its id from its name."""
    return f"nodes/{uuid5(NAMESPACE_DNS, name)}/{rest}"


def add_cluster(api, name, strategy="binpack", nodes=NODES, **settings):
    body = {"name": name, "mode": "simulated", "strategy": strategy, "preempt": ["service"]}
    api.post("/api/v1/clusters/", json=body | settings).raise_for_status()
    rows = [f"{node},{CAPACITY['cpu']},{CAPACITY['memory']},1 TiB" for node in nodes]
    upload = {"file": ("nodes.csv", "\n".join(["name,cpu,memory,disk", *rows]))}
    api.post(path(name, "nodes/import/"), files=upload).raise_for_status()
