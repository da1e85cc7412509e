"""What is known of the Nomad server that a cluster was read from."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from schedweb.domain.job import Constraint, Group, Job, Task
from schedweb.domain.value import Value

Release = tuple[int, ...]


class Server(Value, frozen=True):
    """A mirror's forks and exports keep this, so they too refuse what that server would."""

    version: str = ""  # empty if it could not be read
    sees_namespaces: bool = True  # whether the token's list of them is whole
    sees_pools: bool = True
    sees_max_priority: bool = True  # if not, the policy has the least that the limit can be

    def is_before(self, release: Release) -> bool:
        """False if the version is not known."""
        numbers = tuple(map(int, re.findall(r"\d{1,6}", self.version)[:3]))
        return bool(numbers) and numbers < release


def without_implied(job: Job, is_dropped: Callable[[Group, Constraint], bool]) -> Job:
    """The job less some of the constraints that its blocks imply. Its fingerprint stays."""

    def kept(group: Group, owner: Group | Task) -> tuple[Constraint, ...]:
        return tuple(c for c in owner.constraints if not (c.implied_by and is_dropped(group, c)))

    def reduced(group: Group) -> Group:
        tasks = tuple(replace(task, constraints=kept(group, task)) for task in group.tasks)
        return replace(group, constraints=kept(group, group), tasks=tasks)

    return replace(job, groups=tuple(map(reduced, job.groups)))
