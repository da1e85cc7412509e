"""Job files of one group and one task."""

from dataclasses import dataclass

NO_ROLLOUT = "update { max_parallel = 0 }\n"

_HCL = """
job "{job.name}" {{
  namespace   = "{job.namespace}"
  type        = "{job.kind}"
  priority    = {job.priority}
  datacenters = ["{job.datacenter}"]
  group "group" {{
    count = {job.count}
    {job.extra}
    task "task" {{
      driver = "{job.driver}"
      config {{ image = "app:1" }}
      resources {{
        memory = {job.memory}
        {job.cpu}
      }}
    }}
  }}
}}
"""


@dataclass(frozen=True)
class Job:
    name: str
    namespace: str = "prod"
    count: int = 1
    memory: int = 64
    cpu: str = "cpu = 50"
    kind: str = "service"
    priority: int = 50
    datacenter: str = "main"
    driver: str = "docker"
    extra: str = NO_ROLLOUT  # further HCL for the group
    volume: str = ""  # the CSI volume that its allocations claim

    @property
    def hcl(self) -> str:
        return _HCL.format(job=self)


def group_with(kind: str, *attributes: str) -> str:
    """The `extra` for a group that has one more block, and no rollout."""
    return NO_ROLLOUT + "\n".join([f"{kind} {{", *attributes, "}\n"])


def csi_volume(source: str, per_alloc: bool = False) -> str:
    return group_with(
        'volume "data"',
        'type = "csi"',
        f'source = "{source}"',
        f"per_alloc = {str(per_alloc).lower()}",
        'access_mode = "single-node-writer"',
        'attachment_mode = "file-system"',
    )


def host_volume(source: str) -> str:
    return group_with('volume "data"', 'type = "host"', f'source = "{source}"')


def on_meta(key: str, value: str) -> str:
    return group_with("constraint", f'attribute = "${{meta.{key}}}"', f'value = "{value}"')


def rescheduled_after(delay: str) -> str:
    constant = 'delay_function = "constant"'
    return group_with("reschedule", f'delay = "{delay}"', constant, "unlimited = true")


def never_rescheduled() -> str:
    return group_with("reschedule", "attempts = 0", "unlimited = false")
