"""The one-task jobs that the workloads submit."""

from collections.abc import Callable
from dataclasses import dataclass

from conformance.machines import Json

GB = 1024
PORT = 'network {\n port "http" {}\n}\n'
HCL = """
job "{job.name}" {{
  type        = "{job.kind}"
  priority    = {job.priority}
  namespace   = "{job.namespace}"
  datacenters = ["{job.datacenter}"]
  group "group" {{
    count = {count}
    {update}
    {job.extra}
    task "task" {{
      driver = "docker"
      config {{ image = "app:1" }}
      resources {{
        cpu    = {job.cpu}
        memory = {job.memory}
        {device}
      }}
    }}
  }}
}}
"""


@dataclass(frozen=True)
class Job:
    name: str
    count: int
    cpu: int
    memory: int
    gpus: int = 0
    kind: str = "service"
    priority: int = 50
    datacenter: str = "*"
    extra: str = ""  # HCL for the group
    namespace: str = "default"
    allows: Callable[[Json], bool] = lambda node: True  # what the constraints in `extra` mean

    def hcl(self) -> str:
        return HCL.format(
            job=self,
            count=1 if self.kind == "system" else self.count,
            update="" if self.kind == "batch" else "update { max_parallel = 0 }",  # no deployment
            device=f'device "nvidia/gpu" {{ count = {self.gpus} }}' if self.gpus else "",
        )


def rule(attribute: str, operator: str, value: str, block: str = "constraint") -> str:
    body = f'attribute = "${{{attribute}}}"\n operator = "{operator}"\n value = "{value}"'
    return f"{block} {{\n {body}\n}}\n"
